import pytest

from clexporter.health.limits import peaks
from clexporter.model.reading import Clock
from tests.health.values import A, device, reading

HOPPER = {"compute_capability": (9, 0), "compute_units": 132, "max_clock_hertz": 1_980_000_000}


def test_peaks_of_an_h100_are_those_of_its_data_sheet():
    sensors = reading(max_clocks_hertz={Clock.MEMORY: 2619e6}, memory_bus_bits=5120)
    found = peaks(device(A, **HOPPER), sensors)
    assert [found[test] for test in ("fp32", "fp64", "memory_read")] == pytest.approx(
        [66.9e12, 33.5e12, 3.35e12], rel=0.002
    )


@pytest.mark.parametrize(
    ("changes", "known"),
    [
        ({"name": "NVIDIA H20"}, {"fp32"}),
        ({"name": "NVIDIA H200"}, {"fp32", "fp64"}),
        ({"compute_capability": (99, 0)}, set()),
        ({"max_clock_hertz": None}, set()),
        ({"compute_capability": None, "name": "gfx906:xnack-"}, {"fp32"}),
        ({"compute_capability": None, "name": "gfx90a"}, set()),
    ],
)
def test_peak_that_is_not_known_is_left_out(changes, known):
    assert peaks(device(A, **HOPPER | changes), None).keys() == known
