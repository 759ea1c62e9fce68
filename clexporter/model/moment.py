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
        if not self.boot or not earlier.boot:
            return max(self.wall - earlier.wall, 0)
        if self.boot == earlier.boot:
            return max(self.uptime - earlier.uptime, 0)
        return max(self.wall - earlier.wall, self.uptime)  # a reboot lies between the two

    def earlier_by(self, seconds: float) -> "Moment":
        return Moment(self.wall - seconds, self.boot, self.uptime - seconds)

    def __lt__(self, other: "Moment") -> bool:
        """Within one boot, whatever the wall clock did between the two."""
        if self.boot and self.boot == other.boot:
            return self.uptime < other.uptime
        return self.wall < other.wall

    def is_after(self, other: "Moment") -> bool:
        """Call it on a moment of this boot, which follows all of any other."""
        return self.boot != other.boot or self.uptime > other.uptime
