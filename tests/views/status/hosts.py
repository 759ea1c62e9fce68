"""Snapshots with something in every place that the page shows."""

from dataclasses import replace

from clexporter.model import tests
from clexporter.model.device import Device, DeviceType, PciAddress
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.findings import Burn, Findings, Sweep, Units
from clexporter.model.history import History, Point, Record
from clexporter.model.host import Card, Host, Pause, Presence
from clexporter.model.moment import Moment
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import Clock, Link, Reading, Throttle, Workload
from clexporter.model.verdict import Reason, State, Verdict

NOW = Moment(1_800_000_000)
FIGURES = dict.fromkeys(tests.FIGURES, 2.5e12) | {"fp32": 6.5e13, "launch_latency": 2e-5}


def ago(seconds):
    return Moment(NOW.wall - seconds)


def healthy_card(bus, text="Acme A1"):
    """`text` stands wherever a driver or a user has the word."""
    address = PciAddress(0, bus, 0, 0)
    device = Device(
        id=str(address),
        name=text,
        types=frozenset({DeviceType.GPU}),
        driver="acme",
        driver_version=text,
        compute_units=132,
        global_memory_bytes=80 << 30,
    )
    reading = Reading(
        address=address,
        temperature_celsius=61,
        power_watts=312,
        power_limit_watts=700,
        utilization_ratio=0,
        memory_used_bytes=3 << 30,
        clocks_hertz={Clock.CORE: 1.98e9},
        throttles=frozenset({Throttle.POWER_CAP}),
        link=Link(8, 16),
        corrected_errors=2,
        uncorrected_errors=0,
        workloads=(Workload(pod_uid=text), Workload(slurm_job="4711")),
    )
    history = History(
        runs={Outcome.OK: 100},
        figures=FIGURES,
        last_success=Record(ago(180), ProbeResult(Outcome.OK, figures=FIGURES)),
        recent=tuple(Point(time, Outcome.OK, FIGURES) for time in range(38)),
    )
    verdict = Verdict(
        State.HEALTHY, summary="it passed", baseline_ratios=dict.fromkeys(tests.FIGURES, 1)
    )
    return Card(device, serial=text, vbios=text, history=history, reading=reading, verdict=verdict)


def slow_card(bus, text):
    card = healthy_card(bus, text)
    figures = FIGURES | {"fp32": 5.2e13}
    lately = [Point(100, Outcome.TIMEOUT), *[Point(101, Outcome.OK, figures)] * 9]
    found = Findings(
        units=Units(132, (7,)), sweep=Sweep(78 << 30, 79 << 30), burn=Burn("fp32", 300, (), 0.031)
    )
    history = replace(
        card.history,
        figures=figures,
        recent=(*card.history.recent, *lately),
        last_failure=Record(ago(7200), ProbeResult(Outcome.TIMEOUT, f"it printed {text}")),
        diagnostics={Level.DEEP: Record(ago(600), ProbeResult(Outcome.OK, findings=found))},
    )
    faults = {Reason.PCIE_LINK: "its link has 8 of 16 lanes", Reason.SLOW: "fp32 is 20% slow"}
    ratios = card.verdict.baseline_ratios | {"fp32": 0.8}
    verdict = Verdict(State.DEGRADED, faults, faults[Reason.PCIE_LINK], baseline_ratios=ratios)
    return replace(card, history=history, verdict=verdict)


def troubled_host(count=5, text="Acme A1"):
    """Its cards are in every state, the best first."""
    cards = [healthy_card(bus, text) for bus in range(1, count - 3)]
    new, failed, missing = (healthy_card(bus, text).device for bus in (0xA0, 0xC0, 0xD0))
    cards += [
        Card(new, verdict=Verdict(summary="it has not been probed yet")),
        slow_card(0xB0, text),
        Card(failed, verdict=Verdict(State.FAILED, summary=f"it printed {text}")),
        Card(missing, Presence.ABSENT, verdict=Verdict(State.MISSING, summary="it is gone")),
    ]
    return Host(
        listings=(
            Listing(Driver(text, "", ""), DriverStatus.CRASH, f"it printed {text}"),
            Listing(Driver("idle", "", ""), DriverStatus.NO_DEVICES),
        ),
        cards=tuple(cards),
        listed=True,
        pause=Pause(ago(600), 3600),
        expected=count,
        sensor_problem=f"they printed {text}",
        state_problem=f"cannot write {text}",
    )
