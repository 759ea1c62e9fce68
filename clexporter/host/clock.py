"""The present moment."""

import contextlib
import functools
import time
from pathlib import Path

from clexporter.model.moment import Moment

BOOT_GRACE_SECONDS = 300


def now(procfs: str = "/proc") -> Moment:
    return Moment(time.time(), _boot_id(procfs), time.clock_gettime(time.CLOCK_BOOTTIME))


def is_booting(procfs: str) -> bool:
    try:
        return float(Path(procfs, "uptime").read_text().split()[0]) < BOOT_GRACE_SECONDS
    except (OSError, ValueError, IndexError):
        return False


@functools.cache
def _boot_id(procfs: str) -> str:
    for root in (procfs, "/proc"):
        with contextlib.suppress(OSError, ValueError):
            return Path(root, "sys/kernel/random/boot_id").read_text().strip()
    return ""
