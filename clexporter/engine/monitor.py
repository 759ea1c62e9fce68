"""From listings and sensors to a snapshot. The daemon and the commands share it."""

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clexporter.config.settings import Settings
from clexporter.engine.jobs import Jobs
from clexporter.engine.process import Interrupted
from clexporter.health.readings import with_readings
from clexporter.health.verdicts import with_verdicts
from clexporter.host import clock
from clexporter.host.bus import has_bus, scan_bus
from clexporter.host.drivers import find_drivers
from clexporter.host.hiding import hiding_variables
from clexporter.inventory.presence import as_stored, with_survey
from clexporter.model.device import Device, PciAddress
from clexporter.model.driver import Driver, Listing
from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome
from clexporter.model.reading import Reading
from clexporter.model.survey import Survey
from clexporter.state.locks import CardLock
from clexporter.state.snapshot_store import SnapshotStore

log = logging.getLogger(__name__)

_MAX_PARALLEL_LISTINGS = 16
_AFTERGLOW_SECONDS = 2  # utilisation is an average over the recent past


@dataclass(frozen=True)
class _Sensed:
    asked: frozenset[PciAddress] = frozenset()
    readings: dict[PciAddress, Reading] = field(default_factory=dict)
    ours: frozenset[str] = frozenset()
    problem: str | None = None


