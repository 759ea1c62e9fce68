"""The three ways in which drivers tell a device's PCI address."""

from collections.abc import Set
from pathlib import Path

from clexporter.model.device import PciAddress
from clexporter.worker.opencl.answers import Answers

_PCI_BUS_INFO_KHR = 0x410F
_TOPOLOGY_AMD = 0x4037
_TOPOLOGY_TYPE_PCIE_AMD = 1
_BUS_NV, _SLOT_NV, _DOMAIN_NV = 0x4008, 0x4009, 0x400A
_AMD_VENDOR = "0x1002"


class AddressReader:
    """Reads the addresses of one platform's devices, in the order of its listing."""

    def __init__(self, sysfs: Path) -> None:
        self._sysfs = sysfs
        self._amd_slots: list[PciAddress] = []

    def read(self, answers: Answers, extensions: Set[str]) -> PciAddress | None:
        for extension, read in (
            ("cl_khr_pci_bus_info", self._khronos),
            ("cl_amd_device_attribute_query", self._amd),
            ("cl_nv_device_attribute_query", self._nvidia),
        ):
            # With no list of extensions to go by, ask anyway: the address is the identity.
            address = read(answers) if extension in extensions or not extensions else None
            if address is not None and _is_valid(address):
                return address
        return None

    def _khronos(self, answers: Answers) -> PciAddress | None:
        fields = answers.record(_PCI_BUS_INFO_KHR, "4I")
        return PciAddress(*fields) if fields else None

    def _nvidia(self, answers: Answers) -> PciAddress | None:
        bus, slot = answers.number(_BUS_NV), answers.number(_SLOT_NV)
        if bus is None or slot is None:
            return None
        # The slot is the device number itself, not device and function packed together.
        return PciAddress(answers.number(_DOMAIN_NV) or 0, bus, slot, 0)

    def _amd(self, answers: Answers) -> PciAddress | None:
        # AMD declares the three bytes signed, which would turn bus 0xc1 into -63.
        fields = answers.record(_TOPOLOGY_AMD, "I17x3B")
        if not fields or fields[0] != _TOPOLOGY_TYPE_PCIE_AMD:
            return None
        slot = PciAddress(0, *fields[1:])
        # The answer has no domain. Cards that differ only in theirs are listed in its order.
        domains = self._amd_domains(slot) or [0]
        earlier = self._amd_slots.count(slot)
        self._amd_slots.append(slot)
        return PciAddress(domains[min(earlier, len(domains) - 1)], *fields[1:])

    def _amd_domains(self, slot: PciAddress) -> list[int]:
        without_domain = str(slot).partition(":")[2]
        try:
            return sorted(
                int(path.name.partition(":")[0], 16)
                for path in self._sysfs.glob(f"bus/pci/devices/*:{without_domain}")
                if (path / "vendor").read_text().strip() == _AMD_VENDOR
            )
        except (OSError, ValueError):
            return []


def _is_valid(address: PciAddress) -> bool:
    in_range = address.bus < 256 and address.device < 32 and address.function < 8
    return in_range and address != PciAddress(0, 0, 0, 0)  # the host bridge; drivers mean "unknown"
