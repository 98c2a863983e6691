"""A TOML file as a list of tables, each with its own text.

tomlkit gathers the blocks of an array of tables in one place, and gives the comment above a table to the one
before. Editing one table at a time leaves the rest of a file exactly as it was.
"""

import tomllib
from dataclasses import dataclass
from typing import Any

import tomlkit


@dataclass
class Section:
    lead: str  # The blank lines and comments above the header.
    text: str  # From the header to the last value. The first section of a file has no header.

    def value_at(self, *keys: str) -> Any:
        """What this section puts under these keys; None if it is about something else."""
        value: Any = tomllib.loads(self.text)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def editable(self, *keys: str) -> tuple[tomlkit.TOMLDocument, Any]:
        """Its own document, and the table at these keys, which is the block if they name an array of tables."""
        document = tomlkit.parse(self.text)
        table: Any = document
        for key in keys:
            table = table[key]
        return document, table[0] if isinstance(table, list) else table


def split_sections(text: str) -> list[Section]:
    """`text` must be valid TOML. A last section without text holds the comments at the end."""
    sections = []
    lead = ""
    lines: list[str] = []

    for line in text.removesuffix("\n").split("\n") if text else ():
        # A bracket may also start a line within an array or a string.
        if line.lstrip().startswith("[") and _is_whole("".join(lines)):
            body, tail = _split_tail(lines)
            sections.append(Section(lead, body))
            lead = tail
            lines = []
        lines.append(line + "\n")
    body, tail = _split_tail(lines)
    return [*sections, Section(lead, body), Section(tail, "")]


def _split_tail(lines: list[str]) -> tuple[str, str]:
    """A table's text, and the blank lines and comments after its last value."""
    end = len(lines)
    while end and _is_blank_or_comment(lines[end - 1]) and _is_whole("".join(lines[: end - 1])):
        end -= 1
    return "".join(lines[:end]), "".join(lines[end:])


def join_sections(sections: list[Section]) -> str:
    return "".join(section.lead + section.text for section in sections)


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
