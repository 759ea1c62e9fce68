"""How long a Slurm prolog waits: a probe and a whole `check`, beside a bare pyopencl process.

.venv/bin/python -m benchmarks.start_up
"""

import statistics
import subprocess
import sys
import time

from benchmarks.real_host import BARE_CONTEXT, RealHost, Targets

RUNS = 5
MOST_TIMES_AS_LONG = {"a probe": 1.6, "a whole `check`": 2}
MOST_BUSY_SECONDS = 0.12


def timed(action, *arguments):
    start = time.monotonic()
    result = action(*arguments)
    return time.monotonic() - start, result


def main():
    targets, bare, checks, probes = Targets(), [], [], []
    with RealHost() as host:
        print(f"the first `check`, which may compile: {timed(host.good_probe)[0]:.2f} s")
        for _ in range(RUNS):
            bare.append(timed(subprocess.check_call, [sys.executable, "-c", BARE_CONTEXT])[0])
            seconds, probe = timed(host.good_probe)
            checks.append(seconds)
            probes.append(probe)

    durations = [probe["duration_seconds"] for probe in probes]
    for (what, most), times in zip(MOST_TIMES_AS_LONG.items(), (durations, checks), strict=True):
        ours, theirs = statistics.median(times), statistics.median(bare)
        figure = f"{ours:.2f} s, {ours / theirs:.2f} times {theirs:.2f} s"
        targets.report(f"{what}, median of {RUNS}", figure, f"{most} times", ours <= most * theirs)
    busy = max(probe["busy_seconds"] for probe in probes)
    figure, target = f"{busy * 1e3:.0f} ms", f"{MOST_BUSY_SECONDS * 1e3:.0f} ms"
    targets.report(f"GPU busy, worst of {RUNS}", figure, target, busy <= MOST_BUSY_SECONDS)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
