"""Gives drivers a place for compiled kernels, also for a user without a home directory."""

import contextlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_LITTER_SECONDS = 3600
_TRIAL = "trial-"
_HEALED = "healed"
# They win over XDG_CACHE_HOME. Each is given with its driver's place in our own directory.
_DRIVER_VARIABLES = {
    "CUDA_CACHE_PATH": "nvidia",
    "POCL_CACHE_DIR": "pocl/kcache",
    "MESA_SHADER_CACHE_DIR": "mesa",
    "NEO_CACHE_DIR": "intel",
    "AMD_COMGR_CACHE_DIR": "comgr",
}


def cache_environment() -> dict[str, str]:
    """The variables that point drivers at a usable directory, which is tidied."""
    directory = _best_directory()
    _remove_litter(directory)
    # A cache that the operator has placed may be the jobs' too. It is never emptied, but left.
    was_damaged = os.path.lexists(directory / _HEALED)
    return _all_in(directory) | ({} if was_damaged else _placed_by_operator())


def _placed_by_operator() -> dict[str, str]:
    return {name: os.environ[name] for name in _DRIVER_VARIABLES if os.environ.get(name)}


def _all_in(directory: Path) -> dict[str, str]:
    names = ("CUDA_CACHE_PATH", *_placed_by_operator())  # the others follow XDG_CACHE_HOME
    places = {name: str(directory / _DRIVER_VARIABLES[name]) for name in names}
    return {"XDG_CACHE_HOME": str(directory), **places}


@contextlib.contextmanager
def empty_cache() -> Iterator[dict[str, str]]:
    """The variables for a run without any kernel that was compiled before. Raises OSError."""
    with tempfile.TemporaryDirectory("", _TRIAL, _best_directory(), True) as directory:
        yield _all_in(Path(directory))


def heal_cache() -> None:
    """Empty it. Drivers then compile their kernels again."""
    directory = _best_directory()
    with contextlib.suppress(OSError):
        (directory / _HEALED).touch()
        for entry in directory.iterdir():
            if not entry.name.startswith(_TRIAL):
                shutil.rmtree(entry, ignore_errors=True)


def healed_since(wall: float) -> bool:
    try:
        return (_best_directory() / _HEALED).stat().st_mtime >= wall - 1  # file times are coarse
    except OSError:
        return False


def _remove_litter(directory: Path) -> None:
    """PoCL leaves an empty file at each start, which would come to half a million in a year."""
    with contextlib.suppress(OSError):  # another process was quicker
        for file in directory.glob("pocl/kcache/tempfile_*"):
            if time.time() - file.lstat().st_mtime > _LITTER_SECONDS:
                file.unlink()
        for trial in directory.glob(f"{_TRIAL}*"):  # left by a process that was killed
            if time.time() - trial.lstat().st_mtime > _LITTER_SECONDS:
                shutil.rmtree(trial, ignore_errors=True)


def _best_directory() -> Path:
    without_execution = []  # will do for a GPU's driver, but not for PoCL
    for directory in filter(_is_usable, _candidates()):
        if not os.statvfs(directory).f_flag & os.ST_NOEXEC:
            return directory
        without_execution.append(directory)
    # Better no cache than PoCL's own choice, /tmp/pocl, which any user may have prepared.
    return next(iter(without_execution), Path(os.devnull))


def _candidates() -> Iterator[Path]:
    if from_systemd := os.environ.get("CACHE_DIRECTORY"):
        yield Path(from_systemd.partition(":")[0])
    if base := os.environ.get("XDG_CACHE_HOME"):
        yield Path(base, "clexporter")
    if (home := os.environ.get("HOME")) and os.access(home, os.W_OK):
        yield Path(home, ".cache", "clexporter")
    # Not tempfile's choice, whose last resort is the working directory.
    yield Path(os.environ.get("TMPDIR") or "/tmp", f"clexporter-{os.geteuid()}")


def _is_usable(directory: Path) -> bool:
    """Drivers load code from it, so it must be this user's alone."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        link, status = directory.lstat(), directory.stat()
    except OSError:
        return False
    return (
        link.st_uid in (os.geteuid(), 0)
        and status.st_uid == os.geteuid()
        and not status.st_mode & stat.S_IWOTH
        and os.access(directory, os.W_OK | os.X_OK)
    )
