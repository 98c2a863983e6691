"""What a check found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wheelaudit.names import demangle
from wheelaudit.words import join_words

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


_SYMBOLS_SHOWN = 5
_MOST_LINKS_SHOWN = 8


class Symbol(NamedTuple):
    name: str  # Mangled.
    since: str = ""  # The first version of Python or of a system library that has it.

    def __str__(self) -> str:
        return f"{demangle(self.name)} (since {self.since})" if self.since else demangle(self.name)


class Evidence(NamedTuple):
    """What a finding knows about one member."""

    member: str
    line: int | None = None
    details: tuple[str, ...] = ()
    symbols: tuple[Symbol, ...] = ()
    chain: tuple[str, ...] = ()  # The imports that lead there.
    slices: tuple[str, ...] = ()  # Those of a fat file that need the symbols, unless all do.

    @property
    def place(self) -> str:
        """Such as 'demo/cli.py:12', which editors and terminals can open."""
        return self.member if self.line is None else f"{self.member}:{self.line}"

    @property
    def parts(self) -> list[str]:
        """Each detail, each of the first symbols, and the chain."""
        parts = [*self.details, *map(str, self.symbols[:_SYMBOLS_SHOWN])]
        if len(self.symbols) > _SYMBOLS_SHOWN:
            parts.append(f"and {len(self.symbols) - _SYMBOLS_SHOWN:,} more")
        if self.slices:
            parts[-1] += f" ({join_words(self.slices)})"
        if len(self.chain) > _MOST_LINKS_SHOWN:
            parts.append(" -> ".join([self.chain[0], "...", *self.chain[2 - _MOST_LINKS_SHOWN :]]))
        elif len(self.chain) > 1:
            parts.append(" -> ".join(self.chain))
        return parts

    @property
    def text(self) -> str:
        """All on one line. C++ signatures have commas, so semicolons stand between the others."""
        details, others = ", ".join(self.details), self.parts[len(self.details) :]
        return "; ".join(filter(None, [details, *others]))


@dataclass(frozen=True)
class Finding:
    """One cause, with every member that it affects."""

    rule: str
    severity: Severity
    file: str | None
    """None for a finding about the whole release."""
    members: tuple[str, ...]
    message: str
    remedy: str
    details: tuple[str, ...] = ()
    """The evidence for each of `members`, in the same order. An entry may be empty."""
    reason: str | None = None
    """Why the finding is waived, if it is."""
    lines: tuple[int | None, ...] = ()
    """The line of each of `members` at which the fault is, in the same order. None where it has no line."""

    evidence: tuple[Evidence, ...] = field(default=(), repr=False, compare=False)
    """The data that `members`, `details` and `lines` are made of. Its form may change in any version."""


def is_milder(severity: Severity, than: Severity) -> bool:
    return SEVERITIES.index(severity) > SEVERITIES.index(than)


def any_fails(findings: Iterable[Finding], strict: bool) -> bool:
    """Whether there is an error, or with `strict` a warning."""
    failing = ("error", "warning") if strict else ("error",)
    return any(finding.severity in failing for finding in findings)
