"""Runs every test that applies to a device, and turns whatever happens into one outcome."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pyopencl as cl

from clexporter.model.device import Device
from clexporter.model.findings import Burn, Findings
from clexporter.model.messages import Stage
from clexporter.model.plan import Level, Plan
from clexporter.model.probe import UNITS, Figures, Outcome, ProbeResult
from clexporter.model.reading import Reading
from clexporter.model.text import printable
from clexporter.worker.probes import burn
from clexporter.worker.probes.quick import floating, integer, latency, memory, tensor, transfer
from clexporter.worker.probes.quick.tensor_instructions import instructions
from clexporter.worker.probes.runtime.case import Case, Inconclusive
from clexporter.worker.probes.runtime.contention import Busy, ContentionGuard
from clexporter.worker.probes.runtime.session import BuildFailed, Session, is_out_of_memory
from clexporter.worker.probes.runtime.verify import WrongResult

KERNEL_REVISION = 1
"""Raise it with any change that can move a figure: each revision has its own baselines."""

_MAX_DETAIL_CHARACTERS = 1000
_AMPLE_BYTES = 2 << 30  # with this much free, nobody else is why memory is refused

_TRANSFER = Case("transfer", transfer.run)
_PORTABLE = (
    Case("launch latency", latency.run),  # first: the others' calibration subtracts it
    Case("int32", integer.run),
    Case("fp32", floating.fp32),
    Case("fp64", floating.fp64, lambda device: device.features.fp64),
    Case("fp16", floating.fp16, lambda device: device.features.fp16),
    Case("memory", memory.run),
    _TRANSFER,
)
# Nothing should follow it, since a driver that chokes on it may take the context along.
_TENSOR = Case("tensor", tensor.run, lambda device: bool(instructions(device.compute_capability)))


@dataclass(frozen=True)
class ProbeHooks:
    guard: ContentionGuard
    announce: Callable[[Stage], None]
    """Told each stage as it starts, so that a hang or a crash can be placed."""
    turn_at_transfers: Callable[[], contextlib.AbstractContextManager[None]]


def probe(device: Device, handle: int, plan: Plan, hooks: ProbeHooks) -> ProbeResult:
    figures: Figures = {}
    stage, findings, guard = "the opening of the device", Findings(), hooks.guard

    def checkpoint(wrong: str = "") -> None:
        hooks.announce(Stage(stage, wrong=wrong and f"during {stage}: {wrong}"))
        guard.between_tests(lambda: latency.least_round_trip(session))

    try:
        hooks.announce(Stage(stage))
        session = Session(device, handle, plan)
        session.free_memory_bytes, session.checkpoint = guard.free_memory_bytes, checkpoint
        findings = session.findings
        for case in _cases(device, plan.level, hooks):
            stage = f"the {case.name} test"
            checkpoint()
            left_out = findings.left_out
            with hooks.turn_at_transfers() if case is _TRANSFER else contextlib.nullcontext():
                figures |= case.run(session)
            if findings.left_out == left_out:
                findings.passed += (case.name,)
        if findings.left_out == left_out:
            checkpoint()
    except (Busy, WrongResult, BuildFailed, Inconclusive, burn.GaveOut, cl.Error) as error:
        return replace(_ended_early(error, stage, guard), findings=findings)
    return ProbeResult(
        Outcome.OK,
        figures={name: figures[name] for name in UNITS if name in figures},
        busy_seconds=None if findings.burn else session.stopwatch.busy_seconds(),
        host_timed=session.stopwatch.host_timed,
        contended=guard.contended,
        restricted=bool(plan.arm_controls),
        conditions=_conditions(device, plan, guard.read()),
        findings=findings,
    )


def _cases(device: Device, level: Level, hooks: ProbeHooks) -> Iterator[Case]:
    def show(so_far: Burn) -> None:
        hooks.announce(Stage("the burn test", so_far))

    def run_burn(session: Session) -> Figures:
        burn.run(session, hooks.guard.read, show)
        return {}

    cases = [*_PORTABLE, _TENSOR]
    if level is Level.DEEP:
        from clexporter.worker.probes.deep.cases import CASES  # the quick probe has no time for it

        cases = [*_PORTABLE, *CASES, _TENSOR]
    elif level is Level.BURN:
        cases.append(Case("burn", run_burn))
    return (case for case in cases if case.applies(device))


def _ended_early(error: Exception, stage: str, guard: ContentionGuard) -> ProbeResult:
    detail = printable(f"during {stage}: {error}", _MAX_DETAIL_CHARACTERS)
    if isinstance(error, WrongResult):
        return ProbeResult(Outcome.WRONG_RESULT, detail)
    if isinstance(error, Busy):
        return ProbeResult(Outcome.BUSY, str(error))
    if isinstance(error, Inconclusive):
        return ProbeResult(Outcome.ERROR, str(error), host_at_fault=True)
    if isinstance(error, cl.Error) and is_out_of_memory(error):
        with contextlib.suppress(Busy):
            guard.look()
        # The other codes also stand for faults, so they need a witness.
        refused = error.code == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
        if guard.contended or (refused and (guard.free_memory_bytes() or 0) < _AMPLE_BYTES):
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
