import contextlib
import re
from dataclasses import replace
from pathlib import Path

import pynvml
import pytest

from clexporter.model.hardware.device import NVIDIA
from clexporter.model.hardware.reading import Clock, Fabric, Link, Reading, Throttle
from clexporter.worker.sensors import nvidia
from testbed.hardware import Pci, Processes
from tests.worker.sensors.reader import Reader, address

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
        memory_utilization=25,
        encoder=3,
        decoder=4,
        activity={"engine": 98, "compute_units": 94, "tensor": 91, "memory": 18},
        throttled_seconds={"power_cap": 27, "software_thermal": 2, "power_brake": 0.5},
        pcie_replays=9,
        sram_corrected_errors=6,
        sram_uncorrected_errors=7,
        banks_without_spare_rows=8,
        unrepairable=True,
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
        link=Link(16, 16, False, 4, 4),
        processes=(),
        memory_utilization_ratio=0.25,
        codec_utilization_ratios={"encoder": 0.03, "decoder": 0.04},
        activity_ratios={"engine": 0.98, "compute_units": 0.94, "tensor": 0.91, "memory": 0.18},
        memory_reserved_bytes=600 * MIB,
        memory_temperature_celsius=34,
        energy_joules=3056,
        clocks_locked=False,
        throttled_seconds={
            "power_cap": 27,
            "software_thermal": 2,
            "hardware_thermal": 0,
            "power_brake": 0.5,
        },
        pcie_replays=9,
        pcie_bytes_per_second={"transmit": 400 * 1024, "receive": 500 * 1024},
        recovery_action="none",
        linkless=True,
        inforom_corrupt=False,
        sram_corrected_errors=6,
        sram_uncorrected_errors=7,
        sram_threshold_exceeded=False,
        banks_without_spare_rows=8,
        repair_pending=False,
        unrepairable=True,
        corrected_errors=5,
        uncorrected_errors=2,
        rows_remapped_corrected=3,
        rows_remapped_uncorrected=1,
        remap_pending=True,
        remap_failed=False,
    )


@pytest.mark.parametrize(("activity", "glimpses"), [({}, 0), (None, 2)])
def test_pcie_traffic_is_glimpsed_only_where_no_mean_is_known(nvml, reader, activity, glimpses):
    card = nvml.add(activity=activity, pcie_kibibytes_per_second=(2048, 512))
    assert reader.read(card).pcie_bytes_per_second == {"transmit": 2 * MIB, "receive": MIB / 2}
    assert sum(call.query.startswith("PcieThroughput") for call in nvml.calls()) == glimpses


def test_each_throttle_reason_has_its_name_and_idle_clocks_have_none(nvml, reader):
    card = nvml.add(activity=None)
    for cause in Throttle:
        card.set(throttles={cause, "idle", "application_clocks"})
        assert reader.read(card).throttles == {cause}


def test_value_that_is_unsupported_or_a_sentinel_loses_only_itself(nvml, reader):
    card = nvml.add(activity=None)
    whole, sound = reader.read(card), card.sensors
    for sensor, nonsense, lost in [
        ("temperature", ONES_32, {"temperature_celsius": None}),
        ("slowdown_temperature", 0, {"slowdown_temperature_celsius": None}),
        ("power", ONES_32 / 1000, {"power_watts": None}),
        ("power_limit", 0, {"power_limit_watts": None}),
        ("core_clock", ONES_32, {"clocks_hertz": {Clock.MEMORY: 2619e6}}),
        ("memory_bus_bits", 0, {"memory_bus_bits": None}),
        ("corrected_errors", ONES_64, {"corrected_errors": None}),
        ("serial", "0000000000000", {"serial": ""}),
        ("memory_temperature", 0, {"memory_temperature_celsius": None}),
        ("pcie_replays", ONES_64, {"pcie_replays": None}),
        ("encoder", ONES_32, {"codec_utilization_ratios": {"decoder": 0}}),
        ("recovery_action", ONES_32, {"recovery_action": None}),
        ("unrepairable", ONES_32, {"unrepairable": None}),
        ("serial", "N/A", {"serial": ""}),
        ("model", b"\xff\xfe", {"model": ""}),
    ]:
        for value in (None, nonsense):
            card.set(**vars(sound) | {sensor: value})
            assert reader.read(card) == replace(whole, **lost), (sensor, value)


