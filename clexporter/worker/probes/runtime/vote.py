"""Work-groups that did the same work vote on its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Vote:
    unanimous: bool
    majority: NDArray[Any] | None
    """The bits that more than half of the work-groups gave, if there are such."""
    outvoted: tuple[int, ...]
    """The work-groups that differ from the majority. Without a majority nobody is outvoted."""
    disputed: tuple[int, ...]
    """The places in a flattened result at which any two work-groups differ."""


def vote(results: NDArray[Any]) -> Vote:
    """Compare bit for bit. The first axis of `results` counts the work-groups."""
    bits = results.view(f"u{results.itemsize}")
    flat = bits.reshape(len(bits), -1)
    differs = flat != flat[0]
    if not differs.any():
        return Vote(True, bits[0], (), ())
    disputed = tuple(np.flatnonzero(differs.any(axis=0)).tolist())
    # A value that more than half of them gave is also the median.
    median = np.sort(flat, axis=0)[len(flat) // 2]
    others = np.flatnonzero((flat != median).any(axis=1))
    if 2 * len(others) >= len(flat):
        return Vote(False, None, (), disputed)
    return Vote(False, median.reshape(bits.shape[1:]), tuple(others.tolist()), disputed)


def hexadecimal(value: np.generic) -> str:
    """The bits of a value, with as many digits as its type has."""
    return f"0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}x}"
