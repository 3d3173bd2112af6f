# The exporter with Prometheus, Jaeger and Grafana, on this machine's loopback only.
# APISERVER_LOG names a log file or a folder of them; the default is the bundled sample.
name: apiserver-log-exporter

services:
  exporter:
    image: apiserver-log-exporter:0.2.0
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    command:
      - run
      - --state-dir=/state
      - --ui.listen-address=:10172
      - --otlp.endpoint=http://jaeger:4318
      - /kube-apiserver
    # The log may be any user's, and private. It is mounted read-only.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE]
    security_opt: [no-new-privileges:true]
    read_only: true
    # Jaeger forgets its spans when it stops, so the exporter forgets that it sent them.
    tmpfs: [/state]
    volumes:
      - type: bind
        source: ${APISERVER_LOG:-../../tests/data/sample.log}
        target: /kube-apiserver
        read_only: true
    ports: ["127.0.0.1:10171:10171", "127.0.0.1:10172:10172"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ../helm/apiserver-log-exporter/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ["127.0.0.1:16686:16686"]

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      # Exemplars open in Explore, which viewers may not use.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/datasources.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/dashboards.yaml:ro
      - ../../dashboards:/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
