"""The ways in which a readable archive can depart from the plainest form of its format."""

from typing import Literal, NamedTuple

IrregularityKind = Literal[
    # Of a whole ZIP archive.
    "leading-bytes",
    "trailing-bytes",
    "member-count",
    "end-records-differ",
    "several-parts",
    # Of one of its members.
    "overlap",
    "gap",
    "local-header-differs",
    "second-name",
    "unflagged-name",
    "comment",
    "data-descriptor",
    "rare-compression",
    "extra-field-cut-off",
    "extra-field-repeated",
    "zip64-field-length",
    "unicode-path-unprintable",
    # Of a member of a tar archive.
    "sparse",
    "dot-slash",  # Stored as `./name`, or it is the entry `.` itself.
]


class Irregularity(NamedTuple):
    kind: IrregularityKind
    member: str | None = None
    found: int = 0  # How many bytes or members, where the kind is about a number.
    declared: int = 0
