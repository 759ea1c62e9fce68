"""Reads the kernel's log. It needs no driver, so it goes on while one hangs."""

import errno
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from clexporter.host.files import read_text
from clexporter.model.device import PciAddress
from clexporter.model.log_event import Log, LogEvent, XidCause
from clexporter.model.reading import Paths
from clexporter.model.text import printable

_MAX_LOG_BYTES = 64 << 20  # twice the largest buffer that a kernel can be built with
_READ_BYTES = 1 << 14  # /dev/kmsg gives one whole record at a time, or an error

# Any process that may write to the log can imitate the text, but its priority is 8 or more.
_RECORD = re.compile(
    rb"[0-7],(?P<sequence>\d{1,20}),(?P<microseconds>\d{1,20}),[^;]*;(?P<text>"
    rb"NVRM: Xid \((?:PCI:)?(?P<slot>[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})\b[^)]*\): "
    rb"(?P<code>\d{1,4})\b.*)"
)
_CAUSES = {
    **dict.fromkeys((13, 31, 43, 45, 68, 69), XidCause.APPLICATION),
    **dict.fromkeys((61, 62, 74, 79, 119, 120, 143), XidCause.HARDWARE),
    **dict.fromkeys((48, 64, 95, 140), XidCause.MEMORY),
}
_REASONS = {XidCause.HARDWARE: {"xid"}, XidCause.MEMORY: {"memory_errors"}}


def read_log(paths: Paths) -> Log:
    """The recognised events of this boot, or why they cannot be read."""
    try:
        log = b"".join(_read_chunks(paths.kmsg))
    except OSError as error:
        return Log(problem=_explain(error, paths.kmsg))
    now = _log_clock(paths.procfs)
    events = []
    for record in filter(None, map(_RECORD.match, log.split(b"\n"))):
        code = int(record["code"])
        cause = _CAUSES.get(code, XidCause.OTHER)
        event = LogEvent(
            address=PciAddress.parse(f"{record['slot'].decode()}.0"),
            sequence=int(record["sequence"]),
            age_seconds=max(now - int(record["microseconds"]) / 1e6, 0.0),
            text=printable(record["text"]),
            name=f"Xid {code}",
            xid=code,
            cause=cause,
            reasons=frozenset(_REASONS.get(cause, ())),
        )
        events.append(event)
    return Log(tuple(events))


def _explain(error: OSError, path: str) -> str:
    if error.errno == errno.ENOENT:
        cure = "In a container, pass in the device /dev/kmsg and grant CAP_SYSLOG."
    else:
        cure = "Run as root or grant CAP_SYSLOG. A container also needs the device /dev/kmsg."
    return f"The kernel's log, {path}, cannot be read: {error.strerror}. {cure}"


def _read_chunks(path: str) -> Iterator[bytes]:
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
