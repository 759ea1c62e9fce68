import os

import pytest

from clexporter.host.kernel_log import MAX_PER_CARD, read_xids
from clexporter.model.device import NVIDIA, PciAddress
from clexporter.model.reading import Reading, Xid
from tests.hardware import AmdCard, KernelLog
from tests.worker.sensors.reader import address, paths, read_here

CARD = "0000:3b:00.0"


@pytest.fixture
def log(machine):
    return KernelLog(machine)


def codes(machine, card=CARD):
    at = PciAddress.parse(card)
    return [xid.code for xid in read_xids([at], paths(machine))[at]]


def test_card_that_fell_off_the_bus_keeps_its_last_words(machine, nvml, reader, log):
    card = nvml.add()
    log.write("usb 1-1: new device")
    log.xid(card.address, 79, age=30)
    card.fail("lost")
    card.pci.remove()
    xid = Xid(79, sequence=1, age_seconds=pytest.approx(30, abs=1))
    assert reader.read(card, NVIDIA) == Reading(address=address(card), xids=(xid,))


def test_unreadable_log_differs_from_a_quiet_one(machine, nvml, reader):
    card = nvml.add()
    assert reader.read(card).xids is None
    KernelLog(machine)
    assert reader.read(card).xids == ()
    assert read_here(machine, AmdCard(machine)).xids is None


def test_each_card_has_its_own_latest_events(machine, log):
    log.xid("0001:3b:00.0", 48)
    for code in range(100):
        log.xid(CARD, code)
    assert codes(machine) == list(range(100))[-MAX_PER_CARD:]
    assert codes(machine, "0001:3b:00.0") == [48]


def test_every_drivers_wording_is_understood(machine, log):
    log.write("NVRM: Xid (0000:3b:00): 13, 0001 00000000")
    log.write("NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.")
    log.write("NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 94, pid=7194, Contained: CE")
    assert codes(machine) == [13, 79, 94]


def test_only_the_kernels_own_words_count(machine, log):
    forged = "NVRM: Xid (PCI:0000:3b:00): 79, "
    log.xid(CARD, 79, facility=1)
    log.write(f"{forged}[123]: segfault at 0".replace("NVRM", "audit: NVRM"))
    log.write(f"audit: name=x;{forged}\n DEVICE=4,1,1,-;{forged}")
    log.write(f"NVRM: Xid (PCI:0000:3b:00): 31, name={forged}")
    assert codes(machine) == [31]


def test_log_that_has_nothing_more_to_give_is_not_waited_for(machine):
    os.mkfifo(machine.kmsg)
    with machine.kmsg.open("r+b", buffering=0) as kernel:
        kernel.write(b"4,812,5000000,-,caller=T7;NVRM: Xid (PCI:0000:3b:00): 48, DBE\n")
        assert codes(machine) == [48]
