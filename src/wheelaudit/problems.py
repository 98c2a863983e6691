"""What stood in the way of reading a file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit.errors import OverLimit

if TYPE_CHECKING:
    pass

ProblemKind = Literal["corrupt", "ambiguous", "limit", "pypi-archive", "dist-info", "record", "binary"]


class Problem(NamedTuple):
    """Something that stood in the way of reading a file, or one of its members."""

    kind: ProblemKind
    text: str
    member: str | None = None

    @staticmethod
    def of(error: Exception, kind: ProblemKind, member: str | None = None) -> Problem:
        return Problem("limit" if isinstance(error, OverLimit) else kind, str(error), member)

    @property
    def hides_content(self) -> bool:
        return self.kind in ("corrupt", "limit", "binary")

    def __str__(self) -> str:
        return f"{self.member}: {self.text}" if self.member else self.text