class Monitor:
    def __init__(
        self,
        settings: Settings,
        state_directory: Path | None = None,
        on_change: Callable[[Host, Host], None] | None = None,
    ) -> None:
        now = functools.partial(clock.now, settings.path_procfs)
        self.keeper = SnapshotStore(state_directory, now, self._after_foreign_change, on_change)
        self.jobs = Jobs(settings, self.keeper)
        self.needs_listing = False
        """Another process has seen other cards, so this one's listing may be out of date."""
        self._settings = settings
        self._threads = ThreadPoolExecutor(_MAX_PARALLEL_LISTINGS, "listing")
        self._sensing = threading.Lock()
        # The rest is guarded by the keeper's lock.
        self._drivers = find_drivers()
        self._bus = scan_bus(settings.path_sysfs)
        """As old as the listings, or a card that has just arrived would pass for missing."""
        self._asking: dict[str, Future[None]] = {}
        self._listings: dict[str, tuple[Moment, Listing]] = {}
        self._sensed: _Sensed | None = None
        self._survey: Survey | None = None
        self.keeper.update(
            lambda host: replace(
                host, expected=settings.devices_expected, probing=not settings.no_benchmark
            )
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.jobs.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    @property
    def has_surveyed(self) -> bool:
        """Whether the cards are as this process has seen them, and not merely as stored."""
        return self._survey is not None

    def start_listing(self) -> list[Future[None]]:
        """Ask each driver that is not still being asked. One that hangs holds up no other."""
        drivers, bus = find_drivers(), scan_bus(self._settings.path_sysfs)
        with self.keeper.lock:
            self.needs_listing = False
            self._drivers, self._bus = drivers, bus
            self._asking = {name: job for name, job in self._asking.items() if not job.done()}
            for driver in drivers:
                if driver.name not in self._asking:
                    self._asking[driver.name] = self._threads.submit(self._list, driver)
                    self._asking[driver.name].add_done_callback(_log_failure)
            self._reconsider()  # some may have been uninstalled
            return list(self._asking.values())

    def list_devices(self) -> Host:
        """List and read the sensors once. During a pause, gives what was stored."""
        with contextlib.suppress(Interrupted):
            listings = self.start_listing()
            self.read_sensors()
            for job in listings:
                job.result()
        return self.keeper.host

    def stored(self) -> Host:
        """What was last stored, without asking any driver."""
        now, bus = self.keeper.now(), scan_bus(self._settings.path_sysfs)
        survey = Survey(now, bus=bus, hiding=hiding_variables())
        return with_verdicts(as_stored(self.keeper.host, survey), now)

    def read_sensors(self) -> None:
        with self._sensing:
            self._read_sensors()

    def stand_down(self) -> None:
        """Drop the evidence, since anything may happen to the cards during a pause."""
        with self.keeper.lock:
            self._listings, self._sensed, self._survey = {}, None, None
            self.keeper.update(_without_readings)

    def _list(self, driver: Driver) -> None:
        started = self.keeper.now()
        listing = self.jobs.list_driver(driver)
        # A new card's serial number may show it to be an old one, so its sensors come first.
        if _vendors(listing.devices).keys() - (self._sensed or _Sensed()).asked:
            with self._sensing:
                if _vendors(listing.devices).keys() - (self._sensed or _Sensed()).asked:
                    self._read_sensors(listing.devices)
        with self.keeper.lock:
            self._listings[driver.name] = started, listing
            self._reconsider()

    def _read_sensors(self, new_devices: Iterable[Device] = ()) -> None:
        with self.keeper.lock:
            listed = [each for _, listing in self._listings.values() for each in listing.devices]
        bus = scan_bus(self._settings.path_sysfs)
        cards = _vendors([*(card.device for card in self.keeper.host.cards), *listed, *new_devices])
        cards |= {address: found.vendor_id for address, found in bus.items()}
        wanted = {a: v for a, v in cards.items() if a not in bus or not bus[a].passed_through}

        start = self.keeper.now()
        ours = self._in_our_use(start)
        answer = self.jobs.read_sensors(wanted) if wanted else ()
        readings = {} if isinstance(answer, str) else {each.address: each for each in answer}
        problem = answer if isinstance(answer, str) else "" if wanted else None
        sensed = _Sensed(frozenset(cards), readings, ours | self._in_our_use(start), problem)
        with self.keeper.lock:
            self._sensed = sensed
            self._reconsider()

    def _in_our_use(self, since: Moment) -> frozenset[str]:
        """The physical cards on which a probe, of any process, has run since about then."""
        with self.keeper.locks.lock_set() as lock_set:
            cards = self.keeper.host.cards
            held = {c.physical_id for c in cards if lock_set.others_hold(CardLock.OWNED.of(c.id))}
        for card in self.keeper.refresh().cards:
            for record in (card.history.last_probe, *card.history.diagnostics.values()):
                ran = record and record.result.outcome is not Outcome.BUSY
                if record and ran and since.since(record.at) < _AFTERGLOW_SECONDS:
                    held.add(card.physical_id)
        return frozenset(held)

    def _reconsider(self) -> None:
        answers = [self._listings[d.name] for d in self._drivers if d.name in self._listings]
        # Labels depend on every driver's answer, so the first survey waits for them all.
        if self._sensed is None or (self._survey is None and len(answers) < len(self._drivers)):
            return
        self._survey = Survey(
            min((at for at, _ in answers), key=lambda at: at.uptime, default=self.keeper.now()),
            tuple(listing for _, listing in answers),
            self._bus,
            self._sensed.readings,
            hiding_variables(),
            clock.is_booting(self._settings.path_procfs),
            has_bus(self._settings.path_sysfs),
        )
        self.keeper.update(self._with_evidence)

    def _with_evidence(self, host: Host) -> Host:
        if self._survey is None or self._sensed is None or host.pause:
            return host
        host = replace(with_survey(host, self._survey), sensor_problem=self._sensed.problem)
        return with_readings(host, self._sensed.readings, self._sensed.ours, self.keeper.now())

    def _after_foreign_change(self, theirs: Host) -> Host:
        """Each process goes by what it can see itself, for another's may be restricted."""
        own = self._with_evidence(theirs)
        own_presence = {card.id: card.presence for card in own.cards}
        if any(own_presence.get(card.id, card.presence) != card.presence for card in theirs.cards):
            self.needs_listing = True
        return own


def _log_failure(job: Future[None]) -> None:
    error = None if job.cancelled() else job.exception()
    if error and not isinstance(error, Interrupted):
        log.error("a listing could not be taken in", exc_info=error)


def _vendors(devices: Iterable[Device]) -> dict[PciAddress, int | None]:
    return {device.pci_address: device.vendor_id for device in devices if device.pci_address}


def _without_readings(host: Host) -> Host:
    cards = tuple(replace(card, reading=None, busy=None) for card in host.cards)
    return replace(host, cards=cards, listed=True, sensor_problem=None)
