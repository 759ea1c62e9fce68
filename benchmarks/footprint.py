"""What needs no GPU: the CPU device's probe, the daemon's memory, and a host of many cards.

.venv/bin/python -m benchmarks.footprint
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.real_host import Targets
from tests import simulator
from tests.hardware import Nvml
from tests.machine import Machine
from tests.worker.probes.cards import small_gpu

CYCLES = 1000
MANY_CARDS = 64
INTERVAL_SECONDS = 300


def cpu_probe(machine, targets):
    machine.check()  # fills the kernel cache
    probes = [machine.check()[1]["cpu-0"] for _ in range(5)]
    assert all(probe["outcome"] == "ok" for probe in probes), probes  # a failure is quick too
    seconds = max(probe["duration_seconds"] for probe in probes)
    targets.report("a probe of the CPU, worst of 5", f"{seconds:.1f} s", "5 s", seconds < 5)


def eight_at_once(machine, targets):
    machine.add_driver("acme", *map(small_gpu, range(1, 9)))
    machine.check()
    start = time.monotonic()
    status, _ = machine.check()
    seconds = time.monotonic() - start
    targets.report(
        "`check` of 8 simulated cards", f"{seconds:.1f} s", "5 s", seconds < 5 and status == 0
    )


def memory(machine, targets):
    """Listings, sensor reads and scrapes run all the while. A cycle is a probe."""
    Nvml(machine).add(bus=0x3B)
    machine.add_driver("acme", simulator.nvidia_gpu(0x3B, CL_DEVICE_GLOBAL_MEM_SIZE=4 << 20))
    often = "--benchmark.interval=10ms", "--inventory.interval=1s", "--sensors.interval=1s"
    daemon, megabytes = machine.serve(*often), {}
    while (cycles := (metrics := daemon.metrics()).runs("0000:3b:00.0")) < CYCLES:
        megabytes[cycles * 10 // CYCLES] = metrics.value("process_resident_memory_bytes") / 1e6
        time.sleep(0.5)
    print("MB after each tenth:", *(f"{each:.1f}" for each in megabytes.values()))
    most, growth = max(megabytes.values()), megabytes[9] - megabytes[4]
    targets.report(f"resident over {CYCLES} cycles", f"{most:.1f} MB", "45 MB", most < 45)
    targets.report("growth in the second half", f"{growth:.1f} MB", "flat", growth < 0.2)


def many_cards(machine, targets):
    machine.add_driver("acme", *map(small_gpu, range(1, MANY_CARDS + 1)))
    daemon, start = machine.serve(), time.monotonic()
    while len(daemon.metrics().all("opencl_benchmark_launch_latency_seconds")) < MANY_CARDS:
        time.sleep(2)
    seconds = time.monotonic() - start
    resident = daemon.metrics().value("process_resident_memory_bytes") / 1e6
    figure, target = f"{seconds:.0f} s, in {resident:.0f} MB", f"{INTERVAL_SECONDS} s"
    targets.report(f"a round of {MANY_CARDS} cards", figure, target, seconds < INTERVAL_SECONDS)


def main():
    parts = {part.__name__: part for part in (cpu_probe, eight_at_once, many_cards, memory)}
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        library = simulator.build(directory)
        for part in sys.argv[1:] or parts:
            with Machine(library, directory / "cache", directory / part) as machine:
                parts[part](machine, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
