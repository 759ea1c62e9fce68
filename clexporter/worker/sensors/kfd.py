"""The ROCm processes on an AMD card, from the kernel's compute driver, KFD."""

from pathlib import Path

from clexporter.host.files import find, parse_number, read_fields, read_number
from clexporter.model.device import PciAddress
from clexporter.worker.sensors.tenants import Tenants

_ROOT = "class/kfd/kfd"
_JOB_BYTES = 64 << 20  # a process that merely lists the cards holds a little on each


def gpu_ids(address: PciAddress, sysfs: str) -> frozenset[int]:
    """KFD's names for the card: one for each of its partitions."""
    nodes = find(Path(sysfs, _ROOT), "topology/nodes/*")
    ids = (read_number(node / "gpu_id") for node in nodes if _is_at(node, address))
    return frozenset(filter(None, ids))  # 0 is a processor


def read_tenants(ids: frozenset[int], sysfs: str) -> Tenants | None:
    if not ids:
        return None
    processes = (each for each in find(Path(sysfs, _ROOT), "proc/*") if each.name.isdecimal())
    return Tenants(jobs=tuple(int(each.name) for each in processes if _is_job(each, ids)))


def _is_at(node: Path, address: PciAddress) -> bool:
    properties = read_fields(node / "properties")
    location = parse_number(properties.get("location_id", ""))
    if location is None or properties.get("domain", "0") != str(address.domain):
        return False
    function = (location & 0xFFFF) - (address.bus << 8 | address.device << 3)
    # A partition's number is put in place of the function's.
    return function == address.function or (address.function == 0 and 0 < function < 8)


def _is_job(process: Path, ids: frozenset[int]) -> bool:
    if sum(read_number(process / f"vram_{each}") or 0 for each in ids) >= _JOB_BYTES:
        return True
    return any(read_number(queue) in ids for queue in find(process, "queues/*/gpuid"))
