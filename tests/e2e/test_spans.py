"""The spans that arrived, against what was done."""

from collections import Counter
from uuid import UUID

import pytest

from recording import Recording
from scenario.stage import Truth
from stack.spans import Span


def of_kind(recording: Recording, kind: str) -> list[Span]:
    return [
        s for s in recording.http_spans if s.attributes["apiserver.log.kind"] == kind
    ]


def test_http_and_grpc_deliver_the_same_spans_once(recording: Recording) -> None:
    def by_id(spans: list[Span]) -> dict[tuple[str, str], Span]:
        unique = {(span.trace_id, span.span_id): span for span in spans}
        assert len(unique) == len(spans)
        return unique

    assert by_id(recording.http_spans) == by_id(recording.grpc_spans)
    assert len(of_kind(recording, "trace")) == recording.log.count(b"(total time: ")
    sent = recording.prometheus.value("apiserver_log_exporter_spans_sent_total")
    assert sent == len(recording.http_spans)


def test_each_webhook_failure_is_an_error_span(
    recording: Recording, truth: Truth
) -> None:
    staged = Counter(failure.reason for failure in truth.webhook_failures.elements())
    spans = of_kind(recording, "webhook_failure")
    assert Counter(span.attributes["error.type"] for span in spans) == staged
    assert all(span.error for span in spans)


def test_requests_carry_the_staged_cause(recording: Recording, truth: Truth) -> None:
    causes = {
        str(UUID(span.trace_id)): span.attributes.get("apiserver.log.cause")
        for span in of_kind(recording, "trace")
    }
    staged = {
        **{audit_id: "storage" for freeze in truth.freezes for audit_id in freeze.held},
        **dict.fromkeys(truth.held_by_webhook, "webhook"),
        truth.held_by_webhook_then_etcd: "storage",
    }
    assert {audit_id: causes.get(audit_id) for audit_id in staged} == staged


def test_stalls_cover_the_freezes_and_link_their_victims(
    recording: Recording, truth: Truth
) -> None:
    stalls = sorted(of_kind(recording, "stall"), key=lambda span: span.start_ns)
    for stall, freeze in zip(stalls, truth.freezes, strict=True):
        assert stall.attributes["apiserver.log.cause"] == "storage"
        assert stall.start_ns / 1e9 == pytest.approx(freeze.start, abs=0.3)
        assert stall.end_ns / 1e9 == pytest.approx(freeze.end, abs=0.3)
        assert {str(UUID(trace_id)) for trace_id, _ in stall.links} >= set(freeze.held)
