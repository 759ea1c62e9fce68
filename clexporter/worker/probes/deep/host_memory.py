"""How much of the host's memory this process could take without anyone being killed for it."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# By the controllers on a line of /proc/self/cgroup: the mount, the limit and the usage.
_CGROUP_FILES = {
    "": ("", "memory.max", "memory.current"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
}


def available_bytes(root: Path = Path("/")) -> int | None:
    amounts = list(_cgroup_headrooms(root))
    if match := re.search(r"^MemAvailable: +([0-9]+) kB", _read(root / "proc/meminfo"), re.M):
        amounts.append(1024 * int(match[1]))
    return min(amounts, default=None)


def _cgroup_headrooms(root: Path) -> Iterator[int]:
    memberships = _read(root / "proc/self/cgroup")
    for controllers, own in re.findall(r"^[0-9]+:(|memory):/(.*)$", memberships, re.M):
        mount, *names = _CGROUP_FILES[controllers]
        for group in (PurePosixPath(own), *PurePosixPath(own).parents):
            limit, usage = (_read(root / "sys/fs/cgroup" / mount / group / name) for name in names)
            if limit.isdecimal() and usage.isdecimal():
                yield max(int(limit) - int(usage), 0)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
