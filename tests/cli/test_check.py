import contextlib
import os
import pty
import signal
import sqlite3

import pytest

from testbed.cards import add_faulty_cards, small_gpu
from testbed.hardware import Nvml
from testbed.machine import wait_for
from testbed.opencl import Flip, nvidia_gpu

FIRST, NVIDIA = "0000:01:00.0", "0000:3b:00.0"


@pytest.fixture
def card(machine):
    sizes = {"CL_DEVICE_MAX_COMPUTE_UNITS": 1, "CL_DEVICE_GLOBAL_MEM_SIZE": 4 << 20}
    machine.add_driver("nvidia", nvidia_gpu(0x3B, **sizes))
    return Nvml(machine).add(bus=0x3B)


def test_missing_card_is_a_fault_and_the_stored_verdict_is_the_same(machine):
    driver = add_faulty_cards(machine, [{}, {}])
    assert machine.run("check", "--stored", "--brief").stdout == "no device\n"
    assert machine.run("check", "--brief").stdout == "2 devices healthy\n"
    driver.set_devices(small_gpu(2))
    probed = machine.run("check", "--brief")
    loads = len(driver.calls())
    stored = machine.run("check", "--stored", "--brief")
    assert (probed.returncode, probed.stdout) == (1, f"{FIRST} absent: inspect\n")
    assert (stored.returncode, stored.stdout) == (1, probed.stdout)
    assert len(driver.calls()) == loads


def test_stored_verdict_covers_a_card_that_was_hidden_from_the_last_check(machine, card):
    card.set(uncorrected_errors=1)
    machine.devices()
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": "/nonexistent.icd"}
    assert NVIDIA not in machine.devices(env=hidden)
    assert machine.check("--stored")[1][NVIDIA]["reasons"] == ["memory_errors"]


def test_driver_that_lists_nothing_under_a_variable_names_it(machine):
    machine.add_driver("nvidia", nvidia_gpu())
    ended = machine.run("check", env={"CUDA_VISIBLE_DEVICES": "1"})
    assert NVIDIA not in ended.stdout
    assert ended.stderr.startswith("CUDA_VISIBLE_DEVICES=1 may hide cards from this command.")
    assert "may hide" not in machine.run("devices", env={"CUDA_VISIBLE_DEVICES": "0"}).stderr


def test_brief_line_fits_however_many_cards_are_bad(machine):
    driver = add_faulty_cards(machine, [{}] * 9)
    machine.devices()
    driver.break_library()
    line = machine.run("check", "--brief").stdout
    assert line == "0000:01:00.0 driver_down: fix_driver and 8 more\n"


def test_too_few_cards_is_a_fault(machine):
    add_faulty_cards(machine, [{}])
    ended = machine.run("check", "--devices.expected=2")
    assert ended.returncode == 1
    assert "This host has 1 of 2 expected cards." in ended.stdout


def test_cards_are_probed_at_the_same_time(machine):
    driver = add_faulty_cards(machine, [{"hang": "kernel"}] * 3)
    machine.start("check")
    wait_for(lambda: len({call.pid for call in driver.calls() if call.call == "fault"}) == 3)


@pytest.mark.parametrize("wait", [0.003, 0.5])
def test_launch_latency_reveals_a_job_where_no_sensor_does(machine, wait):
    driver = add_faulty_cards(machine, [{"latency": wait}])
    status, devices = machine.check("--benchmark.timeout=20s")
    assert (status, devices[FIRST]["outcome"]) == (3, "busy")
    assert {c.detail.split()[0] for c in driver.calls() if c.call == "kernel"} == {"tick"}


@pytest.mark.parametrize("level", ["deep", "burn"])
def test_long_levels_refuse_a_busy_card(machine, card, level):
    card.set(processes=[123])
    status, devices = machine.check(f"--level={level}")
    assert (status, devices[NVIDIA]["outcome"]) == (3, "busy")


def test_shared_card_gives_figures_that_are_not_judged(machine, card):
    card.set(processes=[123])
    status, devices = machine.check("--benchmark.when-busy=share")
    assert (status, devices[NVIDIA]["contended"], devices[NVIDIA]["limit_ratios"]) == (0, True, {})


def test_unusable_state_directory_is_reported(machine):
    add_faulty_cards(machine, [{}])
    machine.state.write_text("a file")
    checked, paused = machine.run("check"), machine.run("pause")
    assert (checked.returncode, paused.returncode) == (0, 2)
    assert "cannot keep the state" in checked.stderr
    assert "--state.dir" in paused.stderr


