"""`clexporter check`."""

import functools
import signal
from concurrent.futures import ThreadPoolExecutor

from clexporter.cli.stored import named_devices, open_monitor
from clexporter.config.settings import Settings
from clexporter.engine.monitor import Monitor
from clexporter.engine.prober import Prober
from clexporter.engine.spawn import MAX_PARALLEL_PROBES
from clexporter.health.verdicts import why_paused
from clexporter.inventory.targets import benchmark_targets
from clexporter.model.arm_controls import controls_for
from clexporter.model.card import Card, Partition, Presence
from clexporter.model.cause import Cause
from clexporter.model.errors import UsageError
from clexporter.model.host import Host
from clexporter.model.pause import PAUSED
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult, inconclusive
from clexporter.views.terminal.check_report import Checked, Report
from clexporter.views.terminal.output import explain_host, explain_state
from clexporter.views.terminal.progress import burn_progress

_STOPPED_BY: dict[int, str] = {signal.SIGINT: "stopped by Ctrl-C", signal.SIGTERM: "terminated"}

_Device = tuple[Card, Partition]


def run(settings: Settings) -> int:
    signals: list[int] = []
    with open_monitor(settings) as monitor:
        listed = host = monitor.stored() if settings.stored else monitor.list_devices()
        explain_host(listed)
        devices = _chosen(listed, settings)
        results: dict[str, ProbeResult] = {}
        if not settings.stored:
            results = _probe(monitor, devices, settings, signals)
            monitor.read_log()  # a probe may have made the driver speak
            host = monitor.recorder.host
    if host.state_problem != listed.state_problem:
        explain_state(host)
    checked = [
        Checked(*(host.find(each.id) or (card, each)), results.get(each.id))
        for card, each in devices
    ]
    report = Report(host, checked, settings)
    report.print()
    return 128 + signals[0] if signals and not report.faults else report.status


def _chosen(host: Host, settings: Settings) -> list[_Device]:
    ids = settings.device or [card.id for card in benchmark_targets(host)]
    devices = named_devices(host.cards, ids)
    for _, partition in devices:
        try:
            controls_for(partition.device, settings.benchmark_arm_controls)
        except ValueError as error:
            raise UsageError(f"device {partition.id}: {error}.") from None
    return devices


def _probe(
    monitor: Monitor, devices: list[_Device], settings: Settings, signals: list[int]
) -> dict[str, ProbeResult]:
    prober, host = Prober(settings, monitor.recorder, monitor.jobs), monitor.recorder.host
    results = {
        each.id: result
        for card, each in devices
        if (result := _refusal(card, each, host, settings.level))
    }
    queues = _queues([pair for pair in devices if pair[1].id not in results], settings.level)
    for number in _STOPPED_BY:
        signal.signal(number, lambda number, frame: signals.append(number))

    with burn_progress(settings) as show:

        def work_through(queue: list[_Device]) -> None:
            for card, partition in queue:
                results[partition.id] = prober.probe_now(
                    card,
                    partition,
                    lambda: _STOPPED_BY[signals[0]] if signals else "",
                    functools.partial(show, partition.id),
                )

        most = len(queues) if settings.level is Level.BURN else MAX_PARALLEL_PROBES
        with ThreadPoolExecutor(max(most, 1)) as threads:
            list(threads.map(work_through, queues))
    return results


def _refusal(card: Card, partition: Partition, host: Host, level: Level) -> ProbeResult | None:
    if paused := PAUSED if host.pause else why_paused(card, host):
        return ProbeResult(Outcome.BUSY, paused.removesuffix("."), level=level)
    if card.presence is Presence.LISTED and not partition.device.obstacle:
        return None
    return inconclusive(Cause.DRIVER, partition.verdict.summary.removesuffix("."), level)


def _queues(devices: list[_Device], level: Level) -> list[list[_Device]]:
    """Devices that share memory would spoil each other's figures, so they wait in one queue."""
    queues: dict[str, list[_Device]] = {}
    for card, partition in devices:
        in_host_memory = card.device.is_cpu or card.device.features.unified_memory
        memory = "host" if in_host_memory else card.id
        queue = partition.id if level is Level.BURN else memory
        queues.setdefault(queue, []).append((card, partition))
    return list(queues.values())
