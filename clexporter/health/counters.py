"""Tells from a card's cumulative counter whether it grows too fast."""

from dataclasses import dataclass

from clexporter.model.moment import Moment

_WINDOW_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Window:
    """Begins anew each minute, so that a quiet counter is seldom stored."""

    count: int
    since: Moment
    too_fast: int = 0
    """The growth a minute that passed the limit. 0 again after a whole minute within it."""


def followed(window: Window | None, count: int | None, now: Moment, limit: float) -> Window | None:
    """`limit` is the most growth a minute that is sound."""
    if count is None:
        return window
    if window is None:
        return Window(count, now)
    if count < window.count or now.boot != window.since.boot:
        return Window(count, now, window.too_fast)  # it has started again, from an unknown value
    minutes = now.since(window.since) / _WINDOW_SECONDS
    rate = round((count - window.count) / max(minutes, 1))
    if rate > limit:
        return Window(count, now, window.too_fast or rate)
    return Window(count, now) if minutes >= 1 else window
