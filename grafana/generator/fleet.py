"""The fleet dashboard. It reads what prometheus/rules.yml records, to stay quick at any size."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from clexporter.model.verdict import State
from grafana.generator import joins, scales
from grafana.generator.page import DEVICE_UID, FLEET_UID, filter_by, page
from grafana.generator.panels import Panel, number, plot, rows
from grafana.generator.scales import Scale

_HOSTS = 'cluster=~"$cluster"'
_CARDS = f'{_HOSTS}, model=~"$model"'
_DEVICE = "on (cluster, instance, device)"
_FAULTS = f"card:opencl_device_fault:worst{{{_CARDS}}}"
_CARD_COLUMNS = ("cluster", "instance", "card", "model")
_CARD_LINK = (
    f"/d/{DEVICE_UID}?${{datasource:queryparam}}&${{cluster:queryparam}}&${{__url_time_range}}"
    "&var-host=${__data.fields.instance:percentencode}&var-card=${__data.fields.card:percentencode}"
)

_MEANINGS = {
    State.HEALTHY: "passed a recent probe and have no fault",
    State.UNKNOWN: "have no fault but no recent probe either, as is normal under a long job",
    State.DEGRADED: "work, but are slow, throttled or otherwise impaired",
    State.FAILED: "gave a wrong result, fail their probes or have lost their driver",
    State.MISSING: "should be there and are not",
}


def dashboard() -> Dashboard:
    return page(
        FLEET_UID,
        "clexporter / Fleet",
        "Which cards are missing, wrong or slow. Needs clexporter's recording rules.",
        [filter_by("model", f"model:opencl_device_info:count{{{_HOSTS}}}")],
        {
            "Cards by state": _states(),
            "Needs attention": _attention(),
            "Speed against peers": _peers(),
            "Drivers and coverage": _coverage(),
        },
    )


def _verdicts(matcher: str) -> str:
    return joins.unique(f"opencl_device_verdict_info{{{_CARDS}, {matcher}}}")


def _states() -> list[Panel]:
    counts = [
        number(
            state.capitalize(),
            f"Cards that {_MEANINGS[state]}. Each partition of a card counts.",
            f"""count({_verdicts(f'state="{state}"')})
                or 0 * sum(model:opencl_device_info:count{{{_CARDS}}})""",
            Scale("none", steps={1: scales.STATE_COLORS[state]}),
        )
        for state in State
    ]
    down = number(
        "Exporters down",
        "Hosts that do not answer. Their cards are in none of the other counts.",
        f"sum(1 - instance:up:clexporter{{{_HOSTS}}})",
        Scale("none", steps={1: "red"}),
    )
    return [*counts, down]


def _attention() -> list[Panel]:
    suspects = f"""max by (cluster, instance, card, model, reason) (label_replace(
        ALERTS{{{_CARDS}, alertstate="firing",
            alertname=~"Clexporter(SlowerThanPeers|CardBelowPeak|IdleButNotProbed)"}},
        "reason", "$1", "alertname", "Clexporter(.+)"))"""
    affected = f"""label_replace(opencl_device_workload_info{{{_HOSTS}}},
        "card", "$1", "device", "([^/]+).*") and on (cluster, instance, card) {_FAULTS}"""
    return [
        rows(
            "Cards that need attention",
            "Each card's worst fault, worst first. A suspect has no fault but a warning. Paused"
            " hosts are left out. Click a card to open it.",
            f"sort({_FAULTS} or on (cluster, instance, card) {scales.NO_FAULT_RANK} * {suspects})",
            (*_CARD_COLUMNS, "reason"),
            ("state", scales.RANK),
            width=24,
            link=_CARD_LINK,
        ),
        rows(
            "Jobs on faulty cards",
            "Pods and Slurm jobs on the cards above. Pods' names come from kube-state-metrics.",
            joins.with_pod_names(affected),
            ("instance", "card", *joins.WORKLOAD_COLUMNS),
            width=8,
            link=_CARD_LINK,
        ),
        rows(
            "Hosts and models that need attention",
            "Firing alerts that are not about one card.",
            """ALERTS{cluster=~"$cluster|", alertname=~"Clexporter.+", alertstate="firing",
                card=""}""",
            ("alertname", "cluster", "instance", "driver", "model"),
            width=8,
        ),
        plot(
            "Faulty cards over time",
            "Cards by their worst fault. Empty while there is none.",
            {"{{reason}}": f"sum by (reason) (reason:opencl_device_fault:count{{{_CARDS}}})"},
            scales.COUNT,
        ),
    ]


def _peers() -> list[Panel]:
    of_peers = joins.peer_ratio(_HOSTS, 'model=~"$model"')

    def medians(title: str, test: str, scale: Scale) -> Panel:
        return plot(
            title,
            "The median of each group of five or more peers, across all clusters. A step at a new"
            " driver is that driver's doing.",
            {
                "{{model}}, {{driver_version}}, {{power_limit}}": (
                    joins.medians(f'model=~"$model", test="{test}"')
                )
            },
            scale,
            width=12,
        )

    return [
        rows(
            "Slowest card of each model",
            "Its figure over its peers' median. Below 90% for half an hour is a warning.",
            f"sort(bottomk by (model, test) (1, {of_peers}))",
            ("model", "test", "instance", "card"),
            ("of peers", scales.OF_PEERS),
            link=_CARD_LINK,
        ),
        rows(
            "Furthest behind their peers",
            "The 20 lowest figures. Peers share a model, a driver and a power limit.",
            f"sort(bottomk(20, {of_peers}))",
            (*_CARD_COLUMNS, "test"),
            ("of peers", scales.OF_PEERS),
            link=_CARD_LINK,
        ),
        medians("Median fp32 speed by model", "fp32", scales.OPERATIONS),
        medians("Median memory bandwidth by model", "memory_read", scales.BANDWIDTH),
    ]


def _coverage() -> list[Panel]:
    unprobed = _verdicts('unprobed!=""')
    return [
        rows(
            "Driver versions",
            "Cards by model and driver, the rarest first.",
            f"sum by (model, driver_version) (model:opencl_device_info:count{{{_CARDS}}})",
            ("model", "driver_version"),
            ("cards", scales.COUNT),
        ),
        rows(
            "Unprobed cards",
            "The 100 cards in the state unknown that have waited longest. Busy cards are skipped"
            " until their job ends. Those never probed on purpose, as in MIG mode, are left out.",
            f"""sort(bottomk(100,
                1000 * opencl_benchmark_last_success_timestamp_seconds{{{_HOSTS}}}
                    * {_DEVICE} group_left (card, model) {unprobed}
                or {_DEVICE} 0 * {unprobed}))""",
            _CARD_COLUMNS,
            ("last good probe", Scale("dateTimeFromNow", words={0: "never"})),
            link=_CARD_LINK,
        ),
    ]
