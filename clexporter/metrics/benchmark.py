"""Metrics of probes."""

from collections.abc import Callable, Iterable

from clexporter.metrics.table import CardMetric, Series
from clexporter.model.host import Card
from clexporter.model.probe import UNITS, Outcome, Unit


def _figures(unit: Unit) -> Callable[[Card], Iterable[Series]]:
    return lambda card: (
        ((test,), value) for test, value in card.figures.items() if UNITS[test] is unit
    )


METRICS = (
    CardMetric(
        "opencl_benchmark_operations_per_second",
        "Verified arithmetic throughput in the last good probe. A multiply-add counts as two.",
        _figures(Unit.OPERATIONS_PER_SECOND),
        ("test",),
    ),
    CardMetric(
        "opencl_benchmark_bytes_per_second",
        "Verified bandwidth in the last good probe. A copy counts bytes read plus bytes written.",
        _figures(Unit.BYTES_PER_SECOND),
        ("test",),
    ),
    CardMetric(
        "opencl_benchmark_launch_latency_seconds",
        "Median round trip of a minimal kernel launch in the last good probe.",
        lambda card: card.figures.get("launch_latency"),
    ),
    CardMetric(
        "opencl_benchmark_runs_total",
        "Probes, by how they ended.",
        lambda card: (((outcome,), card.runs.get(outcome, 0)) for outcome in Outcome),
        ("outcome",),
        outlives_card=True,
    ),
    CardMetric(
        "opencl_benchmark_duration_seconds",
        "How long the last probe took, the start of its process included.",
        lambda card: card.last_probe.duration_seconds if card.last_probe else None,
    ),
    CardMetric(
        "opencl_benchmark_last_success_timestamp_seconds",
        "When the last good probe ended, in Unix time.",
        lambda card: card.last_success_time,
    ),
)
