"""The ways in which a run, or the reading of one input, can fail."""

import re
from typing import Literal, NamedTuple

_LONGEST_ERROR = 200
# An address that was taken for a path has lost a slash, or has backslashes. One letter would be a drive.
_LOGIN = re.compile(r"(?<=[a-z]{2}:)([/\\]+)\S*@", re.IGNORECASE)
_QUERY = re.compile(r"(https?:[/\\][^\s?]*\?)[^\s'\"]+", re.IGNORECASE)

Layer = Literal[
    "bytes",  # The archive or folder did not give them.
    "binary",  # The bytes are there, but make no library or program.
    "metadata",  # Nor METADATA, WHEEL or RECORD.
]


class AuditError(Exception):
    """The audit could not run: bad settings, a missing file, an unreachable index."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_credentials(message))


class Malformed(Exception):
    """Bytes that break the rules of their format. Becomes a finding."""


class OverLimit(Exception):
    """An input that passes one of the stated limits. Becomes a finding."""


def reason_of(error: OSError) -> str:
    """Such as 'permission denied', to follow a colon."""
    return (error.strerror or str(error)).lower()


def one_line(error: Exception) -> str:
    """A library's own message, short enough to quote."""
    return " ".join(str(error).split())[:_LONGEST_ERROR]


def without_credentials(message: str) -> str:
    """With stars for the login and the query of each address, wherever the user put it."""
    return _QUERY.sub(r"\1****", _LOGIN.sub(r"\1****@", message))


class ReadError(NamedTuple):
    """A reader's failure on a whole file, or on one of its members."""

    layer: Layer
    reason: str
    member: str | None = None
    over_limit: bool = False  # The reader gave up at one of the stated limits.

    @staticmethod
    def of(error: Malformed | OverLimit, layer: Layer, member: str | None = None) -> "ReadError":
        return ReadError(layer, str(error), member, over_limit=isinstance(error, OverLimit))

    @property
    def hides_content(self) -> bool:
        """Whether some of the installed code went uninspected."""
        return self.over_limit or self.layer != "metadata"

    def __str__(self) -> str:
        return f"{self.member}: {self.reason}" if self.member else self.reason
