"""The one way in which a snapshot changes: through the store, and with fresh verdicts."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from clexporter.health.verdicts import with_verdicts
from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.state.locks import Locks
from clexporter.state.store import Store

Change = Callable[[Host], Host]

_RECENT_SECONDS = 0.25


class SnapshotStore:
    def __init__(
        self,
        directory: Path | None,
        now: Callable[[], Moment],
        on_foreign_change: Change = lambda host: host,
        on_change: Callable[[Host, Host], None] | None = None,
    ) -> None:
        """Without a directory, nothing is stored.

        A process that publishes its snapshots, through `on_change`, answers another's change at
        once. Any other waits until it has something to store, or the two would never stop.
        """
        self.host = Host()
        """Replaced whole, so it can be read without a lock."""
        self.now = now
        self.locks = Locks(directory)
        self.lock = threading.RLock()
        self._store = Store(directory)
        self._on_foreign_change = on_foreign_change
        self._on_change = on_change
        self._updated_at = 0.0
        self._unanswered = False

    def update(self, change: Change) -> Host:
        return self._update(change, answer=True)

    def _update(self, change: Change, answer: bool) -> Host:
        with self.lock:
            own_cards = self._store.host.cards

            def judged(host: Host) -> Host:
                self._unanswered |= host.cards is not own_cards
                if self._unanswered and answer:
                    host = self._on_foreign_change(host)
                return with_verdicts(change(host), self.now())

            old, new = self.host, self._store.update(judged)
            self._updated_at = time.monotonic()
            self._unanswered &= not answer
            if new != old:
                self.host = new
                if self._on_change:
                    self._on_change(old, new)
            return self.host

    def refresh(self) -> Host:
        """Take in what other processes have stored, and the passing of time."""
        return self._update(lambda host: host, answer=self._on_change is not None)

    def recent(self) -> Host:
        stale = time.monotonic() - self._updated_at > _RECENT_SECONDS
        return self.refresh() if stale else self.host
