"""The one path from a probe to a verdict, shared by the daemon and `check`."""

import time
from collections.abc import Callable
from dataclasses import replace

from clexporter.config.settings import Settings
from clexporter.engine.jobs import Jobs
from clexporter.engine.process import Interrupted
from clexporter.health.probes import with_heat, with_probe
from clexporter.health.readings import watch
from clexporter.model.arm_controls import controls_for
from clexporter.model.findings import Burn, Findings
from clexporter.model.host import Card, Host
from clexporter.model.messages import Stage
from clexporter.model.plan import Plan
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import Reading
from clexporter.state.locks import CardLock
from clexporter.state.snapshot_store import SnapshotStore

_QUEUE_SECONDS = 10


class Prober:
    def __init__(self, settings: Settings, keeper: SnapshotStore, jobs: Jobs) -> None:
        self._settings = settings
        self._keeper = keeper
        self._jobs = jobs

    def probe_if_free(self, card: Card) -> bool:
        """Gives way to `check`, also in mid-probe. Returns whether the probe came to an end."""
        wanted = CardLock.WANTED.of(card.id)
        with self._keeper.locks.lock_set() as lock_set:
            if lock_set.others_hold(wanted) or not lock_set.take(CardLock.OWNED.of(card.id)):
                return False
            try:
                self._probe(
                    card, False, lambda: "`check` is waiting" * lock_set.others_hold(wanted)
                )
            except Interrupted:
                return False
        return True

    def probe_now(
        self, card: Card, interruption: Callable[[], str], on_burn: Callable[[Burn], None]
    ) -> ProbeResult:
        """One that is interrupted counts as `busy`, keeps its findings, and is not stored."""
        findings, start = Findings(), time.monotonic()

        def on_stage(stage: Stage) -> None:
            if stage.burn:
                findings.burn = stage.burn
                on_burn(stage.burn)

        with self._keeper.locks.lock_set() as lock_set:
            lock_set.take(CardLock.WANTED.of(card.id), shared=True)
            try:
                while not lock_set.take(CardLock.OWNED.of(card.id), patience=0.1):
                    if time.monotonic() - start > _QUEUE_SECONDS or interruption():
                        raise Interrupted(interruption() or "another `check` is using it")
                result = self._probe(card, True, interruption, on_stage)
            except Interrupted as reason:
                seconds, level = time.monotonic() - start, self._settings.level
                result = ProbeResult(Outcome.BUSY, str(reason), {}, seconds, level=level)
            if findings.burn:
                self._keeper.update(lambda host: with_heat(host, card.id, self._keeper.now()))
        return result if result.findings != Findings() else replace(result, findings=findings)

    def count_busy(self, card: Card) -> None:
        self._store(card, ProbeResult(Outcome.BUSY, "a job is on the card"), None)

    def _probe(
        self,
        card: Card,
        on_request: bool,
        interruption: Callable[[], str],
        on_stage: Callable[[Stage], None] = lambda stage: None,
    ) -> ProbeResult:
        listing = self._keeper.host.listing(card.device.driver)
        if listing is None:
            raise Interrupted("its driver has not been listed")
        try:
            plan = self._plan(card, on_request)
        except ValueError as error:
            result, reading = ProbeResult(Outcome.ERROR, str(error), host_at_fault=True), None
        else:
            result, reading = self._jobs.probe(
                listing.driver, card.device, plan, interruption, on_stage
            )
        self._store(card, result, reading)
        return result

    def _plan(self, card: Card, on_request: bool) -> Plan:
        settings = self._settings
        return Plan(
            level=settings.level,
            share=settings.benchmark_when_busy == "share",
            open_exclusive=on_request,
            usual_latency_seconds=card.history.usual_latency_seconds,
            burn_seconds=settings.duration,
            temperature_limit_celsius=settings.temperature_limit,
            arm_controls=controls_for(card.device, settings.benchmark_arm_controls),
        )

    def _store(self, probed: Card, result: ProbeResult, reading: Reading | None) -> None:
        def change(host: Host) -> Host:
            card = host.card(probed.id)
            if card is None or card.device.uuid != probed.device.uuid:
                return host  # it was swapped or forgotten meanwhile
            now = self._keeper.now()
            host = host.with_card(replace(card, history=watch(card.history, reading, now)))
            return with_probe(host, card.id, result, now)

        self._keeper.update(change)
