"""Keeps slow work off the event loop."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Background:
    """One job at a time. Unlike an executor's thread, this one cannot delay the process's exit."""

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    async def run(self, job: Callable[[], _Result]) -> _Result:
        if not self._thread.is_alive():
            self._thread.start()
        result: Future[_Result] = Future()
        self._jobs.put((job, result))
        return await asyncio.wrap_future(result)

    def _work(self) -> None:
        while True:
            _settle(*self._jobs.get())


def _settle(job: Callable[[], _Result], result: Future[_Result]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(job())
        except Exception as error:  # noqa: BLE001 (raised again in the task that waits)
            result.set_exception(error)
