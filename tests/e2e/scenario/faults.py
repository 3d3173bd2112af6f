"""Faults with one known root cause each, under traffic that never lets up."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from scenario.objects import CONFIGMAPS, manifest
from scenario.stage import Stage
from stack.clients import EVERYONE, THROTTLED, Client
from stack.processes import direct_session

# Many writers that each ask seldom: a freeze then ends in a burst far above the usual rate.
WRITERS_PER_CLIENT = 3
WRITE_PERIOD_SECONDS = 2
# A gap in the arrivals means something only after ten seconds without one.
STEADY_SECONDS = 13
# Both faults last long enough for their alerts.
FREEZE_SECONDS = 7
SLOW_DISK_SECONDS = 9
# etcd warns of a sync from one second.
SYNC_SECONDS = 1.2


@dataclass(frozen=True)
class Write:
    """Times are Unix seconds."""

    audit_id: str
    start: float
    end: float


@dataclass(frozen=True)
class Fault:
    """Unix seconds, and the audit ids of the writes that it held for a second or more."""

    start: float
    end: float
    held: list[str]


@contextmanager
def steady_writes(stage: Stage) -> Iterator[list[Write]]:
    """Yields the list of successful writes, which grows. Each writer has its own object."""
    writes: list[Write] = []
    stop = threading.Event()

    def keep_writing(client: Client, name: str, delay: float) -> None:
        path = f"{CONFIGMAPS}/{name}"
        # A connection that stays open, as client-go's does, takes requests during a freeze.
        with direct_session() as session:
            while not stop.wait(delay):
                start = time.time()
                body = {"data": {"written": str(start)}}
                response = stage.cluster.send("PATCH", path, body, client, session)
                if response.ok:
                    audit_id = response.headers["Audit-Id"]
                    writes.append(Write(audit_id, start, time.time()))
                delay = WRITE_PERIOD_SECONDS * stage.rng.uniform(0.5, 1.5)

    clients = [one for one in EVERYONE if one != THROTTLED] * WRITERS_PER_CLIENT
    names = [stage.name("settings") for _ in clients]
    for name in names:
        stage.cluster.must("POST", CONFIGMAPS, manifest(CONFIGMAPS, name))
    delays = [WRITE_PERIOD_SECONDS * n / len(clients) for n in range(len(clients))]
    with ThreadPoolExecutor(len(clients)) as pool:
        writers = pool.map(keep_writing, clients, names, delays)
        try:
            yield writes
        finally:
            stop.set()
        list(writers)  # Raises what a writer raised.


def stage_faults(stage: Stage) -> dict[str, Fault]:
    """Returns each fault under the name of its cause."""
    cluster = stage.cluster
    faults = {
        "apiserver_paused": (cluster.apiserver_frozen(), FREEZE_SECONDS),
        "etcd_disk": (cluster.etcd_syncs_delayed(SYNC_SECONDS), SLOW_DISK_SECONDS),
    }
    times = {}
    with steady_writes(stage) as writes:
        for cause, (fault, seconds) in faults.items():
            time.sleep(STEADY_SECONDS)
            with fault:
                start = time.time()
                time.sleep(seconds)
            times[cause] = start, time.time()

    def held(start: float, end: float) -> list[str]:
        return [w.audit_id for w in writes if min(w.end, end) - max(w.start, start) > 1]

    return {
        cause: Fault(start, end, held(start, end))
        for cause, (start, end) in times.items()
    }
