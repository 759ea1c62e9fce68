"""What one probe changes in what is known of a card."""

from dataclasses import replace

from clexporter.health import baselines
from clexporter.model.history import Baseline, History, Point, Record
from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.verdict import FAILURES, Faults, Reason

RECENT_POINTS = 48
COOL_DOWN_SECONDS = 300

_FAILURES_TO_FAIL = 2
_KEPT_CONDITIONS = 4


def with_probe(host: Host, device_id: str, result: ProbeResult, now: Moment) -> Host:
    card = host.card(device_id)
    if card is None:
        return host
    told = result.outcome in (Outcome.OK, Outcome.BUSY)
    busy = (result.outcome is Outcome.BUSY or result.contended) if told else card.busy
    return host.with_card(replace(card, history=judge(card.history, result, now), busy=busy))


def without_failures(history: History) -> History:
    """For when their cause may be gone, though a job may keep the next probe off for weeks."""
    return replace(history.without(FAILURES), failures_in_a_row=0, diagnostic_failures={})


def with_heat(host: Host, device_id: str, now: Moment) -> Host:
    """A burn has ended, in whatever way."""
    card = host.card(device_id)
    return (
        host.with_card(replace(card, history=replace(card.history, burnt_at=now))) if card else host
    )


def judge(history: History, result: ProbeResult, now: Moment) -> History:
    if history.burnt_at and now.since(history.burnt_at) < COOL_DOWN_SECONDS:
        result = replace(result, contended=True)  # a hot card is slower, and not at fault
    record = Record(now, result)
    history = _with_failures(history, record)
    if result.outcome is Outcome.OK:
        history = replace(history, figures=result.figures, last_success=record)
    return (_with_quick if result.level is Level.QUICK else _with_diagnostic)(history, record)


def diagnostic_faults(history: History) -> Faults:
    return {
        Reason(
            result.outcome
        ): f"{count} {level} runs in a row have failed. The last: {result.detail}."
        for level, count in history.diagnostic_failures.items()
        if count >= _FAILURES_TO_FAIL and (result := history.diagnostics[level].result).failed
    }


def needs_second_look(history: History) -> bool:
    """Whether the last probe raised a doubt that the next would settle."""
    last = history.last_probe
    if last and last.result.outcome is Outcome.OK and not last.result.contended:
        return any(map(baselines.is_suspect, current_baselines(history).values()))
    return bool(last and last.result.failed) and history.failures_in_a_row == 1


def current_baselines(history: History) -> dict[str, Baseline]:
    """Those that the latest clean probe was judged by."""
    return next(reversed(history.baselines.values()), {})


def _with_failures(history: History, record: Record) -> History:
    result = record.result
    if result.outcome is Outcome.BUSY:
        return history
    if result.host_at_fault:
        figures = {} if result.level is Level.QUICK else history.figures
        return replace(history, last_failure=record, figures=figures)
    faults = history.without(FAILURES).faults
    if result.outcome is Outcome.OK:
        return replace(history, faults=faults, failures_in_a_row=0)

    failures = history.failures_in_a_row + 1
    if result.outcome is Outcome.WRONG_RESULT:
        faults.setdefault(Reason.WRONG_RESULT, f"It computed a wrong result {result.detail}.")
    elif failures >= _FAILURES_TO_FAIL:
        faults[Reason(result.outcome)] = (
            f"{failures} probes in a row have failed. The last: {result.detail}."
        )
    return replace(
        history, faults=faults, failures_in_a_row=failures, last_failure=record, figures={}
    )


def _with_diagnostic(history: History, record: Record) -> History:
    result, level = record.result, record.result.level
    count = history.diagnostic_failures.get(level, 0)
    if result.outcome is Outcome.BUSY or (result.host_at_fault and count):
        return history
    count = count + 1 if result.failed and result.outcome is not Outcome.WRONG_RESULT else 0
    return replace(
        history,
        diagnostics={**history.diagnostics, level: record},
        diagnostic_failures={**history.diagnostic_failures, level: count},
    )


def _with_quick(history: History, record: Record) -> History:
    result = record.result
    history = replace(
        history,
        runs={**history.runs, result.outcome: history.runs.get(result.outcome, 0) + 1},
        last_probe=record,
    )
    if result.outcome is Outcome.BUSY:
        return history  # weeks of these would push every figure off the plots
    point = Point(record.at.wall, result.outcome, result.figures)
    history = replace(history, recent=(*history.recent, point)[-RECENT_POINTS:])
    if result.outcome is not Outcome.OK or result.contended:
        return history
    latencies = history.usual_latency_seconds, result.figures.get("launch_latency")
    history = replace(history, usual_latency_seconds=min(filter(None, latencies), default=None))
    return _with_baselines(history, result)


def _with_baselines(history: History, result: ProbeResult) -> History:
    by_conditions = dict(history.baselines)
    earlier = by_conditions.pop(result.conditions, {})
    # A test that has dropped out keeps what it learnt, but cannot hold a fault up.
    latest = {test: replace(each, low=(), slow=False) for test, each in earlier.items()}
    for test, figure in result.figures.items():
        if baselines.is_judged(test):
            latest[test] = baselines.observe(earlier.get(test, Baseline()), test, figure)
    kept = [*by_conditions.items(), (result.conditions, latest)][-_KEPT_CONDITIONS:]
    history = history.with_fault(Reason.SLOW, _slow_sentence(latest, result))
    return replace(history, baselines=dict(kept))


def _slow_sentence(by_test: dict[str, Baseline], result: ProbeResult) -> str:
    losses = {test: 1 - each.last / each.level for test, each in by_test.items() if each.slow}
    if not losses:
        return ""
    worst = max(losses, key=losses.__getitem__)
    sentence = f"It is {losses[worst]:.0%} slower than its baseline in {worst}"
    if others := [test for test in losses if test != worst]:
        sentence += f", and also slower in {', '.join(others)}"
    if (units := result.findings.units) and units.slow:
        sentence += f"; slow compute units: {', '.join(map(str, units.slow))}"
    return f"{sentence}."
