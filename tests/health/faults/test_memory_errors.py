import pytest

from clexporter.model.observation import Cleared
from tests.health.values import A, reading


@pytest.mark.parametrize(
    "counted",
    [
        lambda count: {"deferred_errors": count},
        lambda count: {"sram_uncorrected_errors": count},
        lambda count: {"uncorrected_blocks": {"gfx": 0, "sdma": count}},
    ],
)
def test_each_new_uncorrectable_error_fails_the_card_once(healthy, counted):
    healthy.senses(reading(**counted(0)))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(**counted(1)))
    assert healthy.states == {A: "failed memory_errors"}
    healthy.does(Cleared, A)
    healthy.senses(reading())
    healthy.senses(reading(**counted(1)))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(**counted(2)))
    assert healthy.states == {A: "failed memory_errors"}


@pytest.mark.parametrize("flag", ["remap_failed", "unrepairable", "sram_threshold_exceeded"])
def test_memory_beyond_repair_cannot_be_cleared_until_the_card_says_otherwise(healthy, flag):
    sound = dict.fromkeys(["remap_failed", "unrepairable", "sram_threshold_exceeded"], False)
    healthy.senses(reading(**sound | {flag: True}))
    healthy.senses(reading(**sound | {flag: None}))
    healthy.does(Cleared, A)
    assert (healthy.states, healthy.verdict().action) == ({A: "failed memory_errors"}, "replace")
    healthy.senses(reading(**sound))
    healthy.does(Cleared, A)
    assert healthy.states == {A: "healthy"}
