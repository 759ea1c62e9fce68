"""What the daemon with the defaults costs the host, and a job on the first NVIDIA card.

    .venv/bin/python -m benchmarks.gpu.cost [idle] [busy] [allocations]

The targets are for one driver: name it in OCL_ICD_VENDORS on a host that has more. `busy` needs
PyTorch, and a host with one card.
"""

import contextlib
import math
import multiprocessing
import os
import random
import sys
import time
from pathlib import Path

import pynvml

from benchmarks.gpu.jobs.allocating import Round, allocate_and_free, error_of_mean, losses
from benchmarks.gpu.jobs.pytorch import processes
from benchmarks.real_host import RealHost, compile_bytecode, run_parts, runs
from clexporter.config.settings import Settings
from clexporter.engine.monitor import MOST_LISTINGS_SKIPPED, Monitor
from clexporter.engine.prober import Prober
from clexporter.engine.process import Interrupted
from clexporter.engine.workers import Stay
from clexporter.host.files import read_text
from clexporter.model.hardware.device import NVIDIA
from clexporter.model.probing.plan import Plan
from clexporter.model.probing.result import Outcome
from clexporter.worker.sensors import staying
from clexporter.worker.sensors.sources import open_source

MINUTE, SCRAPE_SECONDS = 60, 15
ROUNDS_SECONDS, GAP_SECONDS = 45, 0.2
LISTINGS = 4
DEFAULTS = Settings()


def children(pid):
    statuses = {
        int(each.parent.name): read_text(each) for each in Path("/proc").glob("[0-9]*/status")
    }
    return [child for child, status in statuses.items() if f"\nPPid:\t{pid}\n" in status]


