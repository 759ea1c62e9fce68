"""What a row of the metric tables is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from clexporter.model.host import Card, Host

Series = tuple[tuple[object, ...], float | None]
"""Label values and a value. One whose value is None is left out."""

_Subject = TypeVar("_Subject", Host, Card)


@dataclass(frozen=True)
class _Row(Generic[_Subject]):
    name: str
    help: str
    read: Callable[[_Subject], Iterable[Series] | float | None]
    """Gives a bare value where there are no `labels`."""
    labels: tuple[str, ...] = ()

    @property
    def is_counter(self) -> bool:
        return self.name.endswith("_total")

    def _family(self, labels: tuple[str, ...], series: Iterable[Series]) -> Metric:
        kind = CounterMetricFamily if self.is_counter else GaugeMetricFamily
        family = kind(self.name, self.help, labels=labels)
        for label_values, value in series:
            if value is not None:
                family.add_metric([str(each) for each in label_values], float(value))
        return family

    def _series(self, subject: _Subject) -> Iterable[Series]:
        found = self.read(subject)
        return found if isinstance(found, Iterable) else [((), found)]


@dataclass(frozen=True)
class HostMetric(_Row[Host]):
    def family(self, host: Host) -> Metric:
        return self._family(self.labels, self._series(host))


@dataclass(frozen=True)
class CardMetric(_Row[Card]):
    """Also has the label `device`."""

    outlives_card: bool = False
    """Whether a missing card keeps it."""

    def family(self, host: Host) -> Metric:
        return self._family(("device", *self.labels), self._all_series(host))

    def _all_series(self, host: Host) -> Iterator[Series]:
        for card in host.cards:
            if card.present or self.outlives_card:
                for label_values, value in self._series(card):
                    yield (card.id, *label_values), value
