"""What the commands' printing has in common."""

import json
import sys
from collections.abc import Sequence

from clexporter.drivers import INSTALL_ADVICE
from clexporter.model.host import Host


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


def explain_drivers(host: Host) -> None:
    """Say on stderr why a driver gave no device, and how to mend that."""
    sys.stdout.flush()
    if not host.listings:
        print(INSTALL_ADVICE, file=sys.stderr)
    for listing in host.listings:
        if not listing.up:
            print(
                f"driver {listing.driver.name}: {listing.detail}. {listing.cure}", file=sys.stderr
            )
