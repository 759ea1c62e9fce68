"""Recognises the failures that the host's set-up causes, for which no device is to blame."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from clexporter.host.drivers import is_embedded
from clexporter.model.device import Device, Platform

_NEEDS_CACHE = (
    "the driver needs a cache directory that has room, and that it can write to and run code from."
    " Point XDG_CACHE_HOME at one"
)
_NEEDS_TOOLCHAIN = (
    "this driver links each kernel with the host's ld, libgcc and libc."
    " Install a C toolchain, such as the packages gcc and libc6-dev"
)
# What PoCL prints as it gives up. A full disk stops the linker too, so the cache comes first.
_CURES = {
    r"failed to map segment|[Cc]ould not create.*(cache|directory)": _NEEDS_CACHE,
    r"(output stream|link failed): (No space left|Disk quota)": _NEEDS_CACHE,
    r"Final linking of kernel|cannot find -l|unable to execute command": _NEEDS_TOOLCHAIN,
}
_BROKEN_IMPORT = r"\b(ImportError|ModuleNotFoundError): .{1,200}"
# Where Debian, Red Hat, SUSE and Arch keep what the linker is asked for, under /usr.
_LINKED_FILES = {
    "libgcc": ("lib*/gcc/*/*/libgcc.a",),
    "libc": ("lib*/libc.so", "lib/*-linux-*/libc.so"),
}


def host_problem(evidence: str) -> str:
    """The cause and its cure if a failed worker's last words point at the host, else nothing."""
    if found := re.search(_BROKEN_IMPORT, evidence):
        return f"a worker cannot load its libraries ({found[0]}). Reinstall clexporter"
    return next((cure for sign, cure in _CURES.items() if re.search(sign, evidence)), "")


def toolchain_problem(device: Device) -> str:
    """What a probe of this device would find missing, and the cure. Runs no program."""
    if not device.is_cpu or not is_embedded(device.driver):
        return ""
    missing = [] if shutil.which("ld", path=os.environ.get("PATH", "")) else ["ld"]
    for name, patterns in _LINKED_FILES.items():
        if not any(any(Path("/usr").glob(pattern)) for pattern in patterns):
            missing.append(name)
    return f"cannot find {', '.join(missing)}: {_NEEDS_TOOLCHAIN}" if missing else ""


def empty_platform_problem(platforms: Iterable[Platform]) -> str:
    """PoCL has the processor on every host, but hides it, silently, if it cannot make its cache."""
    is_pocl = any(platform.name == "Portable Computing Language" for platform in platforms)
    return _NEEDS_CACHE if is_pocl else ""
