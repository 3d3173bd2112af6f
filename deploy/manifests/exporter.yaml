# Rendered from the Helm chart by deploy/manifests/render. Do not edit.
---
# Source: apiserver-log-exporter/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: apiserver-log-exporter
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: apiserver-log-exporter
    app.kubernetes.io/instance: "apiserver-log-exporter"
    app.kubernetes.io/version: "0.2.0"
automountServiceAccountToken: false

---
# Source: apiserver-log-exporter/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: apiserver-log-exporter
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: apiserver-log-exporter
    app.kubernetes.io/instance: "apiserver-log-exporter"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: apiserver-log-exporter
      app.kubernetes.io/instance: "apiserver-log-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: apiserver-log-exporter
        app.kubernetes.io/instance: "apiserver-log-exporter"
        app.kubernetes.io/version: "0.2.0"
      annotations:
        prometheus.io/port: "10171"
        prometheus.io/scheme: http
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: apiserver-log-exporter
      automountServiceAccountToken: false
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
      tolerations:
      - operator: Exists
      securityContext:
        runAsGroup: 0
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: exporter
          image: apiserver-log-exporter:0.2.0
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --state-dir=/state
            - --web.listen-address=:10171
            - --ui.listen-address=127.0.0.1:10172
            - --log.level=info
            - --log.format=text
            - "/var/log/pods/*_*/kube-apiserver/*.log"
            - "/var/log/pods/*_etcd*/etcd/*.log"
            - "/var/log/pods/*_kube-controller-manager*/kube-controller-manager/*.log"
            - "/var/log/pods/*kube-scheduler*/kube-scheduler/*.log"
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 10171
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: metrics
              scheme: HTTP
            timeoutSeconds: 5
            # A stalled disk holds the exporter too, and a restart would not cure that.
            periodSeconds: 30
            failureThreshold: 10
          readinessProbe:
            httpGet:
              path: /-/ready
              port: metrics
              scheme: HTTP
            timeoutSeconds: 5
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /state
      volumes:
        - name: pod-logs
          hostPath:
            path: /var/log/pods
        - name: state
          hostPath:
            path: "/var/lib/apiserver-log-exporter"
            type: DirectoryOrCreate
