"""What could not be read, and why."""

from typing import Literal, NamedTuple

from wheelaudit.errors import Malformed, OverLimit

Layer = Literal[
    "bytes",  # The archive or folder did not give them.
    "binary",  # The bytes are there, but make no library or program.
    "metadata",  # Nor METADATA, WHEEL or RECORD.
]


class Problem(NamedTuple):
    """A reader's failure on a whole file, or on one of its members."""

    layer: Layer
    reason: str
    member: str | None = None
    over_limit: bool = False  # The reader gave up at one of the stated limits.

    @staticmethod
    def of(error: Malformed | OverLimit, layer: Layer, member: str | None = None) -> "Problem":
        return Problem(layer, str(error), member, over_limit=isinstance(error, OverLimit))

    @property
    def hides_content(self) -> bool:
        """Whether some of the installed code went uninspected."""
        return self.over_limit or self.layer != "metadata"

    def __str__(self) -> str:
        return f"{self.member}: {self.reason}" if self.member else self.reason
