"""What both dashboards have: a fixed UID, a choice of data source and cluster, rows of panels."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.models import dashboard as models

from grafana.generator.panels import DATASOURCE, Panel

FLEET_UID, DEVICE_UID = "clexporter-fleet", "clexporter-device"
_TAGS = ["clexporter"]
_ALL = models.VariableOption(selected=True, text="All", value="$__all")


def choice(name: str, label: str, selector: str) -> builders.QueryVariable:
    """A variable that offers the values of `label`."""
    return (
        builders.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def filter_by(label: str, selector: str) -> builders.QueryVariable:
    """Starts at All, which also matches series without the label."""
    variable = choice(label, label, selector)
    return variable.multi(True).include_all(True).all_value(".*").current(_ALL)


def hosts_of(name: str, query: str) -> builders.QueryVariable:
    """A hidden variable that matches the hosts in a query's answer, and nothing if it has none."""
    return (
        builders.QueryVariable(name)
        .datasource(DATASOURCE)
        .query(f"query_result(group by (instance) ({' '.join(query.split())}))")
        .regex('/instance="([^"]+)"/')
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .hide(models.VariableHide.HIDE_VARIABLE)
        .multi(True)
        .include_all(True)
        .current(_ALL)
    )


def text_box(name: str, description: str) -> builders.TextBoxVariable:
    return builders.TextBoxVariable(name).label(name.capitalize()).description(description)


def page(
    uid: str,
    title: str,
    description: str,
    variables: Sequence[builders.QueryVariable | builders.TextBoxVariable],
    rows: Mapping[str, Sequence[Panel]],
) -> models.Dashboard:
    others = builders.DashboardLink("clexporter").type(models.DashboardLinkType.DASHBOARDS)
    builder = (
        builders.Dashboard(title)
        .uid(uid)
        .description(description)
        .tags(_TAGS)
        .link(others.tags(_TAGS).keep_time(True))
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(
            builders.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
    )
    for variable in (filter_by("cluster", "clexporter_build_info"), *variables):
        builder.with_variable(variable)
    for heading, panels in rows.items():
        builder.with_row(builders.Row(heading))
        for panel in panels:
            builder.with_panel(panel)

    built = builder.build()
    for number, each in enumerate(built.panels or (), 1):
        each.id_val = number
    return built
