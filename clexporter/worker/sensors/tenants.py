"""Who is on a card, and whether that makes it busy."""

from dataclasses import dataclass
from pathlib import Path

from clexporter.host.files import link_target

DESKTOP_BYTES = 2 << 30
"""No idle desktop, nor any of its programs, holds more."""

_BUSY_UTILIZATION = 0.1
_HOST_PID_NAMESPACE = "pid:[4026531836]"  # a constant of the kernel's, PROC_PID_INIT_INO


@dataclass(frozen=True, slots=True)
class Tenants:
    """Process IDs as a driver gives them. In a container they may be the host's, or all alike."""

    jobs: tuple[int, ...] = ()
    bystanders: tuple[int, ...] = ()
    """Those that hold the card without computing on it, such as a desktop."""
    memory_bytes: int = 0
    """What both kinds are known to hold."""
    mps: bool = False
    """One of them is an MPS server or its client."""


def is_busy(tenants: Tenants | None, utilization: float | None) -> bool | None:
    if tenants is None and utilization is None:
        return None
    return bool(tenants and tenants.jobs) or (utilization or 0) > _BUSY_UTILIZATION


def in_host_namespace(procfs: str) -> bool:
    """Only there does a driver list every process, by the ID that we know it by."""
    return link_target(Path(procfs, "self/ns/pid")) == _HOST_PID_NAMESPACE
