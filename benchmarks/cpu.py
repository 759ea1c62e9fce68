"""The processor time of the daemon and its workers, with the defaults, over one probe interval.

    .venv/bin/python -m benchmarks.cpu

The target is for one driver: name it in OCL_ICD_VENDORS on a host that has more.
"""

import os
import sys
import time
from pathlib import Path

from benchmarks.real_host import RealHost, Targets

SECONDS = 300
SCRAPE_SECONDS = 15
LEARNING_PROBES = 6


def cpu_seconds(pid):
    """Its own, and its children's."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:15]
    return [sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in (ticks[:2], ticks[2:])]


def main():
    targets = Targets()
    with RealHost() as host:
        for _ in range(LEARNING_PROBES):  # a card has the most series once it has baselines
            host.good_probe()
        host.good_probe("--level=deep")
        daemon = host.serve()
        for _ in range(SECONDS // SCRAPE_SECONDS):
            time.sleep(SCRAPE_SECONDS)
            metrics = daemon.metrics()
        own, workers = (seconds / SECONDS for seconds in cpu_seconds(daemon.process.pid))
    cards = max(metrics.value("opencl_devices_present"), 1)
    probes = sum(sample.value for sample in metrics.all("opencl_benchmark_runs_total"))
    probes -= LEARNING_PROBES * cards
    most = 0.025 + 0.005 * cards
    print(f"daemon {own:.2%}, workers {workers:.2%}; {probes:.0f} probes; start-up included")
    targets.report(
        "share of one core", f"{own + workers:.2%}", f"{most:.1%}", own + workers <= most
    )
    devices = [sample.labels["device"] for sample in metrics.samples if "device" in sample.labels]
    series = max(map(devices.count, set(devices)))
    targets.report("series of one device", str(series), "200", series <= 200)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
