"""`slow`: a device's figures have fallen below its own baseline."""

from dataclasses import replace

from clexporter.health import baselines
from clexporter.health.context import Context
from clexporter.model.card import Card, Partition
from clexporter.model.faults import Reason
from clexporter.model.history import Baseline, History
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.tests import FIGURES

_KEPT_CONDITIONS = 4


def on_probe(card: Card, partition: Partition, result: ProbeResult, context: Context) -> Card:
    if result.outcome is not Outcome.OK or result.level is not Level.QUICK or result.contended:
        return card
    partition = card.partition(partition.id) or partition
    by_conditions = dict(partition.history.baselines)
    conditions = _conditions_to_judge_by(partition.history, result)
    if conditions is None:
        return card
    by_test = dict(by_conditions.pop(conditions, {}))
    for test, figure in result.figures.items():
        if FIGURES[test].is_judged:
            earlier = by_test.get(test, Baseline())
            by_test[test] = baselines.observe(earlier, test, figure, context.thresholds)
    kept = dict([*by_conditions.items(), (conditions, by_test)][-_KEPT_CONDITIONS:])
    partition = replace(partition, history=replace(partition.history, baselines=kept))

    losses = {test: 1 - each.last / each.level for test, each in by_test.items() if each.slow}
    if not losses:
        return card.with_partition(partition.without(Reason.SLOW))
    data = {"losses": {test: round(loss, 2) for test, loss in losses.items()}}
    text = _sentence(losses, result)
    return card.with_partition(partition.with_fault(Reason.SLOW, context.now, text, data))


def _conditions_to_judge_by(history: History, result: ProbeResult) -> str | None:
    """A slow card gets no new baseline, which would learn its slowness as normal."""
    if not any(each.slow for each in history.current_baselines.values()):
        return result.conditions
    slow_under = next(reversed(history.baselines))
    if result.restricted and result.conditions != slow_under:
        return None  # a part of the device says nothing of the whole
    learnt = any(map(baselines.is_ready, history.baselines.get(result.conditions, {}).values()))
    return result.conditions if learnt else slow_under


def _sentence(losses: dict[str, float], result: ProbeResult) -> str:
    worst = max(losses, key=losses.__getitem__)
    sentence = f"It is {losses[worst]:.0%} slower than its baseline in {worst}"
    if others := [test for test in losses if test != worst]:
        sentence += f", and also slower in {', '.join(others)}"
    if (units := result.findings.units) and units.slow:
        sentence += f"; slow compute units: {', '.join(map(str, units.slow))}"
    return f"{sentence}."
