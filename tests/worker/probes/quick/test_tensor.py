"""No simulator has tensor cores. These cover the host's half; benchmarks/ runs the card's."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

from clexporter.model.findings import Findings
from clexporter.worker.probes.quick import tensor
from clexporter.worker.probes.quick.tensor_instructions import MMA, WGMMA, instructions
from clexporter.worker.probes.quick.tensor_products import ROUNDS, Products
from clexporter.worker.probes.runtime.timing import Sample, Stopwatch
from clexporter.worker.probes.runtime.verify import WrongResult
from tests.health.values import A, device
from tests.simulator import nvidia_gpu

UNITS = 4


@pytest.mark.parametrize("instruction", [WGMMA, *MMA.values()])
def test_layout_holds_each_element_and_the_sums_stay_exact(instruction):
    layout = instruction.layout
    for places, size in ((layout.a, layout.depth), (layout.sums, 8)):
        held = sorted(zip(places[0].ravel(), places[1].ravel(), strict=True))
        assert held == [(row, column) for row in range(layout.rows) for column in range(size)]

    products = Products(instruction, np.random.default_rng(1))
    steps = np.cumsum([products.a[i] @ products.b[i % 2] for i in range(6)], axis=0)
    assert np.array_equal(products.a.astype(np.float16), products.a)
    assert 0 < ROUNDS * abs(steps[-1]).max() + abs(steps).max() < 2**23


def test_each_architecture_gets_its_own_instruction():
    chosen = {cc: instructions(cc) for cc in [None, (6, 1), (7, 0), (7, 5), (9, 0), (10, 0)]}
    assert list(chosen.values()) == [
        [],
        [],
        [MMA[7, 0]],
        [MMA[7, 5]],
        [WGMMA, MMA[8, 0]],
        [MMA[8, 0]],
    ]


def test_driver_that_refuses_the_code_is_no_fault(machine):
    hopper = {
        "CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV": 9,
        "CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV": 0,
    }
    machine.add_driver("nvidia", nvidia_gpu(**hopper))
    status, devices = machine.check()
    [card] = devices.values()
    assert (status, "tensor" in card["results"]) == (0, False)
    assert card["left_out"] == ["tensor: the driver does not accept wgmma"]


@pytest.fixture
def hopper(monkeypatch):
    """A session whose card gives the right checksums, but for what `spoil` does to them."""
    latest = SimpleNamespace()

    def remembered(instruction, random):
        latest.products = Products(instruction, random)
        return latest.products

    def launch(instruction, items, group_size, checksums, fragments, passes, salt, trace):
        latest.found = np.resize(latest.products.checksums(passes, salt), (items // 256, 256))
        session.spoil(instruction, latest.found)
        return Sample(0.001, 0.001)

    def download(target, buffer):
        is_trace = target.shape[-1] == 3
        groups = np.arange(len(target))[:, None]
        target[:] = groups % UNITS if is_trace else latest.found.reshape(target.shape)

    monkeypatch.setattr(tensor, "_build", lambda session, instruction: instruction)
    monkeypatch.setattr(tensor, "Products", remembered)
    session = SimpleNamespace(
        device=device(A, compute_capability=(9, 0), compute_units=UNITS),
        findings=Findings(),
        stopwatch=Stopwatch(),
        random=np.random.default_rng(2),
        seed=lambda: 7,
        buffer=lambda size: contextlib.nullcontext(size),
        upload=lambda source, buffer: None,
        launch=launch,
        download=download,
    )
    return session


def test_wgmma_that_is_wrong_alike_everywhere_is_the_drivers_doing(hopper):
    def spoil_every_second_team(instruction, found):
        found[:, 128:] += instruction is WGMMA

    hopper.spoil = spoil_every_second_team
    assert tensor.run(hopper) == {}
    assert "points at the driver" in hopper.findings.left_out[0]


def test_mma_sync_confirms_a_wrong_wgmma(hopper):
    hopper.spoil = lambda instruction, found: np.add(found, True, out=found)
    with pytest.raises(WrongResult, match=r"mma\.sync"):
        tensor.run(hopper)


def test_repeat_that_differs_confirms_a_wrong_wgmma(hopper):
    errors = iter(np.uint32([1, 2]))
    hopper.spoil = lambda instruction, found: np.add(found, next(errors), out=found)
    with pytest.raises(WrongResult, match="wgmma"):
        tensor.run(hopper)


def test_unit_that_differs_from_the_others_is_named(hopper):
    hopper.spoil = lambda instruction, found: np.add(found[2, :1], True, out=found[2, :1])
    with pytest.raises(WrongResult, match=r"1 of 1024 checksums .* on compute unit 2"):
        tensor.run(hopper)
