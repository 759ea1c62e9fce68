"""Random matrices for tensor.cl, and the checksums that it must give for them."""

import functools

import numpy as np
from numpy.typing import NDArray

from clexporter.worker.probes.quick.tensor_instructions import Instruction

ROUNDS = 256
PRODUCTS_PER_ROUND = 6
MULTIPLIER = 0x9E3779B1

# Sums are exact up to 2^23, which with these is twelve standard deviations away.
_AMPLITUDE = 511


class Products:
    def __init__(self, instruction: Instruction, random: np.random.Generator) -> None:
        layout, tiles = instruction.layout, instruction.tiles
        self.a = random.integers(-_AMPLITUDE, _AMPLITUDE + 1, (6, layout.rows, layout.depth))
        self.b = random.integers(-_AMPLITUDE, _AMPLITUDE + 1, (2, layout.depth, 8 * tiles))
        # What a round leaves behind: one row of each B, so that a lost round shows.
        left = np.eye(layout.depth, dtype=int)[random.integers(layout.depth, size=(2, layout.rows))]
        self.a[4:] = left - self.a[:2] - self.a[2:4]
        total = ROUNDS * (left[0] @ self.b[0] + left[1] @ self.b[1])

        offsets = 8 * np.arange(tiles)[:, None, None]
        (depths, columns), (rows, sum_columns) = layout.b, layout.sums
        a_words = _words(self.a[:, layout.a[0], layout.a[1]])
        b_words = _words(self.b[:, depths[:32], columns[:32] + offsets])
        self.fragments = np.concatenate([a_words, b_words])
        sums = total[rows, sum_columns + offsets].transpose(0, 2, 1).reshape(-1, len(rows))
        self._folded = functools.reduce(_fold, sums.astype(np.float32).view(np.uint32))
        self.operations_per_pass: int = 2 * ROUNDS * PRODUCTS_PER_ROUND * total.size * layout.depth
        """Of one team."""

    def checksums(self, passes: int, salt: int) -> NDArray[np.uint32]:
        """Of one team's members."""
        return functools.reduce(_fold, [self._folded] * passes, np.full_like(self._folded, salt))


def _fold(checksums: NDArray[np.uint32], words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return ((checksums << 5 | checksums >> 27) * np.uint32(MULTIPLIER) + words).astype(np.uint32)


def _words(elements: NDArray[np.int64]) -> NDArray[np.uint32]:
    """From (…, work-item, element) to pairs of halves, in the order (…, register, work-item)."""
    return np.ascontiguousarray(elements, np.float16).view(np.uint32).swapaxes(-1, -2).ravel()
