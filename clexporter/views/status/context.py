"""What the page needs besides the snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from clexporter.model.event import Event


@dataclass(frozen=True, slots=True, kw_only=True)
class Installation:
    """How this daemon was started."""

    program: str = "clexporter"
    """The shell words that run clexporter on this host."""
    flags: str = ""
    """Those that a command needs to work on the daemon's state."""
    when_busy: str = "skip"

    def pasteable(self, command: str) -> str:
        name, _, arguments = command.partition(" ")
        if name != "clexporter":
            return command
        return " ".join(filter(None, (self.program, arguments, self.flags)))


@dataclass(frozen=True, slots=True)
class Timelines:
    by_card_key: Mapping[str, Sequence[Event]] = field(default_factory=dict)
    """Oldest first. The host's own events have the key ""."""
    problem: str = ""
    """Why the events cannot be read."""
