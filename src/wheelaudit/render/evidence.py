"""A finding's evidence: cut so that C++ names stay readable, and placed in the user's checkout."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from wheelaudit.findings import Evidence, Finding
from wheelaudit.render.terminal import WIDTH, clipped
from wheelaudit.report import Outcome
from wheelaudit.words import printable

_LONGEST_NAME = 4000
_PASSES = 3
_FOLDED = "\0"  # Stands for folded template arguments. No printable text has it.
_TEMPLATE_ARGUMENTS = r"<(?:[^<>]|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*>"
_INNERMOST_ARGUMENTS = re.compile(r"(?<!operator)(?<!operator<)<[^<>]*>")
# What a demangler spells out, and a programmer never writes. `__cxx11` stays, as it tells the two ABIs apart.
_NOISE = (
    (r"\b(?:class|struct|enum|public:|protected:|private:|virtual) |\b__(?:cdecl|thiscall) ?| __ptr64\b", ""),
    (r"\bstd::__(?:1|ndk1)::", "std::"),
    (
        rf", ?std::(?:allocator|char_traits|default_delete|equal_to|hash|less){_TEMPLATE_ARGUMENTS}(?= ?[,>])",
        "",
    ),
    (r" >", ">"),
    (r"\bbasic_(string|string_view|ostream|istream|ostringstream|stringstream)<char>", r"\1"),
)

_MEMBERS_TRIED = 20


def evidence_lines(evidence: Evidence, width: int | None = None) -> list[str]:
    """One line, or one for each part if it is long. With `width`, none is longer."""
    text = _without_noise(evidence.text)
    lines = [text] if text else []
    if len(text) > WIDTH and (evidence.symbols or evidence.chain or _is_cxx(text)):
        lines = [_without_noise(part) for part in evidence.parts]
    return lines if width is None else [_shortened(line, width) for line in lines]


def _is_cxx(text: str) -> bool:
    return "::" in text


def _without_noise(text: str) -> str:
    if not _is_cxx(text):
        return text
    # A pattern sees only so deep into templates. Each pass clears the way for the next.
    for _ in range(_PASSES):
        for pattern, replacement in _NOISE:
            text = re.sub(pattern, replacement, text)
    return text


def _shortened(text: str, width: int) -> str:
    """Template arguments go first, from the inside out, so that the function's own name stays."""
    text = folded = printable(text)
    while _is_cxx(text) and width < len(text) <= _LONGEST_NAME:
        folded, count = _INNERMOST_ARGUMENTS.subn(_FOLDED, folded)
        if not count:
            break
        text = folded.replace(_FOLDED, "<...>")
    return clipped(text, width)


class SourceLine(NamedTuple):
    path: Path  # Absolute, and inside the current folder.
    line: int


def source_line(finding: Finding, outcome: Outcome) -> SourceLine | None:
    """Where the first member with a line is in the checkout. None if no file, or more than one, could be it."""
    with_lines = [(each.member, each.line) for each in finding.evidence if each.line is not None]
    for member, line in with_lines[:_MEMBERS_TRIED]:
        paths = {_file_in_checkout(root / member) for root in _package_roots(finding, outcome)}
        candidates = [path for path in paths if path]
        if len(candidates) == 1:
            return SourceLine(candidates[0], line)
    return None


def _package_roots(finding: Finding, outcome: Outcome) -> list[Path]:
    if outcome.command == "env":
        dist_info = outcome.paths.get(finding.file or "")
        return [Path(dist_info).parent] if dist_info else []
    roots = []
    for project in (Path(), Path(outcome.settings_path).parent):
        roots += [project / "src", project]
    return roots


def _file_in_checkout(path: Path) -> Path | None:
    # A member's name may be too long for the file system, hold a NUL, or lead out of the checkout.
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        resolved = path.resolve()
        if resolved.is_relative_to(Path.cwd().resolve()) and resolved.is_file():
            return resolved
    return None
