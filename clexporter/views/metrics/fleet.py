"""The series that the alert rules start from.

Their labels repeat what other series say. Prometheus then finds the few cards that matter in its
index, where it would otherwise read and join dozens of series for every card of the fleet.
"""

from collections import Counter
from collections.abc import Iterable

from clexporter.health.baselines import LEAST_THRESHOLD
from clexporter.model.host import Card, Host
from clexporter.model.verdict import State, Verdict
from clexporter.version import __version__
from clexporter.views.metrics.table import CardMetric, HostMetric, Series

COMPARED_TESTS = ("fp32", "memory_read")
"""One stands for the core and one for the memory. prometheus/rules.yml names the same."""

_NAMING = ("card", "model", "driver_version")


def _names(card: Card) -> tuple[str, ...]:
    return card.physical_id, card.device.model, card.device.driver_version


def _verdict(card: Card) -> Iterable[Series]:
    worst = next(iter(card.verdict.faults), "")
    yield (*_names(card), card.verdict.state, worst, _unprobed(card)), 1


def _unprobed(card: Card) -> str:
    if card.verdict.state is State.UNKNOWN and card.verdict.probeable and card.present:
        return {True: "busy", False: "idle", None: "maybe_busy"}[card.busy]
    return ""


def _peers(host: Host) -> Iterable[Series]:
    partitions = Counter(card.physical_id for card in host.cards)
    for card in host.cards:
        if card.verdict.comparable and not card.device.is_cpu and not host.pause:
            group = __version__, _power_limit(card), partitions[card.physical_id]
            yield (card.id, *_names(card), *group, _against_baseline(card.verdict)), 1


def _power_limit(card: Card) -> str:
    watts = card.reading.power_limit_watts if card.reading else None
    return f"{watts:.0f} W" if watts else ""


def _against_baseline(verdict: Verdict) -> str:
    ratios = [ratio for test, ratio in verdict.baseline_ratios.items() if test in COMPARED_TESTS]
    if not ratios:
        return "learning"
    return "missed" if min(ratios) < 1 - LEAST_THRESHOLD else "met"


METRICS = (
    CardMetric(
        "opencl_device_verdict_info",
        "The state and the worst fault. `unprobed` is idle, busy or maybe_busy while the device is"
        " unknown for want of a probe. Always 1.",
        _verdict,
        (*_NAMING, "state", "reason", "unprobed"),
        outlives_card=True,
    ),
    HostMetric(
        "opencl_benchmark_peer_info",
        "Present while a GPU's figures are recent, uncontended and unrestricted, and its host is"
        " not paused. `baseline` is learning, met, or missed if fp32 or memory_read is over"
        f" {LEAST_THRESHOLD:.0%} below it. Always 1.",
        _peers,
        ("device", *_NAMING, "version", "power_limit", "partitions", "baseline"),
    ),
)
