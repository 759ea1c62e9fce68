"""The one path from listings and probes to a snapshot, shared by the daemon and the commands."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from clexporter import clock, jobs
from clexporter.drivers import find_drivers
from clexporter.health.presence import with_listings
from clexporter.health.probes import with_probe
from clexporter.model.driver import Driver, Listing
from clexporter.model.host import Card, Host
from clexporter.model.probe import ProbeResult
from clexporter.settings import Settings
from clexporter.workers.pool import WorkerPool

log = logging.getLogger(__name__)

_MAX_PARALLEL_LISTINGS = 16


class Monitor:
    def __init__(
        self, settings: Settings, on_change: Callable[[Host, Host], None] = lambda old, new: None
    ) -> None:
        self.snapshot = Host()
        """Replaced whole, so it can be read without a lock."""
        self._settings = settings
        self._on_change = on_change
        self._pool = WorkerPool()
        self._threads = ThreadPoolExecutor(_MAX_PARALLEL_LISTINGS, "listing")
        self._lock = threading.RLock()
        self._drivers: tuple[Driver, ...] = ()
        self._listings: dict[str, Listing] = {}
        self._asking: dict[str, Future[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def start_listing(self) -> list[Future[None]]:
        """Ask each driver that is not still being asked. One that hangs holds up no other."""
        drivers = find_drivers()
        with self._lock:
            self._drivers = drivers
            self._asking = {name: job for name, job in self._asking.items() if not job.done()}
            for driver in drivers:
                if driver.name not in self._asking:
                    self._asking[driver.name] = self._threads.submit(self._list, driver)
            self._merge_listings()  # some may have been uninstalled
            return list(self._asking.values())

    def list_devices(self) -> Host:
        for job in self.start_listing():
            job.result()
        return self.snapshot

    def probe(self, card: Card) -> ProbeResult:
        driver = self._listings[card.device.driver].driver
        result = jobs.probe(self._pool, self._settings, driver, card.device)
        self._update(lambda host: with_probe(host, card.id, result, clock.now()))
        return result

    def _list(self, driver: Driver) -> None:
        listing = jobs.list_driver(self._pool, self._settings, driver)
        with self._lock:
            self._listings[driver.name] = listing
            self._merge_listings()

    def _merge_listings(self) -> None:
        listings = [self._listings[d.name] for d in self._drivers if d.name in self._listings]
        # Labels depend on every driver's answer, so the first ones wait for them all.
        if self.snapshot.listed or len(listings) == len(self._drivers):
            self._update(lambda host: with_listings(host, listings))

    def _update(self, change: Callable[[Host], Host]) -> None:
        with self._lock:
            old, new = self.snapshot, change(self.snapshot)
            if new != old:
                self.snapshot = new
                self._on_change(old, new)
