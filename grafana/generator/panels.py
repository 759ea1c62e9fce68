"""The kinds of panel. None can be made without a description and a scale."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from grafana_foundation_sdk.builders import common, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders.dashboard import DashboardLink, FieldColor
from grafana_foundation_sdk.builders.prometheus import Dataquery
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.generator.scales import Scale

DATASOURCE = models.DataSourceRef("prometheus", "${datasource}")

Panel = stat.Panel | statetimeline.Panel | table.Panel | timeseries.Panel
_Panel = TypeVar("_Panel", stat.Panel, statetimeline.Panel, table.Panel, timeseries.Panel)


def number(title: str, description: str, query: str, scale: Scale, width: int = 4) -> stat.Panel:
    return (
        _described(stat.Panel(), title, description, scale, [_query(query).instant()])
        .span(width)
        .height(4)
        .graph_mode(options.BigValueGraphMode.NONE)
        .color_mode(options.BigValueColorMode.VALUE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def plot(
    title: str, description: str, lines: Mapping[str, str], scale: Scale, width: int = 8
) -> timeseries.Panel:
    """`lines` gives a query for each legend."""
    style = options.GraphTresholdsStyleMode  # sic
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    return (
        _described(timeseries.Panel(), title, description, scale, _ranges(lines))
        .span(width)
        .height(8)
        .color_scheme(FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.display_mode(options.LegendDisplayMode.LIST))
        .thresholds_style(
            common.GraphThresholdsStyleConfig().mode(style.DASHED if scale.steps else style.OFF)
        )
    )


def timeline(
    title: str, description: str, lines: Mapping[str, str], scale: Scale, width: int = 12
) -> statetimeline.Panel:
    # Coloured by thresholds, a timeline would show their ranges in place of the scale's words.
    by_words = FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("blue")
    return (
        _described(statetimeline.Panel(), title, description, scale, _ranges(lines))
        .span(width)
        .height(6)
        .color_scheme(by_words)
        .merge_values(True)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def rows(
    title: str,
    description: str,
    query: str,
    labels: Sequence[str],
    value: tuple[str, Scale] | None = None,
    width: int = 12,
    link: str = "",
) -> table.Panel:
    """A column for each label, and one for the value if it has a heading. Lowest value first."""
    heading, scale = value or ("", Scale())
    columns = [*labels, "Value"] if value else list(labels)
    target = _query(query).instant().format(PromQueryFormat.TABLE)
    order = {name: index for index, name in enumerate(columns)}
    panel = (
        _described(table.Panel(), title, description, Scale(), [target])
        .span(width)
        .height(8)
        .with_transformation(_transform("sortBy", sort=[{"field": "Value"}]))
        .with_transformation(_transform("filterFieldsByName", include={"names": columns}))
        .with_transformation(
            _transform("organize", indexByName=order, renameByName={"Value": heading})
        )
    )
    return _styled(panel, {heading: scale} if value else {}, link)


def ranking(
    title: str,
    description: str,
    labels: Sequence[str],
    values: Mapping[str, tuple[str, Scale]],
    link: str,
) -> table.Panel:
    """A column for each label, and for each heading's query. Lowest first by the first of those."""
    targets = [
        _query(f"max by ({', '.join(labels)}) ({query})").instant().format(PromQueryFormat.TABLE)
        for query, _ in values.values()
    ]
    headings = {f"Value #{_ref(index)}": heading for index, heading in enumerate(values)}
    columns = [*labels, *headings]
    order = {name: index for index, name in enumerate(columns)}
    first = common.TableSortByFieldState().display_name(next(iter(values))).desc(False)
    panel = (
        _described(table.Panel(), title, description, Scale(), targets)
        .span(24)
        .height(10)
        .with_transformation(_transform("merge"))
        .with_transformation(_transform("filterFieldsByName", include={"names": columns}))
        .with_transformation(_transform("organize", indexByName=order, renameByName=headings))
        .sort_by([first])
    )
    return _styled(panel, {heading: scale for heading, (_, scale) in values.items()}, link)


def _styled(panel: table.Panel, scales: Mapping[str, Scale], link: str) -> table.Panel:
    # Column by column, or a label that reads 0 or 1 would turn into a word too.
    for heading, scale in scales.items():
        panel.override_by_name(
            heading,
            [
                models.DynamicConfigValue("unit", scale.unit),
                models.DynamicConfigValue("thresholds", scale.thresholds().build()),
                models.DynamicConfigValue("mappings", scale.mappings()),
                models.DynamicConfigValue("custom.cellOptions", {"type": "color-text"}),
            ],
        )
    if link:
        links = [DashboardLink("Open this card").url(link).build()]
        panel.override_by_name("card", [models.DynamicConfigValue("links", links)])
    return panel


def _ref(index: int) -> str:
    return chr(ord("A") + index)


def _described(
    panel: _Panel, title: str, description: str, scale: Scale, queries: Sequence[Dataquery]
) -> _Panel:
    for index, query in enumerate(queries):
        panel.with_target(query.ref_id(_ref(index)))
    return (
        panel.title(title)
        .description(description)
        .datasource(DATASOURCE)
        .unit(scale.unit)
        .thresholds(scale.thresholds())
        .mappings(scale.mappings())
    )


def _query(text: str) -> Dataquery:
    return Dataquery().datasource(DATASOURCE).expr(" ".join(text.split()))


def _ranges(lines: Mapping[str, str]) -> list[Dataquery]:
    return [_query(text).range().legend_format(legend) for legend, text in lines.items()]


def _transform(name: str, **settings: object) -> models.DataTransformerConfig:
    return models.DataTransformerConfig(id_val=name, options=settings)
