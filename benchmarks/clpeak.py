"""Runs clpeak and `clexporter check` side by side on the first GPU, and prints the ratios.

    make .tools/bin/clpeak && .venv/bin/python -m benchmarks.clpeak

With PyTorch installed, it also compares the tensor figure with cuBLAS. Exits 1 on a missed target.
"""

import importlib.util
import re
import shutil
import statistics
import subprocess
import sys

from benchmarks.real_host import RealHost, Targets
from clexporter.model.quantity import format_figure
from tests.machine import TOOLS

SECTIONS = {
    "fp32": ("Single-precision compute", r"float\d*"),
    "fp64": ("Double-precision compute", r"double\d*"),
    "int32": (r"Integer compute \(", r"int\d*"),
    "memory_read": ("Global memory bandwidth", r"float\d*"),
    "host_to_device": ("Transfer bandwidth", r"enqueue(?:WriteBuffer|Unmap)[^:\n]*"),
    "device_to_host": ("Transfer bandwidth", r"enqueue(?:Read|Map)Buffer[^:\n]*"),
}
ONLY = "--compute-sp --compute-dp --compute-integer --global-bandwidth --transfer-bandwidth"
MATMUL = """
import torch
a, b = (torch.randn(8192, 8192, dtype=torch.half, device="cuda") for _ in range(2))
times = []
for _ in range(30):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record(); a @ b; end.record(); end.synchronize()
    times.append(start.elapsed_time(end) / 1e3)
print(2 * 8192**3 / min(times))
"""


def clpeak(model):
    """Its best figure in each section, for the device of that name."""
    program = shutil.which("clpeak", path=TOOLS / "bin") or "clpeak"
    output = subprocess.check_output([program, *ONLY.split()], text=True)
    device = next(part for part in output.split("Device: ")[1:] if part.startswith(model))
    print(device.strip())
    best = {}
    for test, (title, row) in SECTIONS.items():
        if section := re.search(rf"{title}.*?(?:\n\s*\n|$)", device, re.DOTALL):
            best[test] = 1e9 * max(map(float, re.findall(rf"{row} *: *([0-9.]+)", section[0])))
    return best


def main():
    targets = Targets()
    with RealHost() as host:
        host.check()  # fills the kernel cache
        probes = [host.check() for _ in range(5)]
    ours = {
        test: statistics.median(probe["results"][test] for probe in probes)
        for test in probes[0]["results"]
    }
    print(probes[0]["model"], *(f"{t} {format_figure(t, v)}" for t, v in ours.items()), sep="\n  ")

    reference = clpeak(probes[0]["model"])
    for test, theirs in reference.items():
        figure = f"{ours[test] / theirs:.1%} of {format_figure(test, theirs)}"
        targets.report(f"{test} against clpeak", figure, "98%", ours[test] >= 0.98 * theirs)
    for test in probes[0]["limit_ratios"]:
        most = max(probe["limit_ratios"][test] for probe in probes)
        targets.report(f"{test} against the peak", f"{most:.1%}", "at most 100%", most <= 1)
    if "tensor" in ours and importlib.util.find_spec("torch"):
        cublas = float(subprocess.check_output([sys.executable, "-c", MATMUL]))
        figure = f"{ours['tensor'] / cublas:.1%} of {format_figure('tensor', cublas)}"
        targets.report("tensor against cuBLAS", figure, "above it", ours["tensor"] > cublas)

    seconds, busy = (max(p[key] for p in probes) for key in ("duration_seconds", "busy_seconds"))
    targets.report("a whole probe, worst of 5", f"{seconds:.2f} s", "1.5 s", seconds <= 1.5)
    targets.report("GPU busy, worst of 5", f"{busy * 1e3:.0f} ms", "100 ms", busy <= 0.1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
