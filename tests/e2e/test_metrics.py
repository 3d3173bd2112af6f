"""What Prometheus stored, against what was done and the apiserver's own counters."""

import json
from collections import defaultdict
from datetime import datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from recording import Recording
from scenario.stage import Truth
from scenario.webhooks import HOOKS
from stack.clients import KUBELETS
from stack.exporter import APISERVER
from stack.prometheus import Prometheus
from stack.webhook_server import SLOW_SECONDS, Behaviour


def native(recording: Recording, name: str, **labels: str) -> dict[str, float]:
    """One of the apiserver's own webhook counters, by webhook."""
    counts: dict[str, float] = defaultdict(float)
    for family in text_string_to_metric_families(recording.native_metrics):
        for sample in family.samples:
            # The parser adds _total to a counter that lacks it.
            named = (
                sample.name.removesuffix("_total")
                == f"apiserver_admission_webhook_{name}"
            )
            if named and labels.items() <= sample.labels.items():
                counts[sample.labels["name"]] += sample.value
    assert counts
    return counts


@pytest.mark.parametrize("family", ["trace", "step", "webhook", "stall", "request"])
def test_histograms_hold_observations(prometheus: Prometheus, family: str) -> None:
    name = f"apiserver_log_{family}_duration_seconds"
    count = prometheus.value(f"sum({name}_count)")
    assert count > 0
    assert prometheus.value(f'sum({name}_bucket{{le="+Inf"}})') == count
    assert (
        0
        < prometheus.value(f"histogram_quantile(0.5, sum by (le) ({name}_bucket))")
        < 10
    )


def test_every_trace_is_counted_once(
    recording: Recording, prometheus: Prometheus
) -> None:
    counted = prometheus.value("sum(apiserver_log_trace_duration_seconds_count)")
    assert counted == recording.log.count(b"(total time: ")


def test_webhook_failures_equal_the_native_counters(
    recording: Recording, prometheus: Prometheus
) -> None:
    def failures(outcome: str) -> dict[str, float]:
        selector = f'apiserver_log_webhook_failures_total{{outcome="{outcome}"}}'
        return prometheus.by("webhook", selector)

    assert failures("failed_open") == native(recording, "fail_open_count")
    assert failures("failed_closed") == native(
        recording, "rejection_count", error_type="calling_webhook_error"
    )


def test_denials_equal_the_native_counters(
    recording: Recording, prometheus: Prometheus
) -> None:
    selector = 'apiserver_log_webhook_denials_total{log="apiserver"}'
    assert prometheus.by("webhook", selector) == native(
        recording, "rejection_count", error_type="no_error", type="validating"
    )


def test_webhook_failures_have_the_staged_reasons(
    prometheus: Prometheus, truth: Truth
) -> None:
    assert prometheus.by(
        "webhook outcome reason", "apiserver_log_webhook_failures_total"
    ) == {
        f"{failure.webhook} {failure.outcome} {failure.reason}": count
        for failure, count in truth.webhook_failures.items()
    }


@pytest.mark.parametrize(
    "name", [h.name for h in HOOKS if h.behaviour == Behaviour.SLOW]
)
def test_slow_webhooks_take_as_long_as_the_apiserver_measured(
    recording: Recording, prometheus: Prometheus, name: str
) -> None:
    calls = native(recording, "admission_duration_seconds_count")[name]
    family = "apiserver_log_webhook_duration_seconds"
    assert prometheus.by("webhook", f"{family}_count")[name] == calls
    seconds = native(recording, "admission_duration_seconds_sum")[name]
    assert seconds >= calls * SLOW_SECONDS
    assert prometheus.by("webhook", f"{family}_sum")[name] == pytest.approx(
        seconds, rel=0.05
    )


def test_crd_count_is_true(prometheus: Prometheus, truth: Truth) -> None:
    assert prometheus.by("group", "apiserver_log_crds") == truth.crds_by_group()
    assert prometheus.value("apiserver_log_crds_complete") == 1


