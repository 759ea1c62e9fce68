"""The PCIe link between a card and its slot."""

import os
import re
from pathlib import Path

from clexporter.host.files import read_number, read_text
from clexporter.model.device import AMD, INTEL
from clexporter.model.reading import Link
from clexporter.worker.sensors import pci

_WIDTHS = (1, 2, 4, 8, 12, 16, 32)
_AMD_CHIPSETS = 0x1022
_MAKERS_OF_OWN_SWITCH: dict[int | None, set[int]] = {AMD: {AMD, _AMD_CHIPSETS}, INTEL: {INTEL}}
_HYPERVISORS = (0x1414, 0x15AD, 0x1AE0, 0x1B36, 0x1D0F)  # Microsoft, VMware, Google, QEMU, Amazon


def read_link(function: Path, reported: Link | None) -> Link | None:
    """`reported` is the driver's own account, which in a virtual machine is the better one."""
    card = _edge_of_card(Path(os.path.realpath(function)))
    port = card.parent
    width = _width(card / "current_link_width")
    if width is None:
        return reported

    speed, top_speed = _speed(card / "current_link_speed"), _speed(card / "max_link_speed")
    port_width = _width(port / "max_link_width")
    if port_width is None or port_width < width or pci.vendor(port) in _HYPERVISORS:
        return reported or link_in_unknown_slot(width, speed, top_speed)

    max_width = min(port_width, _width(card / "max_link_width") or width)
    top_speed = min(filter(None, (top_speed, _speed(port / "max_link_speed"))), default=None)
    return Link(width, max(width, max_width), _is_below(speed, top_speed))


def link_in_unknown_slot(
    width: int | None, speed: float | None, top_speed: float | None
) -> Link | None:
    """Cloud hosts put x16 cards in x8 slots, so only the lanes in use are known to be on offer."""
    if width is None or width not in _WIDTHS:
        return None
    return Link(width, width, _is_below(speed, top_speed))


def _edge_of_card(function: Path) -> Path:
    """AMD's and Intel's cards carry a switch, behind which the link always looks the same."""
    makers = _MAKERS_OF_OWN_SWITCH.get(pci.vendor(function), set())
    downstream, upstream = function.parent, function.parent.parent
    has_switch = {pci.vendor(downstream), pci.vendor(upstream)} <= makers
    return upstream if has_switch else function


def _width(path: Path) -> int | None:
    lanes = read_number(path)
    return lanes if lanes in _WIDTHS else None


def _speed(path: Path) -> float | None:
    found = re.match(r"([0-9]+(?:\.[0-9]+)?) GT/s", read_text(path))
    return float(found[1]) if found else None


def _is_below(speed: float | None, top_speed: float | None) -> bool:
    return speed is not None and top_speed is not None and speed < top_speed
