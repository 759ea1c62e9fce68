"""Keeps reading the sensors for as long as jobs hold the cards anyway.

Starting NVML afresh holds up a job's calls into the driver, and sees only a glimpse of activity.
But an open NVML blocks resets, and cannot attach to one card alone. So it stays only while every
one of its cards has a job.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from clexporter.host.files import read_text
from clexporter.model.hardware.device import PciAddress
from clexporter.model.hardware.source import Source
from clexporter.model.routine_messages import ReadSensors, RoutineStage, SensorReply
from clexporter.worker.sensors.interface import SensorSource
from clexporter.worker.sensors.survey import needed_source, read_cards
from clexporter.worker.sensors.tenants import are_gone, in_host_namespace

LOOK_SECONDS = 0.5


def read_while_held(request: ReadSensors, send: Callable[[RoutineStage], None]) -> SensorReply:
    """Sends each reading after which it stays, and returns the last."""
    paths, kept = request.paths, dict[PciAddress, SensorSource]()
    attached = [a for a, vendor in request.cards if needed_source(a, vendor, paths) is Source.NVML]
    while True:
        is_first = not kept
        send(RoutineStage("the reading of the sensors"))
        reply = read_cards(request.cards, paths, request.patience_seconds, request.validated, kept)
        if not request.stay_seconds or not _all_have_jobs(attached, reply, paths.procfs):
            return reply
        if is_first:  # a glimpse would pass for the interval's mean
            readings = tuple(
                replace(each, activity_ratios={}, pcie_bytes_per_second={})
                for each in reply.readings
            )
            reply = SensorReply(readings, reply.sources)
        send(RoutineStage("the wait for the next reading", sensors=reply))
        jobs = {kept[r.address]: r.processes or () for r in reply.readings if r.address in kept}
        _wait_unless_a_job_ends(jobs, request.stay_seconds, paths.procfs)


def _all_have_jobs(cards: list[PciAddress], reply: SensorReply, procfs: str) -> bool:
    """In MIG mode a job holds only a part of the card."""
    held = {r.address for r in reply.readings if _has_job(r.processes, procfs) and not r.mig}
    is_sound = not reply.hung and all(each.up for each in reply.sources)
    return bool(cards) and held.issuperset(cards) and is_sound


def _has_job(pids: tuple[int, ...] | None, procfs: str) -> bool:
    """The driver goes on listing a dead job whose memory only a reset will free."""
    return bool(pids and not are_gone(pids, procfs))


def is_still_held(source: SensorSource, pids: tuple[int, ...], procfs: str) -> bool:
    """The driver is asked only if procfs does not tell, since that holds up the job for 0.1 ms."""
    # A process that has ended has no command line, even before it is reaped.
    if in_host_namespace(procfs) and any(read_text(Path(procfs, f"{p}/cmdline")) for p in pids):
        return True
    tenants = source.tenants()
    return tenants is not None and _has_job(tenants.jobs, procfs)


def _wait_unless_a_job_ends(
    jobs: Mapping[SensorSource, tuple[int, ...]], seconds: float, procfs: str
) -> None:
    """A thread for each card, so that one that hangs is found by the next reading."""
    over = threading.Event()

    def watch(source: SensorSource) -> None:
        while not over.wait(LOOK_SECONDS):
            if not is_still_held(source, jobs[source], procfs):
                over.set()

    for source in jobs:
        threading.Thread(target=watch, args=(source,), daemon=True).start()
    over.wait(seconds)
    over.set()
