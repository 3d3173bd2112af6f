"""Queries, legends, columns and messages name only metrics, labels and values that exist."""

import re

import pytest

from labels import Unknown, require, result_labels
from shipped import ALERTS, DASHBOARDS, PANELS, ROOT


@pytest.mark.parametrize("name", ALERTS)
def test_alert(name: str) -> None:
    rule = ALERTS[name]
    shown = re.findall(r"\$labels\.(\w+)", " ".join(rule["annotations"].values()))
    require(set(shown), result_labels(rule["expr"]), "its annotations")


@pytest.mark.parametrize("name", PANELS)
def test_panel(name: str) -> None:
    panel = PANELS[name]
    for target in panel["targets"]:
        labels = result_labels(target["expr"])
        legend = re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
        require(set(legend), labels, "its legend")
        for organize in panel.get("transformations", []):
            assert organize["options"]["indexByName"].keys() == labels | {"Value"}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_variables(name: str) -> None:
    for variable in DASHBOARDS[name]["templating"]["list"][1:]:
        found = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"])
        assert found
        require({found[2]}, result_labels(found[1]), variable["name"])


def test_runbook_queries() -> None:
    runbooks = (ROOT / "docs/runbooks.md").read_text()
    queries = re.findall(r"(?s)```promql\n(.*?)```", runbooks)
    assert queries
    for query in queries:
        result_labels(query)


@pytest.mark.parametrize(
    "expr",
    [
        "apiserver_log_line_total",
        "apiserver_log_trace_duration_seconds",
        '{__name__=~"apiserver_log_(lines_total|line_total)"}',
        'apiserver_log_lines_total{level="info"}',
        'apiserver_log_incidents_total{cause=~"etcd_(disk|drive)"}',
        'apiserver_log_dependency_failures_total{reason!~"slow|sluggish"}',
        "sum by (webhook) (rate(apiserver_log_lines_total[5m]))",
        "max by (severity) (sum by (apiserver) (apiserver_log_lines_total))",
        "apiserver_log_lines_total and on (apiserver) apiserver_log_exporter_sources",
        "histogram_quantile(0.9, sum(apiserver_log_trace_duration_seconds_bucket))",
    ],
)
def test_a_wrong_name_is_caught(expr: str) -> None:
    with pytest.raises(Unknown):
        result_labels(expr)
