apiVersion: v2
name: apiserver-log-exporter
description: Turns kube-apiserver's logs into Prometheus metrics and OTLP spans
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.20.0-0"
keywords: [kube-apiserver, prometheus, opentelemetry]
