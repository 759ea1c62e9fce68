import pytest

from clexporter.model.observation import Cleared
from tests.health.values import A, reading

WORN = {A: "degraded memory_wear"}


def test_storm_of_corrected_errors_stands_until_it_is_cleared(healthy):
    healthy.senses(reading(corrected_errors=5_000_000))  # of unknown age
    healthy.senses(reading(corrected_errors=5_000_900))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(corrected_errors=5_000_900 + 17_700 * 60))
    assert healthy.sentences() == {
        "memory_wear": "ECC corrects 1,062,000 errors a minute in its memory."
    }
    quiet = reading(corrected_errors=5_000_900 + 17_700 * 60)
    healthy.senses(quiet)
    healthy.reboot()
    healthy.senses(quiet)
    assert healthy.states == WORN
    healthy.does(Cleared, A)
    healthy.senses(quiet)
    assert healthy.verdict().faults == {}


def test_errors_of_a_day_without_readings_are_no_storm(healthy):
    healthy.senses(reading(corrected_errors=0))
    healthy.wait(86_400)
    healthy.senses(reading(corrected_errors=100_000))
    assert healthy.verdict().faults == {}


@pytest.mark.parametrize(
    ("errors", "seconds", "states"),
    [(700, 2, WORN), (20, 2, {A: "healthy"}), (700, 600, {A: "healthy"})],
)
def test_errors_during_our_own_memory_tests_count(healthy, errors, seconds, states):
    healthy.probes(sensors=reading(corrected_in_probe=errors), duration_seconds=seconds)
    assert healthy.states == states


@pytest.mark.parametrize(
    ("sensor", "limit"),
    [("banks_without_spare_rows", 1), ("rows_remapped_uncorrected", 512), ("retired_pages", 63)],
)
def test_spares_that_run_out_are_wear_and_after_clear_only_more_is(healthy, sensor, limit):
    def state_at(count):
        healthy.senses(reading(retired_pages_limit=63, **{sensor: count}))
        return healthy.verdict().state

    assert [state_at(limit - 1), state_at(limit)] == ["healthy", "degraded"]
    healthy.does(Cleared, A)
    assert [state_at(limit), state_at(limit + 1)] == ["healthy", "degraded"]
