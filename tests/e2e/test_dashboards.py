"""Every query of the shipped dashboards, asked as Grafana would ask it."""

import json
import re
from collections.abc import Iterator
from string import Template

import pytest

from recording import STEP_SECONDS, Recording
from repository import DASHBOARDS
from stack.cluster import Json

BOARDS = {
    path.stem: json.loads(path.read_text())
    for path in sorted(DASHBOARDS.glob("*.json"))
}
RANGE_SECONDS = 600
# Queries on these show trouble that the scenario does not cause.
UNCAUSED = re.compile(
    r"exporter_(\w+_blocks|oversized|unrecognized|series_folded|lost_files|unreadable|state_"
    r"|spans_lost|spans_rejected|export_failures)"
    r"|leases_lost_total"
    r"|unless on \(apiserver\) apiserver_log_crds_complete"
)
# Above zero only if a scrape happens to meet a write.
BY_CHANCE = re.compile("exporter_(behind_bytes|spans_waiting)")
# The staged faults have these as side effects in some runs, and not in others.
INCIDENTAL = re.compile(
    "dependency_failures|storage_errors|credentials_refused|unexplained_errors"
)


def targets(panels: list[Json]) -> Iterator[tuple[str, Json]]:
    for panel in panels:
        yield from (
            (f"{panel['title']} {t['refId']}", t) for t in panel.get("targets", [])
        )
        yield from targets(panel.get("panels", []))


def variables(board: Json) -> list[Json]:
    return [v for v in board["templating"]["list"] if v["type"] == "query"]


def expand(board: Json, expression: str) -> str:
    return Template(expression).substitute(
        {variable["name"]: variable["allValue"] for variable in variables(board)},
        __interval=f"{STEP_SECONDS}s",
        __rate_interval="2m",
        __range=f"{RANGE_SECONDS}s",
        __range_s=RANGE_SECONDS,
    )


@pytest.mark.parametrize(
    ("board", "target"),
    [
        pytest.param(board, target, id=f"{name}: {title}")
        for name, board in BOARDS.items()
        for title, target in targets(board["panels"])
    ],
)
def test_a_panel_shows_what_the_scenario_caused(
    recording: Recording, board: Json, target: Json
) -> None:
    query, prometheus = expand(board, target["expr"]), recording.after_faults
    if target["instant"]:
        points = [series["value"] for series in prometheus.query(query)]
    else:
        window = {"start": prometheus.at - RANGE_SECONDS, "end": prometheus.at}
        answer = prometheus.api("query_range", query=query, step=STEP_SECONDS, **window)
        points = [point for series in answer["result"] for point in series["values"]]

    shows_something = any(float(value) > 0 for _, value in points)
    if BY_CHANCE.search(query):
        assert points
    elif not INCIDENTAL.search(query):
        assert shows_something != bool(UNCAUSED.search(query)), (query, points)
    if target.get("exemplar"):
        assert prometheus.api("query_exemplars", query=query)


@pytest.mark.parametrize("name", BOARDS)
def test_variables_offer_values(recording: Recording, name: str) -> None:
    for variable in variables(BOARDS[name]):
        call = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"])
        assert call
        assert recording.prometheus.by(call[2], expand(BOARDS[name], call[1]))
