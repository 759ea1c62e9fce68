"""Runs every test that applies to a device, and turns whatever happens into one outcome."""

from collections.abc import Callable
from dataclasses import dataclass

import pyopencl as cl

from clexporter.model.device import Device
from clexporter.model.plan import Plan
from clexporter.model.probe import UNITS, Figures, Outcome, ProbeResult
from clexporter.model.text import printable
from clexporter.probes import floating, integer, latency, memory, transfer
from clexporter.probes.session import BuildFailed, Session
from clexporter.probes.verify import WrongResult

_MAX_DETAIL_CHARACTERS = 1000


@dataclass(frozen=True)
class Test:
    name: str
    run: Callable[[Session], Figures]
    applies: Callable[[Device], bool | None] = lambda device: True


TESTS = (
    Test("launch latency", latency.run),  # first: the others' calibration subtracts it
    Test("int32", integer.run),
    Test("fp32", floating.fp32),
    Test("fp64", floating.fp64, lambda device: device.features.fp64),
    Test("fp16", floating.fp16, lambda device: device.features.fp16),
    Test("memory", memory.run),
    Test("transfer", transfer.run),
)


def probe(device: Device, handle: int, announce: Callable[[str], None]) -> ProbeResult:
    """`announce` is told each stage as it starts, so that a hang or a crash can be placed."""
    figures: Figures = {}
    stage = "opening the device"
    try:
        announce(stage)
        session = Session(device, handle, Plan())
        for test in TESTS:
            if test.applies(device):
                stage = f"the {test.name} test"
                announce(stage)
                figures |= test.run(session)
    except (WrongResult, BuildFailed, cl.Error) as error:
        detail = printable(f"during {stage}: {error}", _MAX_DETAIL_CHARACTERS)
        return ProbeResult(_outcome(error), detail)
    return ProbeResult(
        Outcome.OK,
        figures={name: figures[name] for name in UNITS if name in figures},
        busy_seconds=session.stopwatch.busy_seconds(),
        host_timed=session.stopwatch.host_timed,
    )


def _outcome(error: Exception) -> Outcome:
    if isinstance(error, WrongResult):
        return Outcome.WRONG_RESULT
    if isinstance(error, cl.Error) and error.code == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE:
        return Outcome.BUSY  # we ask for an eighth at most, so someone else holds the rest
    return Outcome.ERROR
