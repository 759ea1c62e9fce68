"""Metrics of verdicts."""

from clexporter.model.verdict import Reason, State
from clexporter.views.metrics.table import CardMetric, HostMetric

METRICS = (
    HostMetric(
        "clexporter_paused",
        "1 during `clexporter pause`. Cards then keep the last state that they had.",
        lambda host: host.pause is not None,
    ),
    HostMetric(
        "clexporter_state_persistent",
        "1 if the state is being stored; 0 if it is in memory only, so that a restart loses it.",
        lambda host: not host.state_problem,
    ),
    HostMetric(
        "clexporter_sensors_up",
        "1 if the last read of the sensors ended in time. Left out if there are none to read.",
        lambda host: None if host.sensor_problem is None else not host.sensor_problem,
    ),
    HostMetric(
        "opencl_devices_expected",
        "The value of --devices.expected, if it is set.",
        lambda host: host.expected,
    ),
    HostMetric(
        "opencl_devices_present",
        "Physical GPUs and accelerators that are present. Left out while drivers are awaited.",
        lambda host: None if host.awaits_drivers else host.present_count,
    ),
    CardMetric(
        "opencl_device_state",
        "1 for the one state that the device is in.",
        lambda card: (((state,), state is card.verdict.state) for state in State),
        ("state",),
        outlives_card=True,
    ),
    CardMetric(
        "opencl_device_fault",
        "1 if the device has this fault.",
        lambda card: (((reason,), reason in card.verdict.faults) for reason in Reason),
        ("reason",),
        outlives_card=True,
    ),
    CardMetric(
        "opencl_device_hardware_info",
        "The card's serial number and firmware, where either is known. Always 1.",
        lambda card: [((card.serial, card.vbios), 1)] if card.serial or card.vbios else [],
        ("serial", "vbios"),
        outlives_card=True,
    ),
    CardMetric(
        "opencl_device_busy",
        "1 if a job is on the card. Left out if nothing tells.",
        lambda card: card.busy,
    ),
    CardMetric(
        "opencl_device_probeable",
        "0 if the daemon leaves the device alone even when idle, as in MIG or exclusive mode.",
        lambda card: card.verdict.probeable,
    ),
    CardMetric(
        "opencl_benchmark_baseline_ratio",
        "The figure over the card's own baseline.",
        lambda card: (((test,), ratio) for test, ratio in card.verdict.baseline_ratios.items()),
        ("test",),
    ),
    CardMetric(
        "opencl_benchmark_limit_ratio",
        "The figure over the hardware's computed peak, where that is known.",
        lambda card: (((test,), ratio) for test, ratio in card.verdict.limit_ratios.items()),
        ("test",),
    ),
)
