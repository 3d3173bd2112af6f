"""The dashboard of every request, from the audit log or the HTTP lines of -v=3."""

from panels import (
    Panel,
    board,
    figure,
    graph,
    latency_heatmap,
    listing,
    query,
    stacked,
    with_exemplars,
)
from promql import (
    NOW,
    RANGE,
    REQUEST_LOG_SCRAPED,
    events,
    increase,
    log,
    quantile,
    ranked,
    rate,
    total,
)

ALL = log("requests_total")
FAILED = log("requests_total", 'code=~"5.."')
THROTTLED = log("requests_total", 'code="429"')
BUCKETS = log("request_duration_seconds_bucket")
UNTIMED = " Watches and other long-running requests are not timed."


def once(series: str, window: str = NOW) -> str:
    """Both logs hold the same requests: where audit has any, drop the HTTP lines."""
    audited = increase(log("requests_total", 'log="audit"'), window)
    return (
        f"{series} unless on (job, apiserver, log)"
        f' label_replace({audited} > 0, "log", "httplog", "", "")'
    )


def per_second(labels: str, counter: str) -> str:
    return total(labels, once(rate(counter)))


def share(counter: str) -> str:
    return f"({per_second('', counter)} or vector(0)) / {per_second('', ALL)}"


def top_clients(title: str, about: str, counter: str) -> Panel:
    expr = f"topk(10, {per_second('client', counter)} > 0)"
    return graph(title, about, "reqps", query(expr, "{{client}}"))


def client_counts(title: str, about: str, labels: str, counter: str) -> Panel:
    counts = events(counter, scraped=REQUEST_LOG_SCRAPED)
    expr = ranked(labels, once(counts, RANGE))
    return listing(title, about, "short", expr, columns=f"{labels}, Requests")


def load() -> list[list[Panel]]:
    return [
        [
            figure(
                "Requests",
                "At the end of the time range. Needs the audit log, or -v=3. Requests"
                " that the audit policy leaves out are missing.",
                "reqps",
                per_second("", ALL),
            ).no_value("Needs the audit log or -v=3"),
            figure(
                "Server errors",
                "The share of requests with a 5xx code, at the end of the time range.",
                "percentunit",
                share(FAILED),
                warn_from=0.01,
            ),
            figure(
                "Throttled",
                "The share of requests with code 429, at the end of the time range.",
                "percentunit",
                share(THROTTLED),
                warn_from=0.01,
            ),
        ],
        [
            stacked(
                graph(
                    "Requests by code",
                    "A request counts when it ends, a watch too.",
                    "reqps",
                    query(per_second("code", ALL), "{{code}}"),
                )
            ),
            graph(
                "Requests by server and log",
                "Where a server has both logs, every panel uses its audit log alone.",
                "reqps",
                query(per_second("apiserver, log", ALL), "{{apiserver}} {{log}}"),
            ),
        ],
    ]


def refusals() -> list[list[Panel]]:
    refused = log("refused_requests_total")
    return [
        [
            graph(
                "Refused requests",
                "Codes 401, 403, 409 and 429. Every cluster has some.",
                "reqps",
                query(per_second("code", refused), "{{code}}"),
            ),
            client_counts(
                "Who is refused, on what",
                "Codes 401, 403, 409 and 429 in the time range.",
                "code, client, verb, resource",
                refused,
            ),
        ]
    ]


def destinations() -> list[list[Panel]]:
    return [
        [
            client_counts(
                "Requests by namespace",
                "In the time range. Requests outside namespaces have an empty name.",
                "request_namespace",
                log("namespace_requests_total"),
            ),
            client_counts(
                "Deprecated APIs",
                "Their callers in the time range, and the release that removes them."
                " Needs the audit log.",
                "client, group, version, resource, removed_release",
                log("deprecated_requests_total"),
            ),
        ]
    ]


def latency() -> list[list[Panel]]:
    seconds = increase(log("request_duration_seconds_sum"))
    busiest = total("resource, verb", once(seconds, RANGE))
    return [
        [
            latency_heatmap(
                "All requests by duration",
                "How many requests took how long." + UNTIMED,
                once(increase(BUCKETS, NOW)),
            ),
            with_exemplars(
                "99th percentile of all requests",
                "For each verb." + UNTIMED,
                quantile(0.99, "verb", once(rate(BUCKETS))),
                "{{verb}}",
            ),
            listing(
                "Time spent serving each resource",
                "In the time range." + UNTIMED,
                "s",
                f"topk(20, {busiest} > 0)",
                columns="resource, verb, Time taken",
            ),
        ]
    ]


DASHBOARD = board(
    "apiserver-log-requests",
    "Apiserver log / All requests",
    "Top clients, errors, throttling and latency, from the audit log or -v=3.",
    {"apiserver": ["requests_total"]},
    {
        "How much is asked, and how does it end?": load(),
        "Who asks most?": [
            [
                top_clients("Top clients", "The ten busiest at each moment.", ALL),
                client_counts(
                    "Requests by client", "In the time range.", "client", ALL
                ),
            ]
        ],
        "Who is throttled?": [
            [
                top_clients(
                    "Throttled clients",
                    "Code 429, from API Priority and Fairness or a refused eviction.",
                    THROTTLED,
                ),
                client_counts(
                    "Throttled requests by client",
                    "Code 429 in the time range.",
                    "client",
                    THROTTLED,
                ),
            ]
        ],
        "Who gets errors?": [
            [
                top_clients("Clients with server errors", "Codes 5xx.", FAILED),
                client_counts(
                    "Errors by client",
                    "Codes 401, 403 and 5xx in the time range.",
                    "client, code",
                    log("requests_total", 'code=~"401|403|5.."'),
                ),
            ]
        ],
        "Who is refused?": refusals(),
        "Where do requests go?": destinations(),
        "How long does it take?": latency(),
    },
)
