"""The binary under test, which EXPORTER_BIN names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stack.cluster import Cluster
from stack.processes import free_address, get, running, wait_for

APISERVER = "control-plane-1"


def binary() -> str:
    return os.environ["EXPORTER_BIN"]


@contextmanager
def run_exporter(
    folder: Path, cluster: Cluster, protocol: str, receiver: str
) -> Iterator[str]:
    """Follows all logs of `cluster`, which need not exist yet. Yields its address."""
    address = free_address()
    command = [
        binary(),
        "run",
        f"--web.listen-address={address}",
        "--state-dir=state",
        f"--apiserver={APISERVER}",
        f"--otlp.endpoint=http://{receiver}",
        f"--otlp.protocol={protocol}",
        str(cluster.log),
        str(cluster.audit_log),
        str(cluster.etcd_log),
    ]
    with running(
        folder / "exporter.log", command, OTEL_EXPORTER_OTLP_COMPRESSION="gzip"
    ):
        wait_for("the exporter", lambda: get(f"http://{address}/-/ready"))
        yield address
