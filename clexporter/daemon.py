"""Wires the schedule, the monitor and the web server together."""

import logging
import random
import signal
import time

from clexporter import systemd
from clexporter.events import log_changes
from clexporter.health.presence import benchmark_targets
from clexporter.metrics.exposition import Exposition
from clexporter.model.host import Card
from clexporter.monitor import Monitor
from clexporter.schedule import Schedule
from clexporter.settings import ListenAddress, Settings
from clexporter.version import __version__
from clexporter.web.listener import listen
from clexporter.web.routes import Routes
from clexporter.web.server import Server

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_TICK_SECONDS = 0.5
_JITTER = 0.1


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._monitor = Monitor(settings, log_changes)
        self._schedule = Schedule()
        self._exposition = Exposition()
        self._due: dict[str, float] = {}
        self._stopping = False

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT."""
        settings = self._settings
        for number in _STOP_SIGNALS:
            signal.signal(number, self._stop)
        listener = listen(settings.web_listen_address)
        routes = Routes(lambda: self._monitor.snapshot, self._schedule.is_alive, self._exposition)
        Server(listener, routes).start()
        address = ListenAddress(settings.web_listen_address.host, listener.getsockname()[1])
        log.info("listening", extra={"address": address, "version": __version__})

        self._schedule.every(settings.inventory_interval, self._monitor.start_listing)
        if not settings.no_benchmark:
            self._schedule.every(min(settings.benchmark_interval, _TICK_SECONDS), self._probe_due)
        with self._monitor:
            self._schedule.start()
            systemd.notify("READY=1")
            while not self._stopping:
                time.sleep(_TICK_SECONDS)
                self._schedule.follow_clock()
                self._exposition.prepare(self._monitor.snapshot)
                if self._schedule.is_alive():
                    systemd.notify("WATCHDOG=1")
            log.info("stopping")
            systemd.notify("STOPPING=1")
            self._schedule.stop()

    def _stop(self, *signal_and_frame: object) -> None:
        self._stopping = True

    def _probe_due(self) -> None:
        while card := self._most_overdue():
            pause = self._settings.benchmark_interval * random.uniform(1 - _JITTER, 1 + _JITTER)
            self._due[card.id] = time.monotonic() + pause
            self._monitor.probe(card)

    def _most_overdue(self) -> Card | None:
        due = [
            card
            for card in benchmark_targets(self._monitor.snapshot)
            if card.present
            and not card.device.obstacle
            and self._due.get(card.id, 0) <= time.monotonic()
        ]
        return min(due, key=lambda card: self._due.get(card.id, 0), default=None)
