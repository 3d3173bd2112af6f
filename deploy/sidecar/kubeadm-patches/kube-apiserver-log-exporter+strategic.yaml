# Adds the exporter to the apiserver's static pod. Give this folder to kubeadm's --patches.
spec:
  containers:
    # Named so that it stays first, where kubeadm and `kubectl logs` expect it.
    - name: kube-apiserver
    # No probes: the apiserver's pod must not turn unready for its exporter's sake.
    # No live report: this pod's loopback is the node's.
    - name: log-exporter
      image: apiserver-log-exporter:0.2.0
      args: [run, --state-dir=/state]
      ports:
        - {name: log-metrics, containerPort: 10171}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seLinuxOptions: {type: spc_t}
      volumeMounts:
        - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
        - {name: log-exporter-state, mountPath: /state}
  volumes:
    - name: pod-logs
      hostPath: {path: /var/log/pods}
    - name: log-exporter-state
      hostPath: {path: /var/lib/apiserver-log-exporter, type: DirectoryOrCreate}
