"""What the exporter on one node shows of its incidents, scrape by scrape."""

from dataclasses import dataclass

from promtool import Series, process

CAUSES = [
    "etcd_disk",
    "etcd_election",
    "etcd_down",
    "etcd_defrag",
    "etcd_quota",
    "etcd_network",
    "apiserver_paused",
    "heavy_client",
    "queue",
    "webhook",
    "storage",
    "unknown",
]
LAST_MINUTE = 40
# An incident is told this long after its end, and in parts while it lasts.
DELAY_SECONDS = 13
PART_SECONDS = 30


@dataclass(frozen=True)
class Incident:
    cause: str
    seconds: int
    subject: str = ""
    start: int = 600

    def told_seconds(self, now: int) -> int:
        elapsed = now - self.start - DELAY_SECONDS
        if elapsed >= self.seconds:
            return self.seconds
        return max(0, elapsed - elapsed % PART_SECONDS)


def scrape(incidents: tuple[Incident, ...], now: int, **target: str) -> dict[str, int]:
    samples: dict[str, int] = {}

    def series(family: str, cause: str, **labels: str) -> str:
        return process(f"apiserver_log_{family}", cause=cause, **target, **labels)

    def add(name: str, amount: int) -> None:
        samples[name] = samples.get(name, 0) + amount

    # A member's series do not start at zero.
    for cause in CAUSES if "apiserver" in target else []:
        add(series("incidents_total", cause), 0)
        add(series("incident_seconds_total", cause), 0)
    for incident in incidents:
        cause, told = incident.cause, incident.told_seconds(now)
        if not told:
            continue
        end = incident.start + told
        add(series("incidents_total", cause), 1)
        add(series("incident_seconds_total", cause), told)
        samples[series("incident_last_timestamp_seconds", cause)] = end
        if incident.subject:
            family = "incident_subject_last_timestamp_seconds"
            samples[series(family, cause, subject=incident.subject)] = end
    return samples


def node(
    name: str,
    *incidents: Incident,
    component: str = "apiserver",
    runs: tuple[range, ...] = (range(LAST_MINUTE + 1),),
    **labels: str,
) -> Series:
    """`runs` are the minutes in which the exporter ran. `labels` are those of its target."""
    target = {"instance": name} | labels
    rows: dict[str, list[str]] = {}
    for run in runs:
        for minute in run:
            samples = scrape(incidents, minute * 60, **target, **{component: name})
            samples[process("process_start_time_seconds", **target)] = run[0] * 60 - 5
            for series, value in samples.items():
                row = rows.setdefault(series, ["_"] * (LAST_MINUTE + 2))
                row[minute : minute + 2] = [str(value), "stale"]
    return {series: " ".join(row) for series, row in rows.items()}
