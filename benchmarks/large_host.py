"""The daemon's CPU and its scrapes on a host of 80 simulated cards with a year of events.

    .venv/bin/python -m benchmarks.large_host

It is compared with a host of 8 cards and no events, over one round of probes. Each card is probed
every minute, five times as often as by default, and all else has its default. The CPU is the
daemon's own, without its workers'. Exits 1 if a target is missed.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.real_host import Targets
from benchmarks.scrape import HEADERS, milliseconds
from clexporter.model.event import Event, EventKind
from clexporter.model.reading import Workload
from clexporter.model.tests import FIGURES
from clexporter.state import database, events, records
from tests import simulator
from tests.hardware import Nvml
from tests.machine import Machine, Metrics
from tests.web.clients import ask, connection

FEW, MANY = 8, 80
JOBS_A_DAY = 4
ROUND_SECONDS = 60
SCRAPE_INTERVAL_SECONDS = 15
TIMED_SCRAPE_SECONDS = 20
MAX_CPU_RATIO = 10
MAX_SCRAPE_MS = 100


def add_cards(machine, count):
    nvml, buses = Nvml(machine), range(1, count + 1)
    for bus in buses:
        nvml.add(bus=bus)
    cards = (simulator.nvidia_gpu(bus, CL_DEVICE_GLOBAL_MEM_SIZE=4 << 20) for bus in buses)
    machine.add_driver("acme", *cards)
    assert len(machine.devices()) >= count


def year_of(card):
    names = {"card": card.id, "card_key": card.key, "uuid": card.device.uuid}
    probe = {"outcome": "ok", "figures": dict.fromkeys(FIGURES, 1e12)}
    for day in range(-365, 0):
        start = time.time() + day * 86400
        yield Event(time=start, kind=EventKind.PROBED, text="", device=card.id, data=probe, **names)
        for number in range(JOBS_A_DAY):
            at, job = start + 3600 * number, Workload(slurm_job=str(number - JOBS_A_DAY * day))
            for kind in (EventKind.JOB_STARTED, EventKind.JOB_ENDED, EventKind.VERIFIED):
                yield Event(time=at, kind=kind, text=f"{kind}.", jobs=(job,), **names)


def add_a_year(machine):
    with database.opened(machine.state / database.FILE_NAME) as state:
        state.execute("BEGIN")
        rows = state.execute("SELECT key, document FROM records WHERE key LIKE 'card %'").fetchall()
        for row in rows:
            events.append(state, list(year_of(records.decode(*row))))
        state.execute("COMMIT")
        return state.execute("SELECT count(*) FROM events").fetchone()[0]


def progress(daemon):
    """The daemon's CPU-seconds, and the good probes so far."""
    with connection(daemon) as client:
        metrics = Metrics(ask(client, headers={"Accept": HEADERS["Accept"]}).body.decode())
    runs = metrics.all("opencl_benchmark_runs_total", outcome="ok")
    return metrics.value("process_cpu_seconds_total"), sum(each.value for each in runs)


def compare_cpu(few, many, targets):
    """Both run at once, so that they meet the same noise."""
    for daemon in (few, many):
        daemon.wait_for(lambda metrics: metrics.all("opencl_benchmark_launch_latency_seconds"))
    start, before = time.monotonic(), [progress(few), progress(many)]
    for _ in range(ROUND_SECONDS // SCRAPE_INTERVAL_SECONDS):
        time.sleep(SCRAPE_INTERVAL_SECONDS)
        after = [progress(few), progress(many)]
    seconds, shares = time.monotonic() - start, []
    for cards, (cpu_0, probes_0), (cpu_1, probes_1) in zip((FEW, MANY), before, after, strict=True):
        shares.append((cpu_1 - cpu_0) / seconds)
        print(f"{cards} cards: {shares[-1]:.1%} of a core, over {probes_1 - probes_0:.0f} probes")
    # A machine that cannot keep up with the probes would flatter the large host.
    kept_up = min((after[1][1] - before[1][1]) / MANY, 1)
    ratio = shares[1] / shares[0] / kept_up
    figure = f"{ratio:.1f} times" if kept_up == 1 else f"{ratio:.1f} times, scaled to a whole round"
    what = f"the daemon's CPU, {MANY} cards against {FEW}"
    targets.report(what, figure, f"{MAX_CPU_RATIO} times", ratio <= MAX_CPU_RATIO)


def time_scrapes(daemon, targets):
    _, before = progress(daemon)
    times, end = [], time.monotonic() + TIMED_SCRAPE_SECONDS
    with connection(daemon) as client:
        while time.monotonic() < end:
            time.sleep(0.1)
            times.append(milliseconds(client))
        for path in ("/", "/api/v1/events"):
            start = time.monotonic()
            assert ask(client, path).status == 200
            print(f"{path} takes {time.monotonic() - start:.2f} s")
    assert progress(daemon)[1] > before, "no probe ran during the scrapes"
    figure = f"{max(times):.0f} ms (median {statistics.median(times):.0f})"
    what = f"the slowest of {len(times)} scrapes during probes"
    targets.report(what, figure, f"{MAX_SCRAPE_MS} ms", max(times) < MAX_SCRAPE_MS)


def main():
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        library, cache = simulator.build(directory), directory / "cache"
        with (
            Machine(library, cache, directory / "small") as small,
            Machine(library, cache, directory / "large") as large,
        ):
            add_cards(small, FEW)
            add_cards(large, MANY)
            small.check("--device=0000:01:00.0")  # fills the kernel cache
            print(f"{add_a_year(large)} events are stored", flush=True)
            flag = f"--benchmark.interval={ROUND_SECONDS}s"
            few, many = small.serve(flag), large.serve(flag)
            compare_cpu(few, many, targets)
            few.stop()
            time_scrapes(many, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
