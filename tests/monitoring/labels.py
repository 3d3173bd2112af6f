"""Follows labels through a query, from the metric reference to the result."""

import re
from functools import cache

from promql_parser import (
    AggModifierType,
    AggregateExpr,
    BinaryExpr,
    Call,
    Expr,
    LabelModifierType,
    Matcher,
    MatrixSelector,
    NumberLiteral,
    ParenExpr,
    StringLiteral,
    SubqueryExpr,
    UnaryExpr,
    VectorSelector,
    parse,
)

from shipped import RECORDS, ROOT, interpolate

TARGET_LABELS = {"job", "instance"}
# Prometheus's own series, and those of every client library.
STANDARD = (
    "up",
    "process_cpu_seconds_total",
    "process_resident_memory_bytes",
    "process_start_time_seconds",
)
# They keep clusters apart where several share one store, and elsewhere have no effect.
OPTIONAL = {"cluster", "namespace"}
# Families in which another label may stand for `apiserver`.
OTHER_SERVERS = {
    "apiserver_log_incident": "member",
    "apiserver_log_leases_lost": "controller",
}
# Labels whose values come from a fixed list.
ENUMERATED = {"cause", "dependency", "outcome", "problem", "reason"}


class Unknown(Exception):
    """A query names a metric, a label or a value that is not there."""


@cache
def metrics() -> dict[str, set[str]]:
    """The labels of each series name, from the reference that the code generates."""
    found: dict[str, set[str]] = {name: set() for name in STANDARD}
    reference = (ROOT / "docs/metrics.md").read_text()
    for name, kind, cell in re.findall(
        r"(?m)^\| `(\w+)` \| (\w+) \|(.*?)\|", reference
    ):
        labels = set(re.findall(r"\w+", cell))
        labels |= {
            one for start, one in OTHER_SERVERS.items() if name.startswith(start)
        }
        if kind == "histogram":
            found[f"{name}_bucket"] = labels | {"le"}
            found[f"{name}_sum"] = found[f"{name}_count"] = labels
        else:
            found[name] = labels
    return found


@cache
def label_values() -> set[str]:
    """Those of the code's `Variant = "value"` and `label: "value"`."""
    code = "".join(path.read_text() for path in ROOT.glob("src/**/*.rs"))
    return set(re.findall(r'\b(?:[A-Z]\w+ =|label:) "(\w+)"', code))


def require(wanted: set[str], present: set[str], where: object) -> None:
    if missing := wanted - present - OPTIONAL:
        raise Unknown(f"{sorted(missing)} in {where}")


@cache
def result_labels(expr: str) -> set[str]:
    """Raises Unknown unless every metric and label exists where the query uses it."""
    return _labels(parse(interpolate(expr)))


def _labels(node: Expr) -> set[str]:
    match node:
        case NumberLiteral() | StringLiteral():
            return set()
        case MatrixSelector():
            return _labels(node.vector_selector)
        case VectorSelector():
            labels = set[str]().union(*map(_series_labels, _names(node)))
            matched = {one.name for one in node.matchers.matchers}
            require(matched - {"__name__"}, labels, node)
            for matcher in node.matchers.matchers:
                _require_values(matcher)
            return labels
        case AggregateExpr():
            return _aggregated(node)
        case BinaryExpr():
            return _joined(node)
        case Call():
            labels = set[str]().union(*map(_labels, node.args))
            if node.func.name == "histogram_quantile":
                require({"le"}, labels, node)
                return labels - {"le"}
            return labels
        case ParenExpr() | SubqueryExpr() | UnaryExpr():
            return _labels(node.expr)
    raise NotImplementedError(type(node))


def _names(node: VectorSelector) -> list[str]:
    """A selector without a name lists several, as `__name__=~"prefix_(one|other)"`."""
    if node.name:
        return [node.name]
    [pattern] = (m.value for m in node.matchers.matchers if m.name == "__name__")
    return _choices(pattern)


def _choices(pattern: str) -> list[str]:
    """Those of `one|other` or of `prefix_(one|other)`."""
    prefix, _, choices = pattern.removesuffix(")").rpartition("(")
    return [prefix + choice for choice in choices.split("|")]


def _require_values(matcher: Matcher) -> None:
    if matcher.name in ENUMERATED and matcher.value:
        for choice in _choices(matcher.value):
            if not any(re.fullmatch(choice, value) for value in label_values()):
                raise Unknown(f"{choice} as a value of {matcher.name}")


def _series_labels(name: str) -> set[str]:
    if name in RECORDS:
        return result_labels(RECORDS[name])
    require({name}, set(metrics()), "docs/metrics.md")
    return metrics()[name] | TARGET_LABELS


def _aggregated(node: AggregateExpr) -> set[str]:
    labels = _labels(node.expr)
    if node.modifier is None:
        return labels if str(node.op) == "topk" else set()
    named = set(node.modifier.labels)
    require(named, labels, node)
    return named if node.modifier.type == AggModifierType.By else labels - named


def _joined(node: BinaryExpr) -> set[str]:
    left, right = _labels(node.lhs), _labels(node.rhs)
    matching = node.modifier.matching if node.modifier else None
    if matching is not None:
        # `on` needs its labels on both sides, `ignoring` on either.
        is_on = matching.type == LabelModifierType.Include
        require(set(matching.labels), left & right if is_on else left | right, node)
    return left | right if str(node.op) == "or" else left or right
