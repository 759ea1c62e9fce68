"""Logs what changed between two snapshots, so that a lasting fault is logged once."""

import logging

from clexporter.model.driver import DriverStatus, Listing
from clexporter.model.duration import format_duration
from clexporter.model.host import Card, Host
from clexporter.model.verdict import State

log = logging.getLogger(__name__)


def log_changes(old: Host, new: Host) -> None:
    _log_host(old, new)
    for listing in new.listings:
        earlier = old.listing(listing.driver.name)
        if earlier is None or earlier.status is not listing.status:
            _log_driver(listing)
    earlier_cards = {card.id: card for card in old.cards}
    for card in new.cards:
        _log_card(earlier_cards.get(card.id), card)


def _log_host(old: Host, new: Host) -> None:
    if new.listed and not new.listings and not new.pause and (old.listings or not old.listed):
        log.warning("no OpenCL driver is installed; `clexporter devices` says what to install")
    if new.pause and new.pause != old.pause:
        log.info("paused", extra={"duration": format_duration(new.pause.seconds)})
    elif old.pause and not new.pause:
        log.info("resumed")
    if new.state_problem and not old.state_problem:
        log.error("going on from memory", extra={"cause": new.state_problem})
    elif old.state_problem and not new.state_problem:
        log.info("the state is being stored again")
    if new.sensor_problem and not old.sensor_problem:
        log.warning("the sensors do not answer", extra={"cause": new.sensor_problem})


def _log_driver(listing: Listing) -> None:
    fields = {"driver": listing.driver.name}
    if listing.up:
        log.info("driver is up", extra={**fields, "devices": len(listing.devices)})
        return
    level = logging.INFO if listing.status is DriverStatus.NO_DEVICES else logging.WARNING
    fields |= {"status": listing.status, "detail": listing.detail, "cure": listing.cure}
    log.log(level, "driver is down", extra=fields)


def _log_card(old: Card | None, card: Card) -> None:
    fields = {"device": card.id, "model": card.device.model}
    if old and (probe := card.history.last_probe) and probe != old.history.last_probe:
        result, earlier = probe.result, old.history.last_probe
        changed = earlier is None or earlier.result.outcome is not result.outcome
        problem = result.failed or (result.host_at_fault and changed)
        level = logging.WARNING if problem else logging.INFO if changed else logging.DEBUG
        ended = {"outcome": result.outcome, "seconds": f"{result.duration_seconds:.2f}"}
        detail = {"detail": result.detail} if result.detail else {}
        log.log(level, "probe ended", extra=fields | ended | detail)

    verdict = card.verdict
    if old and (old.verdict.state, list(old.verdict.faults)) == (
        verdict.state,
        list(verdict.faults),
    ):
        return
    fields |= {"state": verdict.state, "summary": verdict.summary}
    if verdict.state in (State.HEALTHY, State.UNKNOWN):
        log.info("state changed" if old else "device found", extra=fields)
    else:
        log.warning("device has a fault", extra=fields | {"reasons": ",".join(verdict.faults)})
