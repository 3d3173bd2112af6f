"""The few kinds of panel that the dashboards are made of, and the frame around them."""

from itertools import count
from typing import TypeVar

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    heatmap,
    prometheus,
    stat,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from promql import TARGET

Panel = timeseries.Panel | stat.Panel | table.Panel | heatmap.Panel
AnyPanel = TypeVar("AnyPanel", timeseries.Panel, stat.Panel, table.Panel, heatmap.Panel)

DATA_SOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")
TAG = "apiserver-log-exporter"
CAUSE_COLORS = {
    "storage": "orange",
    "webhook": "purple",
    "response": "blue",
    "queue": "yellow",
    "other": "#8e8e8e",
    # The root causes that only incidents have.
    "etcd_disk": "red",
    "etcd_down": "dark-red",
    "etcd_quota": "super-light-red",
    "etcd_election": "dark-blue",
    "etcd_defrag": "super-light-blue",
    "etcd_network": "dark-green",
    "apiserver_paused": "super-light-green",
    "heavy_client": "super-light-purple",
    "unknown": "#8e8e8e",
}


def query(expr: str, legend: str = "__auto") -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expr).legend_format(legend).range()


def _filled(
    panel: AnyPanel, title: str, about: str, unit: str, *queries: prometheus.Dataquery
) -> AnyPanel:
    for index, target in enumerate(queries):
        panel.with_target(target.ref_id(chr(ord("A") + index)))
    panel.title(title).description(about).unit(unit).datasource(DATA_SOURCE)
    return panel.height(8)


def _color(name: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(name)


def graph(
    title: str, about: str, unit: str, *queries: prometheus.Dataquery
) -> timeseries.Panel:
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.LIST)
        .placement(style.LegendPlacement.BOTTOM)
    )
    tooltip = (
        common.VizTooltipOptions()
        .mode(style.TooltipDisplayMode.MULTI)
        .sort(style.SortOrder.DESCENDING)
    )
    panel = timeseries.Panel().legend(legend).tooltip(tooltip).min(0).fill_opacity(10)
    return _filled(panel, title, about, unit, *queries)


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    stacking = common.StackingConfig().mode(style.StackingMode.NORMAL)
    return panel.stacking(stacking).fill_opacity(60).line_width(0)


def by_cause(title: str, about: str, unit: str, expr: str) -> timeseries.Panel:
    """A stack in which each cause always has the same colour."""
    panel = stacked(graph(title, about, unit, query(expr, "{{cause}}")))
    for cause, name in CAUSE_COLORS.items():
        color = model.DynamicConfigValue("color", _color(name).build())
        panel.override_by_name(cause, [color])
    return panel


def with_exemplars(title: str, about: str, expr: str, legend: str) -> timeseries.Panel:
    about += " Each diamond is an exemplar that opens its trace."
    panel = graph(title, about, "s", query(expr, legend).exemplar(True))
    # Slow work is rare, and a lone value draws no line.
    return panel.show_points(style.VisibilityMode.ALWAYS)


def figure(
    title: str, about: str, unit: str, expr: str, warn_from: float | None = None
) -> stat.Panel:
    steps = [model.Threshold(None, "text")]
    if warn_from is not None:
        steps.append(model.Threshold(warn_from, "orange"))
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE)
    panel = (
        stat.Panel()
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(style.BigValueGraphMode.NONE)
        .thresholds(thresholds.steps(steps))
    )
    return _filled(panel, title, about, unit, query(expr).instant()).height(4)


def headline(
    title: str, about: str, unit: str, target: prometheus.Dataquery
) -> stat.Panel:
    """Shows the legend of a series beside its value."""
    panel = (
        stat.Panel()
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(style.BigValueGraphMode.NONE)
        .color_mode(style.BigValueColorMode.NONE)
        .text_mode(style.BigValueTextMode.VALUE_AND_NAME)
        .text(common.VizTextDisplayOptions().title_size(28).value_size(28))
    )
    return _filled(panel, title, about, unit, target.instant()).height(3)


def in_words(panel: stat.Panel, words: dict[int, tuple[str, str]]) -> stat.Panel:
    """Shows each value as a text in a colour."""
    options = {
        str(value): model.ValueMappingResult(text=text, color=color)
        for value, (text, color) in words.items()
    }
    return panel.mappings([model.ValueMap(options=options)])


def listing(
    title: str, about: str, unit: str, expr: str, *, columns: str
) -> table.Panel:
    """A table, largest value first. `columns` names the labels, then the value."""
    *labels, value = columns.split(", ")
    organize = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*labels, "Value"])},
        "renameByName": {"Value": value},
    }
    panel = (
        table.Panel()
        .cell_options(style.TableAutoCellOptions())
        .with_transformation(model.DataTransformerConfig("organize", options=organize))
        .sort_by([common.TableSortByFieldState().display_name(value).desc(True)])
        .override_by_name(value, [model.DynamicConfigValue("unit", unit)])
    )
    target = query(expr).instant().format(PromQueryFormat.TABLE)
    # The unit is set on the value alone: as a default it would also format labels.
    return _filled(panel, title, about, "string", target)


def latency_heatmap(title: str, about: str, bucket_counts: str) -> heatmap.Panel:
    about += " Each dot is an exemplar that opens its trace."
    colors = (
        heatmap.HeatmapColorOptions()
        .mode(HeatmapColorMode.SCHEME)
        .scheme("Oranges")
        .fill("dark-orange")
        .exponent(0.5)
        .steps(64)
    )
    panel = (
        heatmap.Panel()
        .calculate(False)
        .color(colors)
        .y_axis(heatmap.YAxisConfig().unit("s"))
        .tooltip(heatmap.HeatmapTooltip().mode(style.TooltipDisplayMode.SINGLE))
        .max_data_points(120)
    )
    target = query(f"sum by (le) ({bucket_counts})", "{{le}}")
    target.format(PromQueryFormat.HEATMAP).exemplar(True)
    return _filled(panel, title, about, "short", target)


def _variable(
    name: str, families: list[str], *matchers: str
) -> dashboard.QueryVariable:
    matchers = (f'__name__=~"apiserver_log_({"|".join(families)})"', *matchers)
    series = f"{{{', '.join(matchers)}}}"
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATA_SOURCE)
        .query(f"label_values({series}, {name})")
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def board(
    uid: str,
    title: str,
    about: str,
    servers: dict[str, list[str]],
    sections: dict[str, list[list[Panel]]],
) -> model.Dashboard:
    """Each section is a titled row of lines; the panels of a line share its width.

    `servers` has a variable for each kind of server, with families that such a server has.
    The variables list their values from those, as backfilled data has no `up`.
    """
    siblings = (
        dashboard.DashboardLink("Apiserver log")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags([TAG])
        .include_vars(True)
        .keep_time(True)
    )
    source = dashboard.DatasourceVariable("datasource").label("Data source")
    every_family = [family for families in servers.values() for family in families]
    builder = (
        dashboard.Dashboard(title)
        .uid(uid)
        .description(about)
        .tags([TAG])
        .link(siblings)
        .readonly()
        .time("now-3h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(source.type("prometheus"))
        .with_variable(_variable("job", every_family))
        .with_variable(_variable("instance", every_family, TARGET[0]))
    )
    for name, families in servers.items():
        builder.with_variable(_variable(name, families, *TARGET))
    ids = count(1)
    for heading, lines in sections.items():
        builder.with_row(dashboard.Row(heading).id(next(ids)))
        for line in lines:
            for panel in line:
                builder.with_panel(panel.id(next(ids)).span(24 // len(line)))
    return builder.build()
