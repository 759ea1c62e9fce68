"""A host with a value of every kind that is stored. The files in formats/ hold it."""

from dataclasses import replace

from clexporter.model.device import ArmControl, ArmScheduling, SvmCapability
from clexporter.model.findings import BadWord, Burn, Findings, Sweep, Units
from clexporter.model.history import (
    Baseline,
    Capacity,
    History,
    Point,
    Record,
    SensorState,
    XidCause,
)
from clexporter.model.host import Card, Host, Pause, Presence, Sighting
from clexporter.model.moment import Moment
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import Throttle
from clexporter.model.verdict import Reason
from tests.health.values import A, B, device


def everything():
    then = Moment(1.7e9, "boot", 1234.5)
    findings = Findings(
        ("fp32",),
        ("tensor: refused",),
        Units(132, (7,)),
        Sweep(1 << 36, 1 << 37, 1, (BadWord(1 << 35, 0, 4),)),
        Burn("fp32", 60, (2e12, 1e12), 0.5, throttles=frozenset({Throttle.POWER_CAP})),
    )
    good = Record(then, ProbeResult(Outcome.OK, figures={"fp32": 6.5e13}, conditions="700 W"))
    bad = Record(then, ProbeResult(Outcome.WRONG_RESULT, 'é"', level=Level.DEEP, findings=findings))
    history = History(
        faults={Reason.WRONG_RESULT: "It was wrong."},
        runs={Outcome.OK: 3},
        failures_in_a_row=1,
        last_probe=good,
        last_failure=bad,
        figures={"fp32": 6.5e13},
        recent=(Point(1.7e9, Outcome.OK, {"fp32": 6.5e13}),),
        diagnostics={Level.DEEP: bad},
        diagnostic_failures={Level.DEEP: 0},
        burnt_at=then,
        usual_latency_seconds=2e-5,
        baselines={"700 W": {"fp32": Baseline(6.5e13, (6.5e13,), (0.001,), 6e13, (6e13,))}},
        capacity=Capacity("acme", 100, 80 << 30),
        watch=SensorState(
            xid_cursor=("boot", 5), xid_counts={XidCause.OTHER: 1}, hardware_xid_at=then
        ),
    )
    described = device(
        A,
        "uuid",
        id=A,
        compute_capability=(9, 0),
        svm_capabilities=frozenset({SvmCapability.ATOMICS}),
        arm_scheduling=ArmScheduling(frozenset({ArmControl.DEFERRED_FLUSH}), (32,), 48),
    )
    plain = Card(device(B, id=B))
    return Host(
        cards=(
            Card(described, Presence.ABSENT, "serial", "vbios", Sighting("boot", True), history),
        ),
        hidden=(plain,),
        retired=(replace(plain, serial="old"),),
        forgotten={"gpu-0": then},
        pause=Pause(then, 60),
        stale_after_seconds=7200,
    )
