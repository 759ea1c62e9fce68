"""Logs what changed between two snapshots, so that a lasting fault is logged once."""

import logging

from clexporter.model.driver import DriverStatus, Listing
from clexporter.model.host import Card, Host

log = logging.getLogger(__name__)


def log_changes(old: Host, new: Host) -> None:
    if not new.listings and (old.listings or not old.listed):
        log.warning("no OpenCL driver is installed; `clexporter devices` says what to install")
    for listing in new.listings:
        earlier = old.listing(listing.driver.name)
        if earlier is None or earlier.status is not listing.status:
            _log_driver(listing)
    for card in new.cards:
        _log_card(old.card(card.id), card)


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
    if old is None or old.present != card.present:
        if card.present:
            log.info("device found", extra=fields)
        else:
            log.warning("device is gone", extra=fields)
    if old and card.history.last_probe and card.history.runs != old.history.runs:
        result, earlier = card.history.last_probe.result, old.history.last_probe
        changed = earlier is None or earlier.result.outcome is not result.outcome
        level = logging.INFO if changed else logging.DEBUG
        fields |= {"outcome": result.outcome, "seconds": f"{result.duration_seconds:.2f}"}
        if result.detail:
            fields["detail"] = result.detail
        problem = result.failed or result.host_at_fault
        log.log(logging.WARNING if problem else level, "probe ended", extra=fields)
