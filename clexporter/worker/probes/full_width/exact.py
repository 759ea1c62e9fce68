"""The fused multiply-add with one rounding, which numpy lacks."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]


def fma(a: Reals, b: Reals, c: Reals) -> Reals:
    if a.dtype == np.float64:
        in_c = ctypes.PYFUNCTYPE(*[ctypes.c_double] * 4)(("fma", ctypes.CDLL(None)))
        return np.fromiter(map(in_c, a.tolist(), b.tolist(), c.tolist()), a.dtype, len(a))
    # In fp64 the product is exact. The sum is rounded to an odd number, after which a second
    # rounding gives what one alone would have.
    product = a.astype(np.float64) * b
    total = product + c
    share_of_c = total - product
    error = (product - (total - share_of_c)) + (c - share_of_c)
    is_even_and_inexact = (total.view(np.uint64) & 1 == 0) & (np.abs(error) > 0)
    odd = np.where(is_even_and_inexact, np.nextafter(total, np.copysign(np.inf, error)), total)
    return odd.astype(a.dtype)
