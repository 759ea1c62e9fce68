"""Metrics of sensors. A partitioned card has them once, on its first partition."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from clexporter.model.history import XidCause
from clexporter.model.host import Card
from clexporter.model.reading import Reading, Throttle
from clexporter.views.metrics.table import CardMetric, Series

MAX_WORKLOADS = 8


def _reading(card: Card) -> Reading | None:
    return card.reading if card.id in (card.physical_id, f"{card.physical_id}/0") else None


def _sensor(
    name: str,
    help: str,
    read: Callable[[Reading], Iterable[Series] | float | None] | None = None,
    *labels: str,
) -> CardMetric:
    value = read or attrgetter(name)
    return CardMetric(
        f"opencl_device_{name}",
        help,
        lambda card: value(reading) if (reading := _reading(card)) else None,
        labels,
    )


def _throttles(reading: Reading) -> Iterable[Series]:
    if reading.throttles is not None:
        yield from (((cause,), cause in reading.throttles) for cause in Throttle)


def _xid_counts(card: Card) -> Iterable[Series]:
    if (reading := _reading(card)) and reading.xids is not None:
        yield from (((cause,), card.history.watch.xid_counts.get(cause, 0)) for cause in XidCause)


METRICS = (
    _sensor("temperature_celsius", "Temperature of the chip."),
    _sensor("power_watts", "Power that the card draws."),
    _sensor("power_limit_watts", "The power limit in force."),
    _sensor("utilization_ratio", "Share of the time in which a kernel ran, our probes included."),
    _sensor("memory_used_bytes", "Memory in use, our probes' included."),
    _sensor(
        "clock_hertz",
        "The present rate of the core or memory clock.",
        lambda reading: (((clock,), hertz) for clock, hertz in reading.clocks_hertz.items()),
        "clock",
    ),
    _sensor("throttled", "1 if this cause holds the clocks down.", _throttles, "cause"),
    _sensor(
        "pcie_link_width",
        "PCIe lanes in use.",
        lambda reading: reading.link.width if reading.link else None,
    ),
    _sensor(
        "pcie_link_max_width",
        "PCIe lanes that both the card and its slot offer.",
        lambda reading: reading.link.max_width if reading.link else None,
    ),
    _sensor(
        "ecc_errors_total",
        "Memory errors since the kernel's driver was loaded.",
        lambda reading: [
            (("corrected",), reading.corrected_errors),
            (("uncorrected",), reading.uncorrected_errors),
        ],
        "type",
    ),
    _sensor(
        "remapped_rows",
        "Memory rows that were replaced by spares, by the type of error that led to it.",
        lambda reading: [
            (("corrected",), reading.rows_remapped_corrected),
            (("uncorrected",), reading.rows_remapped_uncorrected),
        ],
        "type",
    ),
    _sensor("remap_pending", "1 if a row will be remapped at the card's next reset."),
    _sensor("remap_failed", "1 if a row could not be remapped."),
    CardMetric(
        "opencl_device_xid_events_total",
        "NVIDIA's Xid events, by what they point at. Left out if the kernel's log is unreadable.",
        _xid_counts,
        ("cause",),
    ),
    CardMetric(
        "opencl_device_last_xid",
        "The number of the latest Xid event.",
        lambda card: card.history.watch.last_xid,
        outlives_card=True,
    ),
    _sensor(
        "workload_info",
        "A Kubernetes pod or Slurm job that has a process on the card. Always 1.",
        lambda reading: (
            ((each.pod_uid, each.slurm_job), 1) for each in reading.workloads[:MAX_WORKLOADS]
        ),
        "pod_uid",
        "slurm_job",
    ),
)
