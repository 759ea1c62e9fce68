"""A card's state, and the one table of reasons for it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class State(StrEnum):
    """From best to worst."""

    HEALTHY = auto()
    UNKNOWN = auto()
    DEGRADED = auto()
    FAILED = auto()
    MISSING = auto()


class Reason(StrEnum):
    ABSENT = auto()
    UNLISTED = auto()
    DRIVER_DOWN = auto()
    WRONG_RESULT = auto()
    MEMORY_ERRORS = auto()
    TIMEOUT = auto()
    CRASH = auto()
    ERROR = auto()
    XID = auto()
    CAPACITY_LOST = auto()
    PCIE_LINK = auto()
    THROTTLED = auto()
    SLOW = auto()


@dataclass(frozen=True, slots=True)
class Rule:
    state: State
    raised_by: str
    cleared_by: str


_SECOND_FAILURE = "the second failed probe in a row, if"
_GOOD_PROBE = "a good probe at the same level, the driver's return or update, or `clear`"

RULES = {
    Reason.ABSENT: Rule(
        State.MISSING,
        "the first listing that lacks a card seen before",
        "the first listing that has it, or `forget`",
    ),
    Reason.UNLISTED: Rule(
        State.MISSING,
        "a GPU on the PCI bus that no driver has ever listed",
        "the first listing that has it, its leaving the bus, or `forget`",
    ),
    Reason.DRIVER_DOWN: Rule(
        State.FAILED,
        "its driver fails, lists nothing though the card is on the bus, or loses all of several",
        "the first listing that has it, or `forget`",
    ),
    Reason.WRONG_RESULT: Rule(State.FAILED, "one wrong result, at any level", "`clear`"),
    Reason.MEMORY_ERRORS: Rule(
        State.FAILED,
        "a new uncorrectable ECC error, an Xid that reports one, or a failed row remapping",
        "`clear`",
    ),
    Reason.TIMEOUT: Rule(State.FAILED, f"{_SECOND_FAILURE} it hung", _GOOD_PROBE),
    Reason.CRASH: Rule(State.FAILED, f"{_SECOND_FAILURE} it crashed", _GOOD_PROBE),
    Reason.ERROR: Rule(State.FAILED, f"{_SECOND_FAILURE} it ended in an error", _GOOD_PROBE),
    Reason.XID: Rule(
        State.DEGRADED,
        "an Xid event that points at the hardware",
        "an hour without another, a reboot, or `clear`",
    ),
    Reason.CAPACITY_LOST: Rule(
        State.DEGRADED,
        "fewer compute units or partitions, or over 3% less memory, than the same card had",
        "their return, or `rebaseline`",
    ),
    Reason.PCIE_LINK: Rule(
        State.DEGRADED,
        "a link at its top speed, or under load, that is narrower than card and slot allow",
        "a reading at full width, `rebaseline` or `clear`",
    ),
    Reason.THROTTLED: Rule(
        State.DEGRADED,
        "two readings in a row with a hardware slowdown",
        "a reading without, or `clear`",
    ),
    Reason.SLOW: Rule(
        State.DEGRADED,
        "three clean probes in a row that agree on a loss past the threshold, or any six in a row",
        "a probe within half the threshold, three within all of it, or `rebaseline`",
    ),
}

LASTING = frozenset({Reason.WRONG_RESULT, Reason.MEMORY_ERRORS, Reason.XID})
"""What a card is known for wherever it goes, also while it cannot be asked."""
FAILURES = frozenset({Reason.TIMEOUT, Reason.CRASH, Reason.ERROR})
SENSED = frozenset({Reason.THROTTLED, Reason.PCIE_LINK})

Faults = dict[Reason, str]
"""Each with a sentence that says what was seen."""


@dataclass(frozen=True, slots=True)
class Verdict:
    state: State = State.UNKNOWN
    faults: Faults = field(default_factory=dict)
    """The worst comes first."""
    summary: str = ""
    """The state's cause, in a plain sentence."""
    probeable: bool = True
    """The daemon probes it whenever it is idle."""
    comparable: bool = False
    """The figures are recent, and were taken alone and with the usual settings."""
    baseline_ratios: dict[str, float] = field(default_factory=dict)
    limit_ratios: dict[str, float] = field(default_factory=dict)
