"""Every query of the shipped dashboards, on metrics that were scraped and on those pushed."""

import random
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

import apiserver
from logs import append
from node import ADDRESS, APISERVER, ETCD, SPARE_LOG, Node, admin_session, pid_of
from project import NAME, run
from scenario import access, crds, stalls, webhooks
from scenario.objects import NAMESPACE
from scenario.stage import Stage
from shipped import DASHBOARDS, PANELS, TIME_VARIABLES, Json, interpolate
from slow_disk import write_to_a_slow_disk
from stack.clients import GROUP
from stack.processes import HOST
from stack.prometheus import Prometheus
from stack.webhook_server import Behaviour, serve_webhooks
from waiting import becomes, eventually

SOURCES = {
    "scraped": {"job": "pods", "instance": "full"},
    "pushed": {"job": NAME, "instance": "cp-1"},
}
TARGETS = {
    f"{title} {target['refId']}": target
    for title, panel in PANELS.items()
    for target in panel.get("targets", [])
}
# It stands in for its panel's other query until a start has been read, so only one has data.
INCOMPLETE_CRDS = "unless on (apiserver) apiserver_log_crds_complete"
SCHEDULER = apiserver.MANIFEST.with_name("kube-scheduler.yaml")
SHORT_LEASE = [
    "--leader-elect=true",
    # The scenario renews the lease of the usual name itself.
    "--leader-elect-resource-name=short",
    "--leader-elect-lease-duration=3s",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-retry-period=1s",
]


def set_stage(node: Node) -> Stage:
    behaviours = {hook.name: hook.behaviour for hook in webhooks.HOOKS}
    behaviours[crds.CONVERSION_WEBHOOK] = Behaviour.HTTP_500
    served = node.enter_context(serve_webhooks(node.certificate, behaviours))
    # A port that is bound and does not listen refuses every connection.
    refusing = node.enter_context(socket.socket())
    refusing.bind((HOST, 0))
    node.create_namespace(NAMESPACE)
    binding = {
        "metadata": {"name": "workloads"},
        "subjects": [{"kind": "Group", "name": GROUP}],
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    }
    node.must("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
    access.throttle_one_client(node)
    return Stage(node, random.Random(1), served, f"{HOST}:{refusing.getsockname()[1]}")


def store_too_much(stage: Stage) -> None:
    """More than etcd takes, in a kind of object that has no limit of its own."""
    crds.create(stage, crds.definition("Archive", crds.BACKUP))
    archive = {
        "apiVersion": f"{crds.BACKUP}/v1",
        "kind": "Archive",
        "metadata": {"name": "large"},
        "content": "x" * 1_800_000,
    }
    path = f"/apis/{crds.BACKUP}/v1/namespaces/{NAMESPACE}/archives"
    assert not stage.cluster.send("POST", path, archive).ok


def overload(stage: Stage) -> bool:
    """On a busy machine, the burst that draws a 429 can miss the freeze."""
    stalls.freeze_until_overload(stage)
    return stage.truth.throttled > 0


def show_an_unknown_token() -> None:
    with admin_session() as session:
        session.cert = None
        headers = {"Authorization": "Bearer unknown"}
        answer = session.get(f"https://{ADDRESS}:6443/api", headers=headers, timeout=60)
    assert answer.status_code == 401


@contextmanager
def scheduler_on_a_short_lease(node: Node) -> Iterator[None]:
    """A frozen etcd makes it lose that lease."""
    usual, pod = apiserver.manifest(SCHEDULER), apiserver.manifest(SCHEDULER)
    pod["spec"]["containers"][0]["command"] += SHORT_LEASE
    apiserver.write_manifest(pod, SCHEDULER)
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/short"
    eventually(lambda: node.send("GET", lease).ok)
    yield
    apiserver.write_manifest(usual, SCHEDULER)


def log_an_unknown_error() -> None:
    """The errors that a request can provoke are all explained, so this one is made up."""
    header = f"E{datetime.now(UTC):%m%d %H:%M:%S.%f}       1 novel.go:1]"
    stderr = Path(f"/proc/{pid_of('kube-apiserver')}/fd/2")
    append(stderr, f"{header} The flux has drifted\n")


def make_a_log_unreadable() -> None:
    run("install", "--owner=nobody", "--mode=600", "/etc/hosts", SPARE_LOG)


@pytest.fixture(scope="module")
def trouble(logging_node: Node) -> None:
    stage = set_stage(logging_node)
    wanted = Behaviour.TIMEOUT, Behaviour.DENY
    hooks = [hook for hook in webhooks.HOOKS if hook.behaviour in wanted]
    for hook in hooks:
        webhooks.register(stage, hook)
        if hook.behaviour == Behaviour.DENY:
            webhooks.wait_for_denial(stage, hook)
    for hook in hooks:
        webhooks.call(stage, hook, update=False)
    crds.break_conversion(stage)
    store_too_much(stage)
    with scheduler_on_a_short_lease(logging_node):
        eventually(lambda: overload(stage))
    write_to_a_slow_disk(logging_node)
    logging_node.compact_etcd()
    access.ask_amiss(stage)
    show_an_unknown_token()
    log_an_unknown_error()
    make_a_log_unreadable()


def expand(expression: str, source: str) -> str:
    return interpolate(expression, apiserver=APISERVER, member=ETCD, **SOURCES[source])


def ask(prometheus: Prometheus, target: Json, source: str) -> list[Json]:
    """As Grafana does: a graph shows the whole range, however long ago the trouble was."""
    query = expand(target["expr"], source)
    if target.get("instant"):
        return prometheus.query(query)
    end = time.time()
    start, step = end - int(TIME_VARIABLES["__range_s"]), TIME_VARIABLES["__interval"]
    answer = prometheus.api("query_range", query=query, start=start, end=end, step=step)
    return list(answer["result"])


@pytest.mark.parametrize("source", SOURCES)
def test_every_query_returns_data(
    trouble: None, prometheus: Prometheus, source: str
) -> None:
    empty = {
        title: target
        for title, target in TARGETS.items()
        if INCOMPLETE_CRDS not in target["expr"]
    }

    def still_empty() -> list[str]:
        for title, target in list(empty.items()):
            if ask(prometheus, target, source):
                del empty[title]
        return list(empty)

    becomes([], still_empty)


@pytest.mark.parametrize("source", SOURCES)
def test_variables_offer_values(
    trouble: None, prometheus: Prometheus, source: str
) -> None:
    expected = {"apiserver": APISERVER, "member": ETCD, **SOURCES[source]}
    for dashboard in DASHBOARDS.values():
        for variable in dashboard["templating"]["list"]:
            if call := re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]):
                offered = prometheus.by(call[2], expand(call[1], source))
                assert expected[call[2]] in offered


def test_spans_reach_a_collector_by_its_service_name(
    trouble: None, spans: list[str]
) -> None:
    eventually(lambda: "Update leases" in spans)
