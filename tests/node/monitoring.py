"""A Prometheus that finds the exporters by service discovery, and the certificates it trusts."""

import os
import shutil
from pathlib import Path

from node import CONFIG, Node
from project import CHART, NAME, run
from stack.processes import get
from stack.prometheus import Prometheus
from waiting import eventually

LISTEN_ADDRESS = "127.0.0.1:9090"


def make_certificates(folder: Path) -> None:
    """A CA, and from it `tls` for the exporter and `client` for Prometheus."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in [
        ("ca", ""),
        ("tls", f"{signed} -addext subjectAltName=DNS:{NAME}"),
        ("client", signed),
    ]:
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
        run(*command.split(), cwd=folder)


def start_prometheus(node: Node) -> Prometheus:
    make_certificates(CONFIG)
    shutil.copy(CHART / "files/alerts.yaml", CONFIG)
    node.start(
        os.environ["PROMETHEUS"],
        f"--config.file={CONFIG}/prometheus.yaml",
        "--storage.tsdb.path=prometheus",
        f"--web.listen-address={LISTEN_ADDRESS}",
    )
    eventually(lambda: get(f"http://{LISTEN_ADDRESS}/-/ready"))
    return Prometheus(f"http://{LISTEN_ADDRESS}")


def total(prometheus: Prometheus, metric: str, **labels: str) -> float | None:
    """The sum of the series with these labels, or None if there is none."""
    matchers = ",".join(f'{key}="{value}"' for key, value in labels.items())
    found = prometheus.query(f"sum({metric}{{{matchers}}})")
    return float(found[0]["value"][1]) if found else None
