"""What can go wrong with a driver or a device."""

from dataclasses import dataclass
from typing import Literal

STOP_POINTS = {"load", "list", "context", "build", "buffer", "kernel", "exit"}
FAIL_POINTS = STOP_POINTS - {"load", "exit"}
DRIVER_POINTS = {"load", "list"}


@dataclass(frozen=True)
class Flip:
    """Flips a bit in a buffer argument after a kernel's `launch`, counted from 0 in a process."""

    kernel: str
    launch: int = 0
    argument: int | None = None  # among all arguments; by default the first that is a buffer
    byte: int = 0  # from the end if negative
    bit: int = 0


@dataclass(frozen=True)
class TransferFlip:
    """Flips a bit in what a transfer delivers. Only those of `min_bytes` or more are counted."""

    direction: Literal["read", "write"]
    launch: int = 0
    min_bytes: int = 0
    byte: int = 0  # from the end if negative
    bit: int = 0


@dataclass(frozen=True)
class Faults:
    hang: str | None = None
    crash: str | None = None
    fail: tuple[str, int] | None = None  # the point, and the OpenCL error code
    build_log: str | bytes | None = None  # on its own, it also makes the build fail
    chatter: int | None = None
    slow: float | None = None
    timer: Literal["zero", "error", "backwards"] | float | None = None
    flip: Flip | None = None
    flip_transfer: TransferFlip | None = None
    skip: str | None = None

    def __post_init__(self) -> None:
        # A fault that never strikes would let a test pass for the wrong reason.
        if not {self.hang, self.crash} <= {None, *STOP_POINTS}:
            raise ValueError(f"hang and crash take one of {sorted(STOP_POINTS)}")
        if self.fail and self.fail[0] not in FAIL_POINTS:
            raise ValueError(f"fail takes one of {sorted(FAIL_POINTS)}")
        if self.slow is not None and self.slow < 1:
            raise ValueError("slow is a factor of at least 1")
        if isinstance(self.timer, str) and self.timer not in {"zero", "error", "backwards"}:
            raise ValueError("timer is zero, error, backwards or a scale")
        if isinstance(self.timer, int | float) and self.timer < 1e-6:
            raise ValueError("the timer's scale is at least a millionth")
        if any(flip and flip.bit not in range(8) for flip in (self.flip, self.flip_transfer)):
            raise ValueError("a bit is numbered within its byte, from 0 to 7")

    @property
    def need_whole_driver(self) -> bool:
        points = {self.hang, self.crash, self.fail and self.fail[0]}
        return bool(self.chatter or points & DRIVER_POINTS)

    def over(self, others: "Faults") -> "Faults":
        own = {name: value for name, value in vars(self).items() if value is not None}
        return Faults(**vars(others) | own)
