"""The worker process: the only place where a driver is loaded. It serves one request."""

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from clexporter.model.device import Device
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.text import printable
from clexporter.opencl.listing import list_driver
from clexporter.workers import messages

_PR_SET_PDEATHSIG = 1


def main() -> None:
    reply_descriptor, parent = map(int, sys.argv[1:])
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        return  # it died before the line above
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a sick driver would dump one every minute
    os.set_inheritable(reply_descriptor, False)

    with os.fdopen(reply_descriptor, "wb") as replies:

        def send(reply: messages.Reply) -> None:
            replies.write(messages.encode(reply))
            replies.flush()

        try:
            request = messages.decode_request(sys.stdin.buffer.read())
            send(_serve(request, lambda stage: send(messages.Stage(stage))))
        except Exception as error:  # noqa: BLE001 - the parent reports it, without a traceback
            send(messages.Raised(printable(f"{type(error).__name__}: {error}", 1000)))
    os._exit(0)  # the kernel frees the device sooner, and more surely, than the driver would


def _serve(request: messages.Request, announce: Callable[[str], None]) -> messages.Reply:
    announce("the listing")
    listing, handles = list_driver(request.driver, Path(request.sysfs))
    if isinstance(request, messages.ListDevices):
        return messages.Listed(listing)

    device = _find_again(request.device, listing.devices)
    if device is None:
        detail = listing.detail or "it no longer lists this device"
        return messages.Probed(
            ProbeResult(Outcome.ERROR, f"driver {listing.driver.name}: {detail}")
        )

    from clexporter.probes.suite import probe  # numpy and pyopencl, which a listing does without

    return messages.Probed(probe(device, handles[device], announce))


def _find_again(wanted: Device, listed: tuple[Device, ...]) -> Device | None:
    """The order may have changed since the listing, so it only decides between lookalikes."""
    alike = [
        device
        for device in listed
        if (device.pci_address, device.uuid, device.name)
        == (wanted.pci_address, wanted.uuid, wanted.name)
    ]
    if len(alike) == 1:
        return alike[0]
    return next((device for device in alike if device.position == wanted.position), None)


if __name__ == "__main__":
    main()
