"""What is remembered of one card. It follows the card from slot to slot."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from clexporter.model.moment import Moment
from clexporter.model.plan import Level
from clexporter.model.probe import Figures, Outcome, ProbeResult
from clexporter.model.verdict import Faults, Reason


@dataclass(frozen=True, slots=True)
class Record:
    at: Moment
    result: ProbeResult


@dataclass(frozen=True, slots=True)
class Point:
    """A quick probe, cut down to what a plot needs."""

    time: float
    outcome: Outcome
    figures: Figures = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Baseline:
    """One test's normal figure on one card."""

    level: float = 0.0
    samples: tuple[float, ...] = ()
    """The first clean readings, from which the level comes."""
    steps: tuple[float, ...] = ()
    """The latest relative changes from one reading to the next, from which the noise comes."""
    last: float = 0.0
    low: tuple[float, ...] = ()
    """The latest readings in a row that were past the threshold."""
    normal_in_a_row: int = 0
    slow: bool = False


@dataclass(frozen=True, slots=True)
class Capacity:
    """The most that the card has had under one `setup`."""

    setup: str = ""
    compute_units: int = 0
    memory_bytes: int = 0
    partitions: int = 1
    partitions_now: int = 1


class XidCause(StrEnum):
    APPLICATION = auto()
    HARDWARE = auto()
    MEMORY = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class SensorState:
    """What the sensors' rules carry from one reading to the next."""

    throttled_in_a_row: int = 0
    widest_link: int = 0
    """In this slot. A virtual machine is not told what the slot offers."""
    narrow_width: int | None = None
    accepted_width: int | None = None
    boot: str = ""
    """In which `uncorrected_errors` were counted."""
    uncorrected_errors: int = 0
    remap_failed: bool = False
    xid_cursor: tuple[str, int] = ("", -1)
    """The boot, and the last event of its log that was counted."""
    xid_counts: dict[XidCause, int] = field(default_factory=dict)
    last_xid: int | None = None
    hardware_xid_at: Moment | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    faults: Faults = field(default_factory=dict)
    """Those from probes and sensors. The others follow from the latest listing."""
    runs: dict[Outcome, int] = field(default_factory=dict)
    failures_in_a_row: int = 0
    last_probe: Record | None = None
    last_success: Record | None = None
    last_failure: Record | None = None
    figures: Figures = field(default_factory=dict)
    """Those of the last good probe, until one fails."""
    recent: tuple[Point, ...] = ()
    diagnostics: dict[Level, Record] = field(default_factory=dict)
    diagnostic_failures: dict[Level, int] = field(default_factory=dict)
    """In a row at each level, since a quick probe cannot tell that they are over."""
    burnt_at: Moment | None = None
    usual_latency_seconds: float | None = None

    baselines: dict[str, dict[str, Baseline]] = field(default_factory=dict)
    """By the conditions under which they were learnt, the latest last; then by test."""
    capacity: Capacity = Capacity()
    watch: SensorState = field(default_factory=SensorState)

    def without(self, reasons: Collection[Reason]) -> "History":
        faults = {why: what for why, what in self.faults.items() if why not in reasons}
        return replace(self, faults=faults)

    def with_fault(self, reason: Reason, sentence: str) -> "History":
        """An empty sentence clears it."""
        if self.faults.get(reason, "") == sentence:
            return self
        faults = {**self.faults, reason: sentence}
        return replace(self, faults={why: what for why, what in faults.items() if what})
