import numpy as np

from clexporter.worker.probes.full_width.exact import fma


def test_fma_is_not_rounded_twice():
    """The product is a tie in fp32, and c, which breaks it, is lost in a sum in fp64."""
    factor = np.float32([1 + 2**-12] * 3)
    results = fma(factor, factor, np.float32([2**-80, 0, -(2**-80)]))
    assert results.tolist() == [1 + 2**-11 + 2**-23, 1 + 2**-11, 1 + 2**-11]
