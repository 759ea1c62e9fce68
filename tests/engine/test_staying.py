"""The sensor worker stays while jobs hold all of NVML's cards, and never longer."""

import shutil
from types import SimpleNamespace

import pytest

from clexporter.state.locks import CardLock, Locks
from clexporter.worker.sensors.staying import is_still_held
from clexporter.worker.sensors.tenants import Tenants
from testbed.hardware import Nvml, Processes
from testbed.machine import is_running, wait_for
from testbed.opencl import nvidia_gpu

FIRST, SECOND = "0000:01:00.0", "0000:02:00.0"
TEMPERATURE = "opencl_device_temperature_celsius"


@pytest.fixture
def nvml(machine):
    return Nvml(machine)


@pytest.fixture
def driver(machine):
    return machine.add_driver("nvidia", nvidia_gpu(1), nvidia_gpu(2))


@pytest.fixture
def cards(nvml, driver):
    return [nvml.add(bus, processes=[100 + bus], activity={"engine": 50}) for bus in (1, 2)]


def readers(nvml):
    """For each reading of the first card, its process."""
    return [c.pid for c in nvml.calls() if (c.subject, c.query) == (FIRST, "PowerUsage")]


def next_readers(nvml, count):
    before = len(readers(nvml))
    wait_for(lambda: len(readers(nvml)) >= before + count)
    return set(readers(nvml)[before : before + count])


def staying_worker(nvml):
    """One that has looked for jobs more than once."""

    def find():
        looks = [c.pid for c in nvml.calls() if c.subject == FIRST and "Graphics" in c.query]
        return next((pid for pid in looks if looks.count(pid) > 1 and is_running(pid)), None)

    return wait_for(find)


def serve(machine, *flags):
    daemon = machine.serve("--no-benchmark", *flags)
    daemon.wait_for(lambda it: it.value(TEMPERATURE, device=SECOND))  # and so they are listed
    return daemon


def test_one_worker_reads_for_as_long_as_every_card_has_a_job(machine, nvml, cards):
    daemon = serve(machine, "--sensors.interval=200ms")
    worker = staying_worker(nvml)
    assert next_readers(nvml, 3) == {worker}
    cards[0].set(temperature=71)
    scrape = daemon.wait_for(lambda it: it.value(TEMPERATURE, device=FIRST) == 71)
    assert scrape.value("opencl_device_activity_ratio", device=FIRST, part="engine") == 0.5
    assert next_readers(nvml, 1) == {worker}

    cards[1].set(processes=[])
    wait_for(lambda: not is_running(worker))
    assert len(next_readers(nvml, 2)) == 2


def test_it_leaves_between_two_readings_when_a_job_ends(machine, nvml, cards):
    daemon = serve(machine, "--sensors.interval=1h")
    for mean in ("activity_ratio", "pcie_bytes_per_second"):  # it has had only a glimpse
        assert not daemon.metrics().all(f"opencl_device_{mean}")
    worker = staying_worker(nvml)
    cards[1].set(processes=[])
    wait_for(lambda: not is_running(worker))
    daemon.wait_for(lambda it: it.value("opencl_device_busy", device=SECOND) == 0)


def test_it_does_not_block_the_reset_that_frees_a_dead_jobs_memory(machine, nvml, cards):
    for pid in (1, 101):
        Processes(machine).add(pid)
    cards[1].set(processes={102: 60 << 30}, memory_used=60 << 30)
    daemon = serve(machine, "--sensors.interval=200ms")
    assert daemon.metrics().value("opencl_device_memory_leaked_bytes", device=SECOND)
    assert len(next_readers(nvml, 2)) == 2


def test_it_leaves_between_two_readings_when_a_job_dies_and_its_memory_stays(machine, nvml, cards):
    for pid in (1, 101, 102):
        Processes(machine).add(pid)
    cards[1].set(processes={102: 60 << 30}, memory_used=60 << 30)
    daemon = serve(machine, "--sensors.interval=1h")
    worker = staying_worker(nvml)
    shutil.rmtree(machine.procfs / "102")
    wait_for(lambda: not is_running(worker))
    daemon.wait_for(lambda it: it.value("opencl_device_memory_leaked_bytes", device=SECOND))


@pytest.mark.parametrize("what", [(), ("--device", SECOND)], ids=["host", "card"])
def test_pause_has_ended_it_when_it_returns(machine, nvml, cards, what):
    serve(machine, "--sensors.interval=1h")
    worker = staying_worker(nvml)
    assert machine.run("pause", *what).returncode == 0
    assert not is_running(worker)


def test_card_that_hangs_meanwhile_costs_the_other_no_reading(machine, nvml, cards):
    daemon = serve(machine, "--sensors.interval=200ms")
    cards[1].fail("hang")
    cards[0].set(temperature=71)
    scrape = daemon.wait_for(lambda it: it.value(TEMPERATURE, device=SECOND) is None)
    assert scrape.value(TEMPERATURE, device=FIRST) == 71


def test_no_driver_is_started_beside_the_jobs_until_a_card_is_lost(machine, nvml, driver, cards):
    daemon = serve(machine, "--sensors.interval=200ms", "--inventory.interval=3s")
    daemon.wait_for(lambda it: it.value("opencl_devices_present") == 2)

    def listings():
        return {call.pid for call in driver.calls()}

    next_readers(nvml, 5)
    before = listings()
    next_readers(nvml, 20)
    assert listings() == before

    driver.set_devices(nvidia_gpu(1))
    nvml.remove(cards[1])
    daemon.wait_for(lambda it: it.state(SECOND) == "missing")


def test_driver_is_not_asked_for_a_job_whose_process_is_seen_to_run(machine):
    asked = []
    source = SimpleNamespace(tenants=lambda: asked.append(True) or Tenants())
    Processes(machine).add(123)
    command_line = machine.procfs / "123/cmdline"
    command_line.write_text("python\0train.py\0")
    assert (is_still_held(source, (123,), str(machine.procfs)), asked) == (True, [])
    command_line.write_text("")
    assert (is_still_held(source, (123,), str(machine.procfs)), asked) == (False, [True])


def test_pause_waits_for_a_worker_older_than_the_first_listing(machine, nvml, cards, driver):
    driver.set_faults(hang="list")
    machine.serve("--no-benchmark", "--sensors.interval=1h", "--inventory.timeout=1h")
    staying_worker(nvml)
    with Locks(machine.state).lock_set() as locks:
        assert locks.others_hold(CardLock.reachable(SECOND))
