"""Repeats jobs on APScheduler, whatever the wall clock does."""

import contextlib
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from clexporter.engine.process import Interrupted

_HEARTBEAT_SECONDS = 1
_STALLED_SECONDS = 30


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. The stock trigger would list every run missed in a jump of the clock."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


class Schedule:
    def __init__(self) -> None:
        defaults = {"max_instances": 1, "coalesce": True, "misfire_grace_time": None}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
        self._last_beat = time.monotonic()
        self.every(_HEARTBEAT_SECONDS, self._beat)

    def every(self, seconds: float, job: Callable[[], object]) -> None:
        """The first run is at once. A run that is still going makes the next one skip its turn."""

        def run() -> None:
            with contextlib.suppress(Interrupted):
                job()

        self._scheduler.add_job(run, _Every(seconds), next_run_time=datetime.now(UTC))

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def is_alive(self) -> bool:
        return time.monotonic() - self._last_beat < _STALLED_SECONDS

    def follow_clock(self) -> None:
        """Call often. After the clock was set back, jobs would wait until it had caught up."""
        for job in self._scheduler.get_jobs():
            now = datetime.now(UTC)
            if job.next_run_time > now + job.trigger.interval:
                job.modify(next_run_time=now)

    def _beat(self) -> None:
        self._last_beat = time.monotonic()
