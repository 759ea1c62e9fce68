from dataclasses import replace

import pytest

from clexporter.model.reading import Clock, Link, Reading
from tests.hardware import AmdCard, tree
from tests.worker.sensors.reader import address, read_here

MIB = 1 << 20


def test_every_sensor_is_read_in_base_units(machine):
    card = AmdCard(
        machine, serial="PCB0123", utilization=3, corrected_errors=4, uncorrected_errors=1
    )
    assert read_here(machine, card) == Reading(
        address=address(card),
        model="Radeon Simulated",
        serial="PCB0123",
        vbios="113-D67301-063",
        busy=False,
        utilization_ratio=0.03,
        memory_used_bytes=10 * MIB,
        memory_free_bytes=(16384 - 10) * MIB,
        temperature_celsius=41,
        slowdown_temperature_celsius=110,
        power_watts=42,
        power_limit_watts=300,
        clocks_hertz={Clock.CORE: 800e6, Clock.MEMORY: 1600e6},
        max_clocks_hertz={Clock.CORE: 1700e6, Clock.MEMORY: 1600e6},
        link=Link(16, 16),
        corrected_errors=4,
        uncorrected_errors=1,
    )


def test_other_models_files_stand_in(machine):
    card = AmdCard(machine, serial="0", unique_id="9a3c51f0", temperature=None, power=None)
    card.pci.write({"hwmon/hwmon4/power1_input": 55_000_000})
    reading = read_here(machine, card)
    assert (reading.serial, reading.power_watts) == ("9a3c51f0", 55)
    assert (reading.temperature_celsius, reading.slowdown_temperature_celsius) == (38, 100)


def test_sentinels_lose_only_themselves(machine):
    card = AmdCard(machine)
    whole = read_here(machine, card)
    card.set(
        utilization=65535, power=65535, temperature=511, edge_temperature=511, unique_id="0000"
    )
    assert read_here(machine, card) == replace(
        whole,
        utilization_ratio=None,
        power_watts=None,
        temperature_celsius=None,
        slowdown_temperature_celsius=None,
        serial="",
    )


@pytest.mark.parametrize(
    ("card", "busy"),
    [
        pytest.param({"processes": [123]}, True, id="job between kernels"),
        pytest.param({"utilization": 80}, True, id="job outside ROCm"),
        pytest.param({"utilization": 4, "memory_used": 900 * MIB}, False, id="idle desktop"),
        pytest.param({"kfd": False}, False, id="no KFD"),
        pytest.param({"kfd": False, "utilization": None}, None, id="nothing tells"),
    ],
)
def test_busy_means_that_a_job_is_on_the_card(machine, card, busy):
    assert read_here(machine, AmdCard(machine, **card)).busy is busy


def test_job_makes_only_its_own_card_busy(machine):
    cards = [AmdCard(machine, 0xC1), AmdCard(machine, 0xC2), AmdCard(machine, 0xC1, domain=1)]
    held = zip(cards, (2048 * MIB, 4096, 0), strict=True)
    tree.write(cards[0].kfd / "proc/123", {f"vram_{card.gpu_id}": size for card, size in held})
    assert [read_here(machine, card).busy for card in cards] == [True, False, False]


def test_job_on_one_partition_makes_the_card_busy(machine):
    card = AmdCard(machine)
    tree.write(card.kfd, {"proc/123/queues/0/gpuid": card.add_partition()})
    assert read_here(machine, card).busy
