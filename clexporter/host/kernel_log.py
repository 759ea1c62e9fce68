"""NVIDIA's Xid events, from the kernel's log."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from clexporter.host.files import read_text
from clexporter.model.device import PciAddress
from clexporter.model.reading import Paths, Xid

MAX_PER_CARD = 64
_MAX_LOG_BYTES = 64 << 20  # twice the largest buffer that a kernel can be built with
_READ_BYTES = 1 << 14  # /dev/kmsg gives one whole record at a time, or an error

# Any process that may write to the log can imitate the text, but its priority is 8 or more.
_RECORD = re.compile(
    rb"[0-7],(?P<sequence>\d{1,20}),(?P<microseconds>\d{1,20}),[^;]*;"
    rb"NVRM: Xid \((?:PCI:)?(?P<slot>[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})\b[^)]*\): "
    rb"(?P<code>\d{1,4})\b"
)


def read_xids(cards: list[PciAddress], paths: Paths) -> dict[PciAddress, tuple[Xid, ...]]:
    """Has no entry at all if the log cannot be read."""
    try:
        log = b"".join(_read_log(paths.kmsg)) if cards else b""
    except OSError:
        return {}

    now = _log_clock(paths.procfs)
    by_slot = defaultdict(list)
    for record in filter(None, map(_RECORD.match, log.split(b"\n"))):
        age = max(now - int(record["microseconds"]) / 1e6, 0.0)
        slot = PciAddress.parse(f"{record['slot'].decode()}.0")
        by_slot[slot].append(Xid(int(record["code"]), int(record["sequence"]), age))
    return {card: tuple(by_slot[card][-MAX_PER_CARD:]) for card in cards}


def _read_log(path: str) -> Iterator[bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        size = 0
        while size < _MAX_LOG_BYTES and (chunk := _read_next(descriptor)):
            size += len(chunk)
            yield chunk
    finally:
        os.close(descriptor)


def _read_next(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _READ_BYTES)
    except BlockingIOError:
        return b""
    except BrokenPipeError:  # records were overwritten under us; the next read goes on after them
        return b"\n"


def _log_clock(procfs: str) -> float:
    """The log's clock is the uptime, less the time that the host spent suspended."""
    try:
        uptime = float(read_text(Path(procfs, "uptime")).partition(" ")[0])
    except ValueError:
        return time.monotonic()
    return uptime - (time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())
