"""Made-up evidence for the pure rules."""

from clexporter.health.probes import with_probe
from clexporter.health.readings import with_readings
from clexporter.health.verdicts import with_verdicts
from clexporter.inventory.presence import with_survey
from clexporter.model.device import NVIDIA, Device, DeviceType, PciAddress
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import BusDevice, Reading
from clexporter.model.survey import Survey

A, B, C = "0000:0a:00.0", "0000:0b:00.0", "0000:0c:00.0"


def device(slot, uuid="", **changes):
    fields = {
        "name": "Card",
        "vendor_id": NVIDIA,
        "types": frozenset({DeviceType.GPU}),
        "driver": "acme",
        "compute_units": 100,
        "global_memory_bytes": 80 << 30,
    }
    return Device(pci_address=slot and PciAddress.parse(slot), uuid=uuid, **fields | changes)


def on_bus(slot, vendor_id=NVIDIA, device_id=0x2330, **changes):
    return BusDevice(PciAddress.parse(slot), vendor_id, device_id, **changes)


def reading(slot=A, **fields):
    return Reading(address=PciAddress.parse(slot), **fields)


class Story:
    """A host to which things happen, one a minute."""

    def __init__(self):
        self.host = Host()
        self.now = Moment(1e9, "first boot", 1e4)

    def wait(self, seconds=60):
        self.now = Moment(self.now.wall + seconds, self.now.boot, self.now.uptime + seconds)
        self.host = with_verdicts(self.host, self.now)

    def reboot(self):
        self.now = Moment(self.now.wall + 100, f"boot at {self.now.wall}", 20)

    def lists(self, *devices, status=None, bus=(), readings=(), **fields):
        status = status or (DriverStatus.OK if devices else DriverStatus.NO_DEVICES)
        name = devices[0].driver if devices else "acme"
        listing = Listing(Driver(name, "lib", "icd"), status, devices=devices)
        survey = Survey(
            self.now,
            fields.pop("listings", (listing,)),
            {each.address: each for each in bus},
            {each.address: each for each in readings},
            **{"bus_is_known": bool(bus)} | fields,
        )
        self.host = with_survey(self.host, survey)
        self.wait()

    def senses(self, *readings, ours=()):
        self.host = with_readings(self.host, {r.address: r for r in readings}, ours, self.now)
        self.wait()

    def probes(self, outcome="ok", slot=A, times=1, fp32=100.0, **fields):
        figures = {"fp32": fp32} if outcome == "ok" else {}
        for _ in range(times):
            result = ProbeResult(Outcome(outcome), "somewhere", figures, **fields)
            self.host = with_probe(self.host, slot, result, self.now)
            self.wait()

    def verdict(self, slot=A):
        return self.host.card(slot).verdict

    @property
    def states(self):
        """Each card's state, followed by its reasons."""
        return {c.id: " ".join([c.verdict.state, *c.verdict.faults]) for c in self.host.cards}
