"""Rewrites every generated file: the alert rules, the dashboards and the docs' tables.

.venv/bin/python -m scripts.generate
"""

from grafana import generator as dashboards
from prometheus import generator as rules
from scripts import reference


def files():
    pages = {path: reference.with_tables(path.read_text()) for path in reference.DOCS.glob("*.md")}
    return rules.files() | dashboards.files() | pages


if __name__ == "__main__":
    for path, text in files().items():
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
            print(f"wrote {path}")
