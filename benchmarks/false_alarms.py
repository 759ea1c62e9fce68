"""How often a sound card is called slow in a simulated year, and how soon a slow one is.

.venv/bin/python -m benchmarks.false_alarms
"""

import itertools
import sys

from benchmarks.real_host import Targets
from tests.health.years import PROBES_IN_A_YEAR, after, learnt, readings

TESTS_OF_A_CARD = 10
OUTLIERS = 0.01
TRIALS = 2000


def alarms(noise, seed):
    slow = (each.slow for each in after(readings(PROBES_IN_A_YEAR, noise, seed, OUTLIERS)))
    return sum(is_slow for is_slow, _ in itertools.groupby(slow))


def main():
    targets = Targets()
    for noise in (0.003, 0.02, 0.1):
        count = sum(alarms(noise, seed) for seed in range(TESTS_OF_A_CARD))
        targets.report(f"false alarms in a year at {noise:.1%} noise", str(count), "0", not count)
    caught = sum(
        learnt(readings(3, 0.005, -seed - 1, level=93), learnt(readings(100, 0.005, seed))).slow
        for seed in range(TRIALS)
    )
    targets.report(
        "7% slowdowns caught in 3 probes", f"{caught} of {TRIALS}", "all", caught == TRIALS
    )
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
