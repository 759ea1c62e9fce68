"""Learns one test's normal figure and noise on one card, and judges each reading by them."""

import math
from dataclasses import replace
from statistics import median

from clexporter.model.history import Baseline
from clexporter.model.policy import Thresholds
from clexporter.model.tests import FIGURES

LEAST_SAMPLES = 5
LEARNING_SAMPLES = 32

_NOISE_STEPS = 48
# Three quarters of the steps between normal readings are under this many standard deviations.
_UPPER_QUARTILE_STEP = 1.627


def is_ready(baseline: Baseline) -> bool:
    return len(baseline.samples) >= LEAST_SAMPLES


def is_suspect(baseline: Baseline) -> bool:
    return bool(baseline.low) and not baseline.slow


def threshold(baseline: Baseline, test: str, thresholds: Thresholds) -> float:
    """The share of the level that a reading may lose."""
    least = FIGURES[test].least_loss(thresholds)
    deviations = 4 + 40 / len(baseline.samples)  # few samples may understate the noise
    return max(least, 1 - math.exp(-deviations * _noise(baseline)))


def observe(baseline: Baseline, test: str, figure: float, thresholds: Thresholds) -> Baseline:
    judged = _judged(baseline, test, figure, thresholds) if is_ready(baseline) else baseline
    young = len(judged.samples) < LEARNING_SAMPLES
    # Once the noise is known, a card that is slow every other time must not pass for noisy.
    if baseline.last and (young or not (baseline.low or judged.low)):
        step = round(abs(math.log(figure / baseline.last)), 5)
        judged = replace(judged, steps=(*judged.steps, step)[-_NOISE_STEPS:])
    judged = replace(judged, last=figure)
    return _learnt(judged, figure) if young and not judged.low and not judged.slow else judged


def _noise(baseline: Baseline) -> float:
    """From steps, not from distances to the level, so that a drift or a drop is not noise."""
    steps = sorted(baseline.steps) or [0.0]
    return steps[3 * len(steps) // 4] / _UPPER_QUARTILE_STEP


def _learnt(baseline: Baseline, figure: float) -> Baseline:
    samples = (*baseline.samples, figure)
    # A card that is seldom idle learns for months, and must not learn its own ageing.
    floor = median(samples[:LEAST_SAMPLES]) * (1 - 2 * _noise(baseline))
    return replace(baseline, samples=samples, level=max(median(samples), floor))


def _judged(baseline: Baseline, test: str, figure: float, thresholds: Thresholds) -> Baseline:
    confirming = thresholds.slow_probes
    erratic = 2 * confirming
    margin = baseline.level * threshold(baseline, test, thresholds)
    loss = baseline.level - figure
    if loss > margin:
        low = (*baseline.low, figure)[-erratic:]
        latest = low[-confirming:]
        # Three freak readings in a row do happen in a fleet's year, but they seldom agree.
        agreed = len(latest) == confirming and max(latest) - min(latest) <= margin
        slow = baseline.slow or agreed or len(low) == erratic
        return replace(baseline, low=low, slow=slow, normal_in_a_row=0)

    normal = min(baseline.normal_in_a_row + 1, confirming)
    return replace(
        baseline,
        low=(),
        slow=baseline.slow and loss > margin / 2 and normal < confirming,
        normal_in_a_row=normal,
    )
