"""Rewrites the docs' tables of metrics, flags and reasons from the code's own.

.venv/bin/python -m scripts.reference
"""

import ast
import inspect
import itertools
import re
from pathlib import Path

from clexporter.config import amounts
from clexporter.config.flags import COMMANDS, FLAGS
from clexporter.model.policy import Thresholds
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


def threshold_rows():
    body = ast.parse(inspect.getsource(Thresholds)).body[0].body
    meanings = {
        field.target.id: " ".join(below.value.value.split())
        for field, below in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
    for name, amount in amounts.of_thresholds().items():
        default = amount.show(getattr(Thresholds(), name))
        yield code(name), code(default), amount.range, meanings.get(name, "")


TABLES = {
    **{
        module.__name__: metrics(module)
        for module in (inventory, benchmark, health, sensors, fleet)
    },
    "commands": table(
        ("Command", "Does"), *((code(name), does) for name, does in COMMANDS.items())
    ),
    "flags": table(("Flag", "Commands", "Default", "Meaning"), *map(flag_row, FLAGS)),
    "thresholds": table(("Key", "Default", "Range", "Meaning"), *threshold_rows()),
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
