"""OpenCL calls that pyopencl does not wrap, made through the loader that it loaded."""

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_void_p
from functools import cache
from typing import Any

import pyopencl as cl
from pyopencl import _cl


@cache
def _loader() -> ctypes.CDLL:
    # Symbols are also looked up in a library's dependencies, and the loader is one of them.
    return ctypes.CDLL(_cl.__file__)


def function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((name, _loader()))


def extension_function(
    device: cl.Device, name: str, result: Any, *arguments: Any
) -> Callable[..., Any]:
    """Raises LookupError if the device's driver lacks it."""
    find = function("clGetExtensionFunctionAddressForPlatform", c_void_p, c_void_p, c_char_p)
    address = find(device.platform.int_ptr, name.encode())
    if not address:
        raise LookupError(f"the driver has no {name}")
    return ctypes.CFUNCTYPE(result, *arguments)(address)


def check(name: str, status: int, message: str = "") -> None:
    """Fail as pyopencl would have."""
    if status != 0:
        record: Any = _cl._ErrorRecord  # its type stub has the wrong keywords
        raise cl.RuntimeError(record(routine=name, code=status, msg=message))
