"""Of all the alerts, just the right ones fire for what the nodes of a cluster saw."""

import pytest

import promtool
from nodes import CAUSES, LAST_MINUTE, Incident, node
from promtool import Series
from shipped import ALERTS

FIRING = 'ALERTS{alertstate="firing"}'
WAIT = Incident("storage", 40)
OUTAGE = Incident("etcd_down", 1200)
CALM_PEERS = node("b") | node("c")


def assert_fired(series: Series, *expected: str) -> None:
    """At any time. Each is an alert's name less `Apiserver`, then its server if it has one."""
    fired = f'label_join(count_over_time({FIRING}[1d]), "server", "", "apiserver", "member")'
    samples = {}
    for alert in expected:
        name, _, server = alert.partition(" ")
        labels = f',server="{server}"' if server else ""
        samples[f'{{alertname="Apiserver{name}"{labels}}}'] = 1.0
    query = f"count by (alertname, server) ({fired})"
    check = promtool.query_gives(query, LAST_MINUTE, samples)
    promtool.unit_test(series, promql_expr_test=[check])


def assert_pages(series: Series, minutes: range) -> None:
    pages = 'count(ALERTS{alertstate="firing", severity="critical"})'
    checks = [
        promtool.query_gives(pages, minute, {"{}": 1} if minute in minutes else {})
        for minute in range(LAST_MINUTE)
    ]
    promtool.unit_test(series, promql_expr_test=checks)


@pytest.mark.parametrize(
    ("cause", "alert"),
    [
        ("etcd_disk", "EtcdDiskSlow"),
        ("etcd_election", "EtcdElections"),
        ("etcd_down", "EtcdDown"),
        ("etcd_defrag", "EtcdDefragmenting"),
        ("etcd_quota", "EtcdOutOfSpace"),
        ("etcd_network", "EtcdNetworkSlow"),
        ("apiserver_paused", "Paused"),
        ("heavy_client", "HeavyClient"),
        ("queue", "QueueFull"),
        ("webhook", "WebhookHoldingRequests"),
        ("storage", "StorageSlow"),
        ("unknown", "UnexplainedIncidents"),
    ],
)
def test_each_cause_fires_its_own_alert_alone(cause: str, alert: str) -> None:
    # The first scrape that shows it has two parts, so no alert on a short one fires.
    assert_fired(node("a", Incident(cause, 65, start=619)), f"{alert} a")


def test_a_lone_short_incident_fires_nothing() -> None:
    # A full etcd stays full until someone disarms its alarm.
    incidents = [Incident(cause, 2, "x") for cause in CAUSES if cause != "etcd_quota"]
    assert_fired(node("a", *incidents) | CALM_PEERS)


def test_short_incidents_add_up() -> None:
    incidents = [Incident("etcd_election", 2, start=start) for start in (600, 700, 800)]
    assert_fired(node("a", *incidents), "EtcdElections a")


def test_vague_causes_never_page() -> None:
    endless = [Incident(cause, 9000) for cause in ("storage", "unknown")]
    assert_pages(node("a", *endless) | node("b", *endless), range(0))


@pytest.mark.parametrize("component", ["apiserver", "member"])
def test_a_first_incident_fires(component: str) -> None:
    series = node("a", Incident("etcd_disk", 8), component=component)
    assert_fired(series, "EtcdDiskSlow a")


@pytest.mark.parametrize("component", ["apiserver", "member"])
def test_history_and_then_a_short_incident_fire_nothing(component: str) -> None:
    history = Incident("etcd_down", 900, start=-9000)
    assert_fired(node("a", history, Incident("etcd_down", 2), component=component))


def test_only_recent_subjects_are_named() -> None:
    old = Incident("heavy_client", 60, "helm", start=-9000)
    recent = [Incident("heavy_client", 30, name) for name in ("argo", "flux")]
    named = {'{subject="argo"}': 1.0, '{subject="flux"}': 1.0}
    check = promtool.query_gives(f"count by (subject) ({FIRING})", 12, named)
    promtool.unit_test(node("a", old, *recent), promql_expr_test=[check])


@pytest.mark.parametrize(
    ("series", "first_minute"),
    [
        pytest.param(node("a", OUTAGE), 12, id="running"),
        pytest.param(node("a", OUTAGE, component="member"), 12, id="etcd's log alone"),
        pytest.param(
            node("a", OUTAGE, runs=(range(15), range(17, 41))), 12, id="restarted"
        ),
        pytest.param(
            node("a", OUTAGE, runs=(range(15),))
            | node("a", OUTAGE, runs=(range(17, 41),), instance="new"),
            12,
            id="replaced",
        ),
        pytest.param(node("a", OUTAGE, runs=(range(15, 41),)), 17, id="installed"),
    ],
)
def test_an_outage_pages_without_a_break(series: Series, first_minute: int) -> None:
    assert_pages(series, range(first_minute, 33))


@pytest.mark.parametrize("component", ["apiserver", "member"])
def test_a_full_etcd_pages_at_once(component: str) -> None:
    series = node("a", Incident("etcd_quota", 1), component=component)
    assert_pages(series, range(11, 21))


