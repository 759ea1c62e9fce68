import numpy as np
import pytest

from clexporter.worker.probes.deep.functions import FUNCTIONS, check_bound
from clexporter.worker.probes.runtime.inconclusive import Inconclusive

[SQRT] = [each for each in FUNCTIONS if each.expression == "sqrt(x)"]
NINE = np.array([[9, 0]], np.float32)


def three_and(ulps):
    return (np.array([3], np.float32).view(np.int32) + ulps).view(np.float32)


@pytest.mark.parametrize(("full_profile", "bound"), [(True, 3), (False, 4)])
@pytest.mark.parametrize("sign", [1, -1])
def test_bound_is_the_profiles_own(full_profile, bound, sign):
    check_bound(SQRT, NINE, three_and(sign * bound), full_profile)
    with pytest.raises(Inconclusive, match=f"{bound + 1} ulp off, where OpenCL allows {bound}"):
        check_bound(SQRT, NINE, three_and(sign * (bound + 1)), full_profile)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_result_that_is_no_number_is_out_of_bounds(value):
    with pytest.raises(Inconclusive):
        check_bound(SQRT, NINE, np.array([value], np.float32), full_profile=False)
