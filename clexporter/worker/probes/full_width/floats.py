"""Operands and results for floats.cl."""

import numpy as np
from numpy.typing import NDArray

from clexporter.worker.probes.full_width import float_operands
from clexporter.worker.probes.full_width.exact import Reals, fma
from clexporter.worker.probes.full_width.table import Bits, Operation, Table
from clexporter.worker.probes.runtime.claims import FloatClaims


@np.errstate(all="ignore")
def table(
    random: np.random.Generator, rows: int, bits: int, claims: FloatClaims, single: FloatClaims
) -> Table:
    """`single` is what the device claims for fp32, through which the other types convert."""
    operands = float_operands.draw(random, rows, bits)
    fused = fma(*operands)
    if not (claims.denormals and claims.infinities):
        a, b, c = operands
        values = np.array([a, b, c, fused, a + c, a * b])
        kept = np.resize(np.flatnonzero(_within(claims, values).all(axis=0)), rows)
        operands, fused = operands.take(kept, axis=1), fused[kept]

    word, signed = np.dtype(f"u{bits // 8}"), np.dtype(f"i{bits // 8}")
    a, b, c = operands

    def rounded(values: Reals, is_fixed: bool = True) -> Bits | None:
        if not (claims.rounds_to_nearest and is_fixed):
            return None
        return np.where(np.isnan(values), word.type(np.iinfo(signed).max), values.view(word))

    order = (a < c) | (a == c) << 1 | (a > c) << 2
    in_range = np.where(np.abs(a) < 2.0 ** (bits - 2), a, 0)
    integers = b.view(signed) >> (c.view(signed) & 7)
    operations = [
        Operation("fma", "abc", rounded(fused)),
        Operation("add", "ac", rounded(a + c)),
        Operation("multiply", "ab", rounded(a * b)),
        # Only in fp64 must these two be rounded correctly.
        Operation("divide", "ab", rounded(a / b, bits == 64)),
        Operation("square root", "a", rounded(np.sqrt(np.abs(a)), bits == 64)),
        Operation("compare", "ac", order.astype(word)),
        Operation("conversion to an integer", "a", np.rint(in_range).astype(signed).view(word)),
        Operation("conversion from an integer", "bc", rounded(integers.astype(a.dtype))),
    ]
    single_is_exact = single.rounds_to_nearest and single.denormals and single.infinities
    if bits == 64:
        narrowed = rounded(a.astype(np.float32).astype(a.dtype), single_is_exact)
        operations.append(Operation("conversion to fp32", "a", narrowed))
    elif bits == 16:
        longer = (a.astype(np.float32).view(np.uint32) | b.view(word) & 0x1FFF).view(np.float32)
        narrowed = rounded(longer.astype(a.dtype), claims.infinities)
        operations.append(Operation("conversion from fp32", "ab", narrowed))
    return Table(operands.view(word), operations)


def _within(claims: FloatClaims, values: Reals) -> NDArray[np.bool_]:
    """A device without denormals may flush a result that would round up to a normal number."""
    too_small = np.abs(values) <= np.finfo(values.dtype).smallest_normal
    within: NDArray[np.bool_] = (claims.denormals | ~too_small) & (
        claims.infinities | np.isfinite(values)
    )
    return within
