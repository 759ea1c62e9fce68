"""The table of faults. The worst comes first, and decides a card's state and its alert.

The rule that raises and ends a fault is the module of the same name in `health/faults/`.
"""

from dataclasses import dataclass
from enum import StrEnum, auto

from clexporter.model.action import Action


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
    RESET_REQUIRED = auto()
    TIMEOUT = auto()
    CRASH = auto()
    ERROR = auto()
    XID = auto()
    FABRIC = auto()
    MEMORY_WEAR = auto()
    CAPACITY_LOST = auto()
    PCIE_LINK = auto()
    THROTTLED = auto()
    BELOW_SPEC = auto()
    SLOW = auto()
    STRAGGLER = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class FaultKind:
    state: State
    action: Action
    """The usual one. A rule may name another, from its evidence."""
    raised_by: str
    ended_by: str
    clearable: bool = True
    """Whether `clexporter clear` ends it."""
    lasting: bool = False
    """It stays on show while the card is missing, and comes back with a card that was forgotten."""


_SECOND_FAILURE = "the second failed probe in a row, if"
_GOOD_PROBE = "a good probe at the same level, the driver's return or update, or `clear`"
_LISTED_AGAIN = "the first listing that has it, or `forget`"

FAULTS = {
    Reason.ABSENT: FaultKind(
        state=State.MISSING,
        action=Action.INSPECT,
        raised_by="the first listing that lacks a card seen before",
        ended_by=_LISTED_AGAIN,
        clearable=False,
    ),
    Reason.UNLISTED: FaultKind(
        state=State.MISSING,
        action=Action.FIX_DRIVER,
        raised_by="a GPU on the PCI bus that no driver has ever listed",
        ended_by="the first listing that has it, its leaving the bus, or `forget`",
        clearable=False,
    ),
    Reason.DRIVER_DOWN: FaultKind(
        state=State.FAILED,
        action=Action.FIX_DRIVER,
        raised_by="its driver fails, or lists nothing though the card is on the bus, or all of the"
        " driver's cards disappear at once",
        ended_by=_LISTED_AGAIN,
        clearable=False,
    ),
    Reason.WRONG_RESULT: FaultKind(
        state=State.FAILED,
        action=Action.REPLACE,
        raised_by="one wrong result, at any level",
        ended_by="`clear`",
        lasting=True,
    ),
    Reason.MEMORY_ERRORS: FaultKind(
        state=State.FAILED,
        action=Action.RESET,
        raised_by="a new uncorrectable ECC error, a log line that reports one, or a failed row"
        " remapping",
        ended_by="`clear`, but not while the card reports a failed remapping",
        lasting=True,
    ),
    Reason.RESET_REQUIRED: FaultKind(
        state=State.FAILED,
        action=Action.RESET,
        raised_by="the driver or its log asks for a reset or a reboot, or a row remapping is pending",
        ended_by="evidence of the reset, a reboot, or `clear`",
        lasting=True,
    ),
    Reason.TIMEOUT: FaultKind(
        state=State.FAILED,
        action=Action.RESET,
        raised_by=f"{_SECOND_FAILURE} it hung",
        ended_by=_GOOD_PROBE,
    ),
    Reason.CRASH: FaultKind(
        state=State.FAILED,
        action=Action.RESET,
        raised_by=f"{_SECOND_FAILURE} it crashed",
        ended_by=_GOOD_PROBE,
    ),
    Reason.ERROR: FaultKind(
        state=State.FAILED,
        action=Action.RESET,
        raised_by=f"{_SECOND_FAILURE} it ended in an error",
        ended_by=_GOOD_PROBE,
    ),
    Reason.XID: FaultKind(
        state=State.DEGRADED,
        action=Action.RETEST,
        raised_by="an Xid event that points at the hardware",
        ended_by="an hour of a readable log without another, a reboot, or `clear`",
        lasting=True,
    ),
    Reason.FABRIC: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="an NVLink or XGMI link is down or has errors, the fabric is not up, or a switch"
        " logs a fatal error",
        ended_by="good readings (for a logged error, a reboot), `rebaseline` or `clear`",
    ),
    Reason.MEMORY_WEAR: FaultKind(
        state=State.DEGRADED,
        action=Action.REPLACE,
        raised_by="corrected memory errors come at a high rate, or spare rows run out",
        ended_by="`clear`, after which only new wear counts",
        lasting=True,
    ),
    Reason.CAPACITY_LOST: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="fewer compute units or partitions, or over 3% less memory, than the same card had",
        ended_by="their return, or `rebaseline`",
        clearable=False,
    ),
    Reason.PCIE_LINK: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="a link at its top speed, or under load, that is narrower than card and slot allow",
        ended_by="a reading at full width, `rebaseline` or `clear`",
    ),
    Reason.THROTTLED: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="two readings in a row with a hardware slowdown",
        ended_by="for heat, five minutes of a job or a burn without a slowdown; for other causes, a"
        " reading without one; or `clear`",
    ),
    Reason.BELOW_SPEC: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="it does not meet the config file's `expect`",
        ended_by="a reading or a probe that does",
        clearable=False,
    ),
    Reason.SLOW: FaultKind(
        state=State.DEGRADED,
        action=Action.RETEST,
        raised_by="three clean probes in a row that agree on a loss past the threshold, or any six"
        " in a row",
        ended_by="one probe within 2.5% of the baseline, or three within 5%, or `rebaseline`",
        clearable=False,
    ),
    Reason.STRAGGLER: FaultKind(
        state=State.DEGRADED,
        action=Action.INSPECT,
        raised_by="under a job, its clock stays far below those of the job's other cards",
        ended_by="its clock's return, the job's end, or `clear`",
    ),
}
