"""Bandwidth of the device's own memory: write, read and copy."""

from clexporter.model.probe import Figures
from clexporter.probes.pattern import PatternBuffer, Region
from clexporter.probes.session import Session
from clexporter.probes.timing import Sample, repeat


def run(session: Session) -> Figures:
    memory = PatternBuffer(session, session.memory_budget)
    with memory.allocated() as (low, high):
        whole = Region(0, low.rows + high.rows)

        def write_and_read() -> tuple[Sample, Sample]:
            seed = session.seed()
            write = memory.write(whole, seed)
            memory.check(whole, seed)  # slowed by the write's tail, which is still in the cache
            read = memory.check(whole, seed)
            memory.check_sample(whole, seed)
            return write, read

        def copy() -> Sample:
            seed = session.seed()
            memory.write(low, seed)
            sample = memory.copy(low, high)
            memory.check(high, seed)
            memory.check_sample(high, seed)
            return sample

        writes, reads = zip(*repeat(write_and_read), strict=True)
        copies = repeat(copy)

    size = whole.rows * memory.row_bytes  # a copy reads one half and writes the other
    return {
        "memory_read": size / session.stopwatch.seconds(reads),
        "memory_write": size / session.stopwatch.seconds(writes),
        "memory_copy": size / session.stopwatch.seconds(copies),
    }
