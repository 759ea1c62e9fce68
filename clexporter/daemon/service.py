"""Wires the schedule, the monitor, the prober and the web server together."""

import gc
import logging
import signal
import time
from dataclasses import replace

from clexporter.config.settings import Settings
from clexporter.daemon import systemd
from clexporter.daemon.change_log import log_changes
from clexporter.daemon.probe_scheduler import ProbeScheduler
from clexporter.daemon.schedule import Schedule
from clexporter.engine.monitor import Monitor
from clexporter.engine.prober import Prober
from clexporter.model.host import Host
from clexporter.state.directory import choose_directory
from clexporter.version import __version__
from clexporter.views.metrics.exposition import Exposition
from clexporter.web.start import serve

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_TICK_SECONDS = 0.5
_STALE_INTERVALS = 3
_COLLECT_SECONDS = 30


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._snapshot = Host()
        self._stopping = False
        self._paused = False
        for number in _STOP_SIGNALS:
            signal.signal(number, self._stop)
        self._schedule = Schedule()
        self._exposition = Exposition()
        # First, so that a wrong call fails before anything is stored.
        address = serve(settings, lambda: self._snapshot, self._schedule.is_alive, self._exposition)
        directory = choose_directory(settings.state_dir)
        log.info(
            "listening", extra={"address": address, "version": __version__, "state": directory}
        )
        self._monitor = Monitor(settings, directory, self._publish)
        self._keeper = self._monitor.keeper
        self._prober = Prober(settings, self._keeper, self._monitor.jobs)
        self._scheduler = ProbeScheduler(
            settings.benchmark_interval, settings.benchmark_when_busy == "share"
        )

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT."""
        settings, schedule = self._settings, self._schedule
        stale = max(Host().stale_after_seconds, _STALE_INTERVALS * settings.benchmark_interval)
        self._keeper.update(lambda host: replace(host, stale_after_seconds=stale))
        schedule.every(settings.inventory_interval, self._monitor.start_listing)
        schedule.every(settings.sensors_interval, self._monitor.read_sensors)
        schedule.every(_TICK_SECONDS, self._follow_commands)
        schedule.every(min(settings.benchmark_interval, _TICK_SECONDS), self._probe_due)
        # Python hoards megabytes of freed tuples until a full collection, which a steady process
        # hardly ever earns. Leaving out what was imported keeps each one short.
        gc.collect()
        gc.freeze()
        schedule.every(_COLLECT_SECONDS, gc.collect)
        with self._monitor:
            schedule.start()
            systemd.notify("READY=1")
            while not self._stopping:
                time.sleep(_TICK_SECONDS)
                schedule.follow_clock()
                self._exposition.prepare(self._snapshot)
                if schedule.is_alive():
                    systemd.notify("WATCHDOG=1")
            log.info("stopping")
            systemd.notify("STOPPING=1")
            schedule.stop()

    def _stop(self, *signal_and_frame: object) -> None:
        self._stopping = True

    def _publish(self, old: Host, new: Host) -> None:
        # What was stored is not shown as fact until the first listing has borne it out.
        shown = new if new.listed else replace(new, cards=())
        log_changes(self._snapshot, shown)
        self._snapshot = shown

    def _follow_commands(self) -> None:
        host = self._keeper.refresh()
        self._scheduler.observe(host.cards, time.monotonic())
        was_paused, self._paused = self._paused, host.pause is not None
        if self._paused and not was_paused:
            self._monitor.stand_down()
        elif was_paused and not self._paused:
            self._monitor.start_listing()
            self._monitor.read_sensors()
        elif self._monitor.needs_listing:
            self._monitor.start_listing()

    def _probe_due(self) -> None:
        tried: set[str] = set()
        while self._monitor.has_surveyed and not self._keeper.host.pause and not self._stopping:
            cards = [card for card in self._keeper.host.cards if card.id not in tried]
            started = time.monotonic()
            self._scheduler.observe(cards, started)
            for skipped in self._scheduler.skipped(cards, started):
                self._prober.count_busy(skipped)
            card = self._scheduler.next_card(cards, started)
            if card is None:
                return
            if self._prober.probe_if_free(card):
                self._scheduler.probed(
                    self._keeper.host.card(card.id) or card, started, time.monotonic()
                )
            else:
                tried.add(card.id)
