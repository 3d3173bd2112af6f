image:
  # A local name: build the image, then load it onto the nodes or name your registry here.
  repository: apiserver-log-exporter
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

fullnameOverride: ""
# Default: the release's namespace, or kube-system in place of `default`. The pods mount host
# paths, which kube-system allows even where other namespaces have a stricter pod security level.
namespaceOverride: ""

# What to follow. The node's /var/log/pods is mounted; other places need extraVolumes.
# etcd's log says why storage was slow. The last two are read only for lost leases.
logPaths:
  - /var/log/pods/*_*/kube-apiserver/*.log
  - /var/log/pods/*_etcd*/etcd/*.log
  - /var/log/pods/*_kube-controller-manager*/kube-controller-manager/*.log
  - /var/log/pods/*kube-scheduler*/kube-scheduler/*.log

# Where Docker runs the pods, their logs are links into this folder, which is then mounted read-only.
# It is usually /var/lib/docker/containers.
dockerLogDir: ""

# The audit log holds every request, not only the slow ones.
audit:
  enabled: false
  # The apiserver's --audit-log-path, as it is on the node. Its folder is mounted read-only.
  path: /var/log/kubernetes/audit/audit.log

# Positions and totals, on the node. Default: /var/lib/ and the DaemonSet's name.
stateDir: ""

otlp:
  # Where spans go, such as http://jaeger.tracing:4318. With none, nothing is sent.
  endpoint: ""
  # http/protobuf or grpc.
  protocol: http/protobuf
  # Push the metrics there too.
  metrics: false

# Serves /metrics.
port: 10171
hostNetwork: false

# The live report, on the pod's own loopback, for `kubectl port-forward`. Off with hostNetwork.
ui:
  enabled: true
  port: 10172

tls:
  # A Secret with tls.crt and tls.key. Naming one turns TLS on for /metrics.
  secretName: ""
  # Demand a client certificate signed by the Secret's ca.crt.
  clientAuth: false

log:
  level: info
  format: text

# These two need the Prometheus Operator. kube-prometheus-stack selects only those with the
# label `release: <its release name>`.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # The Operator's tlsConfig, for use with tls.secretName.
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where docs/runbooks.md is served. Each alert's runbook_url is this, then # and the alert's name.
  runbookUrl: ""

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # Default: the DaemonSet's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# No CPU limit: throttling would hold the exporter back just when the log is busiest.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi

podSecurityContext:
  # Root owns the state folder and the logs, which some runtimes let only their owner read.
  # As the owner, it needs no capability.
  runAsUser: 0
  runAsGroup: 0
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  # Where SELinux is enforced, the usual container type can open neither the logs nor the state.
  seLinuxOptions:
    type: spc_t

# Keep to control-plane nodes. A node affinity of your own takes its place.
controlPlaneOnly: true
affinity: {}
# No taint keeps the apiserver's static pod off a node, so none keeps the exporter off.
tolerations:
  - operator: Exists
nodeSelector: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

extraArgs: []
# Such as OTEL_EXPORTER_OTLP_HEADERS from a Secret.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
