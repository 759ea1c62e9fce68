"""Bounds what clients can hold. When room runs out, whoever holds most makes way."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterator

MAX_CONNECTIONS = 64  # with TLS, each takes about 64 KiB
MAX_UNSENT_BYTES = 2 << 20

_Task = asyncio.Task[None]


class Connections:
    """A connection is the task that serves it."""

    def __init__(self) -> None:
        self._peers: dict[_Task, str] = {}
        """The least recently served comes first."""
        self._unsent: dict[_Task, int] = {}

    def add(self, task: _Task, peer: str) -> None:
        if len(self._peers) >= MAX_CONNECTIONS:
            self._drop_one_of(list(self._peers))
        self._peers[task] = peer
        task.add_done_callback(self._forget)

    @contextlib.contextmanager
    def sending(self, size: int) -> Iterator[None]:
        """Account for an answer until the current task's client has taken it."""
        task = asyncio.current_task()
        assert task
        self._peers[task] = self._peers.pop(task)
        while self._unsent and sum(self._unsent.values()) + size > MAX_UNSENT_BYTES:
            self._drop_one_of(list(self._unsent))
        self._unsent[task] = size
        try:
            yield
        finally:
            self._unsent.pop(task, None)

    def _drop_one_of(self, tasks: list[_Task]) -> None:
        held = Counter(self._peers[task] for task in tasks)
        oldest_of_greediest = max(tasks, key=lambda task: held[self._peers[task]])
        self._forget(oldest_of_greediest)
        oldest_of_greediest.cancel()

    def _forget(self, task: _Task) -> None:
        self._peers.pop(task, None)
        self._unsent.pop(task, None)
