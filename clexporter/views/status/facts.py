"""What is known of a card, in words. What it does not report is left out."""

import re
from collections.abc import Iterable, Iterator

from clexporter.model.findings import Findings
from clexporter.model.host import Card
from clexporter.model.moment import Moment
from clexporter.model.quantity import format_bytes
from clexporter.model.reading import Reading
from clexporter.model.verdict import RULES, Reason

Fact = tuple[str, str]

_UNIT_SECONDS = {"d": 86400, "h": 3600, "min": 60}


def sensors(reading: Reading) -> Iterator[Fact]:
    if reading.asleep:
        yield "Power", "asleep, and not woken"
    if reading.temperature_celsius is not None:
        yield "Temperature", f"{reading.temperature_celsius:.0f} °C"
    if reading.power_watts is not None:
        limit = f" of {reading.power_limit_watts:.0f}" if reading.power_limit_watts else ""
        yield "Power", f"{reading.power_watts:.0f}{limit} W"
    if reading.utilization_ratio is not None:
        yield "Utilization", f"{reading.utilization_ratio:.0%}"
    if reading.memory_used_bytes is not None:
        yield "Memory used", format_bytes(reading.memory_used_bytes)
    for clock, hertz in reading.clocks_hertz.items():
        yield f"{clock.capitalize()} clock", f"{hertz / 1e6:.0f} MHz"
    if reading.throttles:
        yield "Held back by", ", ".join(sorted(map(words, reading.throttles)))
    if reading.link:
        yield "PCIe link", f"{reading.link.width} of {reading.link.max_width} lanes"
    errors = {"corrected": reading.corrected_errors, "uncorrected": reading.uncorrected_errors}
    if counted := _counts(errors.items()):
        yield "ECC errors", counted
    for workload in reading.workloads:
        if workload.pod_uid:
            yield "Pod", workload.pod_uid
        if workload.slurm_job:
            yield "Slurm job", workload.slurm_job


def background(card: Card, now: Moment) -> Iterator[Fact]:
    device, success = card.device, card.history.last_success
    known = {
        "Driver": f"{device.driver} {device.driver_version}".strip(),
        "Compute units": device.compute_units,
        "Memory": device.global_memory_bytes and format_bytes(device.global_memory_bytes),
        "Serial": card.serial,
        "VBIOS": card.vbios,
        "UUID": device.uuid,
        "Probes": _counts((words(outcome), n) for outcome, n in card.history.runs.items() if n),
        "Last good probe": success and f"{rough_duration(now.since(success.at))} ago",
    }
    return ((name, str(value)) for name, value in known.items() if value)


def way_out(card: Card, reason: Reason) -> str:
    """What ends the fault, with commands that can be pasted."""
    rule = RULES[reason].cleared_by
    return "cleared by " + re.sub(
        r"`(\w+)`", lambda name: f"`clexporter {name[1]} {card.id}`", rule
    )


def findings(found: Findings) -> Iterator[str]:
    if units := found.units:
        yield f"{units.covered} compute units covered, {len(units.slow)} slow"
    if sweep := found.sweep:
        yield f"{format_bytes(sweep.swept_bytes)} swept, {sweep.bad_words} bad words"
    if burn := found.burn:
        peak = burn.peak_temperature_celsius
        heat = f", up to {peak:.0f} °C" if peak is not None else ""
        yield f"{rough_duration(burn.seconds)} of {burn.test}, sagged {burn.sag_ratio:.1%}{heat}"


def rough_duration(seconds: float) -> str:
    for unit, size in _UNIT_SECONDS.items():
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def words(name: str) -> str:
    return name.replace("_", " ")


def _counts(counts: Iterable[tuple[str, int | None]]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts if count is not None)
