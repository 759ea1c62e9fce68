"""Comparing what the device computed with what the host expects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class WrongResult(Exception):
    pass


def expect_equal(found: NDArray[Any], expected: NDArray[Any], what: str) -> None:
    """Compare bit for bit, so that a NaN or a changed sign of zero counts too."""
    bits = f"u{found.itemsize}"
    found_bits, expected_bits = found.view(bits).ravel(), expected.view(bits).ravel()
    if np.array_equal(found_bits, expected_bits):
        return
    wrong = np.flatnonzero(found_bits != expected_bits)
    first = wrong[0]
    raise WrongResult(
        f"{len(wrong)} of {found.size} {what} are wrong; the first, at index {first}, is"
        f" {found_bits[first]:#x} instead of {expected_bits[first]:#x}"
    )
