"""Operands and results for registers.cl."""

import numpy as np

from clexporter.worker.probes.full_width.checksum import Words
from clexporter.worker.probes.full_width.table import Operation, Table

REGISTERS = 48
"""With the kernel's own, about 64: so 1,024 work-items fill the registers of an NVIDIA unit."""

_PASSES = 2


def table(random: np.random.Generator, rows: int) -> Table:
    operands = random.integers(0, 1 << 32, (3, rows), np.uint32)
    operands[1] |= 1
    operands[2] = _PASSES
    value, factor, _ = operands
    held = [value := _rotate(value, 13) + factor for _ in range(REGISTERS)]
    for _ in range(_PASSES):
        for at in range(REGISTERS):
            held[at] = held[at] + _rotate(held[(at + 1) % REGISTERS], 7)
    for each in held:
        value = _rotate(value * factor + each, 13)
    return Table(operands, (Operation("holding of values", "ab", value),))


def _rotate(words: Words, places: int) -> Words:
    return words << places | words >> (32 - places)
