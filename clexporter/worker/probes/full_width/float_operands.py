"""Floating-point operands a, b and c that put every part of a multiply-add to work.

Random bits alone would not: the low half of a product hardly ever shows in a rounded result, and
two random exponents are too far apart for an addition to do anything.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clexporter.worker.probes.full_width.exact import Reals, fma

_Exponents = NDArray[np.signedinteger[Any]]
_Rows = tuple[Reals, Reals, Reals]


def draw(random: np.random.Generator, rows: int, bits: int) -> Reals:
    """Of shape (3, rows). The kinds are shuffled, so that a few rows are a sample of all."""
    drawer = _Drawer(random, rows // len(_KINDS), bits)
    with np.errstate(all="ignore"):
        operands = np.concatenate([kind(drawer) for kind in _KINDS], axis=1)
    return operands.take(random.permutation(rows), axis=1)


class _Drawer:
    def __init__(self, random: np.random.Generator, count: int, bits: int) -> None:
        self._random, self._count, self._bits = random, count, bits
        self._real, self._word = np.dtype(f"f{bits // 8}"), np.dtype(f"u{bits // 8}")
        limits = np.finfo(self._real)
        self._fraction_bits, self._least, self._most = (
            limits.nmant,
            limits.minexp,
            limits.maxexp - 1,
        )

    def every_first_factor(self) -> _Rows:
        first = self._every_exponent()
        return self._multiply_add(first, self._partner(first, 1))

    def every_second_factor(self) -> _Rows:
        a, b, c = self.every_first_factor()
        return b, a, c

    def every_product(self) -> _Rows:
        product = self._every_exponent()
        first = self._partner(product, -1)
        return self._multiply_add(first, product - first)

    def cancellation(self) -> _Rows:
        """The result is the low half of the product, so that every partial product shows."""
        a, b, _ = self.every_product()
        return a, b, -(a * b)

    def ties(self) -> _Rows:
        """The result lies halfway between two numbers, or the least bit above or below that."""
        a, b, _ = self.every_product()
        product = a * b
        to_tie = np.spacing(product) / 2 - fma(a, b, -product)
        nudge = self._between(-1, 1) * self._between(0, 1)
        return a, b, (to_tie.view(self._word) + nudge.astype(self._word)).view(self._real)

    def close_terms(self) -> _Rows:
        """a + c cancels or ties. b has a short fraction, so that a * b often ties too."""
        exponents = self._every_exponent()
        a, c = self._number(exponents), self._number(exponents + self._between(-2, 2))
        c[::4] = (a.view(self._word) ^ self._any_bits(3)).view(self._real)[::4]
        c[::8] *= -1
        return a, (self._between(5, 15) / 4).astype(self._real), c

    def everyday_sizes(self) -> _Rows:
        """Where conversions round instead of overflowing."""
        first = self._between(-2, self._bits - 2)
        return self._multiply_add(first, self._between(-4, 4))

    def extremes(self) -> _Rows:
        """Denormals, zeros, infinities, NaNs, overflows, and fractions of all ones."""
        limits = np.finfo(self._real)
        edges = [0, np.inf, np.nan, 1, 2 - limits.eps, limits.max, limits.smallest_normal]

        def operand() -> Reals:
            edge = self._random.choice(np.array(edges, self._real), self._count)
            denormal = self._any_bits(self._fraction_bits).view(self._real)
            wild, near_one = self._any_bits(self._bits).view(self._real), self._between(-2, 2)
            chosen = np.choose(self._between(0, 3), [edge, denormal, wild, self._number(near_one)])
            signed: Reals = np.where(self._between(0, 1), chosen, -chosen)
            return signed

        return operand(), operand(), operand()

    def _multiply_add(self, first: _Exponents, second: _Exponents) -> _Rows:
        """c overlaps the product, at every alignment."""
        reach = self._fraction_bits + 3
        shift = np.where(self._between(0, 1), self._between(-reach, reach), self._between(-3, 3))
        return self._number(first), self._number(second), self._number(first + second + shift)

    def _every_exponent(self) -> _Exponents:
        """Evenly spread, so that no band of exponents is missed by bad luck."""
        places = (np.arange(self._count) + self._random.random()) / self._count
        return self._least + (places * (self._most + 1 - self._least)).astype(np.int64)

    def _partner(self, exponents: _Exponents, sign: int) -> _Exponents:
        """Exponents that stay in range when added to these, or subtracted from them."""
        ends = sign * (self._least - exponents), sign * (self._most - exponents)
        low, high = np.clip(np.sort(ends, axis=0), self._least, self._most)
        partners: _Exponents = self._random.integers(low, high + 1)
        return partners

    def _number(self, exponents: _Exponents) -> Reals:
        """With a random sign and fraction."""
        biased = (exponents.clip(self._least, self._most) + self._most).astype(self._word)
        sign = self._any_bits(1) << (self._bits - 1)
        bits = sign | biased << self._fraction_bits | self._any_bits(self._fraction_bits)
        number: Reals = bits.view(self._real)
        return number

    def _between(self, least: int, most: int) -> _Exponents:
        return self._random.integers(least, most + 1, self._count)

    def _any_bits(self, count: int) -> NDArray[Any]:
        return self._random.integers(0, 1 << count, self._count, self._word)


_KINDS = (
    _Drawer.every_first_factor,
    _Drawer.every_second_factor,
    _Drawer.every_product,
    _Drawer.cancellation,
    _Drawer.ties,
    _Drawer.close_terms,
    _Drawer.everyday_sizes,
    _Drawer.extremes,
)
