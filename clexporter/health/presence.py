"""Which cards a host has, given its drivers' latest listings and the cards that it had."""

from collections.abc import Sequence
from dataclasses import replace

from clexporter.health.duplicates import split_duplicates
from clexporter.health.naming import label_order, named
from clexporter.model.driver import DriverStatus, Listing
from clexporter.model.host import Card, Host, Presence


def with_listings(host: Host, listings: Sequence[Listing]) -> Host:
    # A broken driver's cards stay its own: Mesa must not take them over under other names.
    silent = {
        each.driver.name
        for each in listings
        if each.status not in (DriverStatus.OK, DriverStatus.NO_DEVICES)
    }
    unheard = [card.device for card in host.cards if card.device.driver in silent]
    listed = [device for listing in listings for device in listing.devices]
    kept, repeated = split_duplicates([*listed, *unheard])

    known = [card.device for card in host.cards if card.device.driver not in silent]
    present = named([device for device in kept if device not in unheard], [*known, *unheard])
    present_ids = {device.id for device in present}
    addresses = {device.pci_address for device in present} - {None}
    rest = [device for device in known if device.id not in present_ids]
    absorbed = {device.id for device in named(repeated, rest) if device.pci_address is None}

    cards = [
        replace(host.card(each.id) or Card(each), device=each, presence=Presence.LISTED)
        for each in present
    ]
    cards += [
        replace(card, presence=Presence.ABSENT, history=replace(card.history, figures={}))
        for card in host.cards
        if card.id not in present_ids
        and card.device.pci_address not in addresses  # repartitioned, or down to fewer parts
        and not (card.device in rest and card.id in absorbed)  # a better driver lists it now
    ]
    cards.sort(key=lambda card: label_order(card.device))
    return Host(tuple(listings), tuple(cards), listed=True)


def benchmark_targets(host: Host) -> list[Card]:
    """A CPU is left to the jobs on a host that has, or had, anything better."""
    only_cpus = all(card.device.is_cpu for card in host.cards)
    return [card for card in host.cards if only_cpus or not card.device.is_cpu]
