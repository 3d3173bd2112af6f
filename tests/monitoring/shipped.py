"""The alerts and dashboards as users get them."""

import json
import re
from pathlib import Path
from typing import Any

import promql_parser
import yaml

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
RULE_FILE = ROOT / "deploy/helm/apiserver-log-exporter/files/alerts.yaml"
RULES: list[Json] = [
    rule
    for group in yaml.safe_load(RULE_FILE.read_text())["groups"]
    for rule in group["rules"]
]
ALERTS: dict[str, Json] = {rule["alert"]: rule for rule in RULES if "alert" in rule}
RECORDS: dict[str, str] = {
    rule["record"]: rule["expr"] for rule in RULES if "record" in rule
}
DASHBOARDS: dict[str, Json] = {
    path.stem: json.loads(path.read_text())
    for path in sorted((ROOT / "dashboards").glob("*.json"))
}
PANELS: dict[str, Json] = {
    f"{name}: {panel['title']}": panel
    for name, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    if panel["type"] != "row"
}

# What Grafana fills in for the last hour. Each differs, so a parsed query still shows which it had.
TIME_VARIABLES = {
    "__rate_interval": "1m15s",
    "__interval": "20s",
    "__range": "1h",
    "__range_s": "3600",
}


def interpolate(expr: str, **variables: str) -> str:
    values = TIME_VARIABLES | variables
    return re.sub(r"\$(\w+)", lambda found: values.get(found[1], found[0]), expr)


def nodes(expr: str | promql_parser.Expr) -> list[promql_parser.Expr]:
    """Every node of a query, which must parse."""
    found: list[promql_parser.Expr] = []
    tree = promql_parser.parse(interpolate(expr)) if isinstance(expr, str) else expr
    promql_parser.walk(tree, pre_visit=found.append)
    return found


def selectors(expr: str | promql_parser.Expr) -> list[promql_parser.VectorSelector]:
    return [
        node.vector_selector if isinstance(node, promql_parser.MatrixSelector) else node
        for node in nodes(expr)
        if isinstance(node, promql_parser.MatrixSelector | promql_parser.VectorSelector)
    ]
