"""The rules of Grafana's dashboard-linter, and the project's own."""

import json
import re
from collections import Counter

import pytest
from grafana_foundation_sdk.models import units
from promql_parser import Call, MatchOp, parse_duration

from shipped import DASHBOARDS, PANELS, TIME_VARIABLES, Json, nodes, selectors

UNITS = {value for name, value in vars(units).items() if not name.startswith("_")}
DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}

each_dashboard = pytest.mark.parametrize("board", DASHBOARDS.values(), ids=DASHBOARDS)
each_panel = pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)


def queries(panel: Json) -> list[str]:
    return [target["expr"] for target in panel["targets"]]


def calls(expr: str, *names: str) -> list[Call]:
    return [n for n in nodes(expr) if isinstance(n, Call) and n.func.name in names]


@each_dashboard
def test_applies_as_it_is(board: Json) -> None:
    assert DASHBOARDS[board["uid"]] is board
    assert board["editable"] is False
    assert not {"id", "__inputs"} & board.keys()
    for key in ("id", "title"):
        assert len({panel[key] for panel in board["panels"]}) == len(board["panels"])


@each_dashboard
def test_variables(board: Json) -> None:
    source, *filters = board["templating"]["list"]
    expected = {"name": "datasource", "label": "Data source", "query": "prometheus"}
    assert source.items() >= (expected | {"type": "datasource"}).items()
    names = [variable["name"] for variable in filters]
    assert names[:3] == ["job", "instance", "apiserver"]
    used = set(re.findall(r'=~\\"\$(\w+)', json.dumps(board["panels"])))
    assert used == set(names)
    for variable in filters:
        assert variable["datasource"] == DATA_SOURCE
        assert variable["multi"] and variable["includeAll"]
        assert variable["allValue"] == ".+"
        assert variable["refresh"] == 2, "refresh when the time range changes"
        # Backfilled data has the log's families, but no `up` or build_info.
        assert variable["query"].startswith('label_values({__name__=~"apiserver_log_(')
        assert "exporter_" not in variable["query"]


@each_panel
def test_panel_is_complete(panel: Json) -> None:
    assert panel["title"] and panel["description"] and panel["targets"]
    assert panel["datasource"] == DATA_SOURCE
    assert all("datasource" not in target for target in panel["targets"])
    fields = panel["fieldConfig"]
    overrides = [one for rule in fields["overrides"] for one in rule["properties"]]
    used = {one["value"] for one in overrides if one["id"] == "unit"}
    assert used | {fields["defaults"]["unit"]} <= UNITS


@each_panel
def test_every_selector_obeys_job_and_instance(panel: Json) -> None:
    for selector in (one for expr in queries(panel) for one in selectors(expr)):
        matchers = selector.matchers.matchers
        by_pattern = {(m.name, m.value) for m in matchers if m.op == MatchOp.Re}
        assert {("job", "$job"), ("instance", "$instance")} <= by_pattern


@each_panel
def test_counters_are_wrapped_in_a_rate(panel: Json) -> None:
    for expr in queries(panel):
        rates = calls(expr, "rate", "irate", "increase")
        wrapped = Counter(one.name for call in rates for one in selectors(call))
        bare = Counter(one.name for one in selectors(expr)) - wrapped
        assert not [name for name in bare if str(name).endswith("_total")]


@each_panel
def test_graphs_and_rates_use_the_rate_interval(panel: Json) -> None:
    interval = parse_duration(TIME_VARIABLES["__rate_interval"])
    for target in panel["targets"]:
        # A count for a table or a single figure has a window of its own.
        counts = [] if target["instant"] else ["increase"]
        for call in calls(target["expr"], "rate", "irate", *counts):
            assert call.args[0].range == interval


@each_panel
def test_slow_requests_are_not_passed_off_as_overall_latency(panel: Json) -> None:
    names = {one.name for expr in queries(panel) for one in selectors(expr)}
    slow_only = {
        f"apiserver_log_{n}_duration_seconds_bucket"
        for n in ("trace", "webhook", "datastore_call")
    }
    if names & slow_only and panel["type"] != "stat":
        assert "slow" in panel["title"].lower()
        assert "not overall latency" in panel["description"]


@each_dashboard
def test_has_a_heatmap_and_a_graph_with_exemplars(board: Json) -> None:
    with_exemplars = {
        panel["type"]: panel
        for panel in board["panels"]
        if any(target.get("exemplar") for target in panel.get("targets", []))
    }
    assert with_exemplars.keys() == {"heatmap", "timeseries"}
    heatmap = with_exemplars["heatmap"]
    assert heatmap["options"]["calculate"] is False
    assert heatmap["targets"][0]["format"] == "heatmap"
    assert heatmap["targets"][0]["expr"].startswith("sum by (le) (increase(")
