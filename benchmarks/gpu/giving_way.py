"""PyTorch jobs that ask for 98% of the first card's memory or more, during scheduled deep checks.

.venv/bin/python -m benchmarks.gpu.giving_way [by_the_daemon] [deep_checks] [sweeps]
"""

import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.gpu.jobs.pytorch import processes
from benchmarks.real_host import RealHost, run_parts, watching_the_card
from clexporter.config.settings import Settings
from clexporter.engine.monitor import Monitor
from clexporter.engine.prober import Prober
from clexporter.model.observation import DeepAdvanced
from clexporter.model.probing.plan import Level, Plan, ScheduledDeep
from clexporter.model.probing.probe_tests import TESTS
from clexporter.model.probing.result import Outcome

JOBS = 30
MOST_DELAY_SECONDS = 0.5
MOST_LEFT_BYTES = 1600 << 20  # 2% of an H100. Those of an H200 would hold all of a deep check
DEEP_TESTS = tuple(test.name for test in TESTS if Level.QUICK not in test.levels)


def ask_for_memory(pipe):
    import torch

    pipe.recv()
    start = time.monotonic()
    try:
        total = torch.cuda.get_device_properties(0).total_memory
        torch.empty(total - min(total // 50, MOST_LEFT_BYTES), dtype=torch.uint8, device="cuda")
    except RuntimeError:
        pipe.send((True, time.monotonic() - start))
    else:
        pipe.send((False, time.monotonic() - start))


def next_job():
    """Gives what starts it, and tells whether it was refused and how long it took.

    It is no child of this process, since a worker takes its parent's other children for workers.
    """
    ours, theirs = processes.Pipe()
    process = processes.Process(target=ask_for_memory, args=[theirs], daemon=True)
    process.start()
    theirs.close()

    def start():
        ours.send("go")
        answer = ours.recv()
        process.join()
        return answer

    return start


def disturb(targets, what, sweep, moment):
    """`moment` gives the tests to count as passed, and the seconds from the card's opening."""
    plan = Plan(level=Level.DEEP, scheduled=ScheduledDeep(sweep=sweep))
    with (
        RealHost() as host,
        Monitor(Settings(), host.state) as monitor,
        watching_the_card() as seen,
        ThreadPoolExecutor(1) as thread,
    ):
        prober, recorder = Prober(Settings(), monitor.recorder, monitor.workers), monitor.recorder
        _, partition = next(monitor.list_devices().devices())
        alone = [next_job()() for _ in range(3)]
        assert not any(refused for refused, _ in alone), "the job is refused on the idle card"
        jobs = []
        while len(jobs) < JOBS:
            passed, seconds = moment()
            recorder.record(DeepAdvanced(recorder.now(), partition.id, passed))
            _, partition = recorder.host.find(partition.id)
            job = next_job()
            check = thread.submit(prober.probe_if_free, partition, plan)
            time.sleep(0.2)
            while not seen[-1][1] and not check.done():
                time.sleep(0.002)
            time.sleep(seconds)
            if not check.done():
                held, (refused, took) = seen[-1][2], job()
                jobs.append((refused, took, held, check.result().outcome is Outcome.BUSY))
                print(f"  at {seconds:.2f} s, beside {held >> 20} MiB:", refused, f"{took:.2f} s")
                assert sum(not each[-1] for each in jobs) < 4, "the checks do not give way"
            assert check.result().outcome in (Outcome.OK, Outcome.BUSY), check.result()

    refusals, times, held, gave_way = zip(*jobs, strict=True)
    delay = max(times) - statistics.median(seconds for _, seconds in alone)
    print(f"{sum(gave_way)} {what} gave way, and held up to {max(held) >> 20} MiB")
    targets.report(
        f"jobs refused during {what}", f"{sum(refusals)} of {JOBS}", "0", not any(refusals)
    )
    limit = MOST_DELAY_SECONDS
    targets.report("the longest delay", f"{delay:.2f} s", f"{limit} s", delay <= limit)


def deep_checks(targets):
    """Half of them go on after the memory test, so that few jobs meet a card that only waits."""
    choices = (), DEEP_TESTS[:1]
    disturb(targets, "deep checks", False, lambda: (random.choice(choices), random.uniform(0, 1.2)))


def sweeps(targets):
    """From the opening of the card to the first time that the sweep holds its data."""
    disturb(targets, "sweeps", True, lambda: ((), random.uniform(0, 2)))


def by_the_daemon(targets):
    with RealHost() as host, watching_the_card() as seen:
        daemon = host.serve("--benchmark.deep-interval=1s", "--benchmark.deep-unwatched")
        scrape = daemon.wait_for(lambda it: it.all("opencl_diagnostic_info", level="deep"))
    [run] = scrape.all("opencl_diagnostic_info", level="deep")
    outcome, most = run.labels["outcome"], max(used for _, _, used in seen) >> 20
    targets.report("the daemon's own deep check", outcome, "ok", outcome == "ok")
    print(f"It held up to {most} MiB, its context included")


if __name__ == "__main__":
    sys.exit(run_parts(by_the_daemon, deep_checks, sweeps))