# fmt: off
HOSTED = ["kube-apiserver-7d9f8c6b54-x2x9q", "kube-apiserver-5c4b8f9d7-lm8zt"]
CLUSTERS = {
    "one of three waits": (node("a", WAIT) | CALM_PEERS, ["StorageSlowOnOne a"]),
    "one waits, and another for a moment":
        (node("a", WAIT) | node("b", Incident("storage", 2)) | node("c"), ["StorageSlowOnOne a"]),
    "all wait": (node("a", WAIT) | node("b", WAIT) | node("c", WAIT), ["StorageSlowOnSeveral"]),
    "two wait, one of them a little less":
        (node("a", WAIT) | node("b", Incident("storage", 15)) | node("c"), ["StorageSlowOnSeveral"]),
    "two wait, one of them far more":
        (node("a", WAIT) | node("b", Incident("storage", 200)), ["StorageSlowOnSeveral"]),
    "all wait for a moment": (node("a", Incident("storage", 3)) | node("b", Incident("storage", 3)), []),
    "the way from one is slow": (node("a", Incident("etcd_network", 8)) | CALM_PEERS, ["EtcdNetworkSlow a"]),
    "the way from all is slow":
        (node("a", Incident("etcd_network", 8)) | node("b", Incident("etcd_network", 8)), ["StorageSlowOnSeveral"]),

    "another node's disk explains the waits":
        (node("a", WAIT) | node("b", WAIT) | node("c", Incident("etcd_disk", 38)), ["EtcdDiskSlow c"]),
    "another node's defragmentation explains the wait":
        (node("a", Incident("etcd_network", 8)) | node("b", Incident("etcd_defrag", 8)), ["EtcdDefragmenting b"]),
    "an external member's disk explains the wait":
        (node("a", WAIT) | node("m", Incident("etcd_disk", 40), component="member"), ["EtcdDiskSlow m"]),
    "the leader's disk explains a follower's slow calls":
        (node("m", WAIT, component="member") | node("n", Incident("etcd_disk", 40), component="member"), ["EtcdDiskSlow n"]),
    "a long fault explains a long wait":
        (node("a", Incident("storage", 900)) | node("b", Incident("etcd_disk", 900)), ["EtcdDiskSlow b"]),
    "a long fault explains a wait in its middle":
        (node("a", Incident("storage", 40, start=900)) | node("b", Incident("etcd_disk", 900)), ["EtcdDiskSlow b"]),
    "an explained wait stays so after the next fault, and after a short wait":
        (node("a", WAIT, Incident("storage", 2, start=1100))
         | node("b", Incident("etcd_disk", 40), Incident("etcd_disk", 2, start=850)), ["EtcdDiskSlow b"]),
    "an earlier fault explains nothing":
        (node("a", WAIT) | node("b", Incident("etcd_disk", 40, start=300)), ["StorageSlowOnOne a", "EtcdDiskSlow b"]),
    "a later fault explains nothing":
        (node("a", WAIT) | node("b", Incident("etcd_disk", 9, start=690)), ["StorageSlowOnOne a", "EtcdDiskSlow b"]),
    "a short fault does not explain a long wait":
        (node("a", Incident("storage", 900)) | node("b", Incident("etcd_election", 2)), ["StorageSlowOnOne a"]),
    "a frozen neighbour explains nothing":
        (node("a", WAIT) | node("b", Incident("apiserver_paused", 40)), ["StorageSlowOnOne a", "Paused b"]),

    **{f"a wait with another {label} is not shared":
       (node("a", WAIT, **{label: "x"}) | node("b", WAIT, **{label: "y"}), ["StorageSlow a", "StorageSlow b"])
       for label in ("cluster", "job", "namespace")},
    **{f"a disk with another {label} explains nothing":
       (node("a", WAIT, **{label: "x"}) | node("b", Incident("etcd_disk", 40), **{label: "y"}), ["StorageSlow a", "EtcdDiskSlow b"])
       for label in ("cluster", "job", "namespace")},
    "hosted apiservers are not compared":
        (node(HOSTED[0], WAIT) | node(HOSTED[1], Incident("etcd_disk", 40)) | node("a", WAIT),
         [f"StorageSlow {HOSTED[0]}", f"EtcdDiskSlow {HOSTED[1]}", "StorageSlow a"]),
    "apiservers that share an exporter are not compared":
        (node("a", WAIT, instance="all") | node("b", instance="all"), ["StorageSlow a"]),
    "a replaced exporter is no second apiserver":
        (node("a", WAIT, runs=(range(13),)) | node("a", WAIT, runs=(range(14, 41),), instance="new"), ["StorageSlow a"]),
}
# fmt: on


@pytest.mark.parametrize("name", CLUSTERS)
def test_nodes_are_compared(name: str) -> None:
    series, alerts = CLUSTERS[name]
    assert_fired(series, *alerts)


def test_only_the_alert_on_the_disk_names_the_disk() -> None:
    blaming = [
        name
        for name, rule in ALERTS.items()
        if "disk" in rule["annotations"]["summary"] + rule["annotations"]["description"]
    ]
    assert blaming == ["ApiserverEtcdDiskSlow"]
