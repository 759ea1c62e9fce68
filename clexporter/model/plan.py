"""How a probe is to be run."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from clexporter.model.device import ArmControl


class Level(StrEnum):
    QUICK = auto()
    DEEP = auto()
    BURN = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    level: Level = Level.QUICK
    share: bool = False
    """Go on beside a job."""
    open_exclusive: bool = False
    """Open a card in exclusive mode, at the risk that a job which starts then fails."""
    usual_latency_seconds: float | None = None
    burn_seconds: float = 0
    temperature_limit_celsius: float | None = None
    arm_controls: dict[ArmControl, int] = field(default_factory=dict)
    """Only those that the device has, with values that it accepts."""
