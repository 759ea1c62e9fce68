"""The jobs that need a driver. Each runs in a worker, and returns a value whatever happens."""

import re
import time
from dataclasses import replace

from clexporter.drivers import isolating_environment
from clexporter.model.device import Device
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.settings import Settings
from clexporter.workers import messages
from clexporter.workers.cache import cache_environment
from clexporter.workers.pool import WorkerPool
from clexporter.workers.process import Failure

_NEEDS_CACHE = (
    "the driver needs a cache directory that it can write to and run code from."
    " Point XDG_CACHE_HOME at one"
)
_NEEDS_TOOLCHAIN = (
    "this driver links each kernel with the host's ld, libgcc and libc."
    " Install a C toolchain, such as the gcc package"
)
# What PoCL prints as it gives up. Neither is the device's doing.
_HOST_PROBLEMS = {
    r"Final linking of kernel|cannot find -l|unable to execute command": _NEEDS_TOOLCHAIN,
    r"failed to map segment|[Cc]ould not create.*(cache|directory)": _NEEDS_CACHE,
}


def list_driver(pool: WorkerPool, settings: Settings, driver: Driver) -> Listing:
    request = messages.ListDevices(driver, settings.path_sysfs)
    subject = f"driver {driver.name}"
    try:
        answer = pool.run(subject, request, settings.inventory_timeout, _environment(driver))
    except OSError as error:
        return Listing(driver, DriverStatus.ERROR, _cannot_start(error))
    if isinstance(answer, Failure):
        return Listing(driver, DriverStatus(answer.outcome), _host_problem(answer) or str(answer))
    assert isinstance(answer, messages.Listed)
    return answer.listing


def probe(pool: WorkerPool, settings: Settings, driver: Driver, device: Device) -> ProbeResult:
    request = messages.Probe(driver, settings.path_sysfs, device)
    subject = f"device {device.id}"
    start = time.monotonic()
    try:
        answer = pool.run(subject, request, settings.benchmark_timeout, _environment(driver))
    except OSError as error:
        return ProbeResult(Outcome.ERROR, _cannot_start(error), host_at_fault=True)
    if isinstance(answer, messages.Probed):
        result = answer.result
    else:
        assert isinstance(answer, Failure)
        result = ProbeResult(answer.outcome, str(answer))
    if result.failed and (problem := _host_problem(result.detail)):
        result = ProbeResult(Outcome.ERROR, problem, host_at_fault=True)
    return replace(result, duration_seconds=time.monotonic() - start)


def _environment(driver: Driver) -> dict[str, str]:
    return cache_environment() | isolating_environment(driver)


def _host_problem(evidence: object) -> str:
    cures = (cure for sign, cure in _HOST_PROBLEMS.items() if re.search(sign, str(evidence)))
    return next(cures, "")


def _cannot_start(error: OSError) -> str:
    return f"cannot start a worker: {error.strerror}. Check the limits on processes and memory"
