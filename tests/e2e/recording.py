"""Plays the scenario while everything watches, and keeps what there was to see."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from repository import ALERTS
from scenario.faults import Fault, stage_faults
from scenario.play import make_trouble, set_stage
from scenario.stage import Truth
from stack.cluster import Cluster, Json
from stack.exporter import run_exporter
from stack.jaeger import Jaeger, run_jaeger
from stack.otlp_receivers import receive_grpc, receive_http
from stack.processes import wait_for
from stack.prometheus import Prometheus, run_prometheus
from stack.spans import Span

JOB = "apiserver-log-exporter"
# The step of the subqueries in alerts and dashboards.
STEP_SECONDS = 15
# Some alerts ignore an exporter's first minute, and then need one quiet step.
CALM_SECONDS = 60 + STEP_SECONDS


@dataclass(frozen=True)
class Recording:
    """The servers still run. `prometheus` answers as of `end`, whatever tests do later.

    The faults come after `end`, so that the counts up to then stay exact. Of the other
    fields, only `after_faults`, `rules` and `jaeger` have seen them.
    """

    cluster: Cluster
    exporter_url: str
    prometheus: Prometheus
    jaeger: Jaeger
    truth: Truth
    start: float
    end: float
    log: bytes
    audit_log: bytes
    native_metrics: str
    http_spans: list[Span]
    grpc_spans: list[Span]
    faults: dict[str, Fault]
    after_faults: Prometheus
    rules: list[Json]


def prometheus_config(exporter: str) -> Json:
    return {
        "global": {"scrape_interval": "1s", "evaluation_interval": "3s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [
            {"job_name": JOB, "static_configs": [{"targets": [exporter]}]}
        ],
    }


@contextmanager
def record(new_folder: Callable[[str], Path], seed: int) -> Iterator[Recording]:
    """One exporter feeds Prometheus and, by HTTP, Jaeger. A second one sends by gRPC."""
    http_spans: list[Span] = []
    grpc_spans: list[Span] = []

    def forward(spans: list[Span]) -> None:
        jaeger.store(spans)
        http_spans.extend(spans)

    def have_all_spans_come() -> bool:
        """An incident's span comes last, once the incident is surely over."""
        kinds = [span.attributes["apiserver.log.kind"] for span in http_spans]
        incidents = prometheus.value("sum(apiserver_log_incidents_total)")
        sent = prometheus.value("apiserver_log_exporter_spans_sent_total")
        return kinds.count("incident") >= incidents and min(
            sent, len(grpc_spans)
        ) >= len(kinds)

    def settle() -> float:
        time.sleep(STEP_SECONDS + 5)
        wait_for("the last spans", have_all_spans_come)
        return time.time()

    with ExitStack() as stack:
        enter = stack.enter_context
        jaeger = enter(run_jaeger(new_folder("jaeger")))
        http, grpc = (
            enter(receive_http(forward)),
            enter(receive_grpc(grpc_spans.extend)),
        )
        cluster = enter(Cluster(new_folder("cluster")))
        exporter = enter(
            run_exporter(new_folder("exporter"), cluster, "http/protobuf", http)
        )
        enter(run_exporter(new_folder("grpc-exporter"), cluster, "grpc", grpc))
        start = time.time()
        prometheus = enter(
            run_prometheus(new_folder("prometheus"), prometheus_config(exporter))
        )
        wait_for("the first scrape", lambda: prometheus.query("up == 1"))

        stage = set_stage(cluster, seed)
        time.sleep(max(0, start + CALM_SECONDS - time.time()))
        make_trouble(stage)
        end = settle()
        log = cluster.log.read_bytes()
        audit_log = cluster.audit_log.read_bytes()
        native_metrics = cluster.send("GET", "/metrics").text
        http_spans_at_end = list(http_spans)
        grpc_spans_at_end = list(grpc_spans)

        cluster.compact_etcd()
        faults = stage_faults(stage)
        after_faults = replace(prometheus, at=settle())
        groups = prometheus.api("rules")["groups"]
        yield Recording(
            cluster=cluster,
            exporter_url=f"http://{exporter}",
            prometheus=replace(prometheus, at=end),
            jaeger=jaeger,
            truth=stage.truth,
            start=start,
            end=end,
            log=log,
            audit_log=audit_log,
            native_metrics=native_metrics,
            http_spans=http_spans_at_end,
            grpc_spans=grpc_spans_at_end,
            faults=faults,
            after_faults=after_faults,
            rules=[rule for group in groups for rule in group["rules"]],
        )
