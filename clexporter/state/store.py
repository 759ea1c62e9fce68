"""Keeps a snapshot in SQLite, in step with other processes. Goes on from memory if it must."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from clexporter.model.host import Host
from clexporter.model.text import printable
from clexporter.state import records, schema
from clexporter.state.directory import ensure_file

log = logging.getLogger(__name__)

FILE_NAME = "state.sqlite3"

_LOCK_PATIENCE_SECONDS = 5
_RETRY_SECONDS = 5
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Store:
    """For one thread at a time."""

    def __init__(self, directory: Path | None) -> None:
        self.host = Host()
        self._path = directory and directory / FILE_NAME
        self._head: tuple[str, int] = ("", 0)
        self._stored: dict[str, records.Record] = {}
        """What the file held at `_head`."""
        self._retry_at = 0.0

    def update(self, change: Callable[[Host], Host]) -> Host:
        """Apply `change`, which may be called more than once, to the latest state."""
        problem = self.host.state_problem
        if self._path and time.monotonic() >= self._retry_at:
            try:
                self.host = replace(
                    self._commit_or_start_over(self._path, change),
                    state_problem="",
                    state_unread=False,
                )
                return self.host
            except (OSError, sqlite3.Error, schema.TooNew, _Damaged) as error:
                problem = _explain(self._path, error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
        unread = bool(self._path and not self._head[0] and _may_exist(self._path))
        self.host = replace(change(self.host), state_problem=problem, state_unread=unread)
        return self.host

    def _commit_or_start_over(self, path: Path, change: Callable[[Host], Host]) -> Host:
        ensure_file(path)
        inode = path.stat().st_ino
        try:
            return self._commit(path, change)
        except _Damaged as damage:
            if path.stat().st_ino == inode:  # or another process has dealt with it
                kept = path.with_name(f"{path.name}.corrupt-{time.time_ns()}")
                path.rename(kept)
                log.error("state file set aside", extra={"cause": str(damage), "file": kept})
        ensure_file(path)
        return self._commit(path, change)

    def _commit(self, path: Path, change: Callable[[Host], Host]) -> Host:
        # Opened anew each time, so that a replaced file or a mended disk needs no restart.
        address = f"{path.as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, _LOCK_PATIENCE_SECONDS, isolation_level=None, uri=True
        )
        try:
            with contextlib.closing(connection) as database:
                schema.bring_up_to_date(database)
                return self._transact(database, path, change)
        except (schema.Foreign, msgspec.DecodeError) as error:
            raise _Damaged(error) from error
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE_CODES:
                raise _Damaged(error) from error
            raise

    def _transact(
        self, database: sqlite3.Connection, path: Path, change: Callable[[Host], Host]
    ) -> Host:
        database.execute("BEGIN")
        self._catch_up(database)
        database.execute("COMMIT")
        changed = change(self.host)
        if not os.access(path, os.W_OK) or not os.access(path.parent, os.W_OK):
            raise PermissionError("it is read-only for this user")
        if records.to_records(changed) == self._stored:
            return changed

        database.execute("BEGIN IMMEDIATE")
        if self._catch_up(database):
            changed = change(self.host)
        wanted = records.to_records(changed)
        for key in self._stored.keys() - wanted.keys():
            database.execute("DELETE FROM records WHERE key = ?", [key])
        for key, record in wanted.items():
            if record != self._stored.get(key):
                database.execute(
                    "REPLACE INTO records VALUES (?, ?)", [key, records.encode(record)]
                )
        database.execute("UPDATE head SET revision = revision + 1")
        database.execute("COMMIT")
        self._head, self._stored = (self._head[0], self._head[1] + 1), wanted
        return changed

    def _catch_up(self, database: sqlite3.Connection) -> bool:
        """Take in what others have changed, and keep what could not be stored yet."""
        head = database.execute("SELECT file, revision FROM head").fetchone()
        if head is None:
            raise schema.Foreign("it has lost its head")
        if head == self._head:
            return False
        rows = database.execute("SELECT key, document FROM records")
        stored = {key: records.decode(key, document) for key, document in rows}
        before = self._stored if head[0] == self._head[0] else {}
        own = records.to_records(self.host)
        merged = {key: record for key, record in own.items() if key in stored or key not in before}
        for key, record in stored.items():
            if record != before.get(key):
                merged[key] = records.with_unstored_faults(record, own.get(key), before.get(key))
        self.host = records.from_records(merged, self.host)
        self._head, self._stored = head, stored
        return True


class _Damaged(Exception):
    pass


def _may_exist(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except OSError as error:
        return isinstance(error, PermissionError)


def _explain(path: Path, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error)
    if isinstance(error, schema.TooNew):
        cure = "Upgrade clexporter"
    elif isinstance(error, PermissionError) or "unable to open" in cause:
        cure = "Run as the directory's owner or as root"
    else:
        cure = "Check the disk"
    return printable(
        f"cannot keep the state in {path}: {cause}. {cure}, or choose another --state.dir", 1000
    )
