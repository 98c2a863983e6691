"""Each rule's failing example and its fix. The head of examples.toml describes the keys."""

import functools
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from wheelaudit.report import Example, Listing, Situation

_PLACES = {"baseline": " in the baseline", "sdist": " in the sdist", "files": ""}


@functools.cache
def load_examples() -> dict[str, Example]:
    tables = tomllib.loads(files("wheelaudit.rules").joinpath("examples.toml").read_text("utf-8"))
    return {
        rule_id: Example(failing=_situation(table["failing"]), fix=_situation(table["fix"]))
        for rule_id, table in tables.items()
    }


def _situation(table: dict[str, Any]) -> Situation:
    return Situation(table["text"], tuple(_listings(table)))


def _listings(table: dict[str, Any]) -> Iterator[Listing]:
    if "wheel" in table:
        yield Listing("The wheel's name", table["wheel"])
    for path in table.get("remove", ()):
        yield Listing(f"No {path}", "")
    for key, place in _PLACES.items():
        for path, text in table.get(key, {}).items():
            yield Listing(f"{path}{place}" if text else f"{path}{place} (empty)", text.strip())
    if "shell" in table:
        yield Listing("", table["shell"])
    if "options" in table:
        yield Listing("", f"wheelaudit check {table['options']}")
