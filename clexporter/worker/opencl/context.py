"""Opens a device without pyopencl, which is slow to import and holds the GIL while it waits."""

from dataclasses import dataclass

from clexporter.worker.opencl.loader import Loader


@dataclass(frozen=True, slots=True)
class RawContext:
    """What clCreateContext gave. The session takes it over, or reports its error."""

    pointer: int
    status: int


def open_context(device_handle: int) -> RawContext:
    return RawContext(*Loader().create_context(device_handle))
