"""Where the state lives, and files in it that the directory's owner can always write."""

import contextlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path

SYSTEM_DIRECTORY = "/var/lib/clexporter"


def choose_directory(flag: str, environment: Mapping[str, str] = os.environ) -> Path:
    if chosen := flag or environment.get("STATE_DIRECTORY", "").partition(":")[0]:
        return Path(chosen).absolute()
    if os.path.lexists(SYSTEM_DIRECTORY):
        return Path(SYSTEM_DIRECTORY)
    base = environment.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    # Without a home directory the tilde stays, and the system's directory is the only guess left.
    return Path(base, "clexporter") if Path(base).is_absolute() else Path(SYSTEM_DIRECTORY)


def ensure_file(path: Path) -> None:
    """Create it if need be. Raises OSError unless it then is a regular file."""
    if not os.path.lexists(path):
        _ensure_directory(path.parent)
        directory = path.parent.stat()
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
            try:
                # Whoever may read it may lock it, so only those who may write here get to.
                shared = 0o666 if directory.st_mode & stat.S_IWOTH else directory.st_mode & 0o060
                os.fchmod(descriptor, 0o600 | shared)
                _hand_over(descriptor, directory)
            finally:
                os.close(descriptor)
    # Root must not be led elsewhere by a link that the service's user has put here.
    if not stat.S_ISREG(path.lstat().st_mode):
        raise OSError(f"{path.name} is not a regular file")


def _ensure_directory(directory: Path) -> None:
    if not os.path.lexists(directory):
        _ensure_directory(directory.parent)
        with contextlib.suppress(FileExistsError):
            directory.mkdir()
            _hand_over(directory, directory.parent.stat())


def _hand_over(target: int | Path, directory: os.stat_result) -> None:
    with contextlib.suppress(OSError):  # only root may give a file away, and only root needs to
        os.chown(
            target, directory.st_uid, directory.st_gid, follow_symlinks=isinstance(target, int)
        )
