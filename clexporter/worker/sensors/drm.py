"""Finds a card's processes by their open files, for drivers that keep no list of them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from clexporter.host.cgroups import workload_of
from clexporter.host.files import find, link_target, read_fields


def read_clients(procfs: str) -> dict[str, set[int]]:
    """Process IDs by PCI address. To keep it cheap, only pods and Slurm jobs are searched."""
    clients = defaultdict(set)
    for process in find(Path(procfs), "[0-9]*"):
        if process.name.isdecimal() and workload_of(process):
            for address in _open_cards(process):
                clients[address].add(int(process.name))
    return dict(clients)


def _open_cards(process: Path) -> Iterator[str]:
    for descriptor in find(process, "fd/*"):
        if link_target(descriptor).startswith("/dev/dri/"):
            yield read_fields(process / "fdinfo" / descriptor.name).get("drm-pdev", "")
