"""A finding's members with their lines and details, cut so that C++ names stay readable."""

import re
from typing import NamedTuple

from wheelaudit.findings import Finding
from wheelaudit.render.terminal import WIDTH, clipped
from wheelaudit.words import printable

_LONGEST_NAME = 4000
_PASSES = 3
_PUNCTUATION = re.compile(r"operator[<>]+|->|(?P<opening>[<(])|(?P<closing>[>)])|(?P<separator>[,;] )")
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


class Evidence(NamedTuple):
    """What a finding says about one member."""

    member: str
    line: int | None
    detail: str

    @property
    def place(self) -> str:
        """Such as 'demo/cli.py:12', which editors and terminals can open."""
        return self.member if self.line is None else f"{self.member}:{self.line}"

    def parts(self, width: int | None = None) -> list[str]:
        """The detail as lines, one for each name if it is long. With `width`, none is longer."""
        if not self.detail:
            return []
        detail = _without_noise(self.detail)
        parts = _split(detail) if len(detail) > WIDTH else [detail]
        if width is None:
            return parts
        return [_shortened(part, width) for part in parts]


def evidence_of(finding: Finding) -> list[Evidence]:
    """One entry for each member."""
    lines = finding.lines or (None,) * len(finding.members)
    details = finding.details or ("",) * len(finding.members)
    return [Evidence(*fields) for fields in zip(finding.members, lines, details, strict=True)]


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


def _split(detail: str) -> list[str]:
    """At semicolons and, among C++ names, at those commas that are outside every signature."""
    if not _is_cxx(detail):
        return detail.split("; ")
    names = []
    start = depth = 0
    for mark in _PUNCTUATION.finditer(detail):
        if mark["opening"]:
            depth += 1
        elif mark["closing"]:
            depth = max(depth - 1, 0)
        elif mark["separator"] == "; " or (mark["separator"] and depth == 0):
            names.append(detail[start : mark.start()])
            start, depth = mark.end(), 0
    return [*names, detail[start:]]


def _shortened(text: str, width: int) -> str:
    """Template arguments go first, from the inside out, so that the function's own name stays."""
    text = folded = printable(text)
    while _is_cxx(text) and width < len(text) <= _LONGEST_NAME:
        folded, count = _INNERMOST_ARGUMENTS.subn(_FOLDED, folded)
        if not count:
            break
        text = folded.replace(_FOLDED, "<...>")
    return clipped(text, width)
