"""One node serves every test. It goes through three states, in this order:

1. as kubeadm installs it;
2. with traces, the request lines, the audit log and the sidecar (`logging_node`);
3. with an apiserver that cannot start (`broken_node`).
"""

import json
import os
from collections.abc import Iterator
from functools import partial
from http.server import ThreadingHTTPServer

import pytest

import apiserver
from collector import collector, serving
from monitoring import start_prometheus, total
from node import ADDRESS, SPARE_LOG, Node
from otlp_relay import RELAY_ADDRESS, Relay
from project import NAME, run, value_set
from releases import Release
from stack.prometheus import Prometheus
from waiting import eventually

STATES = ["logging_node", "broken_node"]


def pytest_report_header() -> list[str]:
    programs = ["kubelet", "containerd", "runc", "etcd", os.environ["PROMETHEUS"]]
    return [run(program, "--version").splitlines()[0] for program in programs]


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    items.sort(key=lambda item: [state in item.fixturenames for state in STATES[::-1]])


@pytest.fixture(scope="session")
def node(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Node]:
    with Node(tmp_path_factory.mktemp("node")) as node:
        print("The node's logs are in", node.folder)
        node.boot()
        yield node


@pytest.fixture(scope="session")
def prometheus(node: Node) -> Prometheus:
    return start_prometheus(node)


@pytest.fixture(scope="session")
def spans(node: Node) -> Iterator[list[str]]:
    """The names of those that reach the Service `jaeger` in the namespace `tracing`."""
    service = "jaeger.tracing.svc.cluster.local"
    with (
        serving(ThreadingHTTPServer(RELAY_ADDRESS, Relay)),
        collector(service, ADDRESS, Relay.take) as received,
    ):
        yield received


@pytest.fixture(scope="session")
def defaults(node: Node, prometheus: Prometheus) -> Release:
    release = Release(node, "defaults")
    release.install()
    return release


@pytest.fixture(scope="session")
def full(node: Node, prometheus: Prometheus, spans: list[str]) -> Release:
    """A release that reads the audit log too, sends spans, and pushes its metrics."""
    environment = [{"name": "OTEL_METRIC_EXPORT_INTERVAL", "value": "1000"}]
    release = Release(node, "full")
    release.install(
        value_set("audit"),
        "--set=otlp.endpoint=http://jaeger.tracing:4318,otlp.metrics=true",
        f"--set=extraArgs={{{SPARE_LOG}}}",
        f"--set-json=extraEnv={json.dumps(environment)}",
    )
    return release


@pytest.fixture(scope="session")
def logging_node(
    node: Node, prometheus: Prometheus, defaults: Release, full: Release
) -> Node:
    """Prometheus sees the restart that this takes, which the dashboards then show."""
    starts = partial(total, prometheus, "apiserver_log_starts_total")
    eventually(lambda: starts(instance=full.name) and starts(job=NAME))
    apiserver.turn_on_logs_and_add_the_sidecar(node)
    return node


@pytest.fixture(scope="session")
def broken_node(node: Node, defaults: Release) -> Node:
    defaults.pod()
    pod = apiserver.manifest()
    pod["spec"]["containers"][0]["command"].append("--client-ca-file=/missing.crt")
    apiserver.write_manifest(pod)
    return node
