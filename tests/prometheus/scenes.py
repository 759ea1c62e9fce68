"""Planted faults with the alerts that they are owed, and look-alikes that are owed none.

Each scene takes a host's name. Unless it concerns the whole host, it happens to CARD.
"""

from dataclasses import replace
from typing import NamedTuple

from clexporter.model.device import ArmControl, ArmScheduling
from clexporter.model.driver import DriverStatus, Listing
from clexporter.model.history import History
from clexporter.model.host import Host, Pause, Presence
from clexporter.model.reading import Link, Throttle, Workload
from clexporter.model.verdict import Reason
from tests.prometheus.hosts import (
    CARDS,
    DRIVER,
    LARGE,
    NOW,
    Kind,
    host,
    occupied,
    probed,
    scaled,
    sensed,
)

CARD = CARDS[0]
WEEK = 7 * 86400


class Alert(NamedTuple):
    name: str
    instance: str = ""
    card: str = ""


class Scene(NamedTuple):
    host: Host | None
    """None if its exporter does not answer."""
    alert: Alert | None = None


def _first(name, change, alert=None, kind=LARGE):
    whole = host(name, kind)
    first, *rest = whole.cards
    changed = replace(whole, cards=(change(first), *rest))
    return Scene(changed, alert and Alert(alert, name, CARD))


def _all(whole, change):
    return replace(whole, cards=tuple(map(change, whole.cards)))


def _faulty(card, *reasons):
    return replace(card, history=replace(card.history, faults=dict.fromkeys(reasons, "Planted.")))


def _gone(card, presence=Presence.ABSENT):
    return replace(card, presence=presence, reading=None, busy=None)


def _slowed(card, *causes):
    before = card.history.figures
    return _faulty(probed(card, scaled(before, 0.88), before), Reason.SLOW, *causes)


def _born_slow(card, factor, tests=None):
    return probed(card, scaled(card.history.figures, factor, tests))


def _halves(card):
    half = _born_slow(sensed(card, memory_bus_bits=None), 0.5)
    device = replace(card.device, compute_units=card.device.compute_units // 2)
    return [replace(half, device=replace(device, id=f"{card.id}/{part}")) for part in (0, 1)]


def missing(name):
    return _first(name, _gone, "CardMissing")


def missing_partitions(name):
    whole = host(name)
    cards = (*map(_gone, _halves(whole.cards[0])), *whole.cards[1:])
    return Scene(replace(whole, cards=cards), Alert("CardMissing", name, CARD))


def unlisted(name):
    whole = host(name)
    cards = (*(_gone(card, Presence.UNLISTED) for card in whole.cards[:2]), *whole.cards[2:])
    return Scene(replace(whole, cards=cards), Alert("CardsUnlisted", name))


def too_few(name):
    whole = host(name)
    return Scene(replace(whole, cards=whole.cards[1:]), Alert("TooFewCards", name))


def dead_driver(name):
    lost = _all(host(name), lambda card: _gone(card, Presence.DRIVER_DOWN))
    listings = (Listing(DRIVER, DriverStatus.TIMEOUT),)
    dead = replace(lost, listings=listings, sensor_problem="timed out")
    return Scene(dead, Alert("DriverDown", name))


def wrong_result(name):
    reasons = (Reason.WRONG_RESULT, Reason.MEMORY_ERRORS)
    return _first(name, lambda card: occupied(_faulty(card, *reasons)), "WrongResult")


def memory_errors(name):
    def change(card):
        in_use = occupied(sensed(card, uncorrected_errors=2), Workload(slurm_job="4711"))
        return _faulty(in_use, Reason.MEMORY_ERRORS, Reason.XID)

    return _first(name, change, "MemoryErrors")


def hung(name):
    def change(card):
        return occupied(_faulty(card, Reason.TIMEOUT), Workload(pod_uid="unnamed"))

    return _first(name, change, "CardFailed")


def throttled(name):
    def change(card):
        hot = sensed(card, throttles={Throttle.HARDWARE_THERMAL}, temperature_celsius=92)
        return _slowed(hot, Reason.THROTTLED)

    return _first(name, change, "CardDegraded")


def narrow_link(name):
    def change(card):
        return _faulty(sensed(card, link=Link(4, 16)), Reason.PCIE_LINK)

    return _first(name, change, "CardDegraded")


def slow(name):
    return _first(name, _slowed, "CardSlow")


def born_slow(name):
    return _first(name, lambda card: _born_slow(card, 0.8, ["memory_read"]), "SlowerThanPeers")


def lone_and_slow(name):
    def change(card):
        return _born_slow(replace(card, device=replace(card.device, name=f"Acme {name}")), 0.4)

    return _first(name, change, "CardBelowPeak")


def locked_clocks(name):
    return Scene(host(name, Kind("Acme Locked", speed=0.5)), Alert("ModelBelowPeak"))


def slow_driver(name):
    return Scene(_all(host(name, Kind(driver_version="590.2")), _slowed), Alert("ModelSlow"))


def never_probed(name):
    return _first(name, lambda card: replace(card, history=History()), "IdleButNotProbed")


def down(name):
    return Scene(None, Alert("Down", name))


def full_disk(name):
    return Scene(replace(host(name), state_problem="full"), Alert("StateNotStored", name))


def no_sensors(name):
    blind = _all(host(name), lambda card: replace(card, reading=None, busy=None))
    return Scene(replace(blind, sensor_problem="timed out"), Alert("SensorsDown", name))


def long_job(name):
    def change(card):
        return occupied(probed(card, scaled(card.history.figures, 0.5), seconds_ago=WEEK))

    return _first(name, change)


def paused(name):
    return Scene(replace(missing(name).host, pause=Pause(NOW, 3600)))


def booting(name):
    awaited = _all(host(name), lambda card: _gone(card, Presence.AWAITED))
    listings = (Listing(DRIVER, DriverStatus.NO_DEVICES),)
    return Scene(replace(awaited, listings=listings, booting=True))


def power_capped(name):
    return _first(name, lambda card: _born_slow(sensed(card, power_limit_watts=350), 0.8))


def slow_host_bus(name):
    return _first(name, lambda card: _born_slow(card, 0.5, ["host_to_device", "device_to_host"]))


def partitioned(name):
    whole = host(name)
    return Scene(replace(whole, cards=(*_halves(whole.cards[0]), *whole.cards[1:])))


def in_mig_mode(name):
    return _first(name, lambda card: replace(card, presence=Presence.MIG_MODE, history=History()))


def with_arm_controls(name):
    arm = ArmScheduling(frozenset({ArmControl.WARP_THROTTLING}), (32, 64), 48)
    return _first(name, lambda card: replace(card, device=replace(card.device, arm_scheduling=arm)))


SCENES = (
    *(missing, missing_partitions, unlisted, too_few, dead_driver),
    *(wrong_result, memory_errors, hung, throttled, narrow_link),
    *(slow, born_slow, lone_and_slow, locked_clocks, slow_driver),
    *(never_probed, down, full_disk, no_sensors),
    *(long_job, paused, booting, power_capped, slow_host_bus),
    *(partitioned, in_mig_mode, with_arm_controls),
)
