"""Throughput of the matrix units. tensor.cl explains the arithmetic."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl._cl import _Program

from clexporter.model.probe import Figures
from clexporter.worker.probes.quick import tensor_products
from clexporter.worker.probes.quick.tensor_instructions import LATER, Instruction, instructions
from clexporter.worker.probes.quick.tensor_products import Products
from clexporter.worker.probes.runtime.session import BuildFailed, Session
from clexporter.worker.probes.runtime.timing import Sample, repeat
from clexporter.worker.probes.runtime.units import TracedKernel
from clexporter.worker.probes.runtime.verify import WrongResult

_GROUP_SIZE, _TEAM = 256, 128
_LAUNCH_SECONDS = 0.0009
_MAX_PASSES = 4096


class Unusable(Exception):
    """The driver does not run this hand-written code as intended, which is not the card's fault."""


def run(session: Session) -> Figures:
    try:
        return {"tensor": prepare(session)(_LAUNCH_SECONDS)}
    except Unusable as reason:
        session.findings.left_out += (f"tensor: {reason}",)
        return {}


def prepare(session: Session) -> Callable[[float], float]:
    """Gives a function from the length of a launch to verified operations per second."""
    if not (available := instructions(session.device.compute_capability)):
        raise Unusable("the device has no matrix instruction that is known here")
    multiplier = _Multiplier(session, available[0])

    def measure(launch_seconds: float) -> float:
        try:
            return multiplier.measure(launch_seconds)
        except _WrongAlike as wrong:
            if multiplier.has_been_right:
                raise
            for second_opinion in available[1:]:
                with contextlib.suppress(Unusable):
                    _Multiplier(session, second_opinion).measure(_LAUNCH_SECONDS)
            raise Unusable(f"{wrong}, which points at the driver") from None

    return measure


class _WrongAlike(WrongResult):
    """Bad hardware is not wrong in just the same way on every unit and every time."""


class _Multiplier:
    def __init__(self, session: Session, instruction: Instruction) -> None:
        self._session = session
        self._instruction = instruction
        self._traced = TracedKernel(session, _build(session, instruction), traces=True)
        self._groups = (session.device.compute_units or 1) * instruction.groups_per_unit
        self._passes: dict[float, int] = {}
        self.has_been_right = False

    def measure(self, launch_seconds: float) -> float:
        stopwatch = self._session.stopwatch
        products = Products(self._instruction, self._session.random)
        with self._launcher(products) as launch:
            if launch_seconds not in self._passes:
                self._first_launch(launch)
                self._passes[launch_seconds] = stopwatch.calibrate(
                    launch, launch_seconds, _MAX_PASSES
                )
            passes = self._passes[launch_seconds]
            samples = repeat(lambda: launch(passes))
        self._traced.report()
        self.has_been_right = True
        teams = self._groups * _GROUP_SIZE // _TEAM
        return teams * passes * products.operations_per_pass / stopwatch.seconds(samples)

    def _first_launch(self, launch: Callable[[int], Sample]) -> None:
        try:
            launch(1)
        except cl.Error as error:
            raise Unusable(f"the driver does not run {self._instruction.name}: {error}") from None

    @contextlib.contextmanager
    def _launcher(self, products: Products) -> Iterator[Callable[[int], Sample]]:
        session, items = self._session, self._groups * _GROUP_SIZE
        with (
            session.buffer(4 * items) as checksums,
            session.buffer(products.fragments.nbytes) as fragments,
            self._traced.tracing(self._groups),
        ):

            def attempt(passes: int, salt: int) -> tuple[Sample, NDArray[np.uint32]]:
                numbers = np.uint32(passes), np.uint32(salt)
                sample = self._traced.launch(items, _GROUP_SIZE, checksums, fragments, *numbers)
                found = np.empty((self._groups, _GROUP_SIZE // _TEAM, _TEAM), np.uint32)
                session.download(found, checksums)
                return sample, found

            def launch(passes: int) -> Sample:
                salt = session.seed()
                sample, found = attempt(passes, salt)
                wrong = found != products.checksums(passes, salt)
                if wrong.any():
                    self._blame(found, wrong, lambda: attempt(passes, salt)[1])
                return sample

            session.upload(products.fragments, fragments)
            yield launch

    def _blame(
        self,
        found: NDArray[np.uint32],
        wrong: NDArray[np.bool_],
        again: Callable[[], NDArray[np.uint32]],
    ) -> None:
        name = self._instruction.name
        where = self._traced.culprits(np.flatnonzero(wrong.any(axis=(1, 2))), launches=1)
        # Each group repeats every other's work, as does the second launch.
        if (found == found[0]).all() and np.array_equal(again(), found):
            raise _WrongAlike(f"{name} is wrong in the same way everywhere")
        raise WrongResult(f"{wrong.sum()} of {wrong.size} checksums of {name} are wrong, {where}")


def _build(session: Session, instruction: Instruction) -> cl.Kernel:
    try:
        kernel = session.kernel(
            "quick/tensor.cl",
            "tensor",
            TRACE_UNITS=1,
            GROUP_SIZE=_GROUP_SIZE,
            ROUNDS=tensor_products.ROUNDS,
            MULTIPLIER=f"{tensor_products.MULTIPLIER}u",
            **instruction.macros(),
        )
        return _for_hopper(session, kernel) if instruction.warpgroup else kernel
    except (BuildFailed, cl.Error):
        raise Unusable(f"the driver does not accept {instruction.name}") from None


def _for_hopper(session: Session, kernel: cl.Kernel) -> cl.Kernel:
    """wgmma needs a target that the compiler never picks. But its binaries are text, in PTX."""
    program: Any = kernel.get_info(cl.kernel_info.PROGRAM)
    (text,) = program.get_info(cl.program_info.BINARIES)
    text = text.replace(LATER.encode(), b"").replace(b".target sm_90", b".target sm_90a")
    rebuilt = _Program(session.context, [session.cl_device], [text.replace(b"sm_90aa", b"sm_90a")])
    rebuilt._build(b"")
    return cl.Kernel(rebuilt, "tensor")
