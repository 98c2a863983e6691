"""GitHub's Markdown, written so that text from a wheel stays text."""

import re
from collections.abc import Sequence

from wheelaudit.render.terminal import clipped, without_commands
from wheelaudit.words import counted, printable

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
