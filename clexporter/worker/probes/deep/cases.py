"""The deep tests, in the order in which they run."""

from clexporter.worker.probes.deep import (
    atomics,
    functions,
    local_memory,
    matrix,
    svm,
    sweep,
    transfers,
)
from clexporter.worker.probes.runtime.case import Case

CASES: tuple[Case, ...] = (
    Case("memory sweep", sweep.run),  # first: bad memory would fail any of the others, less clearly
    Case("local memory", local_memory.run, lambda device: bool(device.local_memory_bytes)),
    Case("atomics", atomics.run),
    Case("matrix multiplication", matrix.run, matrix.fits),
    Case("shared virtual memory", svm.run, lambda device: bool(device.svm_capabilities)),
    Case("unaligned transfers", transfers.run),
    Case("special functions", functions.run),  # last: an inexact driver ends the run
)
