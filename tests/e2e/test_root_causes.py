"""A frozen apiserver and a slow disk, each under its own name in Prometheus and Jaeger."""

from uuid import UUID

import pytest

from recording import Recording
from stack.cluster import Json
from stack.exporter import APISERVER
from stack.jaeger import parent_of, tags

ALERTS = {"apiserver_paused": "ApiserverPaused", "etcd_disk": "ApiserverEtcdDiskSlow"}
# A loaded machine may add a spell of slow requests, but never one with a named cause.
NAMED = 'cause!~"storage|unknown"'
# An incident also covers the requests that drain after the fault.
SLACK_SECONDS = 4

each_cause = pytest.mark.parametrize("cause", ALERTS)


def subject(recording: Recording, cause: str) -> str:
    """A member whose log has only a file's name is told apart by its folder."""
    member = f"{recording.cluster.etcd_log.parent.name}/etcd"
    return member if cause == "etcd_disk" else APISERVER


def added_by_faults(recording: Recording, family: str) -> dict[str, float]:
    counter = f"apiserver_log_{family}{{{NAMED}}}"
    return recording.after_faults.by(
        "cause", f"{counter} - {counter} @ {recording.end}"
    )


def test_each_fault_is_one_incident_of_its_cause(recording: Recording) -> None:
    counts = added_by_faults(recording, "incidents_total")
    assert counts == {"apiserver_paused": 1, "etcd_disk": 1}


@each_cause
def test_the_incident_has_the_time_and_subject_of_the_fault(
    recording: Recording, cause: str
) -> None:
    fault = recording.faults[cause]
    seconds = added_by_faults(recording, "incident_seconds_total")[cause]
    assert seconds == pytest.approx(fault.end - fault.start, abs=SLACK_SECONDS)
    ends = f'apiserver_log_incident_subject_last_timestamp_seconds{{cause="{cause}"}}'
    assert recording.after_faults.by("subject", ends) == {
        subject(recording, cause): pytest.approx(fault.end, abs=SLACK_SECONDS)
    }


@each_cause
def test_its_alert_fires_and_names_the_subject(
    recording: Recording, cause: str
) -> None:
    [rule] = (rule for rule in recording.rules if rule["name"] == ALERTS[cause])
    [alert] = rule["alerts"]
    assert alert["state"] == "firing"
    assert alert["labels"]["cause"] == cause
    assert alert["labels"]["subject"] == subject(recording, cause)
    assert subject(recording, cause) in alert["annotations"]["summary"]


def incident_span(recording: Recording, cause: str) -> Json:
    traces = recording.jaeger.search("kube-apiserver-log", f"Incident {cause}")
    spans = [span for trace in traces for span in trace["spans"]]
    [span] = (span for span in spans if span["startTime"] / 1e6 > recording.end)
    return span


@each_cause
def test_jaeger_has_the_incident(recording: Recording, cause: str) -> None:
    span = incident_span(recording, cause)
    start = recording.faults[cause].start
    assert span["startTime"] / 1e6 == pytest.approx(start, abs=SLACK_SECONDS)
    evidence = {"apiserver_paused": "No request came in", "etcd_disk": "slow fdatasync"}
    assert evidence[cause] in tags(span)["apiserver.log.evidence"]


def test_the_slow_disk_links_to_requests_that_it_held(recording: Recording) -> None:
    links = incident_span(recording, "etcd_disk")["references"]
    linked = {str(UUID(link["traceID"].zfill(32))) for link in links}
    assert linked & set(recording.faults["etcd_disk"].held)


def test_most_held_requests_have_etcds_call_beneath_their_storage_step(
    recording: Recording,
) -> None:
    held = recording.faults["etcd_disk"].held
    reaching = 0
    for audit_id in held:
        trace = recording.jaeger.trace(UUID(audit_id).hex)
        calls = [
            s for s in trace["spans"] if tags(s).get("apiserver.log.work") == "call"
        ]
        reaching += bool(calls)
        for call in calls:
            assert tags(call)["apiserver.log.kind"] == "etcd"
            assert trace["processes"][call["processID"]]["serviceName"] == "etcd-log"
            step = parent_of(trace, call)
            assert step["operationName"] == "Txn call completed"
            storage_call = parent_of(trace, step)
            assert tags(call)["key"] == "/registry" + tags(storage_call)["key"]
    assert len(held) >= 10
    assert reaching >= 0.8 * len(held)
