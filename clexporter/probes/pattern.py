"""A device buffer that is filled with, and checked against, the pattern of pattern.cl."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clexporter.probes.session import Session
from clexporter.probes.timing import Sample
from clexporter.probes.verify import expect_equal

_STRIDE = 0x9E3779B1  # odd, so that no two words of a region are alike
_VECTOR_BYTES = 16
_GPU_ITEMS_PER_UNIT, _CPU_ITEMS_PER_UNIT = 2048, 16
_LEAST_ROWS = 16
_LAUNCH_SECONDS = 0.04  # far below a display watchdog's seconds
_SAMPLE_WORDS = 4096


@dataclass(frozen=True, slots=True)
class Region:
    """Consecutive rows of the buffer. A row holds one vector for each work-item."""

    first_row: int
    rows: int


def words(first: int, count: int, seed: int) -> NDArray[np.uint32]:
    """What a region that was written with `seed` holds, from its word `first` on."""
    return np.arange(first, first + count, dtype=np.uint32) * np.uint32(_STRIDE) + np.uint32(seed)


class PatternBuffer:
    def __init__(self, session: Session, most_bytes: int) -> None:
        self._session = session
        cpu = session.device.is_cpu
        self._write, self._copy, self._read = kernels = [
            session.kernel("pattern.cl", name, STRIDE=f"{_STRIDE}u")
            for name in ("memory_write", "memory_copy", "memory_read")
        ]
        self._group_size = session.group_size(*kernels)
        self._items = session.work_items(
            _CPU_ITEMS_PER_UNIT if cpu else _GPU_ITEMS_PER_UNIT,
            self._group_size,
            most=most_bytes // (_VECTOR_BYTES * _LEAST_ROWS),
        )
        self.row_bytes = self._items * _VECTOR_BYTES
        self._most_pairs = max(most_bytes // (2 * self.row_bytes), 1)
        item = np.arange(self._items, dtype=np.uint32)
        self._local_id = item % np.uint32(self._group_size)
        self._group_start = item - self._local_id
        self.buffer: cl.Buffer
        self._reports: cl.Buffer

    @contextmanager
    def allocated(self) -> Iterator[tuple[Region, Region]]:
        """Yields two adjacent halves, as large as memory and the length of a launch allow."""
        session = self._session
        with (
            session.buffer(2 * self._most_pairs * self.row_bytes) as self.buffer,
            session.buffer(8 * self._items) as self._reports,
        ):
            self._trial(1)  # drivers allocate and finish compiling at the first launch
            half = session.stopwatch.calibrate(self._trial, _LAUNCH_SECONDS, self._most_pairs)
            yield Region(0, half), Region(half, half)

    def write(self, region: Region, seed: int) -> Sample:
        return self._launch(self._write, [self.buffer], region, seed)

    def copy(self, source: Region, target: Region) -> Sample:
        return self._launch(self._copy, [self.buffer], source, target.first_row * self._items)

    def check(self, region: Region, seed: int) -> Sample:
        """Read every word on the device, and raise WrongResult unless all are as written."""
        salt = self._session.seed()
        sample = self._launch(self._read, [self._reports, self.buffer], region, seed, salt)
        reports = np.empty((self._items, 2), np.uint32)
        self._session.download(reports, self._reports)
        expected = np.zeros_like(reports)
        expected[:, 0] = self._sums(region.rows, seed, salt)
        expect_equal(reports, expected, "checksums")
        return sample

    def check_sample(self, region: Region, seed: int) -> None:
        """Read some words on the host, as a witness that is independent of the kernels."""
        total = region.rows * self.row_bytes // 4
        found = np.empty(min(_SAMPLE_WORDS, total), np.uint32)
        first = int(self._session.random.integers(total - len(found) + 1))
        self._session.download(found, self.buffer, region.first_row * self.row_bytes + 4 * first)
        expect_equal(found, words(first, len(found), seed), "sampled words")

    def _trial(self, pairs: int) -> Sample:
        region, seed = Region(0, 2 * pairs), self._session.seed()
        self.write(region, seed)
        return self.check(region, seed)

    def _launch(
        self, kernel: cl.Kernel, buffers: list[cl.Buffer], region: Region, *more: int
    ) -> Sample:
        numbers = map(np.uint32, (region.first_row * self._items, region.rows, *more))
        return self._session.launch(kernel, self._items, self._group_size, *buffers, *numbers)

    def _sums(self, rows: int, seed: int, salt: int) -> NDArray[np.uint32]:
        """Each work-item's sum, in closed form: its vectors are an arithmetic series."""
        start = self._group_start * np.uint32(rows) + self._local_id
        beyond_start = self._group_size * rows * (rows - 1) // 2
        # Vector v holds words 4v to 4v + 3, whose indexes add up to 16v + 6.
        constant = _STRIDE * (16 * beyond_start + 6 * rows) + 4 * rows * seed + salt
        return start * np.uint32(16 * rows * _STRIDE % 2**32) + np.uint32(constant % 2**32)
