"""Operands and results for integers.cl. OpenCL fixes every one of them."""

import numpy as np

from clexporter.worker.probes.full_width.table import Operation, Table


def table(random: np.random.Generator, rows: int, bits: int) -> Table:
    word, signed = np.dtype(f"u{bits // 8}"), np.dtype(f"i{bits // 8}")

    def draw(*shape: int, below: int = 1 << bits) -> np.ndarray:
        return random.integers(0, below, shape, word)

    operands = draw(3, rows)
    # Long runs of ones and of zeros, which even odds hardly ever give, make the longest carries.
    operands[:2, 1::4] |= np.bitwise_or.reduce(draw(3, 2, rows // 4))
    operands[:2, 3::8] >>= draw(2, rows // 8, below=bits)
    a, b, c = operands
    leading_zeros = draw(rows, below=bits)
    c[:] = (c | word.type(1 << (bits - 1))) >> leading_zeros  # divisors of every size, but not 0

    high = (a.astype(object) * b.astype(object) >> bits).astype(word)
    signed_high = high - (a >> (bits - 1)) * b - (b >> (bits - 1)) * a
    places = b % bits
    return Table(
        operands,
        (
            Operation("multiply", "ab", a * b),
            Operation("multiply (high half)", "ab", high),
            Operation("signed multiply (high half)", "ab", signed_high),
            Operation("add", "ab", a + b),
            Operation("divide", "ac", a // c),
            Operation("modulo", "bc", b % c),
            Operation("shift left", "ab", a << places),
            Operation(
                "signed shift right", "ab", (a.view(signed) >> places.view(signed)).view(word)
            ),
            Operation("rotate", "ab", a << places | a >> (bits - places) % bits),
            Operation("bit logic", "abc", (a & b) ^ (~a | c)),
            Operation("count of leading zeros", "c", leading_zeros),
        ),
    )
