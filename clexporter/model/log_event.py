"""What the kernel's log says about cards."""

from dataclasses import dataclass
from enum import StrEnum, auto

from clexporter.model.action import Action
from clexporter.model.device import PciAddress


class XidCause(StrEnum):
    """What a logged event points at."""

    APPLICATION = auto()
    HARDWARE = auto()
    MEMORY = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEvent:
    """A line of the kernel's log that is about a card or a switch, and what it means."""

    address: PciAddress | None
    """`None` if it is about an NVSwitch, which all of the host's NVIDIA cards share."""
    sequence: int
    """Its number in the kernel's log, which only grows until a reboot."""
    age_seconds: float = 0.0
    text: str = ""
    name: str
    """Such as "Xid 119"."""
    meaning: str = ""
    xid: int | None = None
    cause: XidCause = XidCause.OTHER
    reasons: frozenset[str] = frozenset()
    """The faults that it raises."""
    action: Action | None = None
    repeats: tuple[int, ...] = ()
    """The sequence numbers of earlier lines of the same kind, which a flood left out."""


@dataclass(frozen=True, slots=True)
class Log:
    """The events of this boot, oldest first."""

    events: tuple[LogEvent, ...] = ()
    problem: str = ""
    """Why the log cannot be read, and the cure."""
