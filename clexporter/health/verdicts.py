"""Each card's verdict, from all that is known of it."""

from dataclasses import replace

from clexporter.health import baselines, capacity
from clexporter.health.limits import peaks
from clexporter.health.probes import diagnostic_faults
from clexporter.inventory.targets import benchmark_targets
from clexporter.model.duration import format_duration
from clexporter.model.host import Card, Host, Presence
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome
from clexporter.model.verdict import LASTING, RULES, SENSED, Faults, Reason, State, Verdict


def with_verdicts(host: Host, now: Moment) -> Host:
    if host.pause and not host.pause.seconds_left(now):
        host = replace(host, pause=None)
    targets = {card.id for card in benchmark_targets(host)}
    cards = (
        replace(card, verdict=_verdict(card, host, card.id in targets, now)) for card in host.cards
    )
    return replace(host, cards=tuple(cards))


def _verdict(card: Card, host: Host, is_target: bool, now: Moment) -> Verdict:
    faults = _faults(card, host)
    last = card.history.last_success
    fresh = last is not None and now.since(last.at) <= host.stale_after_seconds
    left_alone = _why_left_alone(card, host, is_target)
    if faults:
        reason, summary = next(iter(faults.items()))
        state = RULES[reason].state
    elif doubt := _doubt(card, host, fresh, left_alone):
        state, summary = State.UNKNOWN, doubt
    else:
        state, summary = State.HEALTHY, "Its last probe gave right results."

    verdict = Verdict(state, faults, summary, probeable=not left_alone)
    figures = card.history.figures
    if not last or not figures or not fresh or not card.present or last.result.contended:
        return verdict
    usual = not last.result.restricted
    limits = peaks(card.device, card.reading) if usual else {}
    levels = {
        test: baseline.level
        for test, baseline in card.history.baselines.get(last.result.conditions, {}).items()
        if baselines.is_ready(baseline)
    }
    return replace(
        verdict,
        comparable=usual,
        baseline_ratios={test: figures[test] / levels[test] for test in figures if test in levels},
        limit_ratios={test: figures[test] / limits[test] for test in figures if test in limits},
    )


def _faults(card: Card, host: Host) -> Faults:
    faults = diagnostic_faults(card.history) | card.history.faults
    if card.presence is Presence.LISTED:
        faults[Reason.CAPACITY_LOST] = capacity.loss(card.history.capacity, card.device)
    else:
        # A card in MIG mode gets no probe that could clear the others.
        kept = LASTING | SENSED if card.present else LASTING
        faults = {why: what for why, what in faults.items() if why in kept}
    if host.sensor_problem:
        faults = {why: what for why, what in faults.items() if why not in SENSED}
    if card.presence is Presence.ABSENT:
        faults[Reason.ABSENT] = "It was here before, but no driver lists it now."
    elif card.presence is Presence.UNLISTED:
        faults[Reason.UNLISTED] = "It is on the PCI bus, but no OpenCL driver lists it."
    elif card.presence is Presence.DRIVER_DOWN:
        listing = host.listing(card.device.driver)
        cause = f": {listing.detail}" if listing and listing.detail else ""
        faults[Reason.DRIVER_DOWN] = f"Its driver, {card.device.driver}, is down{cause}."
    return {reason: faults[reason] for reason in RULES if faults.get(reason)}


def _why_left_alone(card: Card, host: Host, is_target: bool) -> str:
    if card.presence is Presence.MIG_MODE:
        return "It is in MIG mode, so it is watched but not probed."
    if card.device.obstacle:
        return f"It cannot be probed: {card.device.obstacle}."
    if not is_target:
        return "A CPU is probed only on a host without a GPU, or by `check --device`."
    if card.reading and card.reading.exclusive:
        return "It is in exclusive mode, so only `clexporter check` probes it."
    return "" if host.probing else "Probes are switched off."


def _doubt(card: Card, host: Host, fresh: bool, left_alone: str) -> str:
    """Why a card without a fault cannot be called healthy."""
    history = card.history
    if card.presence is Presence.AWAITED:
        listing = host.listing(card.device.driver)
        if listing and listing.host_at_fault:
            return f"Its driver cannot be asked: {listing.detail}."
        return "Its driver has not come up since the boot."
    if history.last_success and history.figures and fresh and card.presence is Presence.LISTED:
        return ""
    if left_alone:
        return left_alone
    if history.last_failure and not history.figures:
        result = history.last_failure.result
        if result.outcome is Outcome.WRONG_RESULT:
            return "It has not been probed since its fault was cleared."
        return f"Its last probe failed: {result.detail}."
    since = f"for over {format_duration(host.stale_after_seconds)}" if history.figures else "yet"
    return f"It has not been probed {since}{'; a job is on it' if card.busy else ''}."
