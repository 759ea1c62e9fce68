"""Lists the one driver that this process may load. Creates no context."""

import ctypes
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from clexporter.host.device_files import access_problem
from clexporter.host.problems import empty_platform_problem
from clexporter.model.cause import Cause
from clexporter.model.hardware.device import Device
from clexporter.model.hardware.driver import Driver, DriverStatus, Listing
from clexporter.model.hardware.vendors import VENDORS
from clexporter.model.text.sentences import printable
from clexporter.worker.opencl.answers import Answers
from clexporter.worker.opencl.describe import describe_device, describe_platform
from clexporter.worker.opencl.loader import CallFailed, Loader
from clexporter.worker.opencl.pci import placed

_AMBIGUOUS = (
    "its cards differ only in their PCI domains, which it does not tell, and KFD's topology does"
    " not show which of them this process sees. Run clexporter without ROCR_VISIBLE_DEVICES and"
    " GPU_DEVICE_ORDINAL, where it can read /sys/class/kfd"
)


def list_driver(driver: Driver, sysfs: Path) -> tuple[Listing, dict[Device, int]]:
    """Return the listing, and each device's `cl_device_id`."""
    if problem := _load(driver):
        return Listing(driver, DriverStatus.LOAD_FAILED, problem), {}

    loader = Loader()
    platforms, failure = [], ""
    handles: dict[Device, int] = {}
    try:
        platform_handles = loader.platforms()
    except CallFailed as error:
        platform_handles, failure = [], str(error)
    for platform_index, platform_handle in enumerate(platform_handles):
        platform = describe_platform(Answers(partial(loader.platform_info, platform_handle)))
        platforms.append(platform)
        try:
            device_handles = loader.devices(platform_handle)
        except CallFailed as error:
            failure = str(error)
            continue
        described = [
            replace(
                describe_device(Answers(partial(loader.device_info, handle))),
                driver=driver.name,
                platform=platform,
                position=(platform_index, index),
            )
            for index, handle in enumerate(device_handles)
        ]
        devices = placed(described, sysfs)
        if len(devices) < len(described):
            return Listing(driver, DriverStatus.ERROR, _AMBIGUOUS, cause=Cause.SETTINGS), {}
        handles |= zip(devices, device_handles, strict=True)

    if handles:
        listing = Listing(driver, DriverStatus.OK, failure, tuple(platforms), tuple(handles))
        return listing, handles
    status = DriverStatus.ERROR if failure else DriverStatus.NO_DEVICES
    detail = failure or "it lists no device"
    if problem := _access_problem(driver):
        return Listing(driver, status, f"{detail}: {problem}", cause=Cause.ACCESS), {}
    if not failure and (problem := empty_platform_problem(platforms)):
        detail = f"{detail}: {problem}"
        return Listing(driver, status, detail, tuple(platforms), cause=Cause.CACHE), {}
    return Listing(driver, status, detail, tuple(platforms)), {}


def _access_problem(driver: Driver) -> str:
    for vendor in VENDORS.values():
        if vendor.library in Path(driver.library).name and (found := access_problem(vendor)):
            sentences = " ".join(found).removesuffix(".")
            return sentences[0].lower() + sentences[1:]
    return ""


def _load(driver: Driver) -> str:
    """Load the library ahead of the loader, which would skip it without saying why."""
    if not driver.library:
        return f"{driver.source} cannot be read, or names no library"
    try:
        library = ctypes.CDLL(driver.library, os.RTLD_LAZY)
    except OSError as error:
        return printable(f"{driver.source} names a library that does not load: {error}", 1000)
    if not hasattr(library, "clGetExtensionFunctionAddress"):
        return f"{driver.source} names {driver.library}, which is not an OpenCL driver"
    return ""
