"""YAML, read strictly. An error gives the line, but no text that could be a secret."""

import difflib
import os
import re
import stat
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import yaml

_Choice = TypeVar("_Choice")

MAX_FILE_BYTES = 256 * 1024

_PLAIN_WORD = re.compile(r"[A-Za-z][\w-]{0,49}")
_NULL = "tag:yaml.org,2002:null"


class ConfigError(Exception):
    """The cause and the cure."""


@dataclass(frozen=True)
class Entry:
    """A key and its value. It is false if the key is absent or its value is blank."""

    name: str
    line: int
    node: yaml.Node | None = None

    def __bool__(self) -> bool:
        return self.node is not None and self.node.tag != _NULL and self.node.value != ""

    def error(self, problem: str) -> ConfigError:
        return ConfigError(f"line {self.line}: {self.name} {problem}")

    def text(self) -> str:
        if not self:
            return ""
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error("is a list or a section. Give it one value")
        return str(self.node.value).strip()

    def with_text(self, text: str) -> "Entry":
        return Entry(self.name, self.line, yaml.ScalarNode("tag:yaml.org,2002:str", text))

    def choice(self, choices: Mapping[str, _Choice], default: str = "") -> _Choice:
        text = self.text() or default
        for name, value in choices.items():
            if name.lower() == text.lower():
                return value
        raise self.error(
            f"cannot be {_shown(text, 'as written')}. Write one of {', '.join(choices)}"
        )

    def boolean(self, default: bool) -> bool:
        words = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False}
        return self.choice(words, str(default))

    def items(self) -> list["Entry"]:
        if not self:
            return []
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error("is not a list. Write it like [first, second]")
        return [Entry(self.name, node.start_mark.line + 1, node) for node in self.node.value]

    def pairs(self) -> list[tuple[str, "Entry"]]:
        """A section's keys and values, repeated keys included."""
        if not self:
            return []
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error("is not a section. Write lines of `key: value`, with the space")
        pairs = []
        for key, value in self.node.value:
            line = key.start_mark.line + 1
            name = Entry("the key", line, key).text()
            pairs.append((name, Entry(_shown(name, "the key"), line, value)))
        return pairs

    def section(self, keys: Collection[str]) -> dict[str, "Entry"]:
        """An entry for each of `keys`, present or not."""
        spellings = {key.lower(): key for key in keys}
        found: dict[str, Entry] = {}
        for written, entry in self.pairs():
            key = spellings.get(written.lower())
            if key is None:
                close = difflib.get_close_matches(written, keys, n=1, cutoff=0.75)
                cure = f"Write {close[0]}" if close else f"It may have {', '.join(keys)}"
                raise entry.error(f"is unknown in {self.name}. {cure}")
            if key in found:
                raise entry.error(f"repeats line {found[key].line}. Keep one of the two")
            found[key] = entry
        return {key: found.get(key, Entry(key, self.line)) for key in keys}


def content_or_problem(path: Path) -> bytes | str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would block the server
            return "it is not a regular file. Give the path of one"
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except PermissionError:
        return f"user {os.getuid()} may not read it. Change its group or mode"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "not a path"
        return f"it cannot be read ({cause.lower()}). Check the path"
    if len(content) > MAX_FILE_BYTES:
        return f"it is over the limit of {MAX_FILE_BYTES // 1024} KiB. Keep only what is needed"
    return content


def parse(content: bytes) -> Entry:
    try:
        return Entry("the file", 1, yaml.compose(content, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:  # its own message quotes the line
        is_unclosed = re.search("flow|quoted", error.context or "")  # noticed only lines later
        mark = error.context_mark if is_unclosed else error.problem_mark
        line = mark.line + 1 if mark else 1
        cure = "Indent with spaces, not tabs, and close each quote and bracket"
        if "\N{NO-BREAK SPACE}".encode() in content:
            cure = "The file has a no-break space, as pasted text may. Type a plain space instead"
        raise ConfigError(f"line {line}: this is not one valid YAML document. {cure}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise ConfigError("it is not YAML text. Save it as UTF-8") from None


def _shown(text: str, otherwise: str) -> str:
    return text if _PLAIN_WORD.fullmatch(text) else otherwise
