"""Every panel's and variable's query, against a real Prometheus that holds known faults."""

import pytest

from tests.grafana import queries
from tests.prometheus import fleet as simulation
from tests.prometheus.hosts import CARDS, FIGURES, LARGE, NOW, SMALL, host
from tests.prometheus.scenes import CARD, SCENES, WEEK

FLEET, DEVICE = queries.load("fleet"), queries.load("device")
POD_UID = host("wrong_result-0").cards[0].device.uuid
POD = f"ml train-{POD_UID[:8]} {POD_UID}"
X = LARGE.model


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with simulation.running(tmp_path_factory.mktemp("fleet"), len(SCENES) + 3) as fleet:
        yield fleet.server


def near(value):
    """Within what sound cards differ by."""
    return pytest.approx(value, rel=0.04)


def figures(*tests, factor=1):
    return {test: near(factor * FIGURES[test]) for test in tests}


def of_card(name, rest="", model=X, card=CARD):
    return f"east {name}-0 {card} {model} {rest}".strip()


def flags(yes, no, prefix=""):
    return {
        prefix + name: word for word, names in (("yes", yes), ("no", no)) for name in names.split()
    }


FLEET_ANSWERS = {
    "Healthy": {"": 194},
    "Unknown": {"": 11},
    "Degraded": {"": 11},
    "Failed": {"": 11},
    "Missing": {"": 6},
    "Exporters down": {"": 1},
    "Cards that need attention": {
        of_card("missing", "absent"): "missing",
        of_card("missing_partitions", "absent"): "missing",
        **{of_card("unlisted", "unlisted", card=card): "missing" for card in CARDS[:2]},
        **{of_card("dead_driver", "driver_down", card=card): "failed" for card in CARDS},
        of_card("wrong_result", "wrong_result"): "failed",
        of_card("memory_errors", "memory_errors"): "failed",
        of_card("hung", "timeout"): "failed",
        of_card("narrow_link", "pcie_link"): "degraded",
        of_card("throttled", "throttled"): "degraded",
        of_card("slow", "slow"): "degraded",
        **{of_card("slow_driver", "slow", card=card): "degraded" for card in CARDS},
        of_card("born_slow", "SlowerThanPeers"): "suspect",
        of_card("lone_and_slow", "CardBelowPeak", "Acme lone_and_slow-0"): "suspect",
        of_card("never_probed", "IdleButNotProbed"): "suspect",
    },
    "Jobs on faulty cards": {
        f"wrong_result-0 {CARD} {POD}": 1,
        f"memory_errors-0 {CARD} 4711": 1,
        f"hung-0 {CARD} unnamed": 1,
    },
    "Hosts and models that need attention": {
        "ClexporterCardsUnlisted east unlisted-0": 1,
        "ClexporterTooFewCards east too_few-0": 1,
        "ClexporterDriverDown east dead_driver-0 acme": 1,
        "ClexporterDown east down-0": 1,
        "ClexporterStateNotStored east full_disk-0": 1,
        "ClexporterSensorsDown east no_sensors-0": 1,
        f"ClexporterModelSlow {X}": 1,
        "ClexporterModelBelowPeak Acme Locked": 1,
    },
    "Faulty cards over time": {
        "absent": 2,
        "unlisted": 2,
        "driver_down": 8,
        "slow": 9,
        **dict.fromkeys(("wrong_result", "memory_errors", "timeout", "pcie_link", "throttled"), 1),
    },
    "Driver versions": {
        f"{X} 580.1": 208,
        f"{X} 590.2": 8,
        f"{SMALL.model} 580.1": 8,
        "Acme Locked 580.1": 8,
        "Acme lone_and_slow-0 580.1": 1,
    },
    "Unprobed cards": {
        of_card("never_probed"): "never",
        of_card("long_job"): 1000 * (NOW.wall - WEEK),
    },
}

# Too long to give whole: some of their rows.
FLEET_EXCERPTS = {
    "Slowest card of each model": {f"{X} memory_read born_slow-0 {CARD}": near(0.8)},
    "Furthest behind their peers": {
        of_card("born_slow", "memory_read"): near(0.8),
        of_card("slow", "fp32"): near(0.88),
    },
    "Median fp32 speed by model": {
        f"{X}, 580.1, 700 W": near(FIGURES["fp32"]),
        f"{X}, 590.2, 700 W": near(0.88 * FIGURES["fp32"]),
    },
    "Median memory bandwidth by model": {
        f"{SMALL.model}, 580.1, 72 W": near(SMALL.speed * FIGURES["memory_read"]),
    },
}

ARITHMETIC = ("fp32", "fp64", "fp16", "int32", "tensor")
BANDWIDTH = ("memory_read", "memory_write", "memory_copy", "host_to_device", "device_to_host")
IDLE = host("idle-27").cards[0]

