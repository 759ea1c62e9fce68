"""Where readings and log lines come from, and why one of those places cannot be read."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Source(StrEnum):
    NVML = auto()
    SYSFS = auto()
    KERNEL_LOG = auto()


@dataclass(frozen=True, slots=True)
class SourceStatus:
    """Exists only for a source that this host's cards need."""

    source: Source
    problem: str = ""
    """A sentence. Empty if it can be read."""
    cure: str = ""

    @property
    def up(self) -> bool:
        return not self.problem
