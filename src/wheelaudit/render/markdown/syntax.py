"""Write Markdown in which text stays text, and fit it into the room that there is."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from wheelaudit.render.terminal import clipped, without_commands
from wheelaudit.words import MIB, counted, join_words, printable

ROWS_SHOWN = 500

_LONGEST_PROSE = 2000
_LONGEST_CODE = 500
_ALIGNMENTS = {"<": "---", ">": "--:", "^": ":-:"}
_WORD = re.compile(r"`[^`]+`[.,;:)]*(?!\S)|\S+")  # What a message puts in backticks is one word.
_CODE_SPAN = re.compile(r"`([^`]+)`")
_SPECIAL = re.compile(
    r"""
      [\\`*\[\]<>&|~\#$@:]          # markup, mentions, references, emoji and formulas
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore at the edge of a word
    | www(\.|$)                     # a link
    | gh-\d                         # an issue
    | [0-9a-f]{7}                   # a commit
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HTML_ESCAPES = str.maketrans({character: f"&#{ord(character)};" for character in "<>&#"})

SUMMARY_LIMIT = MIB  # GitHub drops a larger summary whole.

_NOTICE_ROOM = 1000  # For the line that says what was left out.


def prose(text: str) -> str:
    """GitHub finds mentions and links after it has undone backslashes, so only a code span stops them."""
    return _WORD.sub(_harmless_word, printable(clipped(text, _LONGEST_PROSE)))


def _harmless_word(match: re.Match[str]) -> str:
    word = match.group()
    core = word.lstrip("('").rstrip(".,;:)'")
    if not _SPECIAL.search(core):
        return word
    if span := _CODE_SPAN.fullmatch(core):
        return word.replace(core, code(span[1]), 1)
    return word.replace(core, code(core), 1)


def code(text: str | None) -> str:
    """A code span, or nothing for no text."""
    if not text:
        return ""
    text = without_commands(printable(clipped(text, _LONGEST_CODE)))
    # GitHub's parser limits the length of a fence, so runs of backticks are spelled out.
    text = text.replace("``", r"\x60\x60")
    if "`" in text:
        return f"`` {text} ``"
    return f"`{text}`"


def html_code(text: str) -> str:
    """Code inside an HTML element, where Markdown is not read."""
    return f"<code>{printable(text).translate(_HTML_ESCAPES)}</code>"


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], align: str = "", most: int = ROWS_SHOWN
) -> str:
    """`align` has `<`, `>` or `^` for the first columns. The cells are already escaped."""
    rule = [_ALIGNMENTS[side] for side in align.ljust(len(header), "<")]
    lines = [_table_line(row) for row in (header, rule, *rows[:most])]
    if len(rows) > most:
        lines += ["", cut_notice(len(rows) - most, "row")]
    return "\n".join(lines)


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def cut_notice(count: int, noun: str) -> str:
    return f"Left out: {counted(count, f'more {noun}')}. The JSON report is complete."


def folded(summary: str, body: str, is_open: bool = False) -> str:
    opening = "<details open>" if is_open else "<details>"
    return f"{opening}<summary>{summary}</summary>\n\n{body}\n\n</details>"


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with blank lines between them."""
    return "\n\n".join(filter(None, parts))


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
