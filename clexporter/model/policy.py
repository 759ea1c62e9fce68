"""The numbers and choices by which cards are judged."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Thresholds:
    slowdown: float = 0.05
    """The least loss against a card's own baseline that makes it slow."""
    transfer_slowdown: float = 0.2
    """The same for transfers, which share the host's memory and switches with other cards."""
    slow_probes: int = 3
    """Probes in a row that must agree on a loss."""
    failed_probes: int = 2
    """Probes in a row that must hang, crash or end in an error."""
    memory_loss: float = 0.03
    """The share of its memory that a card may lose. Each driver version keeps a different part."""
    cool_down_seconds: float = 300
    """How long after a burn a card's speed is not judged."""
    throttled_readings: int = 2
    """Readings in a row that must show a slowdown. A change of clocks can show as one."""
    thermal_retest_seconds: float = 300
    """Real load without a slowdown that ends a thermal fault."""
    xid_seconds: float = 3600
    """Time without another hardware Xid that ends the `xid` fault."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    thresholds: Thresholds = Thresholds()
