"""The files that a configuration came from, kept in order to notice a change."""

import os
import stat
from pathlib import Path

from clexporter.web.config.entries import ConfigError

MAX_FILE_BYTES = 256 * 1024


class Files:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._seen: dict[Path, bytes | str] = {}

    def read(self, name: str) -> bytes:
        path = self.directory / name
        content = self._seen[path] = _content_or_problem(path)
        if isinstance(content, str):
            raise ConfigError(content)
        return content

    def have_changed(self) -> bool:
        # Contents, because timestamps are coarse and symbolic links get swapped.
        return any(_content_or_problem(path) != seen for path, seen in self._seen.items())


def _content_or_problem(path: Path) -> bytes | str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would block the server
            return "it is not a regular file. Give the path of one"
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except PermissionError:
        return f"user {os.getuid()} may not read it. Change its group or mode"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "not a path"
        return f"it cannot be read ({cause.lower()}). Check the path"
    if len(content) > MAX_FILE_BYTES:
        return f"it is over the limit of {MAX_FILE_BYTES // 1024} KiB. Keep only what is needed"
    return content
