"""The dashboard of the control plane's logs, in the order of an operator's questions."""

from grafana_foundation_sdk.builders import prometheus

import causes
from panels import (
    Panel,
    board,
    by_cause,
    figure,
    graph,
    in_words,
    latency_heatmap,
    listing,
    query,
    stacked,
    with_exemplars,
)
from promql import (
    NODE_SCRAPED,
    NOW,
    controller,
    events,
    exporter,
    increase,
    last_seen,
    log,
    quantile,
    ranked,
    rate,
    target,
    total,
)

SLOW_ONLY = (
    " Only requests of about 500 ms or more are logged: this is not overall latency."
)
MOVING = " Each point counts the minute or so before it, and more when zoomed out."
# Storage and webhook traces have no verb, and repeat time that their request also has.
REQUESTS = 'verb!=""'
LEASE_UPDATES = ('operation="Update"', 'verb="PUT"', 'resource="leases"')
# Every job has process_* metrics, and "All" matches every job.
OURS = f" and on (job, instance) {exporter('build_info')}"


def slow_now() -> list[list[Panel]]:
    leases = log("trace_duration_seconds_count", *LEASE_UPDATES)
    in_time = log("trace_duration_seconds_bucket", *LEASE_UPDATES, 'le=~"2([.]0)?"')
    buckets = log("trace_duration_seconds_bucket", REQUESTS)
    traces = figure(
        "Traces",
        "Without traces or the audit log, no slow request shows. From Kubernetes 1.31"
        " traces need"
        " --vmodule=trace=2,controller=2, or -v=2 with JSON logs. Off if any server has"
        " proved it; unproven until something has been slow.",
        "none",
        f"min(last_over_time({log('traces_enabled')}[$__range]))",
    ).no_value("Unproven")
    return [
        [
            figure(
                "Slow requests, last 5 minutes",
                "Up to the end of the time range." + SLOW_ONLY,
                "short",
                f"round({total('', events(log('slow_requests_total'), '5m'))})",
            ).no_value("0"),
            figure(
                "Time stalled",
                "In the time range, summed over the servers. In a stall, unrelated"
                " requests wait on one thing and are released together.",
                "s",
                total("", increase(log("stall_duration_seconds_sum"))),
                warn_from=5,
            ),
            figure(
                "Lease updates over 2 s",
                "In the time range. By default, a leader that cannot renew its lease"
                " for 10 s steps down.",
                "short",
                f"round({total('', increase(leases))} - {total('', increase(in_time))})",
                warn_from=1,
            ),
            figure(
                "Failed webhook calls",
                "Admission calls that failed open or closed in the time range.",
                "short",
                f"round({total('', events(log('webhook_failures_total')))})",
                warn_from=1,
            ).no_value("0"),
            figure(
                "Apiserver starts",
                "In the time range.",
                "short",
                f"round({total('', increase(log('starts_total')))})",
                warn_from=1,
            ),
            in_words(traces, {0: ("Off", "red"), 1: ("On", "green")}),
        ],
        [
            latency_heatmap(
                "Slow requests by duration",
                "How many requests took how long." + SLOW_ONLY,
                increase(buckets, NOW),
            ),
            with_exemplars(
                "99th percentile among slow requests",
                "For each server." + SLOW_ONLY,
                quantile(0.99, "apiserver", rate(buckets)),
                "{{apiserver}}",
            ),
        ],
    ]


def where_time_goes() -> list[list[Panel]]:
    stalls = log("stall_duration_seconds_sum")
    steps = log("step_duration_seconds_sum")
    return [
        [
            by_cause(
                "Slow requests waiting, by cause",
                "The average number of slow requests that wait on each cause. Each"
                " instant of a request counts once, under storage, webhook, queue, response"
                " or other. That is where the time went; incidents say why."
                + SLOW_ONLY,
                "short",
                total("cause", rate(log("slow_request_seconds_total"))),
            ),
            by_cause(
                "Share of time stalled",
                "On the worst server. A stall is counted when it ends, so a long one"
                " can show as more than 100%. A frozen apiserver also shows as storage.",
                "percentunit",
                f"max by (cause) ({rate(stalls)})",
            ),
            listing(
                "Steps of slow requests",
                "Seconds in the time range. A step is named after the point that it"
                " reached, and steps overlap: do not add them up.",
                "s",
                f"topk(20, {total('operation, step', events(steps))} > 0)",
                columns="operation, step, Time taken",
            ),
        ]
    ]


