import numpy as np
import pytest

from clexporter.worker.probes.deep.matrix import check_product
from clexporter.worker.probes.runtime.verify import WrongResult


@pytest.mark.parametrize("bit", range(32))
def test_any_flipped_bit_of_an_entry_is_found(bit):
    random = np.random.default_rng(bit)
    a, b = random.integers(-63, 64, (2, 32, 32)).astype(np.float32)
    a[5] = 0
    c = a @ b + np.float32(0)  # no negative zero
    check_product(a, b, c, random)
    for row in (4, 5):
        wrong = c.copy()
        wrong.view(np.uint32)[row, 7] ^= np.uint32(1 << bit)
        with pytest.raises(WrongResult):
            check_product(a, b, wrong, random)


def test_errors_that_cancel_in_a_row_are_found_and_placed():
    a = b = np.ones((32, 32), np.float32)
    c = a @ b
    c[3, 8:10] += (1, -1)
    with pytest.raises(WrongResult, match="row 3, has 33 instead of 32 in column 8"):
        check_product(a, b, c, np.random.default_rng(0))