def cpu_seconds(pid):
    """Its own, and its children's, living or not."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:15]
    own, ended = (sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in (ticks[:2], ticks[2:]))
    return own, ended + sum(sum(cpu_seconds(child)) for child in children(pid))


def scraped(daemon, times):
    """The scrapes, and the share of one core that the daemon and its workers took meanwhile."""
    before, scrapes = cpu_seconds(daemon.process.pid), []
    for _ in range(times):
        time.sleep(SCRAPE_SECONDS)
        scrapes.append(daemon.metrics())
    spans = zip(before, cpu_seconds(daemon.process.pid), strict=True)
    own, workers = ((now - then) / (times * SCRAPE_SECONDS) for then, now in spans)
    print(f"  daemon {own:.2%}, workers {workers:.2%}")
    return scrapes, own + workers


def cpu_seconds_of_a_probe(host):
    """As the daemon runs it: its worker's, and this process's."""
    with Monitor(DEFAULTS, host.state) as monitor:
        _, partition = next(monitor.list_devices().devices())
        prober, before = Prober(DEFAULTS, monitor.recorder, monitor.workers), sum(os.times()[:4])
        result = prober.probe_if_free(partition, Plan())
        assert result.outcome is Outcome.OK, result
        return sum(os.times()[:4]) - before


def idle(targets):
    """A settled minute, which has one listing, and a probe's part of its interval."""
    with RealHost() as host:
        host.good_probe()
        probe = cpu_seconds_of_a_probe(host)
        daemon = host.serve()
        daemon.wait_for(lambda it: runs(it, "ok") >= 3)
        time.sleep(1)
        (*_, metrics), share = scraped(daemon, MINUTE // SCRAPE_SECONDS)
    print(f"  a probe takes {probe:.2f} CPU-seconds")
    share += probe / DEFAULTS.benchmark_interval
    targets.report("share of one core, idle card", f"{share:.2%}", "3%", share <= 0.03)
    devices = [sample.labels["device"] for sample in metrics.samples if "device" in sample.labels]
    series = max(map(devices.count, set(devices)))
    targets.report("series of one device", str(series), "200", series <= 200)


def work_and_rest(pipe):
    """One second of each, in turns."""
    import torch

    matrix = torch.ones(4096, 4096, device="cuda")
    (matrix @ matrix)[0, 0].item()
    pipe.send("on the card")
    while True:
        time.sleep(-time.monotonic() % 2)
        end = time.monotonic() + 1
        while time.monotonic() < end:
            (matrix @ matrix @ matrix)[0, 0].item()


@contextlib.contextmanager
def running(job, context=processes):
    ours, theirs = context.Pipe()
    process = context.Process(target=job, args=[theirs], daemon=True)
    process.start()
    theirs.close()
    ours.recv()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def seconds_until_let_go(daemon):
    start = time.monotonic()
    while any(Path(f"/proc/{pid}/fd/0").exists() for pid in children(daemon.process.pid)):
        if time.monotonic() > start + 5:
            break
        time.sleep(0.005)
    return time.monotonic() - start


def stays(daemon):
    """Waits for a worker that has stayed."""
    daemon.wait_for(lambda it: runs(it, "busy"))
    time.sleep(2)
    assert children(daemon.process.pid), "no worker has stayed"


def busy(targets):
    with RealHost() as host:
        with running(work_and_rest):
            stays(daemon := host.serve())
            scrapes, share = scraped(daemon, 3)
        held = seconds_until_let_go(daemon)
    targets.report("share of one core, busy card", f"{share:.2%}", "1%", share <= 0.01)
    seen = [each.value("opencl_device_activity_ratio", part="engine") or 0 for each in scrapes]
    figure, met = ", ".join(f"{x:.1%}" for x in seen), all(abs(x - 0.5) <= 0.05 for x in seen)
    targets.report("activity of a job that works half the time", figure, "50% ± 5", met)
    targets.report("the card is held after its job's end", f"{held:.2f} s", "1 s", held <= 1)
    with RealHost() as host, running(work_and_rest):
        stays(daemon := host.serve())
        refused = host.run("pause")
        left = seconds_until_let_go(daemon) > 0.1
        figure = "held" if refused or left else "released"
    targets.report("the card, when `pause` returns", figure, "released", figure == "released")


def plain_poll(card):
    """What a plain exporter reads."""
    plain = "UtilizationRates", "MemoryInfo", "PowerUsage", "TotalEnergyConsumption"
    for query in (*plain, "PcieReplayCounter", "RemappedRows", "ComputeRunningProcesses"):
        getattr(pynvml, f"nvmlDeviceGet{query}")(card)
    pynvml.nvmlDeviceGetTemperature(card, pynvml.NVML_TEMPERATURE_GPU)
    pynvml.nvmlDeviceGetClockInfo(card, pynvml.NVML_CLOCK_SM)
    for counter in (pynvml.NVML_PCIE_UTIL_TX_BYTES, pynvml.NVML_PCIE_UTIL_RX_BYTES):
        pynvml.nvmlDeviceGetPcieThroughput(card, counter)


def looks_of_a_minute(source, pids):
    """Without a rest between them, which can only overstate their cost."""
    for _ in range(round(MINUTE / staying.LOOK_SECONDS)):
        staying.is_still_held(source, pids, DEFAULTS.path_procfs)


def rounds_of_a_staying_worker(workers, address, others):
    """Each has the other actions, in a random order and at random times, and then one reading."""
    rounds, end = [], time.monotonic() + ROUNDS_SECONDS

    def on_stage(stage):
        if rounds:
            (rounds[-1].close if stage.sensors else rounds[-1].open)("a reading")
        if stage.sensors:
            rounds.append(Round())
            for name, action in random.sample(list(others.items()), len(others)):
                time.sleep(random.uniform(0.005, 0.025))  # the driver's stalls may have a rhythm
                rounds[-1].do(name, action)

    stay = Stay(GAP_SECONDS, lambda: "done" if time.monotonic() > end else "", on_stage)
    with contextlib.suppress(Interrupted):
        answer = workers.read_sensors({address: NVIDIA}, stay)
        raise SystemExit(f"the sensor worker did not stay: {answer}")
    # If the others took the whole gap, the reading began unnoticed.
    apart = [
        each
        for each in rounds[:-1]
        if all(each.windows[name][1] < each.start + GAP_SECONDS - 0.01 for name in others)
    ]
    print(f"  {len(apart)} of {len(rounds)} rounds count")
    return apart


def rounds_of_listings(workers, driver):
    """Few will do, since only every 60th listing is made beside a job."""
    for _ in range(LISTINGS):
        one = Round()
        time.sleep(0.3)
        one.do("a listing", lambda: workers.list_driver(driver))
        yield one


def allocations(targets):
    """A real worker that stays, but reads four times a second. Its loss is scaled to the defaults.

    The target is met only if it holds with twice the standard error added.
    """
    pynvml.nvmlInit()
    without_pytorch = multiprocessing.get_context("spawn")
    with Monitor(DEFAULTS) as monitor, running(allocate_and_free, without_pytorch) as pipe:
        host = monitor.list_devices()
        first = host.cards[0]
        address, driver = first.device.pci_address, host.listing(first.device.driver).driver
        card = pynvml.nvmlDeviceGetHandleByPciBusId(str(address))
        source = open_source(address, NVIDIA, DEFAULTS.paths, in_probe=False)
        others = {
            "a plain poll": lambda: plain_poll(card),
            "a minute's looks": lambda: looks_of_a_minute(source, first.reading.processes),
        }
        rounds = rounds_of_a_staying_worker(monitor.workers, address, others)
        listings = list(rounds_of_listings(monitor.workers, driver))
        pipe.send("stop")
        ends = pipe.recv()
    lost = losses(rounds, ends) | losses(listings, ends)
    for name, seconds in lost.items():
        print(
            f"  lost to {name}: {seconds.mean() * 1e3:.2f} ± {error_of_mean(seconds) * 1e3:.2f} ms"
        )

    readings = MINUTE / DEFAULTS.sensors_interval
    listing = lost["a listing"] * MINUTE / DEFAULTS.inventory_interval / (MOST_LISTINGS_SKIPPED + 1)
    ours = readings * lost["a reading"] + lost["a minute's looks"] + listing.mean()
    theirs = readings * lost["a plain poll"]
    if theirs.mean() < 3 * error_of_mean(theirs):
        raise SystemExit("the loss to a plain poll is lost in the noise, so there is no ratio")
    ratio = ours.mean() / theirs.mean()
    error = math.hypot(error_of_mean(ours - ratio * theirs), error_of_mean(listing)) / theirs.mean()
    figure = f"{ours.mean() * 1e3:.0f} ms, {ratio:.2f} ± {error:.2f} times a plain poll's"
    what = "lost in a minute by a loop of allocations"
    targets.report(what, figure, "1.5 times", ratio + 2 * error <= 1.5)


if __name__ == "__main__":
    compile_bytecode()
    sys.exit(run_parts(idle, busy, allocations))