def who_is_hit() -> list[list[Panel]]:
    requests = log("slow_requests_total")
    traces = log("trace_duration_seconds_count", REQUESTS)
    return [
        [
            listing(
                "Clients with slow requests",
                "In the time range, by the cause that took most of each request.",
                "short",
                ranked("client, cause", events(requests)),
                columns="client, cause, Slow requests",
            ),
            listing(
                "Resources with slow requests",
                "In the time range.",
                "short",
                ranked("resource, verb", events(traces)),
                columns="resource, verb, Slow requests",
            ),
            graph(
                "Slow requests by server",
                "Trouble on one server alone is its own; on all at once, in something that"
                " they share.",
                "reqps",
                query(total("apiserver", rate(requests)), "{{apiserver}}"),
            ),
        ]
    ]


def webhooks() -> list[list[Panel]]:
    failures = log("webhook_failures_total")
    return [
        [
            listing(
                "Why calls failed",
                "In the time range. failed_closed refused the request; failed_open let"
                " it pass unchecked. Denials are not failures.",
                "short",
                ranked("webhook, outcome, reason", events(failures)),
                columns="webhook, outcome, reason, Calls",
            ),
            listing(
                "Latest failure of each webhook",
                "By the log's own clock, for failures in the time range.",
                "dateTimeAsIso",
                last_seen(
                    "webhook, outcome", log("webhook_last_failure_timestamp_seconds")
                ),
                columns="webhook, outcome, When",
            ),
        ],
        [
            graph(
                "Failed calls",
                "Failed admission calls." + MOVING,
                "short",
                query(
                    total("webhook, outcome", events(failures, NOW)) + " > 0",
                    "{{webhook}} {{outcome}}",
                ),
            ),
            with_exemplars(
                "99th percentile among slow webhook calls",
                "Only calls of 500 ms or more are logged: this is not overall latency.",
                quantile(0.99, "webhook", rate(log("webhook_duration_seconds_bucket"))),
                "{{webhook}}",
            ),
        ],
    ]


def crds() -> list[list[Panel]]:
    known = f"max by (apiserver) (sum without (group) ({log('crds')}))"
    complete = f"on (apiserver) {log('crds_complete')} == 1"
    return [
        [
            graph(
                "CRDs",
                "CRDs that the log has named and not removed; a lower bound unless it"
                " has been read from a start. Needs --vmodule=controller=2 or -v=2.",
                "short",
                query(f"{known} and {complete}", "{{apiserver}}"),
                query(f"{known} unless {complete}", "{{apiserver}}, at least"),
            ).decimals(0),
            listing(
                "CRD registrations",
                "In the time range, summed over the servers. Each registers a version"
                " when a CRD is created or changed, and again when it starts.",
                "short",
                ranked("group, version", events(log("crd_registrations_total"))),
                columns="group, version, Registrations",
            ),
            listing(
                "Failed conversions",
                "Conversion webhook errors in the time range. Those of the cache are"
                " its own retries: one bad object can cause hundreds.",
                "short",
                ranked("group, kind, origin", events(log("conversion_failures_total"))),
                columns="group, kind, origin, Errors",
            ),
        ]
    ]


def problems() -> list[list[Panel]]:
    known = total("problem", increase(log("problems_total"), NOW))
    starts = total("apiserver", increase(log("starts_total"), NOW))
    leases = [
        events(log("leases_lost_total")),
        events(controller("leases_lost_total"), scraped=NODE_SCRAPED),
    ]
    return [
        [
            graph(
                "Problems and starts",
                "etcd errors, timeouts, expired credentials, failed health checks and"
                " panics, beside starts of the apiserver." + MOVING,
                "short",
                query(f"{known} > 0", "{{problem}}"),
                query(f"{starts} > 0", "start of {{apiserver}}"),
            ),
            listing(
                "Latest of each problem",
                "By the log's own clock, for problems in the time range.",
                "dateTimeAsIso",
                last_seen("problem, apiserver", log("problem_last_timestamp_seconds")),
                columns="problem, apiserver, When",
            ),
            stacked(
                graph(
                    "Log records",
                    "Records a second, by severity.",
                    "cps",
                    query(total("severity", rate(log("lines_total"))), "{{severity}}"),
                )
            ),
        ],
        [
            listing(
                "Why the apiserver ended",
                "Exits in the time range. The reason stopped is an orderly shutdown, and"
                " killed a run that logged no end. The report quotes the last lines.",
                "short",
                ranked("apiserver, reason", increase(log("exits_total"))),
                columns="apiserver, reason, Exits",
            ),
            listing(
                "Lost leases",
                "In the time range, by the log that shows it: the controller's own, or the"
                " apiserver's where they share one, as in k3s and MicroK8s.",
                "short",
                ranked("program, controller, apiserver", " or ".join(leases)),
                columns="program, controller, apiserver, Lost",
            ),
        ],
    ]


