from dataclasses import replace

import pytest

from clexporter.model.host import Presence
from clexporter.rota import IDLE_SECONDS, SECOND_LOOK_SECONDS, Rota
from tests.health.values import A, Story, device, reading


@pytest.fixture
def story():
    story = Story()
    story.lists(device(A))
    story.probes(times=10)
    return story


def first_turn(rota, cards, start):
    return next(now for now in range(start, start + 1000) if rota.next_card(cards, now))


def test_first_probe_is_at_once_and_later_ones_have_jitter(story):
    cards, turns = story.host.cards, set()
    for _ in range(20):
        rota = Rota(300, share=False)
        assert first_turn(rota, cards, 0) == 0
        rota.probed(cards[0], 0, 1)
        turns.add(first_turn(rota, cards, 1))
    assert 270 <= min(turns) < max(turns) <= 330


def test_suspect_reading_brings_the_next_probe_forward(story):
    rota = Rota(300, share=False)
    story.probes(fp32=90)
    rota.probed(story.host.cards[0], 0, 1)
    assert first_turn(rota, story.host.cards, 1) == 1 + SECOND_LOOK_SECONDS


def test_busy_card_is_skipped_once_an_interval_and_probed_when_it_has_been_idle_a_while(story):
    rota, skips = Rota(300, share=False), []
    story.senses(reading(busy=True))
    for now in range(700):
        rota.observe(story.host.cards, now)
        assert rota.next_card(story.host.cards, now) is None
        skips += [now] * len(rota.skipped(story.host.cards, now))
    assert skips == [0, 300, 600]
    story.senses(reading(busy=False))
    assert first_turn(rota, story.host.cards, 700) == 700 + IDLE_SECONDS


@pytest.mark.parametrize(("sensors_see_it", "earliest"), [(True, 70), (False, 270)])
def test_card_that_a_probe_found_busy_is_retried_early_only_on_the_sensors_word(
    story, sensors_see_it, earliest
):
    rota = Rota(300, share=False)
    story.probes("busy")
    rota.probed(story.host.cards[0], 0, 1)
    story.senses(reading(busy=sensors_see_it))
    rota.observe(story.host.cards, 10)
    assert earliest <= first_turn(rota, story.host.cards, 10) <= earliest + 60


def test_card_that_comes_back_is_probed_at_once(story):
    rota, cards = Rota(300, share=False), story.host.cards
    rota.probed(cards[0], 0, 1)
    rota.observe([replace(cards[0], presence=Presence.ABSENT)], 10)
    assert first_turn(rota, cards, 20) == 20