# With the host on which each is asked.
DEVICE_ANSWERS = {
    "State": ("missing_partitions-0", {f"{CARD}/0": "missing", f"{CARD}/1": "missing"}),
    "Faults": ("throttled-0", flags("throttled slow", "")),
    "Against its baseline": ("slow-0", dict.fromkeys(ARITHMETIC + BANDWIDTH, pytest.approx(0.88))),
    "Against its peers": (
        "born_slow-0",
        {"fp32": near(1), "memory_read": near(0.8)},
    ),
    "Against its peak": (
        "partitioned-0",
        {f"{test} /{part}": near(0.98) for test in ("fp32", "fp64") for part in (0, 1)},
    ),
    "Probes an hour": (
        "idle-27",
        dict.fromkeys(("ok", "busy", "wrong_result", "timeout", "crash", "error"), 0),
    ),
    "Arithmetic": ("idle-27", figures(*ARITHMETIC)),
    "Bandwidth": ("slow-0", figures(*BANDWIDTH, factor=0.88)),
    "Launch latency": ("idle-27", {"latency": near(FIGURES["launch_latency"])}),
    "Temperature": ("throttled-0", {"chip": 92}),
    "Power": ("power_capped-0", {"drawn": 60, "limit": 350}),
    "Clocks": ("partitioned-0", {"core": 1.98e9, "memory": 2.6e9}),
    "PCIe lanes": ("narrow_link-0", {"in use": 4, "possible": 16}),
    "Memory errors": (
        "memory_errors-0",
        {
            "corrected errors": 0,
            "uncorrected errors": 2,
            "rows remapped, corrected": 0,
            "rows remapped, uncorrected": 0,
        },
    ),
    "Xid events": ("idle-27", dict.fromkeys(("application", "hardware", "memory", "other"), 0)),
    "Throttling": (
        "throttled-0",
        flags("hardware_thermal", "power_cap software_thermal hardware_slowdown power_brake"),
    ),
    "Running now": ("wrong_result-0", {POD: 1}),
    "Utilisation": ("long_job-0", {"kernels": 1, "has a job": 1}),
    "Memory": ("idle-27", {"in use": 1 << 20, "size": 80 << 30}),
    "Identity": (
        "idle-27",
        {f"{CARD} {X} Acme Corporation acme 580.1 3.0 {IDLE.device.uuid}": 1},
    ),
    "PCI address": ("missing-0", {"0000 10 00 0": 1}),
    "Serial number and firmware": ("idle-27", {f"{IDLE.serial} {IDLE.vbios}": 1}),
    "Memory sizes": (
        "idle-27",
        {
            f"{CARD} global_memory_bytes": 80 << 30,
            f"{CARD} local_memory_bytes": 48 << 10,
            f"{CARD} max_allocation_bytes": 20 << 30,
        },
    ),
    "Units and work sizes": (
        "idle-27",
        {
            f"{CARD} compute_units": 132,
            f"{CARD} max_work_group_size": 1024,
            **{f"{CARD} max_work_item_size {i}": size for i, size in enumerate((1024, 1024, 64))},
            **{
                f"{CARD} preferred_vector_width {scalar}": scalar != "half"
                for scalar in ("char", "short", "int", "long", "half", "float", "double")
            },
        },
    ),
    "Features": ("idle-27", flags("images fp64 ecc compiler", "fp16 unified_memory", f"{CARD} ")),
    "Shared virtual memory": (
        "idle-27",
        flags("coarse_grain_buffer", "fine_grain_buffer fine_grain_system atomics", f"{CARD} "),
    ),
    "Arm scheduling controls": (
        "with_arm_controls-0",
        flags(
            "warp_throttling",
            "kernel_batching workgroup_batch_size workgroup_batch_size_modifier deferred_flush"
            " register_allocation compute_unit_batch_queue_size compute_unit_limit",
        ),
    ),
    "Arm warps and registers": (
        "with_arm_controls-0",
        {"arm_max_warps": 48, **{f"arm_register_allocation_info {n}": 1 for n in (32, 64)}},
    ),
}


def test_every_panel_has_its_answer_here():
    assert set(queries.panels(FLEET)) == {*FLEET_ANSWERS, *FLEET_EXCERPTS}
    assert set(queries.panels(DEVICE)) == set(DEVICE_ANSWERS)


@pytest.mark.parametrize("title", FLEET_ANSWERS)
def test_fleet_panel_shows_the_planted_faults(server, title):
    assert queries.shown(server, queries.panels(FLEET)[title]) == FLEET_ANSWERS[title]


@pytest.mark.parametrize("title", FLEET_EXCERPTS)
def test_fleet_panel_compares_cards_with_their_peers(server, title):
    shown = queries.shown(server, queries.panels(FLEET)[title])
    assert {row: shown.get(row) for row in FLEET_EXCERPTS[title]} == FLEET_EXCERPTS[title]


@pytest.mark.parametrize("title", DEVICE_ANSWERS)
def test_device_panel_shows_the_chosen_card(server, title):
    name, answer = DEVICE_ANSWERS[title]
    assert queries.shown(server, queries.panels(DEVICE)[title], host=name, card=CARD) == answer


def test_cards_that_need_attention_come_worst_first(server):
    shown = queries.shown(server, queries.panels(FLEET)["Cards that need attention"])
    assert list(dict.fromkeys(shown.values())) == ["missing", "failed", "degraded", "suspect"]


def test_filters_narrow_the_fleet(server):
    panels = queries.panels(FLEET)
    assert queries.shown(server, panels["Healthy"], model=SMALL.model, cluster="east") == {"": 8}
    assert queries.shown(server, panels["Missing"], model=SMALL.model) == {"": 0}
    assert queries.shown(server, panels["Cards that need attention"], cluster="west") == {}


def test_variables_offer_clusters_models_hosts_and_whole_cards(server):
    def choices(dashboard, name, **chosen):
        return queries.choices(server, queries.variables(dashboard)[name], **chosen)

    assert choices(FLEET, "cluster") == choices(DEVICE, "cluster") == ["east"]
    assert choices(FLEET, "model") == [X, "Acme Locked", SMALL.model, "Acme lone_and_slow-0"]
    answering = [name for name, scene in simulation.scenes(len(SCENES) + 3) if scene.host]
    assert choices(DEVICE, "host") == sorted(answering)
    assert choices(DEVICE, "card", host="partitioned-0") == list(CARDS)
