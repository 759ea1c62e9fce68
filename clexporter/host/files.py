"""Reads sysfs and procfs, where any file may be absent, forbidden or gone a moment later."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

_MAX_FILE_BYTES = 1 << 16


@contextlib.contextmanager
def unless_unreadable(*other_errors: type[Exception]) -> Iterator[None]:
    """Passes over a file that cannot be read, but not over a process that can read none."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise
    except other_errors:
        pass


def read_if_readable(path: Path) -> bytes | None:
    """For a file whose emptiness has a meaning."""
    try:
        with path.open("rb") as file:
            return file.read(_MAX_FILE_BYTES)
    except OSError:
        return None


def read_bytes(path: Path) -> bytes:
    """Empty if it cannot be read."""
    return read_if_readable(path) or b""


def read_text(path: Path) -> str:
    return read_bytes(path).decode(errors="replace").strip()


def read_number(*candidates: Path, base: int = 10) -> int | None:
    """The number in the first of the files that holds one."""
    numbers = (parse_number(read_text(path), base) for path in candidates)
    return next((number for number in numbers if number is not None), None)


def parse_number(text: str, base: int = 10) -> int | None:
    """Accepts only what fits a kernel's counter."""
    try:
        number = int(text, base)
    except ValueError:
        return None
    return number if 0 <= number < 2**63 else None


def read_fields(path: Path) -> dict[str, str]:
    """A file of lines such as `name value` or `name: value`."""
    rows = (line.split() for line in read_text(path).splitlines())
    return {row[0].removesuffix(":"): row[1] for row in rows if len(row) > 1}


def link_target(path: Path) -> str:
    """Empty if it is no link."""
    try:
        return str(path.readlink())
    except OSError:
        return ""


def find(directory: Path, pattern: str) -> list[Path]:
    try:
        return sorted(directory.glob(pattern))
    except OSError:
        return []
