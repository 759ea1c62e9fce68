"""The files that a configuration came from, kept in order to notice a change."""

from pathlib import Path

from clexporter.config.entries import ConfigError, content_or_problem


class Files:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._seen: dict[Path, bytes | str] = {}

    def read(self, name: str) -> bytes:
        path = self.directory / name
        content = self._seen[path] = content_or_problem(path)
        if isinstance(content, str):
            raise ConfigError(content)
        return content

    def have_changed(self) -> bool:
        # Contents, because timestamps are coarse and symbolic links get swapped.
        return any(content_or_problem(path) != seen for path, seen in self._seen.items())
