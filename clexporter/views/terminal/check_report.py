"""What `check` found: its exit status, and its three forms of output."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clexporter.config.settings import Settings
from clexporter.health.baselines import is_suspect
from clexporter.model.card import Card, Partition
from clexporter.model.faults import State
from clexporter.model.host import Host
from clexporter.model.plan import Level
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.quantity import format_figure
from clexporter.views.documents import Document, probe_document, verdict_document
from clexporter.views.terminal.findings import describe_findings
from clexporter.views.terminal.output import print_json, print_table

_GOOD, _FAULT, _UNPROBED = 0, 1, 3
_BRIEF_CHARACTERS = 80


@dataclass(frozen=True)
class Checked:
    card: Card
    partition: Partition
    result: ProbeResult | None
    """`None` for a stored verdict."""


@dataclass(frozen=True)
class Report:
    host: Host
    checked: Sequence[Checked]
    settings: Settings

    @property
    def faults(self) -> list[str]:
        """A few words for each."""
        found = []
        for each in self.checked:
            if each.partition.verdict.counted:
                found.append(f"{each.partition.id} {','.join(each.partition.verdict.counted)}")
            elif each.result and each.result.failed:
                found.append(f"{each.partition.id} {each.result.outcome}")
        return found + list(self._shortfall())

    @property
    def doubts(self) -> list[str]:
        if self.host.pause:
            return ["paused"]
        found = ["state unreadable"] if self.host.state_unread else []
        for each in self.checked:
            if each.result is None and each.partition.verdict.state is not State.HEALTHY:
                found.append(f"{each.partition.id} {each.partition.verdict.state}")
            elif each.result and each.result.outcome is not Outcome.OK:
                busy = each.result.outcome is Outcome.BUSY
                found.append(f"{each.partition.id} {'busy' if busy else 'not probed'}")
        if not self.settings.device:
            found += [f"driver {e.driver.name} {e.status}" for e in self.host.listings if e.broken]
        return found if found or self.checked else ["no device"]

    @property
    def status(self) -> int:
        return _FAULT if self.faults else _UNPROBED if self.doubts else _GOOD

    def print(self) -> None:
        if self.settings.json:
            devices = [_document(each) for each in self.checked]
            paused, shortfall = self.host.pause is not None, next(self._shortfall(), None)
            print_json({"devices": devices, "paused": paused, "shortfall": shortfall})
        elif self.settings.brief:
            print(self._brief())
        else:
            for each in self.checked:
                _print_card(each)
            for shortfall in self._shortfall():
                print(f"This host has {shortfall}.")

    def _shortfall(self) -> Iterator[str]:
        host = self.host
        whole_host = not self.settings.device and not host.hidden and not host.hides_cards
        countable = bool(host.cards) if self.settings.stored else not host.awaits_drivers
        if (
            whole_host
            and countable
            and not host.pause
            and host.present_count < (host.expected or 0)
        ):
            yield f"{host.present_count} of {host.expected} expected cards"

    def _brief(self) -> str:
        items = self.faults or self.doubts
        if not items:
            return f"{len(self.checked)} device{'s' * (len(self.checked) != 1)} healthy"
        for shown in range(len(items), 0, -1):
            rest = f" and {len(items) - shown} more" if items[shown:] else ""
            if len(line := "; ".join(items[:shown]) + rest) <= _BRIEF_CHARACTERS:
                return line
        return items[0][: _BRIEF_CHARACTERS - len(rest)] + rest


def _document(checked: Checked) -> Document:
    partition, last = checked.partition, checked.partition.history.last_probe
    result = checked.result or (last.result if last else None)
    probe = probe_document(result) if result else {"outcome": None, "results": {}}
    return {
        "id": partition.id,
        "model": partition.device.model,
        **verdict_document(partition.verdict),
        **probe,
    }


def _print_card(checked: Checked) -> None:
    partition, result = checked.partition, checked.result
    ran = result is not None and result.outcome is not Outcome.BUSY and result.duration_seconds > 0
    this_run = (
        f" ({result.outcome.exported} in {result.duration_seconds:.1f} s)" if result and ran else ""
    )
    print(f"{partition.id}  {partition.device.model}: {partition.verdict.state}{this_run}")
    for sentence in _sentences(partition, result):
        print(textwrap.fill(sentence, 100, initial_indent="  ", subsequent_indent="    "))
    if result is None:
        return
    ratios = (
        ("baseline", partition.verdict.baseline_ratios),
        ("peak", partition.verdict.limit_ratios),
    )
    rows = [
        (
            test,
            format_figure(test, figure),
            *(f"{by[test]:.0%} of {name}" if test in by else "" for name, by in ratios),
        )
        for test, figure in result.figures.items()
    ]
    print_table(rows, "  ")
    print_table(describe_findings(result, partition.device), "  ")


def _sentences(partition: Partition, result: ProbeResult | None) -> Iterator[str]:
    sentences = [fault.text for fault in partition.verdict.faults.values()]
    if not sentences and partition.verdict.state is not State.HEALTHY:
        sentences = [partition.verdict.summary]
    yield from sentences
    if result is None:
        return
    if result.detail and not any(result.detail in sentence for sentence in sentences):
        yield f"This run: {result.detail}."
    if result.findings.light:
        yield "A job is on the card, so this was a light probe. It judges results, not speed."
    elif result.contended:
        yield "The device was shared, or hot from a burn, so these figures are not judged."
    elif result.figures and result.level is Level.QUICK:
        by_test = partition.history.current_baselines
        if suspects := [test for test, baseline in by_test.items() if is_suspect(baseline)]:
            yield f"Low in {', '.join(suspects)}. If that repeats, it is slow."
