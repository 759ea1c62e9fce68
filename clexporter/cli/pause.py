"""`clexporter pause`."""

import time
from dataclasses import replace

from clexporter.cli.stored import commit, open_state
from clexporter.config.settings import Settings
from clexporter.model.duration import format_duration
from clexporter.model.host import Pause
from clexporter.state.directory import choose_directory
from clexporter.state.locks import WORKERS
from clexporter.views.terminal.output import note

_PATIENCE_SECONDS = 30


def run(settings: Settings) -> int:
    keeper = open_state(settings)
    commit(keeper, lambda host: replace(host, pause=Pause(keeper.now(), settings.pause_for)))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with keeper.locks.lock_set() as lock_set:
        while lock_set.others_hold(WORKERS):
            if time.monotonic() > deadline:
                note(
                    "clexporter: paused, but a worker is blocked in the driver and cannot be ended."
                    " Look for a stuck card in the kernel log (dmesg); it may take a reboot."
                )
                return 1
            time.sleep(0.02)
    if not keeper.host.cards and not keeper.host.hidden:
        note(
            f"clexporter: {choose_directory(settings.state_dir)} knows no device."
            " A daemon with another --state.dir is not paused."
        )
    print(f"Paused for {format_duration(settings.pause_for)}. No worker is left.")
    return 0