def test_sentinel_for_the_utilization_leaves_that_of_the_memory(nvml, reader):
    reading = reader.read(nvml.add(utilization=ONES_32, memory_utilization=5))
    assert (reading.utilization_ratio, reading.memory_utilization_ratio) == (None, 0.05)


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
        pytest.param({"utilization": 100}, False, id="idle L40S that reports 100%"),
        pytest.param({"utilization": 100, "memory_used": 500 * MIB}, True, id="unlisted job"),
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


@pytest.mark.parametrize("in_container", [False, True])
@pytest.mark.parametrize("sign", [{"numa_node": 1}, {"model": "NVIDIA GH200 480GB"}])
def test_memory_that_is_a_numa_node_shows_no_job(machine, nvml, reader, sign, in_container):
    if in_container:
        Processes(machine).enter_container()
    card = nvml.add(memory_total=96 << 30, memory_used=30 << 30, **sign)
    assert reader.read(card).busy is False
    card.set(processes=[123])
    assert reader.read(card).busy


def test_list_of_processes_is_whole_only_in_the_hosts_namespace(machine, nvml, reader):
    card = nvml.add()
    assert not reader.read(card).hides_processes
    Processes(machine).enter_container()
    assert reader.read(card).hides_processes


def test_mps_is_seen_by_its_server_or_by_a_client(machine, nvml, reader):
    Processes(machine).add(50, name="nvidia-cuda-mps-server")
    signs = [{"processes": [50]}, {"mps_clients": [123]}, {"processes": [123]}]
    cards = [nvml.add(bus, **sign) for bus, sign in enumerate(signs, 1)]
    assert [each.mps for each in reader.read_all(*cards)] == [True, True, False]


def test_each_recovery_action_has_its_name(nvml, reader):
    cards = [nvml.add(action + 1, recovery_action=action) for action in range(9)]
    names = "none reset reboot drain_peers drain_and_reset recover_domain reset reboot other"
    assert [each.recovery_action for each in reader.read_all(*cards)] == names.split()


@pytest.mark.parametrize("query", ["HandleByPciBusId", "PowerUsage", "Field/230"])
def test_refusal_for_want_of_a_reset_is_heard_from_any_query(nvml, reader, query):
    card = nvml.add()
    card.fail("reset_required", query)
    assert reader.read(card).reset_required


def test_card_before_ampere_tells_its_retired_pages(nvml, reader):
    reading = reader.read(nvml.add(retired_pages=5, retirement_pending=True, remap_pending=None))
    assert (reading.retired_pages, reading.retired_pages_limit) == (5, 63)
    assert (reading.retirement_pending, reading.remap_pending) == (True, None)


def test_old_driver_loses_only_the_values_that_it_lacks(nvml, reader):
    card = nvml.add(throttled_seconds={"software_thermal": 3}, fabric_state="in_progress")
    whole = reader.read(card)
    card.fail("invalid_argument", "Field/230", "Field/269", "Field/27")
    card.fail(
        "no_such_function",
        "Unrepairable",
        "RepairStatus",
        "Gpm",
        "GpuFabricInfo_v2",
        "GpuFabricInfo_v3",
    )
    assert reader.read(card) == replace(
        whole,
        recovery_action=None,
        unrepairable=None,
        repair_pending=None,
        activity_ratios={},
        throttled_seconds={"power_cap": 0, "software_thermal": 3},
    )


def test_nvlinks_are_counted_with_their_errors_and_traffic(nvml, reader):
    card = nvml.add(
        nvlinks=[True, False, True, "asleep"],
        nvlink_errors={"crc": 5, "replay": 2, "recovery": 1},
        nvlink_kibibytes=(7, 8),
        fabric_state="completed",
    )
    assert reader.read(card).fabric == Fabric(
        state="ready",
        links_up=3,
        inactive_links=(1,),
        errors={"crc": 5, "replay": 2, "recovery": 1},
        traffic_bytes={"transmit": 7168, "receive": 8192},
    )
    card.set(nvlink_version=5)
    assert reader.read(card).fabric.errors == {
        "recovery": 1,
        "packet": 0,
        "symbol": 0,
        "uncorrected": 0,
    }


