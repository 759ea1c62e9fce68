"""The number formats of the matrix units: what each can hold, and its bits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_SUM_DTYPES: dict[str, type[np.generic]] = {"f32": np.float32, "f64": np.float64, "s32": np.int32}


@dataclass(frozen=True)
class Format:
    operand_type: str
    """As PTX spells it."""
    sum_type: str
    bits: int
    encode: Callable[[Values], NDArray[Any]]
    """From values that the format holds exactly to elements with their bits."""
    precision: int
    """Significant bits, the hidden one included."""
    least_step: float
    largest: float
    exact_amplitude: int
    """With whole numbers up to this, the sums stay exact by at least twelve standard deviations."""
    exponent_spread: int
    """How far each row, column and depth may be scaled, in powers of two, without an overflow."""
    typical: float = 0.25
    """The standard deviation of random operands before they are scaled."""

    @property
    def per_register(self) -> int:
        return max(32 // self.bits, 1)

    @property
    def sum_dtype(self) -> type[np.generic]:
        return _SUM_DTYPES[self.sum_type]

    def nearest(self, values: Values) -> Values:
        _, exponents = np.frexp(values)
        steps = np.maximum(np.ldexp(1.0, exponents - self.precision), self.least_step)
        rounded: Values = np.rint(values / steps) * steps
        return rounded.clip(-self.largest, self.largest)


def _as(dtype: type[np.generic]) -> Callable[[Values], NDArray[Any]]:
    return lambda values: values.astype(dtype)


def _bf16(values: Values) -> NDArray[np.uint16]:
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def _e4m3(values: Values) -> NDArray[np.uint8]:
    half = (values / 2**8).astype(np.float16).view(np.uint16)  # its exponent's bias is 8 more
    return (half >> 8 & 0x80 | half >> 7 & 0x7F).astype(np.uint8)


FP16 = Format("f16", "f32", 16, _as(np.float16), 11, 2.0**-24, 65504, 511, 6)
BF16 = Format("bf16", "f32", 16, _bf16, 8, 2.0**-133, 2.0**127, 127, 50)
FP8 = Format("e4m3", "f32", 8, _e4m3, 4, 2.0**-9, 448, 7, 3, typical=0.5)  # sums keep only 13 bits
TF32 = Format("tf32", "f32", 32, _as(np.float32), 11, 2.0**-136, 2.0**127, 511, 50)
INT8 = Format("s8", "s32", 8, _as(np.int8), 7, 1, 127, 63, 0, typical=40)
FP64 = Format("f64", "f64", 64, _as(np.float64), 53, 2.0**-1074, 2.0**1023, 2**22, 480)

FORMATS = {
    "tensor": FP16,
    "tensor_bf16": BF16,
    "tensor_fp8": FP8,
    "tensor_tf32": TF32,
    "tensor_int8": INT8,
    "tensor_fp64": FP64,
}
"""By the name of the test."""
