"""Points in time whose distance survives both a jump of the wall clock and a reboot."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Moment:
    wall: float
    """Unix time."""
    boot: str = ""
    """The kernel's boot ID."""
    uptime: float = 0.0

    def since(self, earlier: "Moment") -> float:
        if self.boot and self.boot == earlier.boot:
            return max(self.uptime - earlier.uptime, 0)
        return max(self.wall - earlier.wall, self.uptime)  # a reboot lies between the two