def test_link_that_cannot_be_read_is_not_taken_for_one_that_is_down(nvml, reader):
    card = nvml.add(nvlinks=[True] * 4, fabric_state="completed")
    card.fail("unknown", "NvLinkState/2")
    assert reader.read(card).fabric == Fabric(state="ready")


@pytest.mark.parametrize(
    ("answer", "fabric"),
    [
        pytest.param({"fabric_status": 3}, Fabric(left_out=True), id="no switch to join"),
        pytest.param({"fabric_health": 0b10101010}, Fabric(state="ready"), id="healthy"),
        pytest.param({"fabric_status": 10}, Fabric(state="failed", problem="Timeout"), id="failed"),
        pytest.param(
            {"fabric_health": 0b10101001},
            Fabric(state="ready", problem="its bandwidth is degraded"),
            id="degraded",
        ),
    ],
)
def test_completed_registration_may_still_have_failed(nvml, reader, answer, fabric):
    assert reader.read(nvml.add(fabric_state="completed", **answer)).fabric == fabric


def test_a100_without_links_beside_a_switch_waits_for_the_fabric_manager(machine, nvml, reader):
    card = nvml.add(nvlinks=[False] * 12)
    assert reader.read(card).fabric.state is None
    Pci(machine).add(0xC4, pci_class=0x068000, driver="nvidia-nvswitch")
    assert reader.read(card).fabric.state == "not_started"


@pytest.mark.parametrize("driver", ["575.57.08", "580.65.06", "580.82.07", "590.44.01"])
def test_slowdown_counters_are_asked_for_by_the_ids_that_the_driver_gives_them(
    nvml, reader, driver
):
    nvml.set_driver(driver)
    seconds = {"power_cap": 1, "software_thermal": 2, "hardware_thermal": 3, "power_brake": 4}
    assert reader.read(nvml.add(throttled_seconds=seconds)).throttled_seconds == seconds


@pytest.mark.parametrize(("driver", "times_asked"), [("570.86.15", 2), ("580.82.07", 1)])
def test_older_thermal_counter_is_asked_again_only_if_no_newer_one_answers(
    nvml, reader, driver, times_asked
):
    nvml.set_driver(driver)
    card = nvml.add(throttled_seconds={"software_thermal": 2})
    reader.watch(card)
    card.set(throttled_seconds={"software_thermal": 3})
    assert reader.evaluate("lookout.read()").throttled_seconds["software_thermal"] == 3
    assert [call.query for call in nvml.calls()].count("Field/75/0") == times_asked


def test_pynvml_that_lacks_a_name_loses_only_its_value(machine, nvml, reader):
    card = nvml.add(nvlinks=[True] * 18, nvlink_version=5, fabric_state="completed")
    whole = reader.read(card)
    newer = "Unrepairable|SramErrorStatus|_v3_t|ClocksEventReasons$|BUS_RESET|SHIFT_PARTITION"
    with contextlib.closing(Reader(machine)) as older:
        names = [name for name in dir(pynvml) if re.search(newer, name)]
        older.evaluate("[delattr(__import__('pynvml'), name) for name in names]", names=names)
        assert older.read(card) == replace(whole, unrepairable=None, sram_threshold_exceeded=None)


def test_every_name_that_is_looked_up_exists_in_the_pinned_pynvml():
    sources = "".join(path.read_text() for path in Path(nvidia.__file__).parent.glob("*.py"))
    names = set(re.findall(r"\bAPI\.(\w+)", sources))
    assert names
    assert not names - set(dir(pynvml))


def test_peer_query_that_hangs_costs_no_other_value(nvml, reader):
    cards = [nvml.add(bus, nvlinks=[True] * 4, activity=None) for bus in (1, 2)]
    assert [each.fabric.peers for each in reader.read_all(*cards)] == [
        {cards[1].address: True},
        {cards[0].address: True},
    ]
    cards[1].fail("hang", "P2PStatus")
    fabrics = [each.fabric for each in reader.read_all(*cards)]
    assert [(each.links_up, each.peers) for each in fabrics] == [(4, {})] * 2
