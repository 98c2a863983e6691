"""Whether a file is as large as it should be."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.names import GlobSet
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule, is_opened, wheel_rule
from wheelaudit.settings import Expectation
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import KIB, format_size

_SHRINK = "look at what grew with `wheelaudit diff`, or raise the limit"
_NEAR_LIMIT = 0.9
_LARGEST_NAMED = 3
_WORTH_NOTING = 64 * KIB


class _Waste(NamedTuple):
    member: str
    size: int
    original: str | None = None  # The member that it duplicates.


def _limits_sizes(release: Release) -> bool:
    return any(block.limits_size for block in release.settings.expect)


@file_rule("size-limit", "error", is_opened, has_work=_limits_sizes)
def size_limit(wheel: Distribution) -> Iterator[Fault]:
    """The wheel or sdist, or a member, is outside the sizes that the settings allow.

    A wheel that is too large names its largest members. One that is too small has usually lost a library. In a
    block with `member`, each matching member is measured on its own, unpacked.
    """
    blocks = [block for block in wheel.expectations if block.limits_size]
    for block, members in zip(blocks, _members_of_blocks(blocks, wheel.contents), strict=True):
        if not block.member:
            yield from _wheel_size_faults(wheel.contents, block)
        for member in members:
            yield from _member_size_faults(member, block)


def _members_of_blocks(blocks: Sequence[Expectation], contents: Contents) -> list[list[Member]]:
    """For each block, the members that its globs match."""
    blocks_by_glob: dict[str, list[int]] = {}
    for position, block in enumerate(blocks):
        for glob in block.member:
            blocks_by_glob.setdefault(glob, []).append(position)
    found: list[list[Member]] = [[] for _ in blocks]
    globs = GlobSet(blocks_by_glob)
    for member in contents.members if blocks_by_glob else ():
        for glob in globs.matching_member(member.name):
            for position in blocks_by_glob[glob]:
                found[position].append(member)
    return found


def _member_size_faults(member: Member, block: Expectation) -> Iterator[Fault]:
    limits = [limit for limit in (block.max_size, block.max_unpacked_size) if limit is not None]
    if limits and member.size > min(limits):
        limit = min(limits)
        yield Fault(
            noun="member",
            message=f"is over the limit of {format_size(limit)}",
            remedy=_SHRINK,
            member=member.name,
            detail=_distinct_size(member.size, other=limit),
        )
    if block.min_size and member.size < block.min_size:
        yield Fault(
            noun="member",
            message=f"is under the minimum of {format_size(block.min_size)}",
            remedy="check its build",
            member=member.name,
            detail=_distinct_size(member.size, other=block.min_size),
        )


def _wheel_size_faults(contents: Contents, block: Expectation) -> Iterator[Fault]:
    size = contents.file.size
    if block.max_size is not None and size > block.max_size:
        message = f"it is {_compared(size, 'over the limit', block.max_size)}"
        yield from _with_largest_members(message, _SHRINK, contents, compressed=True)
    if block.max_unpacked_size is not None and contents.unpacked_size > block.max_unpacked_size:
        message = (
            f"it unpacks to {_compared(contents.unpacked_size, 'over the limit', block.max_unpacked_size)}"
        )
        yield from _with_largest_members(message, _SHRINK, contents, compressed=False)
    if block.min_size and size < block.min_size:
        yield Fault(
            message=f"it is {_compared(size, 'under the minimum', block.min_size)}",
            remedy="check that every library was built and packed",
        )


@file_rule("pypi-size", "error")
def pypi_size(wheel: Distribution) -> Iterator[Fault]:
    """The file is over PyPI's size limit, or close to it.

    The limit is 100 MiB unless PyPI has raised it for the project; set `pypi-size-limit` then. Above 90% of the
    limit this is a warning, since raising it takes time.
    """
    size = wheel.contents.file.size
    limit = wheel.settings.pypi_size_limit
    remedy = "make it smaller, or ask PyPI for a higher limit and set pypi-size-limit"
    if size > limit:
        message = "it is " + _compared(size, "over PyPI's limit", limit)
        yield from _with_largest_members(message, remedy, wheel.contents, compressed=True)
    elif size > limit * _NEAR_LIMIT:
        message = f"it uses {size / limit:.0%} of PyPI's limit of {format_size(limit)}"
        yield Fault(message=message, remedy=remedy, severity="warning")


def _distinct_size(size: int, other: int) -> str:
    """Exact where rounding would make the two look equal."""
    if format_size(size) == format_size(other):
        return f"{size:,} bytes"
    return format_size(size)


def _compared(size: int, relation: str, bound: int) -> str:
    return f"{_distinct_size(size, other=bound)}, {relation} of {_distinct_size(bound, other=size)}"


def _with_largest_members(message: str, remedy: str, contents: Contents, compressed: bool) -> Iterator[Fault]:
    # A tar file is compressed as a whole, so its members have no compressed size.
    if compressed and any(member.stored_size for member in contents.members):
        measure = "compressed"
        sizes = {member.name: member.stored_size for member in contents.members}
    else:
        measure = "unpacked"
        sizes = {member.name: member.size for member in contents.members}
    if not sizes:
        yield Fault(message=message, remedy=remedy)
    for name in heapq.nlargest(_LARGEST_NAMED, sizes, key=sizes.__getitem__):
        yield Fault(
            message=f"{message}; these members are the largest, by {measure} size",
            remedy=remedy,
            member=name,
            detail=format_size(sizes[name]),
            weight=sizes[name],
        )


@wheel_rule("size-waste", "note")
def size_waste(wheel: Distribution) -> Iterator[Fault]:
    """The wheel carries bytes that most users never need.

    Duplicate members, debug information and static libraries are each reported with what leaving them out would
    save, once that reaches 64 KiB.
    """
    first_with_digest: dict[bytes, str] = {}
    duplicates: list[_Waste] = []
    debug: list[_Waste] = []
    static: list[_Waste] = []
    for member in wheel.contents.members:
        original = member.name
        if member.sha256 and member.size >= KIB:
            original = first_with_digest.setdefault(member.sha256, member.name)
        if original != member.name:
            duplicates.append(_Waste(member.name, member.size, original))
        elif member.kind == "static-library":
            static.append(_Waste(member.name, member.size))
        elif debug_bytes := _debug_bytes(member):
            debug.append(_Waste(member.name, debug_bytes))
    yield from _waste_faults(duplicates, subject="duplicate members take", remedy="keep one copy of each")
    yield from _waste_faults(debug, subject="debug information takes", remedy="strip the binaries")
    yield from _waste_faults(
        static, subject="static libraries take", remedy="leave them out, unless users link against them"
    )


def _debug_bytes(member: Member) -> int:
    if member.binary:
        return member.binary.debug_bytes
    return member.size if member.kind == "debug-file" else 0


def _waste_faults(wastes: Sequence[_Waste], subject: str, remedy: str) -> Iterator[Fault]:
    total = sum(waste.size for waste in wastes)
    if total < _WORTH_NOTING:
        return
    message = f"{subject} {format_size(total)} unpacked"
    for waste in wastes:
        detail = format_size(waste.size)
        if waste.original:
            detail += f", same as {waste.original}"
        yield Fault(message=message, remedy=remedy, member=waste.member, detail=detail, weight=waste.size)
