import ctypes
from pathlib import Path

import pytest

from clexporter.model.device import Device, DeviceType, Platform
from clexporter.worker.opencl import pocl

FOR_MANY = "OpenCL 3.0 PoCL 3.0  Linux, Release, LLVM 14.0.6, SLEEF, DISTRO"
FOR_ONE = "OpenCL 3.0 PoCL 3.0  Linux, Release, LLVM 14.0.6, SLEEF"


@pytest.mark.parametrize(
    ("build", "flags", "given", "wanted"),
    [
        (FOR_MANY, "sse2 avx avx2 avx512f", b"generic", b"skylake-avx512"),
        (FOR_MANY, "sse2 avx avx2", b"generic", b"haswell"),
        (FOR_MANY, "sse2 avx avx2 avx512f", b"znver3", b"skylake-avx512"),
        (FOR_MANY, "sse2 avx avx2", b"znver3", b"znver3"),
        (FOR_MANY, "sse2 avx avx2 avx512f", b"znver4", b"znver4"),
        (FOR_ONE, "sse2 avx avx2 avx512f", b"znver3", b"znver3"),
    ],
)
def test_only_a_misnamed_processor_is_renamed(monkeypatch, build, flags, given, wanted):
    record = (ctypes.c_char_p * 128)(b"pthread", b"x86_64-unknown-linux-gnu", given)
    device = Device(id="cpu-0", types=frozenset({DeviceType.CPU}), platform=Platform(version=build))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", lambda cpuinfo: f"flags : {flags}")
        pocl.name_the_cpu(device, ctypes.addressof(record))
    assert record[2] == wanted
