"""The jobs that need a driver. Each runs in a worker, and returns a value unless interrupted."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from clexporter.config.settings import Settings
from clexporter.engine.cache import cache_environment
from clexporter.engine.pool import WorkerPool
from clexporter.engine.process import Failure, Interrupted, WorkerOptions
from clexporter.host.drivers import isolating_environment
from clexporter.host.problems import host_problem
from clexporter.model import messages
from clexporter.model.device import NVIDIA, Device, PciAddress
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.plan import Level, Plan
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import Reading
from clexporter.state.locks import WORKERS, CardLock, LockSet
from clexporter.state.snapshot_store import SnapshotStore

PAUSED = "clexporter is paused; `clexporter resume` ends the pause"

_EXIT_PATIENCE_SECONDS = 2
_STILL_BLOCKED = Failure(Outcome.TIMEOUT, "the last worker is still blocked in the driver")


class Jobs:
    def __init__(self, settings: Settings, keeper: SnapshotStore) -> None:
        self._settings = settings
        self._keeper = keeper
        self._pool = WorkerPool()

    def close(self) -> None:
        self._pool.close()

    def list_driver(self, driver: Driver) -> Listing:
        request = messages.ListDevices(driver, self._settings.path_sysfs)
        try:
            answer = self._ask(f"driver {driver.name}", request, _environment(driver))
        except OSError as error:
            return Listing(driver, DriverStatus.ERROR, _cannot_start(error), host_at_fault=True)
        if isinstance(answer, Failure):
            problem = host_problem(str(answer))
            status = DriverStatus(answer.outcome)
            return Listing(driver, status, problem or str(answer), host_at_fault=bool(problem))
        assert isinstance(answer, messages.Listed)
        return answer.listing

    def read_sensors(self, cards: Mapping[PciAddress, int | None]) -> tuple[Reading, ...] | str:
        """The readings, or why there are none."""
        request = messages.ReadSensors(tuple(cards.items()), self._settings.paths)
        try:
            answer = self._ask("sensors", request, {})
        except OSError as error:
            return _cannot_start(error)
        return answer.readings if isinstance(answer, messages.Sensed) else str(answer)

    def probe(
        self,
        driver: Driver,
        device: Device,
        plan: Plan,
        interruption: Callable[[], str],
        on_stage: Callable[[messages.Stage], None],
    ) -> tuple[ProbeResult, Reading | None]:
        request = messages.Probe(driver, self._settings.paths, device, plan)
        start, reading, wrong = time.monotonic(), None, ""

        def hear(stage: messages.Stage) -> None:
            nonlocal wrong
            wrong = stage.wrong or wrong
            on_stage(stage)

        with self._keeper.locks.lock_set() as lock_set:
            options = WorkerOptions(
                timeout=self._settings.benchmark_timeout,
                timeout_per_stage=plan.level is not Level.QUICK,
                environment=_environment(driver) | _only(device),
                locks=lock_set.descriptor,
                interruption=lambda: self._pause() or interruption(),
                on_stage=hear,
            )
            try:
                answer = self._run_on_card(device, request, options, lock_set)
            except OSError as error:
                result = ProbeResult(Outcome.ERROR, _cannot_start(error), host_at_fault=True)
            except Interrupted:
                if not wrong:
                    raise
                result = ProbeResult(Outcome.WRONG_RESULT, wrong)
            else:
                if isinstance(answer, messages.Probed):
                    result, reading = answer.result, answer.reading
                else:
                    assert isinstance(answer, Failure)
                    sensors_failed = answer.stage == messages.LOOKING
                    result = ProbeResult(answer.outcome, str(answer), host_at_fault=sensors_failed)
        if wrong and result.outcome is not Outcome.WRONG_RESULT:
            result = ProbeResult(Outcome.WRONG_RESULT, wrong, findings=result.findings)
        elif result.failed and (problem := host_problem(result.detail)):
            result = ProbeResult(Outcome.ERROR, problem, host_at_fault=True)
        return replace(result, level=plan.level, duration_seconds=time.monotonic() - start), reading

    def _run_on_card(
        self, device: Device, request: messages.Probe, options: WorkerOptions, lock_set: LockSet
    ) -> messages.Reply | Failure:
        if not lock_set.take(CardLock.OPENED.of(device.id), _EXIT_PATIENCE_SECONDS):
            return _STILL_BLOCKED
        return self._run(f"device {device.id}", request, options, lock_set)

    def _ask(
        self, subject: str, request: messages.Request, environment: Mapping[str, str]
    ) -> messages.Reply | Failure:
        with self._keeper.locks.lock_set() as own, self._keeper.locks.lock_set() as lock_set:
            owned, opened = CardLock.OWNED.of(subject), CardLock.OPENED.of(subject)
            deadline = time.monotonic() + _EXIT_PATIENCE_SECONDS
            # Several processes may ask at once, but none beside a worker that was given up on.
            while own.others_hold(opened) and not own.others_hold(owned):
                if time.monotonic() > deadline:
                    return _STILL_BLOCKED
                time.sleep(0.05)
            own.take(owned, shared=True)
            lock_set.take(opened, shared=True)
            options = WorkerOptions(
                timeout=self._settings.inventory_timeout,
                environment=environment,
                locks=lock_set.descriptor,
                interruption=self._pause,
            )
            return self._run(subject, request, options, lock_set)

    def _run(
        self, subject: str, request: messages.Request, options: WorkerOptions, lock_set: LockSet
    ) -> messages.Reply | Failure:
        # In this order, either `pause` sees the lock or this sees the pause.
        lock_set.take(WORKERS, shared=True)
        if self._keeper.refresh().pause:
            raise Interrupted(PAUSED)
        return self._pool.run(subject, request, options)

    def _pause(self) -> str:
        return PAUSED if self._keeper.recent().pause else ""


def _environment(driver: Driver) -> dict[str, str]:
    return cache_environment() | isolating_environment(driver)


def _only(device: Device) -> dict[str, str]:
    """NVIDIA's driver starts up every card that it can see, which takes long and may hang."""
    own_driver = device.vendor_id == NVIDIA and device.compute_capability
    return {"CUDA_VISIBLE_DEVICES": f"GPU-{device.uuid}"} if own_driver and device.uuid else {}


def _cannot_start(error: OSError) -> str:
    return f"cannot start a worker: {error.strerror}. Check the limits on processes and memory"
