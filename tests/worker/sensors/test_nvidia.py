from dataclasses import replace

import pytest

from clexporter.model.device import NVIDIA
from clexporter.model.reading import Clock, Link, Reading, Throttle
from tests.hardware import Processes
from tests.worker.sensors.reader import address

MIB = 1 << 20
ONES_32, ONES_64 = 2**32 - 1, 2**64 - 1


def test_every_sensor_is_read_in_base_units(nvml, reader):
    card = nvml.add(
        uuid="ABCDEF01-2345-6789-ABCD-EF0123456789",
        serial="1650123",
        exclusive=True,
        utilization=7,
        memory_used=100 * MIB,
        power=71.5,
        max_memory_clock=3201,
        corrected_errors=5,
        uncorrected_errors=2,
        rows_remapped_corrected=3,
        rows_remapped_uncorrected=1,
        remap_pending=True,
    )
    assert reader.read(card) == Reading(
        address=address(card),
        model="NVIDIA Simulated",
        uuid="abcdef01-2345-6789-abcd-ef0123456789",
        serial="1650123",
        vbios="96.00.74.00.01",
        exclusive=True,
        busy=False,
        utilization_ratio=0.07,
        memory_used_bytes=100 * MIB,
        memory_free_bytes=(16384 - 600 - 100) * MIB,
        temperature_celsius=35,
        slowdown_temperature_celsius=89,
        power_watts=71.5,
        power_limit_watts=700,
        clocks_hertz={Clock.CORE: 345e6, Clock.MEMORY: 2619e6},
        max_clocks_hertz={Clock.CORE: 1980e6, Clock.MEMORY: 3201e6},
        memory_bus_bits=5120,
        throttles=frozenset(),
        link=Link(16, 16),
        corrected_errors=5,
        uncorrected_errors=2,
        rows_remapped_corrected=3,
        rows_remapped_uncorrected=1,
        remap_pending=True,
        remap_failed=False,
    )


def test_each_throttle_reason_has_its_name_and_idle_clocks_have_none(nvml, reader):
    card = nvml.add()
    for cause in Throttle:
        card.set(throttles={cause, "idle", "application_clocks"})
        assert reader.read(card).throttles == {cause}


def test_value_that_is_unsupported_or_a_sentinel_loses_only_itself(nvml, reader):
    card = nvml.add()
    whole, sound = reader.read(card), card.sensors
    for sensor, nonsense, lost in [
        ("temperature", ONES_32, {"temperature_celsius": None}),
        ("slowdown_temperature", 0, {"slowdown_temperature_celsius": None}),
        ("power", ONES_32 / 1000, {"power_watts": None}),
        ("power_limit", 0, {"power_limit_watts": None}),
        ("utilization", ONES_32, {"utilization_ratio": None}),
        ("core_clock", ONES_32, {"clocks_hertz": {Clock.MEMORY: 2619e6}}),
        ("memory_bus_bits", 0, {"memory_bus_bits": None}),
        ("corrected_errors", ONES_64, {"corrected_errors": None}),
        ("serial", "0000000000000", {"serial": ""}),
        ("serial", "N/A", {"serial": ""}),
        ("model", b"\xff\xfe", {"model": ""}),
    ]:
        for value in (None, nonsense):
            card.set(**vars(sound) | {sensor: value})
            assert reader.read(card) == replace(whole, **lost), (sensor, value)


def test_drivers_text_is_one_printable_line(nvml, reader):
    assert reader.read(nvml.add(model=" H100\n\x1b[2J ")).model == "H100  [2J"


def test_lost_card_loses_only_itself(nvml, reader):
    lost, sound = nvml.add(0x17, on_bus=False), nvml.add(0x3B, on_bus=False)
    lost.fail("lost")
    readings = reader.read_all(lost, sound, vendor=NVIDIA)
    assert [(each.address, each.temperature_celsius) for each in readings] == [(address(sound), 35)]


def test_old_driver_is_asked_by_the_names_that_it_knows(nvml, reader):
    card = nvml.add(processes=[123], throttles={"power_brake"}, memory_used=MIB)
    newer = ("CurrentClocksEventReasons", "MemoryInfo_v2", "ComputeRunningProcesses_v3")
    card.fail("no_such_function", *newer)
    reading = reader.read(card)
    assert reading.busy
    assert reading.throttles == {Throttle.POWER_BRAKE}
    assert reading.memory_used_bytes == 601 * MIB


def test_card_in_mig_mode_is_read_without_its_utilization(nvml, reader):
    card = nvml.add(mig=True)
    card.fail("no_permission", "ComputeRunningProcesses", "MemoryInfo")
    reading = reader.read(card)
    assert (reading.mig, reading.temperature_celsius) == (True, 35)
    assert (reading.utilization_ratio, reading.busy) == (None, None)


@pytest.mark.parametrize(
    ("sensors", "busy"),
    [
        pytest.param({"processes": [123]}, True, id="job between kernels"),
        pytest.param({"processes": range(1, 101)}, True, id="many jobs"),
        pytest.param({"processes": {123: ONES_64}}, True, id="job of unknown size"),
        pytest.param({"graphics_processes": [7], "utilization": 60}, True, id="game"),
        pytest.param({"graphics_processes": [7], "utilization": 4}, False, id="idle desktop"),
        pytest.param({"processes": [7], "graphics_processes": [7]}, False, id="idle browser"),
        pytest.param({"processes": [7, 8], "graphics_processes": [7]}, True, id="job on a desktop"),
        pytest.param({"processes": [50]}, False, id="MPS server alone"),
        pytest.param({"processes": [50], "mps_clients": [123]}, True, id="MPS client"),
        pytest.param({"processes": [50], "mps_clients": None}, True, id="MPS clients unknown"),
        pytest.param({"memory_used": 900 * MIB}, False, id="memory that no process holds"),
        pytest.param({"processes": None, "memory_used": 900 * MIB}, True, id="list refused"),
    ],
)
def test_busy_means_that_a_job_is_on_the_card(machine, nvml, reader, sensors, busy):
    Processes(machine).add(50, name="nvidia-cuda-mps-server")
    assert reader.read(nvml.add(**sensors)).busy is busy


@pytest.mark.parametrize(
    ("sensors", "busy"),
    [
        pytest.param({}, True, id="job in another container"),
        pytest.param({"display": True}, False, id="desktop outside the container"),
        pytest.param({"graphics_processes": {7: 800 * MIB}}, False, id="listed desktop"),
        pytest.param({"memory_used": 4 * MIB}, False, id="idle"),
    ],
)
def test_in_a_container_memory_in_use_betrays_an_unlisted_job(machine, nvml, reader, sensors, busy):
    Processes(machine).enter_container()
    assert reader.read(nvml.add(**{"memory_used": 900 * MIB} | sensors)).busy is busy


def test_old_drivers_reserve_is_not_taken_for_a_job(machine, nvml, reader):
    Processes(machine).enter_container()
    card = nvml.add()
    card.fail("no_such_function", "MemoryInfo_v2")
    assert reader.read(card).busy is False
