{{- $name := include "apiserver-log-exporter.fullname" . -}}
{{- $annotations := deepCopy .Values.podAnnotations -}}
{{- if not .Values.podMonitor.enabled -}}
{{- $scheme := include "apiserver-log-exporter.scheme" . -}}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString .Values.port) "prometheus.io/scheme" $scheme -}}
{{- $annotations = merge $annotations $scrape -}}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "apiserver-log-exporter.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "apiserver-log-exporter.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "apiserver-log-exporter.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with include "apiserver-log-exporter.affinity" . }}
      affinity:
        {{- . | trim | nindent 8 }}
      {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: exporter
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --state-dir=/state
            - --web.listen-address=:{{ .Values.port }}
            {{- if .Values.tls.secretName }}
            - --web.config.file=/etc/web/config.yaml
            {{- end }}
            {{- with include "apiserver-log-exporter.uiPort" . }}
            - --ui.listen-address=127.0.0.1:{{ . }}
            {{- end }}
            {{- with .Values.otlp.endpoint }}
            - {{ print "--otlp.endpoint=" . | quote }}
            - --otlp.protocol={{ $.Values.otlp.protocol }}
            {{- end }}
            {{- if .Values.otlp.metrics }}
            - --otlp.metrics
            {{- end }}
            - --log.level={{ .Values.log.level }}
            - --log.format={{ .Values.log.format }}
            {{- if .Values.audit.enabled }}
            - --apiserver=kube-apiserver-$(NODE_NAME)
            - {{ quote .Values.audit.path }}
            {{- end }}
            {{- range concat .Values.logPaths .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.port }}
          livenessProbe:
            {{- include "apiserver-log-exporter.probe" (list . "/-/healthy") | nindent 12 }}
            # A stalled disk holds the exporter too, and a restart would not cure that.
            periodSeconds: 30
            failureThreshold: 10
          readinessProbe:
            {{- include "apiserver-log-exporter.probe" (list . "/-/ready") | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /state
            {{- with .Values.dockerLogDir }}
            - name: docker-logs
              mountPath: {{ quote . }}
              readOnly: true
            {{- end }}
            {{- if .Values.audit.enabled }}
            - name: audit-log
              mountPath: {{ dir .Values.audit.path | quote }}
              readOnly: true
            {{- end }}
            {{- if .Values.tls.secretName }}
            - name: web
              mountPath: /etc/web
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: pod-logs
          hostPath:
            path: /var/log/pods
        - name: state
          hostPath:
            path: {{ .Values.stateDir | default (print "/var/lib/" $name) | quote }}
            type: DirectoryOrCreate
        {{- with .Values.dockerLogDir }}
        - name: docker-logs
          hostPath:
            path: {{ quote . }}
        {{- end }}
        {{- if .Values.audit.enabled }}
        {{- /* No type: a kubelet that runs in a container, as on Talos, cannot see the folder. */}}
        - name: audit-log
          hostPath:
            path: {{ dir .Values.audit.path | quote }}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: web
          projected:
            sources:
              - configMap:
                  name: {{ $name }}
              - secret:
                  name: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
