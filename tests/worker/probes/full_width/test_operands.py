"""The tables put every bit to work, and the host's results are the exact ones."""

from fractions import Fraction

import numpy as np
import pytest

from clexporter.worker.probes.full_width import floats
from clexporter.worker.probes.runtime.claims import FloatClaims

EVERYTHING = FloatClaims(rounds_to_nearest=True, denormals=True, infinities=True)
ROWS = 2048

pytestmark = pytest.mark.parametrize("bits", [16, 32, 64])


def draw(bits, claims=EVERYTHING):
    """The table, and its a, b, c and fma as numbers."""
    table = floats.table(np.random.default_rng(bits), ROWS, bits, claims, claims)
    return table, np.array([*table.operands, table.operations[0].results]).view(f"f{bits // 8}")


def rounding_errors(values):
    """Of each finite fma, as a share of the way to the next number, with the result's last bit."""
    for row in values.T[np.isfinite(values).all(axis=0)]:
        a, b, c, result = (Fraction(float(each)) for each in row)
        error = a * b + c - result
        with np.errstate(all="ignore"):
            neighbour = np.nextafter(row[3], row.dtype.type(np.inf if error > 0 else -np.inf))
        if np.isfinite(neighbour):
            last_bit = int(row[3].view(f"u{row.itemsize}")) & 1
            yield error / (Fraction(float(neighbour)) - result), last_bit


def test_hosts_fma_rounds_once_to_nearest_and_meets_many_ties(bits):
    errors = list(rounding_errors(draw(bits)[1]))
    ties = [last_bit for error, last_bit in errors if error == Fraction(1, 2)]
    assert max(error for error, _ in errors) == Fraction(1, 2)
    assert len(ties) > 100
    assert not any(ties)


def test_every_bit_of_every_operand_and_result_is_both_0_and_1(bits):
    words = draw(bits)[1].view(f"u{bits // 8}")
    shares = [(words >> bit & 1).mean(axis=1) for bit in range(bits)]
    assert np.min(shares) > 0.1
    assert np.max(shares) < 0.9


def test_every_band_of_16_exponents_is_met(bits):
    values = draw(bits)[1]
    limits = np.finfo(values.dtype)
    for each in values:
        exponents = np.abs(each).view(f"u{bits // 8}") >> limits.nmant
        assert len(np.unique(exponents // 16)) == 2 * limits.maxexp // 16


@pytest.mark.parametrize("denormals", [False, True])
@pytest.mark.parametrize("infinities", [False, True])
def test_denormals_and_infinities_appear_only_where_they_are_claimed(bits, denormals, infinities):
    values = draw(bits, FloatClaims(True, denormals, infinities))[1]
    tiny = (np.abs(values) < np.finfo(values.dtype).smallest_normal) & (values != 0)
    assert tiny.any(axis=1).tolist() == [denormals] * 4
    assert np.isinf(values).any(axis=1).tolist() == [infinities] * 4
    assert np.isnan(values).any(axis=1).tolist() == [infinities] * 4


def test_host_checks_only_what_opencl_fixes(bits):
    def by_vote_alone(claims):
        table = floats.table(np.random.default_rng(1), 64, bits, claims, claims)
        return {each.name for each in table.operations if each.results is None}

    assert by_vote_alone(EVERYTHING) == (set() if bits == 64 else {"divide", "square root"})
    assert by_vote_alone(FloatClaims()) >= {"fma", "add", "multiply", "divide", "square root"}