def errors() -> list[list[Panel]]:
    def table(title: str, about: str, family: str, labels: str, unit: str) -> Panel:
        counts = ranked(labels, events(log(family)))
        about = f"In the time range. {about}"
        return listing(title, about, "short", counts, columns=f"{labels}, {unit}")

    denials = total("webhook, log", events(log("webhook_denials_total")))
    return [
        [
            table(
                "Failing dependencies",
                "The report gives each one's address and error.",
                "dependency_failures_total",
                "dependency, name, reason",
                "Failures",
            ),
            table(
                "Storage errors",
                "Objects that could not be written, read or kept in the watch cache.",
                "storage_errors_total",
                "resource, reason",
                "Errors",
            ),
        ],
        [
            listing(
                "Denials",
                "Requests that a webhook denied in the time range. Only the audit log"
                " shows those of mutating webhooks.",
                "short",
                f"topk(20, round(max by (webhook) ({denials})) > 0)",
                columns="webhook, Requests",
            ),
            table(
                "Refused credentials",
                "One that is not yet valid points at a clock.",
                "credentials_refused_total",
                "reason",
                "Requests",
            ),
            table(
                "Unexplained errors",
                "Lines of no known wording, by Go file. The report quotes them.",
                "unexplained_errors_total",
                "source, severity",
                "Lines",
            ),
        ],
    ]


def exporter_health() -> list[list[Panel]]:
    def counters(series: dict[str, str]) -> list[prometheus.Dataquery]:
        return [query(total("", rate(one)), name) for name, one in series.items()]

    def per_exporter(expr: str, suffix: str = "") -> prometheus.Dataquery:
        return query(expr, "{{instance}}" + suffix)

    spans = {
        "sent": exporter("spans_sent_total"),
        "rejected": exporter("spans_rejected_total"),
        "lost": exporter("spans_lost_total"),
        "failed exports": exporter("export_failures_total"),
    }
    faults = {
        "cut blocks": log("exporter_cut_blocks_total"),
        "malformed blocks": log("exporter_malformed_blocks_total"),
        "oversized records": log("exporter_oversized_records_total"),
        "unrecognized lines": log("exporter_unrecognized_lines_total"),
        "series folded": log("exporter_series_folded_total"),
        "lost files": exporter("lost_files_total"),
        "failed saves": exporter("state_save_failures_total"),
    }
    return [
        [
            graph(
                "Logs followed",
                "Logs with a readable file, and files that cannot be read.",
                "short",
                per_exporter(exporter("sources")),
                per_exporter(exporter("unreadable_files") + " > 0", " unreadable"),
            ).decimals(0),
            graph(
                "Unread log",
                "Metrics and spans have a reader each. The one for spans falls behind"
                " while the collector is down, and catches up afterwards.",
                "bytes",
                per_exporter(exporter("behind_bytes"), " {{reader}}"),
            ),
            graph(
                "Spans",
                "Rejected spans were refused by the collector; lost ones never left.",
                "cps",
                *counters(spans),
            ),
        ],
        [
            graph(
                "Input and state faults",
                "Unrecognized lines are normal in a log shared with other programs.",
                "cps",
                *counters(faults),
            ),
            graph(
                "CPU",
                "Share of one core.",
                "percentunit",
                per_exporter(rate(target("process_cpu_seconds_total")) + OURS),
            ),
            graph(
                "Memory",
                "Resident memory.",
                "bytes",
                per_exporter(target("process_resident_memory_bytes") + OURS),
            ),
        ],
    ]


DASHBOARD = board(
    "apiserver-log",
    "Apiserver log / Overview",
    "Incidents, slow requests, etcd, webhooks, CRDs and problems, from the logs.",
    {
        # A server with only an audit log has no lines.
        "apiserver": ["lines_total", "incidents_total"],
        "member": ["datastore_lines_total"],
    },
    {
        "What went wrong, and why?": causes.incidents(),
        "Is etcd well?": causes.etcd(),
        "Is it slow now?": slow_now(),
        "Where does the time go?": where_time_goes(),
        "Who is hit?": who_is_hit(),
        "Which webhook fails, and why?": webhooks(),
        "What happened to CRDs?": crds(),
        "What fails, and what is refused?": errors(),
        "What else went wrong?": problems(),
        "Is the exporter well? (empty for backfilled data)": exporter_health(),
    },
)
