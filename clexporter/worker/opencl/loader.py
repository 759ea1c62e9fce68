"""Raw calls into the OpenCL loader that pyopencl is linked with.

pyopencl wraps neither the vendors' queries nor answers that are not UTF-8, and importing it costs
more than a whole listing.
"""

import ctypes
import os
from ctypes import POINTER, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from importlib.machinery import EXTENSION_SUFFIXES

from clexporter.host.drivers import pyopencl_directory

_DEVICE_NOT_FOUND = -1
_PLATFORM_NOT_FOUND = -1001
_TYPE_CUSTOM = 1 << 4
_TYPE_ALL = 0xFFFFFFFF
_MAX_ANSWER_BYTES = 64 * 1024
_MAX_HANDLES = 1024


class CallFailed(Exception):
    pass


def set_pyopencl_home() -> None:
    """As pyopencl does on import. The loader in some of its wheels crashes without it."""
    os.environ.setdefault("PYOPENCL_HOME", str(pyopencl_directory()))


class Loader:
    def __init__(self) -> None:
        set_pyopencl_home()
        # Symbols are also looked up in a library's dependencies, and the loader is one of them.
        modules = (pyopencl_directory() / f"_cl{suffix}" for suffix in EXTENSION_SUFFIXES)
        self._cl = ctypes.CDLL(str(next(path for path in modules if path.exists())))
        handles = (c_uint32, POINTER(c_void_p), POINTER(c_uint32))
        info = (c_void_p, c_uint32, c_size_t, c_void_p, POINTER(c_size_t))
        for name, arguments in {
            "clGetPlatformIDs": handles,
            "clGetDeviceIDs": (c_void_p, c_uint64, *handles),
            "clGetPlatformInfo": info,
            "clGetDeviceInfo": info,
        }.items():
            function = getattr(self._cl, name)
            function.argtypes, function.restype = arguments, c_int32

    def platforms(self) -> list[int]:
        # ocl-icd lists a platform once for each variable that names its driver.
        return list(dict.fromkeys(self._handles("clGetPlatformIDs")))

    def devices(self, platform: int) -> list[int]:
        devices = self._handles("clGetDeviceIDs", platform, _TYPE_ALL)
        try:
            custom = self._handles("clGetDeviceIDs", platform, _TYPE_CUSTOM)  # not part of "all"
        except CallFailed:
            custom = []  # the type is unknown before OpenCL 1.2
        return list(dict.fromkeys(devices + custom))

    def platform_info(self, platform: int, query: int) -> bytes | None:
        return self._info("clGetPlatformInfo", platform, query)

    def device_info(self, device: int, query: int) -> bytes | None:
        return self._info("clGetDeviceInfo", device, query)

    def create_context(self, device: int) -> tuple[int, int]:
        """The context, and the call's status."""
        create, status = self._cl.clCreateContext, c_int32()
        create.argtypes, create.restype = (c_void_p, c_uint32, *[c_void_p] * 4), c_void_p
        context = create(None, 1, (c_void_p * 1)(device), None, None, ctypes.byref(status))
        return context or 0, status.value

    def _handles(self, call: str, *arguments: int) -> list[int]:
        function, count = getattr(self._cl, call), c_uint32()
        status = function(*arguments, 0, None, count)
        handles = (c_void_p * min(count.value, _MAX_HANDLES))()
        if status == 0 and len(handles):
            status = function(*arguments, len(handles), handles, None)
        if status in (_DEVICE_NOT_FOUND, _PLATFORM_NOT_FOUND):
            return []
        if status != 0:
            raise CallFailed(f"{call} failed with error {status}")
        return [handle for handle in handles if handle]

    def _info(self, call: str, handle: int, query: int) -> bytes | None:
        function, size = getattr(self._cl, call), c_size_t()
        if function(handle, query, 0, None, size) != 0 or size.value > _MAX_ANSWER_BYTES:
            return None
        answer = ctypes.create_string_buffer(size.value)
        if size.value and function(handle, query, size.value, answer, None) != 0:
            return None
        return answer.raw
