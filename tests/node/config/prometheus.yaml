global: {scrape_interval: 1s, evaluation_interval: 2s}
rule_files: [alerts.yaml]
scrape_configs:
  # The usual job for pods with prometheus.io/* annotations. Its client certificate and password
  # are for the releases that ask for them.
  - job_name: pods
    kubernetes_sd_configs: &pods
      - {role: pod, kubeconfig_file: /etc/kubernetes/super-admin.conf}
    tls_config:
      server_name: apiserver-log-exporter
      ca_file: ca.crt
      cert_file: client.crt
      key_file: client.key
    basic_auth: {username: prometheus, password: secret}
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape]
        regex: "true"
        action: keep
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scheme]
        target_label: __scheme__
      - source_labels: [__meta_kubernetes_pod_ip, __meta_kubernetes_pod_annotation_prometheus_io_port]
        separator: ":"
        target_label: __address__
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance]
        target_label: instance

  - job_name: sidecars
    kubernetes_sd_configs: *pods
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: log-metrics
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: instance

  - job_name: otlp-relay
    honor_labels: true
    static_configs:
      - targets: [127.0.0.1:4319]