def test_failed_conversions_of_clients_are_counted(
    prometheus: Prometheus, truth: Truth
) -> None:
    failures = 'apiserver_log_conversion_failures_total{origin="client"}'
    assert prometheus.by("group kind", failures) == {
        "billing.example.com Invoice": truth.failed_conversions
    }


def test_each_freeze_is_one_storage_stall(prometheus: Prometheus, truth: Truth) -> None:
    stalls = "apiserver_log_stall_duration_seconds"
    assert prometheus.by("cause", f"{stalls}_count") == {"storage": len(truth.freezes)}
    frozen = sum(freeze.end - freeze.start for freeze in truth.freezes)
    assert prometheus.value(f"sum({stalls}_sum)") == pytest.approx(frozen, rel=0.1)


def test_slow_requests_name_client_and_cause(
    prometheus: Prometheus, truth: Truth
) -> None:
    slow = prometheus.by("client cause", "apiserver_log_slow_requests_total")
    freezes = len(truth.freezes)
    assert slow["kube-scheduler/leader-election storage"] == freezes
    assert slow["kube-controller-manager/leader-election storage"] == freezes
    assert slow["kube-controller-manager/replicaset-controller webhook"] > 0
    assert slow["kubelet storage"] >= freezes * len(KUBELETS)
    by_cause = prometheus.by("cause", "apiserver_log_slow_requests_total")
    assert by_cause["webhook"] == len(truth.held_by_webhook)


def untraced_slow_seconds(recording: Recording) -> float:
    """Such as a write to a new CRD, which the server holds for 2 s outside any trace."""
    total = 0.0
    for event in map(json.loads, recording.audit_log.splitlines()):
        start = datetime.fromisoformat(event["requestReceivedTimestamp"])
        seconds = (
            datetime.fromisoformat(event["stageTimestamp"]) - start
        ).total_seconds()
        if (
            seconds >= 0.5
            and f"audit-id:{event['auditID']}".encode() not in recording.log
        ):
            total += seconds
    return total


def test_causes_add_up_to_the_time_of_slow_requests_in_either_log(
    recording: Recording, prometheus: Prometheus
) -> None:
    traced = prometheus.value('sum(apiserver_log_trace_duration_seconds_sum{verb!=""})')
    explained = prometheus.value("sum(apiserver_log_slow_request_seconds_total)")
    assert explained == pytest.approx(traced + untraced_slow_seconds(recording))


def test_handler_timeouts_are_counted(prometheus: Prometheus, truth: Truth) -> None:
    problems = prometheus.by("problem", "apiserver_log_problems_total")
    assert problems["handler_timeout"] == truth.timed_out


def test_the_audit_log_shows_who_was_throttled(
    prometheus: Prometheus, truth: Truth
) -> None:
    throttled = prometheus.by("log client", 'apiserver_log_requests_total{code="429"}')
    [(source, count)] = throttled.items()
    assert source.startswith("audit ")
    assert source.endswith("inventory-sync")
    assert count == truth.throttled


def test_both_logs_describe_one_server(
    recording: Recording, prometheus: Prometheus
) -> None:
    assert prometheus.api("label/apiserver/values") == [APISERVER]
    assert prometheus.value("apiserver_log_starts_total") == recording.cluster.starts
    assert prometheus.value("apiserver_log_traces_enabled") == 1
    version = recording.cluster.must("GET", "/version")["gitVersion"]
    assert prometheus.by("version", "apiserver_log_apiserver_info") == {version: 1}


def test_no_counter_went_backwards(prometheus: Prometheus) -> None:
    names = prometheus.api("label/__name__/values")
    counters = [
        name for name in names if name.endswith(("_total", "_count", "_bucket"))
    ]
    assert counters
    assert [
        name for name in counters if prometheus.query(f"resets({name}[1h]) > 0")
    ] == []
