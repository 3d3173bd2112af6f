# An apiserver that runs as an ordinary pod and shares its log through a volume. No host path is
# needed, and the pod meets the `restricted` level. The apiserver's flags stand for your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-apiserver
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kube-apiserver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kube-apiserver}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kube-apiserver
          image: registry.k8s.io/kube-apiserver:v1.34.3
          # The apiserver has no flag for a log file; its image has go-runner for that.
          command: [/go-runner, --log-file=/logs/kube-apiserver.log, --also-stdout, kube-apiserver]
          args:
            - --vmodule=trace=2,controller=2
            - --etcd-servers=http://etcd:2379
            - --tls-cert-file=/pki/tls.crt
            - --tls-private-key-file=/pki/tls.key
            - --client-ca-file=/pki/ca.crt
            - --authorization-mode=Node,RBAC
            - --service-account-issuer=https://kubernetes.default.svc
            - --service-account-key-file=/pki/sa.pub
            - --service-account-signing-key-file=/pki/sa.key
          securityContext:
            allowPrivilegeEscalation: false
            # The image's binary carries this capability, and does not start without it.
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
          volumeMounts:
            - {name: logs, mountPath: /logs}
            - {name: pki, mountPath: /pki, readOnly: true}

        # No probes: the apiserver must not leave its Service for its exporter's sake.
        - name: log-exporter
          image: apiserver-log-exporter:0.2.0
          args: [run, --state-dir=/state, --apiserver=$(POD_NAME), /logs/kube-apiserver.log]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: log-metrics, containerPort: 10171}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: logs, mountPath: /logs, readOnly: true}
            - {name: log-exporter-state, mountPath: /state}

        # go-runner neither rotates its file nor reopens it, so it is copied and truncated.
        - name: log-rotator
          image: busybox:1.37
          workingDir: /logs
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while :; do
                find . -name kube-apiserver.log -size +51200k \
                  -exec cp {} kube-apiserver.log.1 \; -exec truncate -s 0 {} \;
                sleep 10 & wait
              done
          securityContext: *confined
          volumeMounts:
            - {name: logs, mountPath: /logs}
      volumes:
        # No sizeLimit: passing one would evict the apiserver.
        - {name: logs, emptyDir: {}}
        - {name: log-exporter-state, emptyDir: {}}
        - {name: pki, secret: {secretName: kube-apiserver-pki}}
