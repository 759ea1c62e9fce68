import os

import pytest

from clexporter.host.kernel_log import read_log
from clexporter.model.device import PciAddress
from tests.hardware import KernelLog
from tests.worker.sensors.reader import paths

CARD = "0000:3b:00.0"


@pytest.fixture
def log(machine):
    return KernelLog(machine)


def codes(machine, card=CARD):
    at = PciAddress.parse(card)
    return [event.xid for event in read_log(paths(machine)).events if event.address == at]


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
