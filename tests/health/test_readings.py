import pytest

from clexporter.health import operator_actions as orders
from clexporter.model.reading import Link, Throttle, Xid
from tests.health.values import A, reading


def order(story, what):
    story.host = orders.apply(story.host, [A], what)


@pytest.mark.parametrize(
    ("throttle", "state"),
    [
        (Throttle.HARDWARE_SLOWDOWN, "degraded throttled"),
        (Throttle.HARDWARE_THERMAL, "degraded throttled"),
        (Throttle.POWER_BRAKE, "degraded throttled"),
        (Throttle.POWER_CAP, "healthy"),
        (Throttle.SOFTWARE_THERMAL, "healthy"),
    ],
)
def test_only_a_lasting_hardware_slowdown_is_a_fault(healthy, throttle, state):
    once = reading(throttles=frozenset({throttle}))
    healthy.senses(once)
    healthy.senses(once)
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(throttles=frozenset({throttle})))
    assert healthy.states == {A: state}
    healthy.senses(reading(throttles=frozenset()))
    assert healthy.states == {A: "healthy"}


def test_narrow_link_counts_only_while_it_is_active_and_lasts_through_rest(healthy):
    healthy.senses(reading(link=Link(1, 16, resting=True)))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(link=Link(8, 16)))
    healthy.senses(reading(link=Link(1, 16, resting=True)))
    assert healthy.verdict().faults == {"pcie_link": "Its PCIe link has 8 of 16 lanes."}
    healthy.senses(reading(link=Link(16, 16, resting=True)))
    assert healthy.states == {A: "healthy"}


def test_link_that_narrows_in_a_virtual_machine_is_a_fault(healthy):
    healthy.senses(reading(link=Link(8, 8)))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(link=Link(4, 4)))
    assert healthy.states == {A: "degraded pcie_link"}


def test_rebaseline_accepts_a_narrow_link_but_no_narrower(healthy):
    healthy.senses(reading(link=Link(8, 16)))
    order(healthy, orders.rebaseline)
    healthy.senses(reading(link=Link(8, 16)))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(link=Link(4, 16)))
    assert healthy.states == {A: "degraded pcie_link"}


@pytest.mark.parametrize(
    "evidence", [{"uncorrected_errors": 1}, {"remap_failed": True}, {"xids": (Xid(48, 7, 0),)}]
)
def test_uncorrectable_error_stays_until_cleared_and_then_stays_cleared(healthy, evidence):
    healthy.senses(reading(**evidence))
    healthy.senses()
    assert healthy.states == {A: "failed memory_errors"}
    order(healthy, orders.clear)
    healthy.senses(reading(**evidence))
    assert healthy.states == {A: "healthy"}
    healthy.senses(reading(uncorrected_errors=2))
    assert healthy.states == {A: "failed memory_errors"}


def test_same_count_after_a_reboot_is_a_new_error(healthy):
    healthy.senses(reading(uncorrected_errors=1))
    order(healthy, orders.clear)
    healthy.reboot()
    healthy.senses(reading(uncorrected_errors=1))
    assert healthy.states == {A: "failed memory_errors"}


def test_process_without_sensors_clears_no_fault(healthy):
    healthy.senses(reading(link=Link(8, 16)))
    healthy.senses()
    assert healthy.states == {A: "degraded pcie_link"}


def test_corrected_errors_and_an_applications_xids_are_counted_but_no_fault(healthy):
    for _ in range(2):
        healthy.senses(
            reading(corrected_errors=9, xids=(Xid(13, 1, 0), Xid(31, 2, 0), Xid(9, 3, 0)))
        )
    assert healthy.states == {A: "healthy"}
    assert healthy.host.card(A).history.watch.xid_counts == {"application": 2, "other": 1}


def test_hardware_xid_clears_an_hour_after_it_was_logged(healthy):
    healthy.senses(reading(xids=(Xid(74, 1, age_seconds=3500),)))
    assert healthy.states == {A: "degraded xid"}
    healthy.wait(60)
    healthy.senses(reading(xids=(Xid(74, 1, age_seconds=3620),)))
    assert healthy.states == {A: "healthy"}


def test_our_own_probe_is_no_job_and_dead_sensors_withdraw_their_word(healthy):
    healthy.senses(reading(busy=True), ours=[A])
    assert healthy.host.card(A).busy is False
    healthy.senses(reading(busy=True))
    assert healthy.host.card(A).busy is True
    healthy.senses()
    assert (healthy.host.card(A).busy, healthy.host.card(A).reading) == (None, None)
