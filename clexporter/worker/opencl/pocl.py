"""A repair that PoCL, the embedded CPU driver, needs on recent processors."""

import contextlib
import ctypes
import itertools
import os
import struct
from pathlib import Path

from clexporter.host.drivers import find_drivers, is_embedded

_DEVICE_RECORD_WORDS = 128
_WORD_BYTES = ctypes.sizeof(ctypes.c_void_p)
# Each must match the built-in library that PoCL picks by the same flag. The names are module
# constants because PoCL keeps pointing at the one that it is given.
_CPU_NAMES = {
    "avx512f": b"skylake-avx512",
    "avx2": b"haswell",
    "avx": b"sandybridge",
    "sse2": b"x86-64",
}
# What an LLVM calls processors newer than itself. It takes Zen 4 for Zen 3, which lacks AVX-512.
_UNKNOWN, _ZEN_3 = b"generic\0", b"znver3\0"


def name_the_cpu(handle: int) -> None:
    """Let the embedded PoCL build kernels on a processor newer than its LLVM, such as Zen 4 or 5.

    LLVM either refuses its own name for it, or crashes on the built-in library that PoCL picks.
    PoCL 3 has no setting for it, so this points the name in PoCL's device record, which follows the
    target triplet, at an older processor with the same instructions.
    """
    # A worker is shown one driver. Any other PoCL has its own LLVM and its own device record.
    if [is_embedded(driver.name) for driver in find_drivers()] == [True]:
        with contextlib.suppress(OSError):  # most processors do without
            _rename(handle)


def _rename(device_handle: int) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    name = next((name for flag, name in _CPU_NAMES.items() if flag in flags), None)
    misnomers = (_UNKNOWN, _ZEN_3) if "avx512f" in flags else (_UNKNOWN,)
    with Path("/proc/self/mem").open("rb", buffering=0) as memory:

        def peek(address: int, size: int) -> bytes:
            try:  # a wild pointer is an error here, where ctypes would crash
                return os.pread(memory.fileno(), size, address).ljust(size, b"\0")
            except (OSError, OverflowError):
                return bytes(size)

        record = peek(device_handle, _DEVICE_RECORD_WORDS * _WORD_BYTES)
        texts = [peek(pointer, 8) for (pointer,) in struct.iter_unpack("P", record)]

    for word, (triplet, cpu) in enumerate(itertools.pairwise(texts), start=1):
        if name and triplet.startswith(b"x86_64-") and cpu.startswith(misnomers):
            ctypes.c_char_p.from_address(device_handle + word * _WORD_BYTES).value = name
