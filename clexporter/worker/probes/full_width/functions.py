"""Operands for functions.cl. OpenCL fixes no result of a special function, so the vote decides."""

import numpy as np

from clexporter.worker.probes.full_width.table import Operation, Table

_FUNCTIONS = (
    *(("native_recip", "a"), ("native_rsqrt", "a"), ("native_log2", "a"), ("native_exp2", "b")),
    *(("native_sin", "c"), ("native_cos", "c")),
    *(("log", "a"), ("exp", "b"), ("sin", "c"), ("tanh", "c")),
)


def table(random: np.random.Generator, rows: int) -> Table:
    # Clear of overflow and of denormals, where a native function may do anything.
    positive = np.exp2(random.uniform(-125, 125, rows))
    power, angle = random.uniform(-80, 80, rows), random.uniform(-np.pi, np.pi, rows)
    angle[::2] *= np.exp2(random.uniform(-30, 0, rows // 2))
    operands = np.array([positive, power, angle], np.float32).view(np.uint32)
    # Without it, work-groups that did nothing at all would agree.
    load = Operation("load", "a", operands[0])
    return Table(operands, (load, *(Operation(*each) for each in _FUNCTIONS)))
