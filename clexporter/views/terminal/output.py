"""What the commands' printing has in common."""

import json
import sys
from collections.abc import Sequence

from clexporter.host.drivers import INSTALL_ADVICE
from clexporter.host.hiding import hiding_variables
from clexporter.model.hardware.driver import DriverStatus
from clexporter.model.pause import PAUSED
from clexporter.model.snapshot import FABRIC_MANAGER_DOWN, FABRIC_UNSEEN, Host


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


def note(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr)


def explain_state(host: Host) -> None:
    if host.state_problem:
        note(f"clexporter: {host.state_problem}. Until that is fixed, new results are not stored.")


def explain_host(host: Host) -> None:
    """Say on stderr what stands in the way, and how to mend that."""
    explain_state(host)
    if host.pause:
        note(f"{PAUSED}. This is what was last stored.")
    elif host.listed and not host.listings:
        note(INSTALL_ADVICE)
    if host.fabric_manager_up is False:
        note(FABRIC_MANAGER_DOWN)
    if host.fabric_restarts:
        note(FABRIC_UNSEEN)
    if host.hides_cards and any(each.status is DriverStatus.NO_DEVICES for each in host.listings):
        variables = " ".join(filter(None, hiding_variables().values()))
        note(f"{variables} may hide cards from this command.")
    for listing in host.listings:
        if not listing.up:
            note(f"driver {listing.driver.name}: {listing.detail}. {listing.cure}".rstrip())
    if host.sensor_problem:
        note(f"the sensors do not answer: {host.sensor_problem}.")
    for status in host.sources.values():
        if not status.up:
            note(f"{status.source}: {status.problem} {status.cure}".rstrip())
