"""The queries that are easy to get wrong give the true figure."""

import re

import pytest

import promtool
from nodes import Incident, node
from promtool import Series, log, process
from shipped import PANELS, interpolate, selectors

FAILURE = {"webhook": "policy", "outcome": "failed_open", "reason": "timeout"}
FAILURE_ROW = '{webhook="policy",outcome="failed_open",reason="timeout"}'


def assert_shows(panel: str, series: Series, rows: dict[str, float]) -> None:
    """At minute 60, with the last hour in view and every variable at All."""
    expr = PANELS[panel]["targets"][0]["expr"]
    expr = interpolate(expr, job=".+", instance=".+", apiserver=".+", member=".+")
    check = promtool.query_gives(f"round({expr}, 0.5)", 60, rows)
    promtool.unit_test(series, promql_expr_test=[check])


def scraped(values: str, instance: str = "a") -> Series:
    return {log("stall_duration_seconds_count", instance, cause="storage"): values}


def failures(values: str, instance: str = "a") -> Series:
    return {log("webhook_failures_total", instance, **FAILURE): values}


@pytest.mark.parametrize(
    ("series", "calls"),
    [
        pytest.param(scraped("0x60") | failures("_x30 4x30"), 4, id="first failures"),
        pytest.param(
            scraped("_x30 0x30") | failures("_x30 500x30"), 0, id="history at install"
        ),
        pytest.param(
            scraped("0x29 stale _ 0x28") | failures("_x10 4x19 stale _ 4x28"),
            4,
            id="exporter restarted",
        ),
        pytest.param(
            scraped("0x29 stale")
            | failures("_x10 4x19 stale")
            | scraped("_x31 0x29", "b")
            | failures("_x31 4x9 6x19", "b"),
            6,
            id="exporter's pod replaced",
        ),
    ],
)
def test_failed_calls_are_counted_from_the_first(series: Series, calls: int) -> None:
    rows = {FAILURE_ROW: float(calls)} if calls else {}
    assert_shows("apiserver-log: Why calls failed", series, rows)


@pytest.mark.parametrize(
    ("last", "row"),
    [
        (Incident("queue", 5, "argo", start=900), '{cause="queue",subject="argo"}'),
        (Incident("queue", 5, start=900), '{cause="queue"}'),
        (Incident("storage", 5, start=900), '{cause="storage"}'),
    ],
)
def test_the_latest_incident_has_only_its_own_subject(last: Incident, row: str) -> None:
    series = node("a", Incident("queue", 30, "helm"), last)
    assert_shows("apiserver-log: Latest incident", series, {row: 905_000})


def test_the_first_incident_of_a_lone_member_shows() -> None:
    def of_member(name: str, **labels: str) -> str:
        return process(f"apiserver_log_{name}", member="m", **labels)

    series = {
        of_member("datastore_sync_duration_seconds_count"): "0x60",
        of_member("incidents_total", cause="etcd_disk"): "_x30 1x30",
    }
    rows = {'{cause="etcd_disk",member="m"}': 1.0}
    assert_shows("apiserver-log: Incidents by cause", series, rows)


def test_the_first_lease_that_a_controller_loses_shows() -> None:
    labels = {"controller": "c", "program": "kube-scheduler"}
    lost = {process("apiserver_log_leases_lost_total", **labels): "_x30 1x30"}
    rows = {'{controller="c",program="kube-scheduler"}': 1.0}
    assert_shows("apiserver-log: Lost leases", scraped("0x60") | lost, rows)


def test_a_denial_that_both_logs_show_counts_once() -> None:
    series = scraped("0x60") | {
        log("webhook_denials_total", webhook="policy", log="apiserver"): "_x30 4x30",
        log("webhook_denials_total", webhook="policy", log="audit"): "_x30 3x30",
    }
    assert_shows("apiserver-log: Denials", series, {'{webhook="policy"}': 4.0})


def test_latest_failure_leaves_out_those_before_the_time_range() -> None:
    name = "webhook_last_failure_timestamp_seconds"
    series = {
        log(name, webhook="old", outcome="failed_open"): "-500x60",
        log(name, webhook="new", outcome="failed_open"): "_x30 1790x30",
    }
    rows = {'{webhook="new",outcome="failed_open"}': 1_790_000.0}
    assert_shows("apiserver-log: Latest failure of each webhook", series, rows)


@pytest.mark.parametrize("le", ["2.0", "2"])
def test_lease_bucket_is_found_in_either_spelling(le: str) -> None:
    leases = {"operation": "Update", "verb": "PUT", "resource": "leases"}
    series = {
        log("trace_duration_seconds_count", **leases): "0x29 5x30",
        log("trace_duration_seconds_bucket", le=le, **leases): "0x29 2x30",
    }
    assert_shows("apiserver-log: Lease updates over 2 s", series, {"{}": 3})


def test_memory_leaves_out_other_jobs() -> None:
    memory = "process_resident_memory_bytes"
    series = {
        promtool.exporter("build_info"): "1x60",
        process(memory): "9x60",
        process(memory, job="other"): "7x60",
    }
    assert_shows("apiserver-log: Memory", series, {process(""): 9})


def test_each_server_is_counted_from_one_log_and_prefers_audit() -> None:
    per_minute = {
        ("both", "audit"): 120,
        ("both", "httplog"): 180,
        ("one", "httplog"): 60,
    }
    series = {
        log("requests_total", apiserver=server, log=source, code="200"): f"0+{step}x60"
        for (server, source), step in per_minute.items()
    }
    rows = {
        '{apiserver="both",log="audit"}': 2.0,
        '{apiserver="one",log="httplog"}': 1.0,
    }
    assert_shows("apiserver-log-requests: Requests by server and log", series, rows)
    assert_shows("apiserver-log-requests: Requests", series, {"{}": 3})


def test_an_audit_log_that_is_added_later_brings_no_history() -> None:
    def requests(client: str) -> str:
        return log("requests_total", log="audit", client=client, code="429")

    series = scraped("0x60") | {
        log("request_duration_seconds_count", log="audit"): "_x20 900+1x40",
        requests("old"): "_x20 500x40",
        requests("new"): "_x40 3x20",
    }
    panel = "apiserver-log-requests: Throttled requests by client"
    assert_shows(panel, series, {'{client="new"}': 3})


def test_every_query_of_all_requests_chooses_a_log() -> None:
    queries = [
        target["expr"]
        for panel in PANELS.values()
        for target in panel["targets"]
        if any("_log_request" in str(one.name) for one in selectors(target["expr"]))
    ]
    assert queries
    for expr in queries:
        sums = re.findall(r"\bsum\b", expr)
        assert expr.count("unless on (job, apiserver, log)") == len(sums), expr
