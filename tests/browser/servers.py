"""Runs the real binary as a server of the page."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pages import EXPORTER

ANY_PORT = "127.0.0.1:0"


class Servers:
    """Starts them, and ends those that still run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[subprocess.Popen[str]] = []

    def live(
        self,
        *arguments: str | Path,
        address: str = ANY_PORT,
        variables: Mapping[str, str] = {},
    ) -> str:
        """Returns the page's URL."""
        own = [f"--web.listen-address={ANY_PORT}", f"--state-dir={self.folder}/state"]
        return self._start(["run", *arguments, *own], address, variables)

    def saved(self, *arguments: str | Path) -> str:
        """Returns the page's URL."""
        return self._start(["report", *arguments], ANY_PORT, {})

    def _start(
        self, arguments: list[str | Path], address: str, variables: Mapping[str, str]
    ) -> str:
        process = subprocess.Popen(
            [EXPORTER, *arguments, f"--ui.listen-address={address}"],
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "TZ": "UTC", **variables},
        )
        self.processes.append(process)
        assert process.stderr
        said = next(line for line in process.stderr if "report is at" in line)
        return said.split()[-1]

    def stop(self) -> None:
        while self.processes:
            process = self.processes.pop()
            process.terminate()
            process.communicate()


class SlowJournal:
    """A `journalctl` that prints a log, and can keep the page's reading waiting."""

    def __init__(self, folder: Path, log: Path) -> None:
        self.delay = folder / "delay"
        self.delay.write_text("0")
        program = folder / "journalctl"
        program.write_text(
            "#!/bin/sh\n"
            f'case "$*" in *--since=*) sleep "$(cat {self.delay})";; *--cursor=*) exit;; esac\n'
            'awk -v now="$(date +%s)" \'{ printf "__CURSOR=%d\\n'
            "__REALTIME_TIMESTAMP=%s000000\\nSYSLOG_IDENTIFIER=kube-apiserver\\n"
            f"MESSAGE=%s\\n\\n\", NR, now, $0 }}' {log}\n"
        )
        program.chmod(0o755)
        self.variables = {"PATH": f"{folder}:{os.environ['PATH']}"}

    def take(self, seconds: int) -> None:
        self.delay.write_text(str(seconds))
