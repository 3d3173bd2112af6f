"""The totals equal the requests that were made, whatever happens to the log or the pods."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

import apiserver
from monitoring import total
from node import ADDRESS, APISERVER, Node, admin_session, log_folder
from releases import Release
from stack.prometheus import Prometheus
from waiting import becomes, eventually

CLIENT = "counted"
# The exporters, by the `instance` that Prometheus gives them, and the logs that each reads.
READERS = [
    ("defaults", "httplog"),
    ("full", "httplog"),
    ("full", "audit"),
    ("kube-system", "httplog"),
]
# Both logs quote a request's query, so this fills them quickly.
PADDING = "x" * 4000


@dataclass
class Load:
    answered: int = 0

    @contextmanager
    def running(self, padding: str = "") -> Iterator[None]:
        """Makes requests meanwhile, and a few more on either side."""
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            requests = pool.submit(self.request_until, stop, padding)
            try:
                self.wait_for_more()
                yield
                self.wait_for_more()
            finally:
                stop.set()
            requests.result()

    def request_until(self, stop: threading.Event, padding: str) -> None:
        url = f"https://{ADDRESS}:6443/api/v1/namespaces/default?padding={padding}"
        headers = {"User-Agent": f"{CLIENT}/v1"}
        with admin_session() as session:
            while not stop.wait(0.02):
                session.get(url, headers=headers, timeout=60).raise_for_status()
                self.answered += 1

    def wait_for_more(self) -> None:
        before = self.answered
        eventually(lambda: self.answered > before + 5)


def assert_counted(prometheus: Prometheus, load: Load) -> None:
    def counts(metric: str, **labels: str) -> dict[tuple[str, str], float | None]:
        return {
            (instance, log): total(
                prometheus, metric, instance=instance, log=log, **labels
            )
            for instance, log in READERS
        }

    requests = "apiserver_log_requests_total"
    read = partial(counts, requests, apiserver=APISERVER, client=CLIENT)
    becomes(dict.fromkeys(READERS, load.answered), read)
    assert total(prometheus, "apiserver_log_exporter_state_resets_total") == 0
    # The sidecar ends with the apiserver's pod, and cannot know what that logged afterwards.
    assert total(prometheus, "apiserver_log_exporter_lost_files_total", job="pods") == 0


@pytest.fixture(scope="module")
def load(logging_node: Node) -> Load:
    """Runs until the kubelet has deleted the first of its requests, so only state holds them."""
    pod = logging_node.ready_pod("component=kube-apiserver")
    folder = log_folder(pod, "kube-apiserver")
    load = Load()
    with load.running(PADDING):
        earlier = rotations(folder)
        eventually(lambda: rotations(folder) - earlier)
        first = min(rotations(folder) - earlier)
        eventually(lambda: first not in rotations(folder))
    assert list(folder.glob("*.gz"))
    assert list(Path("/var/log/kubernetes/audit").glob("audit-*.log"))
    return load


def rotations(folder: Path) -> set[str]:
    """Their times, which stay the same when they are compressed."""
    return {path.name.split(".")[2] for path in folder.glob("*.log.*")}


def test_rotation_and_gzip_under_load(load: Load, prometheus: Prometheus) -> None:
    assert_counted(prometheus, load)


def test_helm_upgrade_while_the_log_grows(
    load: Load, prometheus: Prometheus, defaults: Release
) -> None:
    with load.running():
        defaults.upgrade("--set=log.format=json")
    assert "--log.format=json" in defaults.pod()["spec"]["containers"][0]["args"]
    assert_counted(prometheus, load)


def test_a_restart_of_the_apiservers_pod(
    load: Load, prometheus: Prometheus, logging_node: Node
) -> None:
    """No request is under way in the restart, as nobody could say whether it was served."""
    starts = partial(total, prometheus, "apiserver_log_starts_total", instance="full")
    before = starts(apiserver=APISERVER)
    assert before
    apiserver.restart(logging_node)
    with load.running():
        becomes(before + 1, lambda: starts(apiserver=APISERVER))
    assert_counted(prometheus, load)
