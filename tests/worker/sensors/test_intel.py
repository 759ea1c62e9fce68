import pytest

from clexporter.model.reading import Clock, Link, Reading, Throttle
from clexporter.worker.sensors import intel
from clexporter.worker.sensors.survey import read_cards
from tests.hardware import IntelCard
from tests.worker.sensors.reader import address, paths, read_here

both_drivers = pytest.mark.parametrize("driver", ["i915", "xe"])


class Time:
    """Passes only in a sleep, during which the cards' counters run."""

    def __init__(self):
        self.seconds = 10.0
        self._cards = []

    def run(self, card, *, idle_ratio, watts=0):
        self._cards.append((card, idle_ratio, watts))
        self.sleep(0)
        return card

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds
        for card, idle_ratio, watts in self._cards:
            idle = 1 + round(self.seconds * idle_ratio * 1000)
            card.count(idle_milliseconds=idle, joules=self.seconds * watts)


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr(intel, "time", time := Time())
    return time


@both_drivers
def test_every_sensor_is_read_in_base_units(machine, time, driver):
    card = IntelCard(machine, driver=driver, throttles={"pl1", "prochot"})
    time.run(card, idle_ratio=0.25, watts=120)
    assert read_here(machine, card) == Reading(
        address=address(card),
        busy=True,
        utilization_ratio=pytest.approx(0.75),
        temperature_celsius=47,
        power_watts=pytest.approx(120),
        power_limit_watts=190,
        clocks_hertz={Clock.CORE: 600e6},
        max_clocks_hertz={Clock.CORE: 2400e6},
        throttles=frozenset({Throttle.POWER_CAP, Throttle.HARDWARE_THERMAL}),
        link=Link(16, 16),
    )


@pytest.mark.parametrize(("idle_ratio", "utilization"), [(0.95, 0.05), (1.02, 0)])
def test_card_that_mostly_sleeps_is_not_busy(machine, time, idle_ratio, utilization):
    reading = read_here(machine, time.run(IntelCard(machine), idle_ratio=idle_ratio))
    assert (reading.busy, reading.utilization_ratio) == (False, pytest.approx(utilization))


@both_drivers
def test_card_whose_sleep_is_switched_off_is_not_taken_for_busy(machine, time, driver):
    card = IntelCard(machine, driver=driver)
    card.count(idle_milliseconds=0, joules=None)
    reading = read_here(machine, card)
    assert (reading.busy, reading.utilization_ratio, reading.power_watts) == (None, None, None)


def test_job_on_the_second_tile_makes_the_card_busy(machine, time):
    card = time.run(IntelCard(machine, driver="xe"), idle_ratio=1)
    card.pci.write({"tile1/gt1/gtidle/idle_residency_ms": 5000})
    assert read_here(machine, card).busy


def test_all_cards_share_one_wait(machine, time):
    cards = [(address(IntelCard(machine, bus)), None) for bus in range(1, 5)]
    start = time.seconds
    assert len(read_cards(cards, paths(machine))) == 4
    assert time.seconds - start == pytest.approx(0.2)
