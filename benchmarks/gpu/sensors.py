"""Compares every NVIDIA sensor with nvidia-smi, on an idle card and under two PyTorch loops.

    .venv/bin/python -m benchmarks.gpu.sensors

Each reading is taken between two runs of nvidia-smi, and must lie between their values, give or
take the tolerance in the table. A value that only one side has is a failure too.
"""

import contextlib
import re
import resource
import subprocess
import sys
import time
from xml.etree import ElementTree

from benchmarks.real_host import Targets
from clexporter.config.settings import Settings
from clexporter.engine.monitor import Monitor
from clexporter.engine.workers import Stay
from clexporter.model.hardware.device import NVIDIA, PciAddress

MIB = 1 << 20
WORDS = {"no": 0, "none": 0, "false": 0, "yes": 1, "true": 1}
COUNTERS = "clocks_event_reasons_counters/clocks_event_reasons_counters"
# Our value; where `nvidia-smi -q -x` has it, or its column in `dmon`; its unit there; tolerance.
SENSORS = [
    ("temperature_celsius", "temperature/gpu_temp", 1, 2),
    ("memory_temperature_celsius", "temperature/memory_temp", 1, 2),
    ("power_watts", "gpu_power_readings/average_power_draw", 1, 25),
    ("memory_used_bytes", "fb_memory_usage/used", MIB, MIB),
    ("memory_free_bytes", "fb_memory_usage/free", MIB, MIB),
    ("memory_reserved_bytes", "fb_memory_usage/reserved", MIB, MIB),
    ("utilization_ratio", "utilization/gpu_util", 0.01, 0.05),
    ("memory_utilization_ratio", "utilization/memory_util", 0.01, 0.05),
    ("codec_utilization_ratios.encoder", "utilization/encoder_util", 0.01, 0),
    ("codec_utilization_ratios.decoder", "utilization/decoder_util", 0.01, 0),
    ("activity_ratios.engine", "dmon gract", 0.01, 0.08),
    ("activity_ratios.compute_units", "dmon smutil", 0.01, 0.08),
    ("activity_ratios.tensor", "dmon mmaact", 0.01, 0.08),
    ("activity_ratios.memory", "dmon dram", 0.01, 0.08),
    ("throttled_seconds.power_cap", f"{COUNTERS}_sw_power_cap", 1e-6, 0.01),
    ("throttled_seconds.software_thermal", f"{COUNTERS}_sw_therm_slowdown", 1e-6, 0.01),
    ("throttled_seconds.hardware_thermal", f"{COUNTERS}_hw_therm_slowdown", 1e-6, 0.01),
    ("throttled_seconds.power_brake", f"{COUNTERS}_hw_power_brake", 1e-6, 0.01),
    ("link.generation", "pci/pci_gpu_link_info/pcie_gen/current_link_gen", 1, 0),
    ("link.max_generation", "pci/pci_gpu_link_info/pcie_gen/max_link_gen", 1, 0),
    ("pcie_replays", "pci/replay_counter", 1, 0),
    # The traffic of the queries themselves counts. Also see `TRAFFIC_NOISE`.
    ("pcie_bytes_per_second.transmit", "dmon pcitx", MIB, 2e7),
    ("pcie_bytes_per_second.receive", "dmon pcirx", MIB, 2e7),
    ("recovery_action", "gpu_recovery_action", 1, 0),
    ("sram_corrected_errors", "ecc_errors/volatile/sram_correctable", 1, 0),
    ("sram_uncorrected_errors", "ecc_errors/volatile/sram_uncorrectable_secded", 1, 0),
    ("sram_threshold_exceeded", "ecc_errors/aggregate/sram_threshold_exceeded", 1, 0),
    ("repair_pending", "ecc_errors/channel_repair_pending", 1, 0),
    ("unrepairable", "ecc_errors/unrepairable_memory", 1, 0),
    ("remap_pending", "remapped_rows/remapped_row_pending", 1, 0),
    ("banks_without_spare_rows", ".//row_remapper_histogram_none", 1, 0),
    ("retired_pages", "retired_pages/double_bit_retirement/retired_count", 1, 0),
    ("retirement_pending", "retired_pages/pending_retirement", 1, 0),
    ("fabric.links_up", "links", 1, 0),
]
TRAFFIC_NOISE = 0.1
SETTLING_SECONDS = 3
LOAD = """
import torch
a = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
a @ a
print(flush=True)
while True:
    for _ in range(50):
        a @ a
    torch.cuda.synchronize()
"""
COPIES = """
import torch
host = torch.empty(1 << 30, dtype=torch.uint8, pin_memory=True)
card = host.cuda()
print(flush=True)
while True:
    for _ in range(20):
        card.copy_(host, non_blocking=True)
    torch.cuda.synchronize()
"""


