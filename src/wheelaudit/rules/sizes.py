"""Whether a file is as large as it should be."""

import heapq
from collections.abc import Iterator, Sequence

from wheelaudit.distribution import Distribution
from wheelaudit.names import member_matches
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule, wheel_rule
from wheelaudit.settings import Expectation
from wheelaudit.sizes import KIB, format_size
from wheelaudit.sources.model import Member

_SHRINK = "look at what grew with `wheelaudit diff`, or raise the limit"
_NEAR_LIMIT = 0.9
_LARGEST_NAMED = 3
_WORTH_NOTING = 64 * KIB


def _beside(size: int, other: int) -> str:
    """Exact where rounding would make the two look equal."""
    return format_size(size) if format_size(size) != format_size(other) else f"{size:,} bytes"


def _against(size: int, relation: str, bound: int) -> str:
    return f"{_beside(size, bound)}, {relation} of {_beside(bound, size)}"


def _with_largest(fault: Fault, members: Sequence[Member], unpacked: bool = False) -> list[Fault]:
    def size(member: Member) -> int:
        return member.size if unpacked else member.stored_size or member.size

    largest = heapq.nlargest(_LARGEST_NAMED, members, key=size)
    message = f"{fault.message}; these members are the largest"
    return [Fault(message, fault.remedy, each.name, format_size(size(each))) for each in largest] or [fault]


@wheel_rule("size-limit", "error")
def size_limit(wheel: Distribution) -> Iterator[Fault]:
    """The wheel, or a member, is outside the sizes that the settings allow.

    A wheel that is too large names its largest members. One that is too small has usually lost a library. In a
    block with `member`, each matching member is measured on its own, unpacked.
    """
    for block in wheel.expectations:
        if block.member:
            yield from _member_sizes(wheel.contents.members, block)
        else:
            yield from _wheel_size(wheel, block)


def _member_sizes(members: Sequence[Member], block: Expectation) -> Iterator[Fault]:
    ceilings = [limit for limit in (block.max_size, block.max_unpacked_size) if limit is not None]
    for each in members:
        if not any(member_matches(each.name, pattern) for pattern in block.member):
            continue
        if ceilings and each.size > (limit := min(ceilings)):
            message = f"are over the limit of {format_size(limit)}"
            yield Fault(message, _SHRINK, each.name, _beside(each.size, limit), "member")
        if block.min_size and each.size < block.min_size:
            message = f"are under the minimum of {format_size(block.min_size)}"
            yield Fault(message, "check its build", each.name, _beside(each.size, block.min_size), "member")


def _wheel_size(wheel: Distribution, block: Expectation) -> Iterator[Fault]:
    contents = wheel.contents
    for size, ceiling, unpacked in (
        (contents.file.size, block.max_size, False),
        (contents.unpacked_size, block.max_unpacked_size, True),
    ):
        if ceiling is not None and size > ceiling:
            verb = "unpacks to" if unpacked else "is"
            message = f"it {verb} {_against(size, 'over the limit', ceiling)}"
            yield from _with_largest(Fault(message, _SHRINK), contents.members, unpacked)
    if block.min_size and contents.file.size < block.min_size:
        message = f"it is {_against(contents.file.size, 'under the minimum', block.min_size)}"
        yield Fault(message, "check that every library was built and packed")


@file_rule("pypi-size", "error")
def pypi_size(wheel: Distribution) -> Iterator[Fault]:
    """The file is over PyPI's size limit, or close to it.

    The limit is 100 MiB unless PyPI has raised it for the project; set `pypi-size-limit` then. Above 90% of the
    limit this is a warning, since raising it takes time.
    """
    size, limit = wheel.contents.file.size, wheel.settings.pypi_size_limit
    remedy = "make it smaller, or ask PyPI for a higher limit and set pypi-size-limit"
    if size > limit:
        message = "it is " + _against(size, "over PyPI's limit", limit)
        yield from _with_largest(Fault(message, remedy), wheel.contents.members)
    elif size > limit * _NEAR_LIMIT:
        yield Fault(
            f"it uses {size / limit:.0%} of PyPI's limit of {format_size(limit)}", remedy, severity="warning"
        )


@wheel_rule("size-waste", "note")
def size_waste(wheel: Distribution) -> Iterator[Fault]:
    """The wheel carries bytes that most users never need.

    Duplicate members, debug information and static libraries are each reported with what leaving them out would
    save, once that reaches 64 KiB.
    """
    first: dict[bytes, str] = {}
    duplicates, debug, static = {}, {}, {}
    for member in wheel.contents.members:
        if (
            member.size >= KIB
            and member.sha256
            and first.setdefault(member.sha256, member.name) != member.name
        ):
            duplicates[member.name] = member.size, f"same as {first[member.sha256]}"
        elif member.kind == "static-library":
            static[member.name] = member.size, ""
        elif member.binary:
            if member.binary.debug_bytes:
                debug[member.name] = member.binary.debug_bytes, ""
        elif member.kind == "debug-file" and member.size:
            debug[member.name] = member.size, ""
    for what, remedy, members in (
        ("duplicate members take", "keep one copy of each", duplicates),
        ("debug information takes", "strip the binaries", debug),
        ("static libraries take", "leave them out, unless users link against them", static),
    ):
        total = sum(size for size, _ in members.values())
        if total < _WORTH_NOTING:
            continue
        for name, (size, remark) in members.items():
            detail = ", ".join(filter(None, (format_size(size), remark)))
            yield Fault(f"{what} {format_size(total)} unpacked", remedy, name, detail)
