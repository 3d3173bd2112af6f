"""Starts, waits for and stops servers."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import HTTPServer
from pathlib import Path
from typing import TypeVar

import requests

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120

T = TypeVar("T")


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return f"{HOST}:{probe.getsockname()[1]}"


def direct_session() -> requests.Session:
    """A session that ignores the environment's proxies and certificate bundles."""
    session = requests.Session()
    session.trust_env = False
    return session


def get(
    url: str, params: dict[str, str] | None = None, **headers: str
) -> requests.Response:
    """Raises an OSError unless the answer is a success."""
    with direct_session() as session:
        response = session.get(url, params=params, headers=headers, timeout=30)
    if not response.ok:
        raise OSError(f"{response.status_code} from {response.url}: {response.text}")
    return response


def wait_for(what: str, attempt: Callable[[], T | None]) -> T:
    """Returns the first true result of `attempt`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.2)
    raise TimeoutError(f"gave up waiting for {what}")


def output_of(*command: str | Path, stdin: str = "", **variables: str) -> str:
    done = subprocess.run(
        command,
        input=stdin,
        env=environment(variables),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(
            f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def environment(variables: dict[str, str]) -> dict[str, str]:
    """Leaves out the caller's own settings, such as OTEL_* and proxies."""
    return {"PATH": os.environ["PATH"], "TZ": "UTC", **variables}


@contextmanager
def running(
    log: Path, command: list[str], **variables: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` in the folder of `log`, to which its output is appended."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment(variables),
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def frozen(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def calls_delayed(pid: int, call: str, seconds: float, log: Path) -> Iterator[None]:
    """Delays one system call in all threads of a process. Needs the right to ptrace it."""
    command = [
        "strace",
        "--follow-forks",
        f"--trace={call}",
        f"--inject={call}:delay_enter={seconds}s",
        f"--attach={pid}",
    ]
    with running(log, command) as strace:

        def is_attached() -> bool:
            if strace.poll() is not None:
                raise RuntimeError(f"strace gave up: {log.read_text()}")
            return " attached" in log.read_text()

        wait_for("strace", is_attached)
        yield


@contextmanager
def serving(server: HTTPServer) -> Iterator[str]:
    """Runs `server` in a thread, and yields its address."""
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()
