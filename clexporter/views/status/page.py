"""Renders a snapshot as one page that needs no script and no other file."""

import base64
import hashlib
import re
import socket
import time
from collections import Counter
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from clexporter.host.drivers import INSTALL_ADVICE
from clexporter.model.host import Card, Host
from clexporter.model.moment import Moment
from clexporter.model.quantity import format_bytes, format_figure
from clexporter.model.verdict import State
from clexporter.version import __version__
from clexporter.views.status import facts, plots

_DIRECTORY = Path(__file__).parent
_STYLE = (_DIRECTORY / "style.css").read_text("utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:;"
    " base-uri 'none'; form-action 'none'"
)

_WORST_FIRST = list(reversed(State))


def _sentence(text: str) -> Markup:
    """With a capital and a full stop, and `commands` set as code."""
    first, space, rest = text.removesuffix(".").partition(" ")
    if first.isalpha() and first.islower():  # not a name, like fp32 or clFinish
        first = first.capitalize()
    escaped = str(escape(f"{first}{space}{rest}." if text else ""))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_DIRECTORY),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"facts": facts, "plots": plots, "format_figure": format_figure}
_TEMPLATES.filters |= {
    "bytes": format_bytes,
    "rough": facts.rough_duration,
    "sentence": _sentence,
    "words": facts.words,
}


def render(host: Host, now: Moment) -> bytes:
    cards = sorted(host.cards, key=lambda card: (_WORST_FIRST.index(card.verdict.state), card.id))
    parts = _TEMPLATES.get_template("page.html").generate(
        host=host,
        now=now,
        cards=cards,
        troubled=[card.id for card in cards if _needs_attention(card)],
        counts=Counter(card.verdict.state for card in cards),
        hostname=socket.gethostname(),
        shown_at=time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(now.wall)),
        install_advice=INSTALL_ADVICE,
        version=__version__,
        style=_STYLE,
    )
    page = bytearray()
    for part in parts:  # one at a time: together they would take several times the page's memory
        page += part.encode(errors="replace")
    return bytes(page)


def _needs_attention(card: Card) -> bool:
    return card.verdict.state not in (State.HEALTHY, State.UNKNOWN)
