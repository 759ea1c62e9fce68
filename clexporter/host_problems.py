"""Recognises the failures that the host's set-up causes, for which no device is to blame."""

import re

_NEEDS_CACHE = (
    "the driver needs a cache directory that it can write to and run code from."
    " Point XDG_CACHE_HOME at one"
)
_NEEDS_TOOLCHAIN = (
    "this driver links each kernel with the host's ld, libgcc and libc."
    " Install a C toolchain, such as the gcc package"
)
# What PoCL prints as it gives up.
_CURES = {
    r"Final linking of kernel|cannot find -l|unable to execute command": _NEEDS_TOOLCHAIN,
    r"failed to map segment|[Cc]ould not create.*(cache|directory)": _NEEDS_CACHE,
}


def host_problem(evidence: str) -> str:
    """The cause and its cure if a failed worker's last words point at the host, else nothing."""
    return next((cure for sign, cure in _CURES.items() if re.search(sign, evidence)), "")
