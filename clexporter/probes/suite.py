"""Runs every test that applies to a device, and turns whatever happens into one outcome."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pyopencl as cl

from clexporter.model.device import Device
from clexporter.model.findings import Burn, Findings
from clexporter.model.plan import Level, Plan
from clexporter.model.probe import UNITS, Figures, Outcome, ProbeResult
from clexporter.model.reading import Reading
from clexporter.model.text import printable
from clexporter.probes import burn, floating, integer, latency, memory, tensor, transfer
from clexporter.probes.case import Case, Misconfigured
from clexporter.probes.session import BuildFailed, Session
from clexporter.probes.tenancy import Busy, Tenancy
from clexporter.probes.tensor_instructions import instructions
from clexporter.probes.verify import WrongResult

KERNEL_REVISION = 1
"""Raise it with any change that can move a figure: each revision has its own baselines."""

_MAX_DETAIL_CHARACTERS = 1000
_NO_ROOM = (cl.status_code.OUT_OF_RESOURCES, cl.status_code.OUT_OF_HOST_MEMORY)

_TRANSFER = Case("transfer", transfer.run)
QUICK = (
    Case("launch latency", latency.run),  # first: the others' calibration subtracts it
    Case("int32", integer.run),
    Case("fp32", floating.fp32),
    Case("fp64", floating.fp64, lambda device: device.features.fp64),
    Case("fp16", floating.fp16, lambda device: device.features.fp16),
    Case("memory", memory.run),
    _TRANSFER,
    # Last, since a driver that chokes on it may take the context along.
    Case("tensor", tensor.run, lambda device: bool(instructions(device.compute_capability))),
)


@dataclass(frozen=True)
class Surroundings:
    tenancy: Tenancy
    announce: Callable[[str, Burn | None], None]
    """Told each stage as it starts, so that a hang or a crash can be placed."""
    turn_at_transfers: Callable[[], contextlib.AbstractContextManager[None]]


def probe(device: Device, handle: int, plan: Plan, around: Surroundings) -> ProbeResult:
    figures: Figures = {}
    stage, findings, tenancy = "the opening of the device", Findings(), around.tenancy
    try:
        around.announce(stage, None)
        session = Session(device, handle, plan)
        session.free_memory_bytes = lambda: (
            now.memory_free_bytes if (now := tenancy.read()) else None
        )
        findings = session.findings
        for case in _cases(device, plan.level, around):
            stage = f"the {case.name} test"
            around.announce(stage, None)
            with around.turn_at_transfers() if case is _TRANSFER else contextlib.nullcontext():
                figures |= case.run(session)
            if not any(each.startswith(f"{case.name}:") for each in findings.left_out):
                findings.passed += (case.name,)
            tenancy.between_tests(lambda: latency.least_round_trip(session))
    except (Busy, WrongResult, BuildFailed, Misconfigured, burn.Overheated, cl.Error) as error:
        return replace(_ended_early(error, stage, tenancy), findings=findings)
    return ProbeResult(
        Outcome.OK,
        figures={name: figures[name] for name in UNITS if name in figures},
        busy_seconds=None if findings.burn else session.stopwatch.busy_seconds(),
        host_timed=session.stopwatch.host_timed,
        contended=tenancy.contended,
        restricted=bool(plan.arm_controls),
        conditions=_conditions(device, plan, tenancy.read()),
        findings=findings,
    )


def _cases(device: Device, level: Level, around: Surroundings) -> Iterator[Case]:
    cases = list(QUICK)
    if level is Level.DEEP:
        from clexporter.probes.deep.cases import CASES  # the quick probe has no time for it

        cases += CASES
    elif level is Level.BURN:

        def run_burn(session: Session) -> Figures:
            burn.run(session, around.tenancy.read, lambda now: around.announce("the burn", now))
            return {}

        cases.append(Case("burn", run_burn))
    return (case for case in cases if case.applies(device))


def _ended_early(error: Exception, stage: str, tenancy: Tenancy) -> ProbeResult:
    detail = printable(f"during {stage}: {error}", _MAX_DETAIL_CHARACTERS)
    if isinstance(error, WrongResult):
        return ProbeResult(Outcome.WRONG_RESULT, detail)
    if isinstance(error, Busy):
        return ProbeResult(Outcome.BUSY, str(error))
    if isinstance(error, Misconfigured):
        return ProbeResult(Outcome.ERROR, str(error), host_at_fault=True)
    if isinstance(error, cl.Error):
        with contextlib.suppress(Busy):
            tenancy.look()
        # We ask for an eighth of the memory at most, so someone else holds the rest.
        no_memory = error.code == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
        if no_memory or (tenancy.contended and error.code in _NO_ROOM):
            return ProbeResult(Outcome.BUSY, detail)
    return ProbeResult(Outcome.ERROR, detail)


def _conditions(device: Device, plan: Plan, reading: Reading | None) -> str:
    parts = [f"kernels {KERNEL_REVISION}", device.driver, device.steady_model]
    if device.is_cpu:
        parts.append(f"{device.compute_units} cores")
    if device.features.ecc:
        parts.append("ECC")
    if reading and reading.power_limit_watts:
        parts.append(f"{reading.power_limit_watts:.0f} W")
    parts += [f"{control}={value}" for control, value in sorted(plan.arm_controls.items())]
    return ", ".join(parts)
