"""`clexporter check`."""

import signal
from concurrent.futures import ThreadPoolExecutor

from clexporter.cli.stored import named_cards
from clexporter.config.settings import Settings
from clexporter.engine.jobs import PAUSED
from clexporter.engine.monitor import Monitor
from clexporter.engine.prober import Prober
from clexporter.inventory.targets import benchmark_targets
from clexporter.model.arm_controls import controls_for
from clexporter.model.errors import UsageError
from clexporter.model.host import Card, Host, Presence
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.state.directory import choose_directory
from clexporter.views.terminal.check_report import Checked, Report
from clexporter.views.terminal.output import explain_host
from clexporter.views.terminal.progress import burn_progress

_MAX_PARALLEL_PROBES = 16
_STOPPED_BY: dict[int, str] = {signal.SIGINT: "stopped by Ctrl-C", signal.SIGTERM: "terminated"}


def run(settings: Settings) -> int:
    signals: list[int] = []
    with Monitor(settings, choose_directory(settings.state_dir)) as monitor:
        host = monitor.stored() if settings.stored else monitor.list_devices()
        explain_host(host)
        cards = _chosen(host, settings)
        results: dict[str, ProbeResult] = {}
        if not settings.stored:
            results = _probe(monitor, cards, settings, signals)
            host = monitor.keeper.host
    checked = [Checked(host.card(card.id) or card, results.get(card.id)) for card in cards]
    report = Report(host, checked, settings)
    report.print()
    return 128 + signals[0] if signals and not report.faults else report.status


def _chosen(host: Host, settings: Settings) -> list[Card]:
    cards = named_cards(host.cards, settings.device) if settings.device else benchmark_targets(host)
    for card in cards:
        try:
            controls_for(card.device, settings.benchmark_arm_controls)
        except ValueError as error:
            raise UsageError(f"device {card.id}: {error}.") from None
    return cards


def _probe(
    monitor: Monitor, cards: list[Card], settings: Settings, signals: list[int]
) -> dict[str, ProbeResult]:
    prober = Prober(settings, monitor.keeper, monitor.jobs)
    results = {card.id: result for card in cards if (result := _refusal(card, monitor, settings))}
    queues = _queues([card for card in cards if card.id not in results], settings.level)
    for number in _STOPPED_BY:
        signal.signal(number, lambda number, frame: signals.append(number))

    with burn_progress(settings) as show:

        def work_through(queue: list[Card]) -> None:
            for card in queue:
                results[card.id] = prober.probe_now(
                    card,
                    lambda: _STOPPED_BY[signals[0]] if signals else "",
                    lambda burn, card=card: show(card.id, burn),  # type: ignore[misc]
                )

        most = len(queues) if settings.level is Level.BURN else _MAX_PARALLEL_PROBES
        with ThreadPoolExecutor(max(most, 1)) as threads:
            list(threads.map(work_through, queues))
    return results


def _refusal(card: Card, monitor: Monitor, settings: Settings) -> ProbeResult | None:
    if monitor.keeper.host.pause:
        return ProbeResult(Outcome.BUSY, PAUSED, level=settings.level)
    if card.presence is Presence.LISTED and not card.device.obstacle:
        return None
    why = card.verdict.summary.removesuffix(".")
    return ProbeResult(Outcome.ERROR, why, host_at_fault=True, level=settings.level)


def _queues(cards: list[Card], level: Level) -> list[list[Card]]:
    """Devices that share memory would spoil each other's figures, so they wait in one queue."""
    queues: dict[str, list[Card]] = {}
    for card in cards:
        in_host_memory = card.device.is_cpu or card.device.features.unified_memory
        memory = "host" if in_host_memory else card.physical_id
        queues.setdefault(card.id if level is Level.BURN else memory, []).append(card)
    return list(queues.values())
