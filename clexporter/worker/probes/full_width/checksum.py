"""The host's side of the checksums of frame.cl."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[Any]
"""Of uint32, which numpy's type stubs lose at every shift."""

# All odd, so that a multiplication by them can be undone.
_ROW_KEY, _FIRST_FACTOR, _SECOND_FACTOR = 0x9E3779B1, 0x7FEB352D, 0x846CA68B

MACROS = {
    "ROW_KEY": f"{_ROW_KEY}u",
    "FIRST_FACTOR": f"{_FIRST_FACTOR}u",
    "SECOND_FACTOR": f"{_SECOND_FACTOR}u",
}


def lane_sums(results: Words, rows: NDArray[np.intp], salt: int) -> Words:
    """A work-item's checksum for each column of `results`, after these rows of the table."""
    terms = _scramble(results[:, rows] ^ _keys(rows))
    sums: Words = terms.sum(axis=1, dtype=np.uint32) + np.uint32(salt)
    return sums


def group_sums(sums: Words, lanes: int) -> Words:
    """A work-group's totals, if each of its work-items has these checksums."""
    terms = _scramble(sums[:, None] + np.arange(lanes, dtype=np.uint32))
    totals: Words = terms.sum(axis=1, dtype=np.uint32)
    return totals


def results_behind(sums: Words, row: int, salt: int) -> Words:
    """The results that gave these checksums, in a launch of one row."""
    x = sums - np.uint32(salt)
    x = (x ^ x >> 16) * np.uint32(pow(_SECOND_FACTOR, -1, 1 << 32))
    x = (x ^ x >> 15 ^ x >> 30) * np.uint32(pow(_FIRST_FACTOR, -1, 1 << 32))
    results: Words = x ^ x >> 16 ^ _keys(np.array([row]))
    return results


def _keys(rows: NDArray[np.intp]) -> Words:
    return rows.astype(np.uint32) * np.uint32(_ROW_KEY)


def _scramble(x: Words) -> Words:
    x = (x ^ x >> 16) * np.uint32(_FIRST_FACTOR)
    x = (x ^ x >> 15) * np.uint32(_SECOND_FACTOR)
    scrambled: Words = x ^ x >> 16
    return scrambled
