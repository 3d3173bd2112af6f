"""Jaeger 1.31, the newest on conda-forge. It predates OTLP, so spans go in as Thrift."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from stack.cluster import Json
from stack.jaeger_thrift import encode_batch
from stack.processes import direct_session, free_address, get, running, wait_for
from stack.spans import Span

UNUSED_LISTENERS = [
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
]


def tags(span: Json) -> Json:
    return {tag["key"]: tag["value"] for tag in span["tags"]}


def parent_of(trace: Json, span: Json) -> Json:
    [parent_id] = (
        r["spanID"] for r in span["references"] if r["refType"] == "CHILD_OF"
    )
    spans: dict[str, Json] = {other["spanID"]: other for other in trace["spans"]}
    return spans[parent_id]


@dataclass(frozen=True)
class Jaeger:
    url: str
    collector_url: str

    def store(self, spans: list[Span]) -> None:
        with direct_session() as session:
            for resource, batch in groupby(spans, lambda span: span.resource):
                session.post(
                    f"{self.collector_url}/api/traces",
                    encode_batch(resource, list(batch)),
                    headers={"Content-Type": "application/x-thrift"},
                    timeout=30,
                ).raise_for_status()

    def trace(self, trace_id: str) -> Json:
        trace: Json = get(f"{self.url}/api/traces/{trace_id}").json()["data"][0]
        return trace

    def search(self, service: str, operation: str) -> list[Json]:
        """The traces that the UI's search form finds."""
        form = {"service": service, "operation": operation, "limit": "100"}
        traces: list[Json] = get(f"{self.url}/api/traces", form).json()["data"]
        return traces


@contextmanager
def run_jaeger(folder: Path) -> Iterator[Jaeger]:
    query, collector = free_address(), free_address()
    command = [
        "jaeger-all-in-one",
        f"--query.http-server.host-port={query}",
        f"--collector.http-server.host-port={collector}",
        # Jaeger acknowledges spans, and then drops them if this queue is full.
        "--collector.queue-size=100000",
        *(f"--{listener}={free_address()}" for listener in UNUSED_LISTENERS),
    ]
    # The variable turns off Jaeger's tracing of itself.
    with running(folder / "jaeger.log", command, JAEGER_DISABLED="true"):
        wait_for("Jaeger", lambda: get(f"http://{query}/api/services"))
        yield Jaeger(f"http://{query}", f"http://{collector}")
