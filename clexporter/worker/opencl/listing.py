"""Lists the one driver that this process may load. Creates no context."""

import ctypes
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from clexporter.host.problems import empty_platform_problem
from clexporter.model.device import Device
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.text import printable
from clexporter.worker.opencl.answers import Answers
from clexporter.worker.opencl.describe import describe_device, describe_platform
from clexporter.worker.opencl.loader import CallFailed, Loader
from clexporter.worker.opencl.pci import AddressReader


def list_driver(driver: Driver, sysfs: Path) -> tuple[Listing, dict[Device, int]]:
    """Return the listing, and each device's `cl_device_id`."""
    if problem := _load(driver):
        return Listing(driver, DriverStatus.LOAD_FAILED, problem), {}

    loader = Loader()
    platforms, handles, failure = [], {}, ""
    for platform_index, platform_handle in enumerate(loader.platforms()):
        platform = describe_platform(Answers(partial(loader.platform_info, platform_handle)))
        platforms.append(platform)
        addresses = AddressReader(sysfs)
        try:
            device_handles = loader.devices(platform_handle)
        except CallFailed as error:
            failure = str(error)
            continue
        for index, handle in enumerate(device_handles):
            device = describe_device(Answers(partial(loader.device_info, handle)), addresses)
            position = (platform_index, index)
            handles[replace(device, driver=driver.name, platform=platform, position=position)] = (
                handle
            )

    if handles:
        status, detail = DriverStatus.OK, failure
    elif failure:
        status, detail = DriverStatus.ERROR, failure
    else:
        status, detail = DriverStatus.NO_DEVICES, "it lists no device"
        if problem := empty_platform_problem(platforms):
            detail += f": {problem}"
            return Listing(driver, status, detail, tuple(platforms), host_at_fault=True), {}
    return Listing(driver, status, detail, tuple(platforms), tuple(handles)), handles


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