def test_check_does_not_pass_a_card_whose_stored_faults_it_cannot_read(machine):
    add_faulty_cards(machine, [{}])
    machine.devices()
    with contextlib.closing(sqlite3.connect(machine.state / "state.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    ended = machine.run("check", "--brief")
    assert (ended.returncode, ended.stdout) == (3, "state unreadable\n")


def test_sensors_that_crash_fail_no_card(machine, card):
    card.fail("crash", "Temperature")
    assert [machine.check()[0] for _ in range(2)] == [3, 3]


def test_burn_reports_power_heat_and_throttling(machine, card):
    card.set(power=690, temperature=80, throttles={"power_cap"})
    ended = machine.run("check", "--level=burn", "--duration=2500ms")
    assert ended.returncode == 0
    for line in ("690 of 700 W", "peak 80 °C, limit 89 °C", "power cap", "sag"):
        assert line in ended.stdout
    assert "690 W  80 °C" in ended.stderr


@pytest.mark.parametrize(
    ("flags", "change", "words", "status"),
    [
        ([], {"temperature": 89}, "it reached 89 °C, and the limit is 89 °C", 1),
        (["--temperature-limit=70"], {"temperature": 71}, "and the limit is 70 °C", 3),
        ([], {"throttles": {"power_brake"}}, "held its clocks down: power brake", 1),
        ([], {"temperature": None}, "sensor fell silent", 3),
        ([], {"processes": [123]}, "a job arrived, so the probe gave way", 3),
    ],
)
def test_burn_stops_when_it_must(machine, card, flags, change, words, status):
    process = machine.start("check", "--level=burn", *flags)
    assert "35 °C" in next(line for line in process.stderr if line.startswith(NVIDIA))
    card.set(**change)
    assert words in " ".join(process.communicate(timeout=60)[0].split())
    assert process.returncode == status


def test_bad_word_that_the_sweep_has_found_outlasts_an_interruption(machine):
    Nvml(machine).add(bus=1, memory_total=4 << 20, memory_reserved=0, memory_used=0)
    driver = machine.add_driver("nvidia", nvidia_gpu(1, CL_DEVICE_GLOBAL_MEM_SIZE=4 << 20))
    driver.set_faults(0, flip=Flip("sweep", launch=70), latency=0.005)  # in the first pass
    process = machine.start("check", "--level=deep")
    wait_for(lambda: sum(call.detail.startswith("sweep") for call in driver.calls()) > 250)
    process.send_signal(signal.SIGINT)
    assert "passed" not in process.communicate()[0]
    assert machine.check("--stored")[1][FIRST]["reasons"] == ["wrong_result"]


@pytest.mark.parametrize(
    "job",
    [
        {"processes": {123: 3 << 30}, "graphics_processes": {123: 3 << 30}},
        {"memory_used": 10 << 30},
    ],
)
def test_job_that_looks_like_a_desktop_is_known_by_its_memory(machine, card, job):
    card.set(**job)
    assert machine.devices()[NVIDIA]["busy"]


def test_card_that_refuses_memory_which_it_has_free_is_at_fault(machine):
    machine.add_driver("nvidia", nvidia_gpu(0x3B)).set_faults(0, fail=("buffer", -4))
    Nvml(machine).add(bus=0x3B)
    assert machine.check()[1][NVIDIA]["outcome"] == "error"


def test_shared_latency_is_not_learnt_as_usual_until_rebaseline(machine):
    add_faulty_cards(machine, [{"latency": 0.003}])
    machine.check("--benchmark.when-busy=share")
    assert machine.check()[0] == 3
    machine.run("rebaseline", FIRST)
    assert machine.check()[0] == 0


def test_pause_hides_no_fault(machine, card):
    card.set(uncorrected_errors=1)
    machine.devices()
    machine.run("pause")
    assert machine.check()[0] == 1


@pytest.mark.long
def test_burn_verifies_what_it_computes(machine):
    add_faulty_cards(machine, [{"flip": Flip("floating", launch=60)}])
    status, devices = machine.check("--level=burn")
    assert (status, devices[FIRST]["reasons"]) == (1, ["wrong_result"])
    assert "during the burn" in devices[FIRST]["detail"]


def test_ctrl_c_stops_a_burn_on_a_terminal_and_prints_what_was_found(machine, card):
    terminal, other_end = pty.openpty()
    process = machine.start("check", "--level=burn", stderr=other_end, env={"TERM": "xterm"})
    screen = b""
    while "━" not in screen.decode(errors="ignore") or b"70 W" not in screen:
        screen += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    output = process.communicate()[0]
    os.close(terminal)
    os.close(other_end)
    assert process.returncode == 130
    assert "stopped by Ctrl-C" in output
    assert "peak 35 °C" in output


@pytest.mark.long
def test_rebaseline_makes_the_present_speed_normal(machine):
    driver = add_faulty_cards(machine, [{}])
    for _ in range(5):
        machine.check()
    driver.set_faults(0, slow=1.3)
    assert machine.check()[0] == 1  # at once, so that a prolog admits no job
    assert machine.run("rebaseline", "--all").returncode == 0
    assert machine.check()[0] == 0
