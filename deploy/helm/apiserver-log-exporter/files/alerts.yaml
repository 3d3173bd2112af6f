# The exporter reads a log's history, so its counters can appear at any value, and dip when its state is
# lost. No rule may take that for an event, so each has one of three shapes:
#   - Single events compare a *_timestamp_seconds gauge, which is in log time, with the clock.
#   - Bursts subtract a counter's lowest value in the window. increase() would read a dip as a burst.
#   - Lasting trouble uses rate() with a `for` longer than its window, which one jump cannot outlast.
# Alerts on an apiserver drop the exporter's own labels, so a new exporter pod does not make a new alert.
groups:
  - name: apiserver-log-webhooks
    rules:
      - alert: ApiserverWebhookFailingClosed
        expr: |
          time() - max by (cluster, job, apiserver, webhook) (
            max_over_time(apiserver_log_webhook_last_failure_timestamp_seconds{outcome="failed_closed"}[10m])
          ) < 600
        labels:
          severity: critical
        annotations:
          summary: Requests are refused because an admission webhook cannot be called.
          description: "{{ $labels.apiserver }} refused a request because its call to {{ $labels.webhook }} failed."
          runbook_url: docs/runbooks.md#apiserverwebhookfailingclosed

      - alert: ApiserverWebhookFailingOpen
        expr: |
          time() - max by (cluster, job, apiserver, webhook) (
            max_over_time(apiserver_log_webhook_last_failure_timestamp_seconds{outcome="failed_open"}[10m])
          ) < 600
        labels:
          severity: warning
        annotations:
          summary: An admission webhook's policy is being bypassed.
          description: "{{ $labels.apiserver }} let a request pass unchecked because its call to {{ $labels.webhook }} failed."
          runbook_url: docs/runbooks.md#apiserverwebhookfailingopen

  - name: apiserver-log-slowness
    rules:
      # The exporter's first minute is left out: history that comes through a pipe may span several scrapes.
      # The bucket is le="2.0" when scraped and le="2" when pushed by OTLP.
      - alert: ApiserverLeaseUpdatesSlow
        expr: |
          max by (cluster, job, apiserver) (
            (
              apiserver_log_trace_duration_seconds_count{operation="Update", verb="PUT", resource="leases"}
              - ignoring (le) apiserver_log_trace_duration_seconds_bucket{le=~"2([.]0)?"}
            )
            - min_over_time((
              apiserver_log_trace_duration_seconds_count{operation="Update", verb="PUT", resource="leases"}
              - ignoring (le) apiserver_log_trace_duration_seconds_bucket{le=~"2([.]0)?"}
              unless on (cluster, job, instance) timestamp(process_start_time_seconds) - process_start_time_seconds < 60
            )[10m:15s])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Lease updates are slow enough to put leader election at risk.
          description: "Lease updates on {{ $labels.apiserver }} that took over 2 s in the last 10 minutes: {{ $value }}."
          runbook_url: docs/runbooks.md#apiserverleaseupdatesslow

      # The median keeps a server that is always this slow quiet, and is not moved by the surge itself.
      - alert: ApiserverSlowRequestsSurging
        expr: |
          sum by (cluster, job, apiserver, cause) (
            apiserver_log_slow_request_seconds_total
            - min_over_time((
              apiserver_log_slow_request_seconds_total
              unless on (cluster, job, instance) timestamp(process_start_time_seconds) - process_start_time_seconds < 60
            )[5m:15s])
          ) > 120
          > 3 * 300 * quantile_over_time(0.5,
            sum by (cluster, job, apiserver, cause) (rate(apiserver_log_slow_request_seconds_total[5m]))[6h:1m]
          )
        labels:
          severity: warning
        annotations:
          summary: Slow requests are taking far more time than usual.
          description: 'Slow requests on {{ $labels.apiserver }} spent {{ $value | printf "%.0f" }} s on {{ $labels.cause }} in the last 5 minutes.'
          runbook_url: docs/runbooks.md#apiserverslowrequestssurging

      - alert: ApiserverStalling
        expr: |
          max by (cluster, job, apiserver, cause) (
            apiserver_log_stall_duration_seconds_sum - min_over_time(apiserver_log_stall_duration_seconds_sum[10m])
            and time() - apiserver_log_stall_last_timestamp_seconds < 600
          ) > 5
        labels:
          severity: warning
        annotations:
          summary: Unrelated requests are being held and released together.
          description: '{{ $labels.apiserver }} stalled on {{ $labels.cause }} for {{ $value | printf "%.0f" }} s in the last 10 minutes.'
          runbook_url: docs/runbooks.md#apiserverstalling

  - name: apiserver-log-problems
    rules:
      - alert: ApiserverEtcdOutOfSpace
        expr: |
          time() - max by (cluster, job, apiserver) (
            max_over_time(apiserver_log_problem_last_timestamp_seconds{problem="etcd_no_space"}[10m])
          ) < 600
        labels:
          severity: critical
        annotations:
          summary: etcd has reached its quota and refuses writes.
          description: "etcd told {{ $labels.apiserver }} that its database space is exceeded."
          runbook_url: docs/runbooks.md#apiserveretcdoutofspace

      - alert: ApiserverEtcdErrors
        expr: |
          time() - max by (cluster, job, apiserver, problem) (
            max_over_time(apiserver_log_problem_last_timestamp_seconds{problem=~"etcd_timeout|etcd_leader_changed|etcd_unavailable"}[10m])
          ) < 600
        labels:
          severity: warning
        annotations:
          summary: Calls to etcd are failing.
          description: "{{ $labels.apiserver }} logged {{ $labels.problem }} in the last 10 minutes."
          runbook_url: docs/runbooks.md#apiserveretcderrors

      - alert: ApiserverPanicked
        expr: |
          time() - max by (cluster, job, apiserver) (
            max_over_time(apiserver_log_problem_last_timestamp_seconds{problem="panic"}[10m])
          ) < 600
        labels:
          severity: warning
        annotations:
          summary: The apiserver panicked.
          description: "{{ $labels.apiserver }} logged a panic in the last 10 minutes."
          runbook_url: docs/runbooks.md#apiserverpanicked

      - alert: ApiserverProblemPersisting
        expr: |
          time() - max by (cluster, job, apiserver, problem) (
            max_over_time(apiserver_log_problem_last_timestamp_seconds{problem!~"etcd_.+|panic"}[5m])
          ) < 300
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A problem that is harmless once keeps coming back.
          description: "{{ $labels.apiserver }} has kept logging {{ $labels.problem }} for over 10 minutes."
          runbook_url: docs/runbooks.md#apiserverproblempersisting

  - name: apiserver-log-errors
    rules:
      # ApiserverProblemPersisting covers aggregated APIs.
      - alert: ApiserverDependencyFailing
        expr: |
          sum by (cluster, job, apiserver, dependency, reason) (
            rate(apiserver_log_dependency_failures_total{dependency!="aggregated_api", reason!~"slow|slow_disk"}[5m])
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Something that the apiserver depends on keeps failing.
          description: "Calls from {{ $labels.apiserver }} to {{ $labels.dependency }} keep failing with {{ $labels.reason }}."
          runbook_url: docs/runbooks.md#apiserverdependencyfailing

      - alert: ApiserverStorageErrors
        expr: |
          sum by (cluster, job, apiserver, reason) (
            rate(apiserver_log_storage_errors_total[5m])
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Objects cannot be written, read or cached.
          description: "{{ $labels.apiserver }} keeps logging storage errors with the reason {{ $labels.reason }}."
          runbook_url: docs/runbooks.md#apiserverstorageerrors

      # ApiserverProblemPersisting covers expiry.
      - alert: ApiserverCredentialsRefused
        expr: |
          sum by (cluster, job, apiserver, reason) (
            rate(apiserver_log_credentials_refused_total{reason!~".+_expired"}[5m])
          ) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Clients keep being refused for their credentials.
          description: "{{ $labels.apiserver }} keeps refusing credentials with the reason {{ $labels.reason }}."
          runbook_url: docs/runbooks.md#apiservercredentialsrefused

      # Both logs may show the same denial, so the larger rate is taken.
      - alert: ApiserverWebhookDenying
        expr: |
          max by (cluster, job, apiserver, webhook) (
            rate(apiserver_log_webhook_denials_total[5m])
          ) > 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: An admission webhook keeps denying requests.
          description: "{{ $labels.webhook }} denies more than one request a second on {{ $labels.apiserver }}."
          runbook_url: docs/runbooks.md#apiserverwebhookdenying

      - alert: ApiserverUnexplainedErrors
        expr: |
          sum by (cluster, job, apiserver, source) (
            rate(apiserver_log_unexplained_errors_total{severity="error"}[5m])
          ) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The apiserver keeps logging an error of no known kind.
          description: "{{ $labels.apiserver }} keeps logging errors from {{ $labels.source }}."
          runbook_url: docs/runbooks.md#apiserverunexplainederrors

  - name: apiserver-log-server
    rules:
      # The gauge comes from the log, so an exporter that starts in the middle of a loop fires at once.
      # A line without any time, such as that of an unknown flag, shows as recent only by raising the gauge.
      - alert: ApiserverCrashLooping
        expr: |
          max by (cluster, job, apiserver, reason) (
            apiserver_log_consecutive_exits >= 2
            and (
              time() - apiserver_log_last_exit_timestamp_seconds < 600
              or apiserver_log_consecutive_exits > min_over_time((
                apiserver_log_consecutive_exits
                unless on (cluster, job, instance) timestamp(process_start_time_seconds) - process_start_time_seconds < 60
              )[10m:15s])
            )
          )
        labels:
          severity: critical
        annotations:
          summary: The apiserver cannot start, or keeps dying.
          description: "{{ $labels.apiserver }} has exited {{ $value }} times in a row, last for the reason {{ $labels.reason }}."
          runbook_url: docs/runbooks.md#apiservercrashlooping

      - alert: ApiserverRestarted
        expr: |
          time() - max by (cluster, job, apiserver) (
            max_over_time(apiserver_log_last_start_timestamp_seconds[10m])
          ) < 600
        labels:
          severity: info
        annotations:
          summary: The apiserver started a moment ago.
          description: "{{ $labels.apiserver }} started in the last 10 minutes."
          runbook_url: docs/runbooks.md#apiserverrestarted

      - alert: ApiserverRestartingOften
        expr: |
          max by (cluster, job, apiserver) (
            changes(apiserver_log_last_start_timestamp_seconds[30m])
            and time() - apiserver_log_last_start_timestamp_seconds < 1800
          ) >= 3
        labels:
          severity: critical
        annotations:
          summary: The apiserver keeps restarting.
          description: "{{ $labels.apiserver }} restarted {{ $value }} times in the last 30 minutes."
          runbook_url: docs/runbooks.md#apiserverrestartingoften

      # Summed before increase(), so that groups which are new to the log count. A start registers every CRD again.
      - alert: ApiserverCRDChurn
        expr: |
          max by (cluster, job, apiserver) (
            increase(sum without (group, version) (apiserver_log_crd_registrations_total)[10m:1m])
            unless time() - apiserver_log_last_start_timestamp_seconds < 900
          ) > 20
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: CRDs are being created or changed over and over.
          description: '{{ $labels.apiserver }} registered CRD versions {{ $value | printf "%.0f" }} times in the last 10 minutes.'
          runbook_url: docs/runbooks.md#apiservercrdchurn

      # A server that has stopped writing may be a deleted pod, whose flags no longer matter.
      - alert: ApiserverTracesOff
        expr: |
          max by (cluster, job, apiserver) (last_over_time(apiserver_log_traces_enabled[5m])) == 0
          and sum by (cluster, job, apiserver) (rate(apiserver_log_lines_total[6h])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The apiserver prints no traces, so slow requests go unseen.
          description: "Start {{ $labels.apiserver }} with --vmodule=trace=2,controller=2, or with -v=2 if it logs JSON."
          runbook_url: docs/runbooks.md#apiservertracesoff

  # The audit log and the HTTP lines hold the same requests. Each `unless` drops the HTTP lines of a server
  # whose audit log is being written.
  - name: apiserver-log-requests
    rules:
      - alert: ApiserverRequestsFailing
        expr: |
          (
            sum by (cluster, job, apiserver, log) (rate(apiserver_log_requests_total{code=~"5.."}[5m]))
            / sum by (cluster, job, apiserver, log) (rate(apiserver_log_requests_total[5m]))
          ) > 0.05
          unless on (cluster, job, apiserver, log)
            label_replace(rate(apiserver_log_requests_total{log="audit"}[5m]) > 0, "log", "httplog", "", "")
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Many requests end in a server error.
          description: "{{ $labels.apiserver }} answers {{ $value | humanizePercentage }} of requests with a 5xx code."
          runbook_url: docs/runbooks.md#apiserverrequestsfailing

      - alert: ApiserverClientThrottled
        expr: |
          sum by (cluster, job, apiserver, log, client) (rate(apiserver_log_requests_total{code="429"}[5m])) > 0.1
          unless on (cluster, job, apiserver, log)
            label_replace(rate(apiserver_log_requests_total{log="audit"}[5m]) > 0, "log", "httplog", "", "")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A client keeps being told to slow down.
          description: '{{ $labels.apiserver }} answers {{ $labels.client }} with 429 {{ $value | printf "%.1f" }} times a second.'
          runbook_url: docs/runbooks.md#apiserverclientthrottled

      # Load balancers probe without credentials, and take any answer for a sign of life.
      - alert: ApiserverRequestsRefused
        expr: |
          sum by (cluster, job, apiserver, log, code) (rate(apiserver_log_refused_requests_total{code=~"401|403", resource!="health"}[5m])) > 0.5
          > ignoring (code) group_left () 0.05 * sum by (cluster, job, apiserver, log) (rate(apiserver_log_requests_total[5m]))
          unless on (cluster, job, apiserver, log)
            label_replace(rate(apiserver_log_requests_total{log="audit"}[5m]) > 0, "log", "httplog", "", "")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Many requests are not authenticated, or are forbidden.
          description: '{{ $labels.apiserver }} answers {{ $value | printf "%.1f" }} requests a second with {{ $labels.code }}, over 5% of all that it gets.'
          runbook_url: docs/runbooks.md#apiserverrequestsrefused

      # All kubelets share one client name, and are most of the traffic in a large, healthy cluster.
      - alert: ApiserverClientFlooding
        expr: |
          sum by (cluster, job, apiserver, log, client) (rate(apiserver_log_requests_total{client!~"kubelet|system:node"}[5m])) > 50
          > ignoring (client) group_left () sum by (cluster, job, apiserver, log) (rate(apiserver_log_requests_total[5m])) / 2
          unless on (cluster, job, apiserver, log)
            label_replace(rate(apiserver_log_requests_total{log="audit"}[5m]) > 0, "log", "httplog", "", "")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One client sends most of the requests.
          description: '{{ $labels.client }} sends {{ $labels.apiserver }} {{ $value | printf "%.0f" }} requests a second, over half of all that it gets.'
          runbook_url: docs/runbooks.md#apiserverclientflooding

  - name: apiserver-log-exporter
    rules:
      # build_info picks out our targets, whatever their job is called.
      - alert: ApiserverLogExporterDown
        expr: |
          up == 0 and on (cluster, job, instance) last_over_time(apiserver_log_exporter_build_info[1d])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot be scraped, so no alert on its apiserver can fire.
          description: "Scrapes of {{ $labels.instance }} have failed for 10 minutes."
          runbook_url: docs/runbooks.md#apiserverlogexporterdown

      # No file at all, or only files that hold something else.
      - alert: ApiserverLogExporterWithoutInput
        expr: |
          apiserver_log_exporter_sources == 0
          or (
            apiserver_log_exporter_sources
            and on (cluster, job, instance) apiserver_log_exporter_unrecognized_lines_total > 0
            unless on (cluster, job, instance) (apiserver_log_lines_total or apiserver_log_requests_total)
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter has no log to read.
          description: "{{ $labels.instance }} has found no apiserver log for 10 minutes."
          runbook_url: docs/runbooks.md#apiserverlogexporterwithoutinput

      - alert: ApiserverLogExporterCannotReadFiles
        expr: apiserver_log_exporter_unreadable_files > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter has found log files that it cannot read.
          description: "Files that {{ $labels.instance }} cannot read: {{ $value }}."
          runbook_url: docs/runbooks.md#apiserverlogexportercannotreadfiles

      - alert: ApiserverLogExporterBehind
        expr: apiserver_log_exporter_behind_bytes{reader="metrics"} > 1024 * 1024
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The log grows faster than the exporter reads it, so metrics and alerts are late.
          description: "{{ $labels.instance }} is {{ $value | humanize1024 }}B behind the log."
          runbook_url: docs/runbooks.md#apiserverlogexporterbehind

      - alert: ApiserverLogExporterCannotExport
        expr: rate(apiserver_log_exporter_export_failures_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The OTLP endpoint keeps failing.
          description: "{{ $labels.instance }} keeps failing to send {{ $labels.signal }}."
          runbook_url: docs/runbooks.md#apiserverlogexportercannotexport

      - alert: ApiserverLogExporterLosingSpans
        expr: |
          apiserver_log_exporter_spans_lost_total - min_over_time(apiserver_log_exporter_spans_lost_total[15m])
          + apiserver_log_exporter_spans_rejected_total - min_over_time(apiserver_log_exporter_spans_rejected_total[15m])
          > 0
        labels:
          severity: warning
        annotations:
          summary: Spans were dropped, or refused by the collector.
          description: "Spans from {{ $labels.instance }} lost or rejected in the last 15 minutes: {{ $value }}."
          runbook_url: docs/runbooks.md#apiserverlogexporterlosingspans

      - alert: ApiserverLogExporterLosingLogs
        expr: |
          apiserver_log_exporter_lost_files_total - min_over_time(apiserver_log_exporter_lost_files_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A log file went away before the exporter had read all of it.
          description: "Files that the {{ $labels.reader }} reader of {{ $labels.instance }} lost in the last 15 minutes: {{ $value }}."
          runbook_url: docs/runbooks.md#apiserverlogexporterlosinglogs

      - alert: ApiserverLogExporterCannotSaveState
        expr: rate(apiserver_log_exporter_state_save_failures_total[15m]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot save its positions and totals.
          description: "{{ $labels.instance }} keeps failing to write to its state directory."
          runbook_url: docs/runbooks.md#apiserverlogexportercannotsavestate
