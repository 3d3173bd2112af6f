{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "apiserver-log-exporter.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $runbooks := .Values.prometheusRule.runbookUrl | default "docs/runbooks.md" }}
  {{- .Files.Get "files/alerts.yaml" | replace "runbook_url: docs/runbooks.md" (print "runbook_url: " $runbooks) | nindent 2 }}
{{- end }}