def smi(*arguments):
    command = ["nvidia-smi", *arguments, "-i", "0"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def card():
    return ElementTree.fromstring(smi("-q", "-x")).find("gpu")


def other_columns():
    """The first two lines of `dmon` have no activity."""
    lines = smi("dmon", "--gpm-metrics", "1,2,5,10,20,21", "-c", "3").splitlines()
    names, last = lines[0].lstrip("#").split(), lines[-1].split()
    links = len(re.findall(r"Link \d+: [\d.]+ GB/s", smi("nvlink", "-s")))
    columns = {f"dmon {name}": value for name, value in zip(names, last, strict=True)}
    return columns | {"links": str(links or "N/A")}


def number(text):
    word = (text or "").lower().partition(" ")[0]
    with contextlib.suppress(ValueError):
        return float(WORDS.get(word, word))
    return None


def read(address):
    """A real worker's reading, and the processor time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with Monitor(Settings()) as monitor:
        sensed, problem = monitor.workers.read_sensors({address: NVIDIA}, Stay())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if problem or not all(each.up for each in sensed.sources):
        sys.exit(f"the sensors cannot be read: {problem or sensed.sources}")
    return sensed.readings[0], sum(after[:2]) - sum(before[:2])


def ours(reading, path):
    value = reading
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
    return number(value) if isinstance(value, str) else value


def compare(title):
    """Returns the number of disagreements."""
    columns, before = other_columns(), card()
    address = PciAddress.parse(before.findtext("pci/pci_bus_id"))
    reading, seconds = read(address)
    start, after, later_columns = time.monotonic(), card(), other_columns()
    print(f"\n{reading.model}, {title}. A reading takes {seconds:.3f} s of a processor.")
    rows = []
    for path, place, unit, tolerance in SENSORS:
        sides = (columns, before), (later_columns, after)
        texts = [named.get(place) or tree.findtext(place) for named, tree in sides]
        theirs = [value * unit for value in map(number, texts) if value is not None]
        noise = TRAFFIC_NOISE * max(theirs, default=0) if "bytes_per_second" in path else 0
        rows.append((path, ours(reading, path), theirs, tolerance + noise))

    # nvidia-smi shows no energy, so the counter's growth is held against its power.
    later, _ = read(address)
    watts = (later.energy_joules - reading.energy_joules) / (time.monotonic() - start)
    power = [number(each.findtext(SENSORS[2][1])) for each in (after, card())]
    rows.append(("energy_joules, each second", watts, power, 0.1 * max(power)))

    failures = 0
    for path, value, theirs, tolerance in rows:
        agrees = value is None and not theirs
        if value is not None and theirs:
            agrees = min(theirs) - tolerance <= value <= max(theirs) + tolerance
        failures += not agrees
        shown = " to ".join(f"{each:.6g}" for each in theirs) or "not reported"
        own = "not reported" if value is None else f"{value:.6g}"
        print(f"{path:38} {own:>14} {shown:>28}  {'ok' if agrees else 'DIFFERS'}")
    return failures


def main():
    failures = compare("idle")
    for title, load in (("under a bf16 matrix loop", LOAD), ("under copies to it", COPIES)):
        with subprocess.Popen([sys.executable, "-c", load], stdout=subprocess.PIPE) as job:
            try:
                if not job.stdout.readline():
                    sys.exit("the load did not start: it needs PyTorch with CUDA")
                time.sleep(SETTLING_SECONDS)
                failures += compare(title)
            finally:
                job.kill()
    targets = Targets()
    targets.report("sensors that differ from nvidia-smi", str(failures), "0", not failures)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
