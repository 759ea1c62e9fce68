"""Rewrites the docs' tables of metrics, flags and reasons from the code's own.

.venv/bin/python -m scripts.reference
"""

import re
from pathlib import Path

from clexporter.config.flags import COMMANDS, FLAGS
from clexporter.model.verdict import RULES
from clexporter.views.metrics import benchmark, fleet, health, inventory, sensors
from clexporter.views.metrics.table import CardMetric

DOCS = Path(__file__).parent.parent / "docs"


def table(*rows):
    heading, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *body))


def code(*words):
    return ", ".join(f"`{word}`" for word in words if word)


def metrics(module):
    def row(metric):
        device = "device" if isinstance(metric, CardMetric) else ""
        return code(metric.name), code(device, *metric.labels), metric.help

    return table(("Metric", "Labels", "Meaning"), *map(row, module.METRICS))


def flag_row(flag):
    takers = "all" if all(map(flag.is_for, COMMANDS)) else ", ".join(flag.commands.split())
    return code(f"{flag.name} {flag.metavar}".strip()), takers, code(flag.default), flag.help


TABLES = {
    **{
        module.__name__: metrics(module)
        for module in (inventory, benchmark, health, sensors, fleet)
    },
    "commands": table(
        ("Command", "Does"), *((code(name), does) for name, does in COMMANDS.items())
    ),
    "flags": table(("Flag", "Commands", "Default", "Meaning"), *map(flag_row, FLAGS)),
    "reasons": table(
        ("Reason", "State", "Raised by", "Cleared by"),
        *((code(why), rule.state, rule.raised_by, rule.cleared_by) for why, rule in RULES.items()),
    ),
}


def with_tables(page):
    marked = r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda m: f"{m[1]}{TABLES[m[2]]}\n{m[3]}", page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_tables(path.read_text()))
