"""Reads data/*.names, which scripts/build-name-tables writes: one name a line, under a [heading]."""

import functools
from typing import NamedTuple

from wheelaudit.policy import DATA


class Section(NamedTuple):
    heading: list[str]
    names: list[str]


@functools.cache
def read_sections(table: str) -> list[Section]:
    _comments, *parts = (DATA / f"{table}.names").read_text("utf-8").split("\n[")
    sections = []
    for part in parts:
        heading, _, names = part.partition("]")
        sections.append(Section(heading.split(), names.split()))
    return sections


@functools.cache
def all_names(table: str) -> frozenset[str]:
    """The names under every heading."""
    return frozenset(name for section in read_sections(table) for name in section.names)
