"""Random matrices for tensor.cl, and the checksums that its exact case must give."""

import functools
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clexporter.worker.probes.quick.tensor_formats import Format, Values
from clexporter.worker.probes.quick.tensor_instructions import Instruction, Layout

EXACT_ROUNDS = 2
ROUNDS_PER_PASS = 256
PRODUCTS_PER_ROUND = 6
MULTIPLIER = 0x9E3779B1

Operands = tuple[Values, Values]
"""Six matrices A and two B."""


class Range(IntEnum):
    """Of the exponents of operands that round. The value is their place among the fragments."""

    USUAL = 1
    """Normally distributed, as in a job. The speed is measured on these."""
    WIDE = 2
    """Nearly all that the format has. They draw more power, which slows the card."""


class Products:
    def __init__(self, instruction: Instruction, random: np.random.Generator) -> None:
        format, layout, columns = instruction.format, instruction.layout, 8 * instruction.tiles
        self.exact = a, b = _exact_operands(format, layout, columns, random)
        self.usual = _usual_operands(format, layout, columns, random)
        self.wide = _widened(self.usual, format, random)

        offsets = np.arange(0, columns, 8)[:, None, None]
        b_places = layout.b[0][:32], layout.b[1][:32] + offsets
        self.fragments = np.concatenate(
            [
                _registers(format.encode(matrices[:, *places]))
                for operands in (self.exact, self.usual, self.wide)
                for matrices, places in zip(operands, (layout.a, b_places), strict=True)
            ]
        )
        total = EXACT_ROUNDS * (a[::2].sum(axis=0) @ b[0] + a[1::2].sum(axis=0) @ b[1]) + 0.0
        sums = total[layout.sums[0], layout.sums[1] + offsets].astype(format.sum_dtype, order="C")
        words = sums.view(np.uint32).swapaxes(1, 2).reshape(-1, len(layout.sums[0]))
        self._folded = functools.reduce(_fold, words)

    def exact_checksums(self, salt: int) -> NDArray[np.uint32]:
        """Of one team's members."""
        return _fold(np.full_like(self._folded, salt), self._folded)


def operations(instruction: Instruction) -> int:
    """Of one team, in one round."""
    layout = instruction.layout
    return 2 * PRODUCTS_PER_ROUND * layout.rows * layout.depth * 8 * instruction.tiles


def _exact_operands(
    format: Format, layout: Layout, columns: int, random: np.random.Generator
) -> Operands:
    span = -format.exact_amplitude, format.exact_amplitude + 1
    a = random.integers(*span, (PRODUCTS_PER_ROUND, layout.rows, layout.depth)).astype(float)
    b = random.integers(*span, (2, layout.depth, columns)).astype(float)
    # What a round leaves behind: one row of each B, so that a lost round shows.
    left = np.eye(layout.depth)[random.integers(layout.depth, size=(2, layout.rows))]
    a[4:] = left - a[:2] - a[2:4]
    return a, b


def _usual_operands(
    format: Format, layout: Layout, columns: int, random: np.random.Generator
) -> Operands:
    a = random.normal(0, format.typical, (PRODUCTS_PER_ROUND, layout.rows, layout.depth))
    b = random.normal(0, format.typical, (2, layout.depth, columns))
    a[4:] = -a[:2] - a[2:4]
    return format.nearest(a), format.nearest(b)


def _widened(operands: Operands, format: Format, random: np.random.Generator) -> Operands:
    """All products of one sum are scaled alike, so that each of them still counts."""

    def scales(*shape: int) -> Values:
        spread = format.exponent_spread
        return np.ldexp(1.0, random.integers(-spread, spread + 1, shape))

    a, b = operands
    by_row, by_column, by_depth = scales(a.shape[1], 1), scales(b.shape[2]), scales(*b.shape[:2])
    a_scales = by_row * np.tile(by_depth, (PRODUCTS_PER_ROUND // 2, 1))[:, None]
    return format.nearest(a * a_scales), format.nearest(b * by_column / by_depth[..., None])


def _fold(checksums: NDArray[np.uint32], words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return ((checksums << 5 | checksums >> 27) * np.uint32(MULTIPLIER) + words).astype(np.uint32)


def _registers(elements: NDArray[Any]) -> NDArray[Any]:
    """From (…, work-item, element) to registers, in the order (…, register, work-item)."""
    packed = np.ascontiguousarray(elements).view(f"u{max(elements.itemsize, 4)}")
    return packed.swapaxes(-1, -2).ravel()
