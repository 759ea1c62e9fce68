"""Metrics of probes."""

from collections.abc import Callable, Iterable

from clexporter.model.host import Card
from clexporter.model.probe import Outcome
from clexporter.model.tests import FIGURES, Unit
from clexporter.views.metrics.table import CardMetric, Series


def _figures(unit: Unit) -> Callable[[Card], Iterable[Series]]:
    return lambda card: (
        ((test,), value)
        for test, value in card.history.figures.items()
        if FIGURES[test].unit is unit
    )


def _covered_units(card: Card) -> int | None:
    last = card.history.last_success if card.history.figures else None
    return units.covered if last and (units := last.result.findings.units) else None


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
        lambda card: card.history.figures.get("launch_latency"),
    ),
    CardMetric(
        "opencl_benchmark_runs_total",
        "Quick probes, by how they ended.",
        lambda card: (((outcome,), card.history.runs.get(outcome, 0)) for outcome in Outcome),
        ("outcome",),
        outlives_card=True,
    ),
    CardMetric(
        "opencl_benchmark_duration_seconds",
        "How long the last probe took, the start of its process included.",
        lambda card: last.result.duration_seconds if (last := card.history.last_probe) else None,
    ),
    CardMetric(
        "opencl_benchmark_last_success_timestamp_seconds",
        "When the last good probe ended, in Unix time.",
        lambda card: last.at.wall if (last := card.history.last_success) else None,
    ),
    CardMetric(
        "opencl_benchmark_compute_units_covered",
        "Compute units that every arithmetic test of the last good probe is proved to have run on.",
        _covered_units,
    ),
    CardMetric(
        "opencl_diagnostic_info",
        "How the latest deep check or burn ended. Always 1.",
        lambda card: (
            ((level, record.result.outcome), 1)
            for level, record in card.history.diagnostics.items()
        ),
        ("level", "outcome"),
    ),
    CardMetric(
        "opencl_diagnostic_last_run_timestamp_seconds",
        "When the latest deep check or burn ended, in Unix time.",
        lambda card: (
            ((level,), record.at.wall) for level, record in card.history.diagnostics.items()
        ),
        ("level",),
    ),
)
