"""The fused multiply-add with one rounding, which numpy lacks."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]

_C_FUNCTIONS = {4: ("fmaf", ctypes.c_float), 8: ("fma", ctypes.c_double)}


def fma(a: Reals, b: Reals, c: Reals) -> Reals:
    if a.itemsize == 2:
        # A sum that is near a tie in half precision fits in 53 bits, so it is rounded only once.
        return (a.astype(np.float64) * b + c).astype(np.float16)
    name, real = _C_FUNCTIONS[a.itemsize]
    function = ctypes.PYFUNCTYPE(real, real, real, real)((name, ctypes.CDLL(None)))
    return np.fromiter(map(function, a.tolist(), b.tolist(), c.tolist()), a.dtype, len(a))
