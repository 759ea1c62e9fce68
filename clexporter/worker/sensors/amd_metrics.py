"""What only amdgpu's binary table `gpu_metrics` tells of an Instinct card.

The layouts are the kernel's `struct gpu_metrics_v1_N`, in kgd_pp_interface.h.
"""

import struct
from dataclasses import dataclass, field
from pathlib import Path

from clexporter.host.files import read_bytes, read_number
from clexporter.model.reading import Direction
from clexporter.worker.sensors import values

_JOULES_A_UNIT = 2**-16
_MI200 = (0x7408, 0x740C, 0x740F)  # Radeons share its table, with an energy counter that wraps
_LINKS = 8


@dataclass(frozen=True, slots=True)
class _Offsets:
    energy: int
    replays: int | None = None
    xgmi_traffic: int | None = None
    xgmi_status: int | None = None


_LAYOUTS = {
    (1, 3): _Offsets(24),
    (1, 4): _Offsets(24, 88, 104),
    (1, 5): _Offsets(88, 152, 176),
    (1, 6): _Offsets(16, 104, 128),
    (1, 7): _Offsets(24, 112, 136, 264),
    (1, 8): _Offsets(24, 112, 136, 264),
}


@dataclass(frozen=True, slots=True)
class Table:
    energy_joules: float | None = None
    pcie_replays: int | None = None
    xgmi_bytes: dict[Direction, int] = field(default_factory=dict)
    links: dict[int, bool] = field(default_factory=dict)
    """Whether each XGMI link is up. Those that the board does not use are left out."""


def read_table(card: Path) -> Table:
    """The driver sets every bit of a value that the card does not report."""
    data = read_bytes(card / "gpu_metrics")
    version = tuple(data[2:4])
    layout = next((each for known, each in _LAYOUTS.items() if known == version), None)
    if layout is None or (
        version == (1, 3) and read_number(card / "device", base=16) not in _MI200
    ):
        return Table()

    def numbers(offset: int | None, form: str) -> list[int | None]:
        if offset is None or offset + struct.calcsize(form) > len(data):
            return [None]
        return [values.count(each) for each in struct.unpack_from(form, data, offset)]

    kibibytes = numbers(layout.xgmi_traffic, f"={2 * _LINKS}Q")
    ways = {Direction.RECEIVE: kibibytes[:_LINKS], Direction.TRANSMIT: kibibytes[_LINKS:]}
    states = enumerate(numbers(layout.xgmi_status, f"={_LINKS}H"))
    return Table(
        energy_joules=values.scaled(numbers(layout.energy, "=Q")[0], _JOULES_A_UNIT),
        pcie_replays=numbers(layout.replays, "=Q")[0],
        xgmi_bytes={
            way: 1024 * sum(filter(None, links))
            for way, links in ways.items()
            if any(link is not None for link in links)
        },
        links={link: bool(state) for link, state in states if state in (0, 1)},
    )
