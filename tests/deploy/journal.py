"""A real journald in a mount namespace of its own, and the unit run beside it as systemd would."""

import configparser
import grp
import os
import signal
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from project import DEPLOY, NAME, Process, run
from scrape import wait_for

UNIT = DEPLOY / f"systemd/{NAME}@.service"
DYNAMIC_USER = 61184

# A journal namespace keeps journald away from the kernel's log. Its files are then mounted where
# journalctl looks for the main journal.
SETUP = """
mount -t tmpfs tmpfs /run
mkdir /run/bin /run/logs /run/state
cp "$1" /run/bin/{name}
chown {user} /run/state
mount --bind /run/bin /usr/local/bin
mount --bind /run/logs /var/log
if [ ! -s /etc/machine-id ]; then
  systemd-id128 new >/run/machine-id
  mount --bind /run/machine-id /etc/machine-id
fi
main=/var/log/journal/$(cat /etc/machine-id)
install -d -g systemd-journal -m 2755 /var/log/journal "$main" "$main.test"
mount --bind "$main" "$main.test"
RUNTIME_DIRECTORY=/run/journald exec /lib/systemd/systemd-journald test
"""


@dataclass
class Host:
    journald: Process
    services: list[Process] = field(default_factory=list)

    @property
    def enter(self) -> list[str]:
        return ["nsenter", "--mount", f"--target={self.journald.pid}"]

    @property
    def socket(self) -> Path:
        return Path(f"/proc/{self.journald.pid}/root/run/journald/socket")

    def log(self, unit: str, text: str) -> None:
        """Returns once the lines are in the journal."""
        self.log_entries(unit, [line.encode() for line in text.splitlines()])

    def log_entries(self, unit: str, messages: list[bytes]) -> None:
        """Returns once they are in the journal. A message may hold any bytes."""
        query = [*self.enter, "journalctl", "--quiet", f"--unit={unit}"]
        query += ["--output=json", "--output-fields=_HOSTNAME"]
        before = len(run(*query).splitlines())
        # journalctl takes root's word, in this field, for the unit that a line is about.
        fields = f"OBJECT_SYSTEMD_UNIT={unit}.service\nSYSLOG_IDENTIFIER={unit}\n"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
            for message in messages:
                field = b"MESSAGE\n" + struct.pack("<Q", len(message)) + message + b"\n"
                client.sendto(fields.encode() + field, str(self.socket))
        wait_for(before + len(messages), lambda: len(run(*query).splitlines()))

    def vacuum(self) -> None:
        """Removes every entry so far."""
        folder = Path(f"/proc/{self.journald.pid}/root/var/log/journal")
        before = set(folder.glob("*/system@*.journal"))
        self.journald.send_signal(signal.SIGUSR2)
        wait_for(True, lambda: set(folder.glob("*/system@*.journal")) > before)
        run(*self.enter, "journalctl", "--vacuum-size=1")

    def start(self, instance: str, arguments: str = "") -> Process:
        unit = configparser.ConfigParser(interpolation=None)
        unit.read_string(
            UNIT.read_text().replace("%i", instance).replace("%H", "server-1")
        )
        service = unit["Service"]
        group = grp.getgrnam(service["SupplementaryGroups"]).gr_gid
        user = [
            f"--reuid={DYNAMIC_USER}",
            f"--regid={DYNAMIC_USER}",
            f"--groups={group}",
        ]
        env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "STATE_DIRECTORY": "/run/state",
            "ARGS": arguments,
        }
        command = [
            *self.enter,
            "setpriv",
            *user,
            "sh",
            "-c",
            f"exec {service['ExecStart']}",
        ]
        self.services.append(subprocess.Popen(command, env=env, start_new_session=True))
        return self.services[-1]

    def stop(self, service: Process) -> None:
        """Sends SIGTERM to whatever is left of a service, and waits for all of it."""
        with suppress(ProcessLookupError):
            os.killpg(service.pid, signal.SIGTERM)
        service.wait(timeout=30)
        wait_for(0, lambda: len(members(service)))


def members(service: Process) -> list[int]:
    """The live processes of a service."""
    command = ["pgrep", f"--session={service.pid}", "--runstates=D,R,S"]
    return list(
        map(
            int,
            subprocess.run(command, capture_output=True, check=False).stdout.split(),
        )
    )


@contextmanager
def journal_host(binary: Path) -> Iterator[Host]:
    setup = SETUP.format(name=NAME, user=DYNAMIC_USER)
    host = Host(
        subprocess.Popen(["unshare", "--mount", "sh", "-ec", setup, "-", binary])
    )
    try:
        wait_for(True, host.socket.exists)
        yield host
    finally:
        for service in host.services:
            host.stop(service)
        host.journald.terminate()
        host.journald.wait()
