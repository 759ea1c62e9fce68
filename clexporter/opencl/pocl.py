"""A repair that PoCL, the embedded CPU driver, needs on recent processors."""

import ctypes
import itertools
import os
import struct
from pathlib import Path

UNKNOWN_CPU_MESSAGE = "unknown target CPU 'generic'"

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


def name_the_cpu(device_handle: int) -> bool:
    """Let PoCL build kernels on an x86 processor newer than its LLVM, such as Zen 5.

    LLVM calls such a processor "generic" and then refuses that name. PoCL 3 has no setting for it,
    so this points the name in PoCL's device record, which follows the target triplet, at an older
    processor with the same instructions. Returns whether the record was recognised.
    """
    flags = Path("/proc/cpuinfo").read_text().split()
    name = next((name for flag, name in _CPU_NAMES.items() if flag in flags), None)
    with Path("/proc/self/mem").open("rb", buffering=0) as memory:

        def peek(address: int, size: int) -> bytes:
            try:  # a wild pointer is an error here, where ctypes would crash
                return os.pread(memory.fileno(), size, address).ljust(size, b"\0")
            except (OSError, OverflowError):
                return bytes(size)

        record = peek(device_handle, _DEVICE_RECORD_WORDS * _WORD_BYTES)
        texts = [peek(pointer, 8) for (pointer,) in struct.iter_unpack("P", record)]

    for word, (triplet, cpu) in enumerate(itertools.pairwise(texts), start=1):
        if name and triplet.startswith(b"x86_64-") and cpu == b"generic\0":
            ctypes.c_char_p.from_address(device_handle + word * _WORD_BYTES).value = name
            return True
    return False
