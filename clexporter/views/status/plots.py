"""Small plots of a card's recent probes, as SVG paths."""

from collections.abc import Sequence
from dataclasses import dataclass

from clexporter.model.history import History, Point
from clexporter.model.probe import Outcome
from clexporter.model.tests import FIGURES

WIDTH, HEIGHT = 240, 40
_LEAST_SPAN = 0.2
"""Of the highest figure, so that noise looks as flat as it is."""


@dataclass(frozen=True, slots=True)
class Plot:
    test: str
    line: str
    failures: str
    """An upright stroke at each failed probe."""
    lowest: float | None
    highest: float | None


def of(history: History) -> list[Plot]:
    points = [point for point in history.recent if point.outcome is not Outcome.BUSY]
    tests = set(history.figures).union(*(point.figures for point in points))
    return [_plot(test, points) for test in FIGURES if test in tests]


def _plot(test: str, points: Sequence[Point]) -> Plot:
    placed = [(_x(index, len(points)), point) for index, point in enumerate(points)]
    failures = "".join(f"M{x} 0v{HEIGHT}" for x, point in placed if point.outcome is not Outcome.OK)
    figures = [(x, point.figures[test]) for x, point in placed if test in point.figures]
    if not figures:
        return Plot(test, "", failures, None, None)
    lowest, highest = min(value for _, value in figures), max(value for _, value in figures)
    span = max(highest - lowest, _LEAST_SPAN * highest) or 1
    top = (highest + lowest + span) / 2
    line = " ".join(f"{x} {round((top - value) / span * HEIGHT)}" for x, value in figures)
    dash = "h-8" if len(figures) == 1 else ""
    return Plot(test, f"M{line}{dash}", failures, lowest, highest)


def _x(index: int, count: int) -> int:
    return round(WIDTH * index / (count - 1)) if count > 1 else WIDTH
