"""The chart's memory request and limit against use. `-s` shows the figures."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from collector import collector
from logs import append, cri, slow_request
from project import SAMPLE, Process, daemonset_pod, stop
from scrape import TRACES, total, wait_for

pytestmark = pytest.mark.usefixtures("private_network")


def pod_log(node: Path, text: str) -> Path:
    log = node / "var/log/pods/kube-system_kube-apiserver-cp-1_1/kube-apiserver/0.log"
    log.parent.mkdir(parents=True)
    log.write_text(cri(text))
    return log


@contextmanager
def running(binary: Path, node: Path) -> Iterator[Process]:
    """With the chart's arguments, whose paths are moved into the folder `node`."""
    pod = daemonset_pod("--set=otlp.endpoint=http://127.0.0.1:4318")
    arguments = [
        re.sub("(^|=)/", rf"\1{node}/", argument)
        for argument in pod["containers"][0]["args"]
    ]
    with subprocess.Popen([binary, *arguments], env={}) as exporter:
        try:
            yield exporter
        finally:
            stop(exporter)


def assert_peak_within(kind: str, exporter: Process) -> None:
    allowed = daemonset_pod()["containers"][0]["resources"][kind]["memory"]
    status = Path(f"/proc/{exporter.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    user, system = Path(f"/proc/{exporter.pid}/stat").read_text().split()[13:15]
    cpu = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    print(f"peak {peak:.1f} MiB, {kind} {allowed}; {cpu} s of CPU")
    assert peak < int(allowed.removesuffix("Mi"))


def test_a_busy_log_fits_the_request(binary: Path, tmp_path: Path) -> None:
    """2,000 lines a second for 10 s, with spans sent and a scrape every second."""
    log = pod_log(tmp_path, SAMPLE.read_text())
    lines = SAMPLE.read_text().splitlines()
    with collector() as spans, running(binary, tmp_path) as exporter:
        wait_for(True, lambda: total(TRACES) > 0)
        for tick in range(1000):
            append(
                log,
                cri("\n".join(lines[(tick * 20 + n) % len(lines)] for n in range(20))),
            )
            if tick % 100 == 0:
                total(TRACES)
            time.sleep(0.01)
        assert spans
        assert_peak_within("requests", exporter)


def test_a_flood_fits_the_limit(binary: Path, tmp_path: Path) -> None:
    """A 100 MB line, then 50,000 clients and resources."""
    flood = "".join(slow_request(f"client{n}", f"things{n}") for n in range(50_000))
    log = pod_log(tmp_path, "x" * 100_000_000 + "\n" + flood)
    with collector() as spans, running(binary, tmp_path) as exporter:
        wait_for(50_000, lambda: total(TRACES), seconds=120)
        wait_for(True, lambda: len(spans) >= 50_000, seconds=120)
        assert_peak_within("limits", exporter)
    log.unlink()
