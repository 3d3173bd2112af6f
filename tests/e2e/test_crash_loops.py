"""A real kube-apiserver that cannot start, seen as an alert in a real Prometheus."""

import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from recording import prometheus_config
from stack.cluster import make_certificate
from stack.exporter import binary
from stack.processes import HOST, PATIENCE_SECONDS, free_address, running, wait_for
from stack.prometheus import Prometheus, run_prometheus

# Each server is named after the reason for which it must fail.
BREAKAGES = {
    "invalid_configuration": ["--no-such-flag=true"],
    "unreadable_file": ["--client-ca-file=missing.crt"],
    "etcd_unreachable": [],
}
STARTS = 2
FIRING = 'ALERTS{alertname="ApiserverCrashLooping", alertstate="firing"}'


def fail_to_start(log: Path, etcd: str, flags: list[str]) -> None:
    command = [
        "kube-apiserver",
        f"--etcd-servers=http://{etcd}",
        f"--bind-address={HOST}",
        f"--advertise-address={HOST}",
        f"--secure-port={free_address().split(':')[1]}",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=127.77.0.0/24",
        "--cert-dir=.",
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--service-account-issuer=https://localhost",
        "--service-account-key-file=serving.key",
        "--service-account-signing-key-file=serving.key",
        *flags,
    ]
    for _ in range(STARTS):
        with running(log, command) as process:
            assert process.wait(PATIENCE_SECONDS) != 0


@pytest.fixture(scope="module")
def watcher(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Prometheus]:
    """The exporter starts in the middle: two of the loops are over by then."""
    folder = tmp_path_factory.mktemp("crash-loops")
    make_certificate(folder, "serving")
    logs = {reason: folder / f"{reason}.log" for reason in BREAKAGES}
    with ExitStack() as stack:
        # A port that is bound and does not listen refuses every connection.
        no_etcd = stack.enter_context(socket.socket())
        no_etcd.bind((HOST, 0))
        etcd = f"{HOST}:{no_etcd.getsockname()[1]}"
        pool = stack.enter_context(ThreadPoolExecutor())
        loops = {
            reason: pool.submit(fail_to_start, logs[reason], etcd, flags)
            for reason, flags in BREAKAGES.items()
        }
        loops["invalid_configuration"].result()
        loops["unreadable_file"].result()

        address = free_address()
        command = [
            binary(),
            "run",
            f"--web.listen-address={address}",
            "--state-dir=state",
            *map(str, logs.values()),
        ]
        stack.enter_context(running(folder / "exporter.log", command))
        prometheus = stack.enter_context(
            run_prometheus(
                tmp_path_factory.mktemp("prometheus"), prometheus_config(address)
            )
        )
        loops["etcd_unreachable"].result()
        yield prometheus


@pytest.mark.parametrize("reason", BREAKAGES)
def test_a_crash_loop_fires_a_critical_alert_with_its_reason(
    watcher: Prometheus, reason: str
) -> None:
    def alerts() -> list[dict[str, str]]:
        firing = [series["metric"] for series in watcher.query(FIRING)]
        return [labels for labels in firing if labels["apiserver"] == reason]

    [alert] = wait_for("the alert", alerts)
    assert (alert["reason"], alert["severity"]) == (reason, "critical")
    failed_starts = f'apiserver_log_failed_starts_total{{apiserver="{reason}"}}'
    assert watcher.value(failed_starts) == STARTS


def test_the_failed_dials_of_etcd_are_counted_by_reason(watcher: Prometheus) -> None:
    failures = (
        'apiserver_log_dependency_failures_total{apiserver="etcd_unreachable",'
        'dependency="etcd",reason="connection_refused"} > 0'
    )
    assert wait_for("the failures", lambda: watcher.query(failures))
