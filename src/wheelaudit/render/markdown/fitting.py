"""Keep a report within the size that GitHub takes, giving up what matters least."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from wheelaudit.sizes import MIB
from wheelaudit.words import counted, join_words

SUMMARY_LIMIT = MIB  # GitHub drops a larger summary whole.

_NOTICE_ROOM = 1000  # For the line that says what was left out.


class Priority(IntEnum):
    """The last is the first to be left out."""

    ESSENTIAL = 0
    ERRORS = 1
    FILES = 2
    WARNINGS = 3
    GRIDS = 4
    NOTES = 5
    APPENDIX = 6


class Block(NamedTuple):
    """A part of a report that is kept or left out whole."""

    noun: str
    text: str
    priority: Priority = Priority.ESSENTIAL
    members: str = ""  # Follows the text, if there is room once every block has had its turn.


class _Budget:
    def __init__(self, room: int) -> None:
        self.room = room
        self.left_out: Counter[str] = Counter()

    def admits(self, noun: str, text: str) -> bool:
        size = len(text.encode()) + len("\n\n")
        if size > self.room:
            self.left_out[noun] += 1
            return False
        self.room -= size
        return True


def fitted(blocks: Sequence[Block], limit: int = SUMMARY_LIMIT) -> str:
    """The blocks that fit in `limit` bytes, in their order, and a line on those that do not."""
    budget = _Budget(limit - _NOTICE_ROOM)
    by_priority = sorted(range(len(blocks)), key=lambda position: blocks[position].priority)
    kept: dict[int, str] = {}
    for position in by_priority:
        block = blocks[position]
        if block.text and budget.admits(block.noun, block.text):
            kept[position] = block.text
    for position in list(kept):
        members = blocks[position].members
        if members and budget.admits("member list", members):
            kept[position] += f"\n\n{members}"

    parts = [kept[position] for position in sorted(kept)]
    if budget.left_out:
        parts.append(_notice(budget.left_out))
    text = "\n\n".join(parts)
    if len(text.encode()) >= limit:
        return ""  # With no room even to say so, one byte more would cost the whole summary.
    return text + "\n"


def _notice(left_out: Counter[str]) -> str:
    amounts = [counted(count, noun) for noun, count in left_out.items()]
    what = join_words(amounts, at_most=len(amounts))
    return f"**Left out to stay under GitHub's 1 MiB:** {what}. The JSON report is complete."
