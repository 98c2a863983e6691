"""Describe what is inside a file."""

from collections.abc import Container

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import summarise
from wheelaudit.report import BinaryInfo, Inspection, MemberSize, OutsideLibraries
from wheelaudit.sources.model import Member
from wheelaudit.words import sorted_unique

_KINDS_BY_SUFFIX = dict.fromkeys(("py", "pyi", "pyc", "pyx", "pxd"), "Python")
_KINDS_BY_SUFFIX |= dict.fromkeys(
    ("h", "hh", "hpp", "hxx", "cuh", "inl", "c", "cc", "cpp", "cu"), "C and C++ source"
)
_PROVIDER_ORDER = (
    "missing",
    "absolute",
    "debug-runtime",
    "sibling",
    "package",
    "vendor",
    "driver",
    "external",
)


def inspect_wheel(wheel: Distribution) -> Inspection:
    contents = wheel.contents
    return Inspection(
        name=contents.name,
        size=contents.file.size,
        sha256=contents.file.sha256,
        unpacked_size=contents.unpacked_size,
        platforms=tuple(platform.tag for platform in wheel.platforms),
        oldest_tags=wheel.oldest_tags,
        variants=wheel.variant_labels,
        binaries=binaries_of(wheel),
        outside_libraries=outside_libraries(wheel),
        members=tuple(
            MemberSize(each.name, _kind(each), each.size, each.stored_size) for each in contents.members
        ),
        problems=tuple(str(each) for each in contents.problems if each.hides_content),
    )


def binaries_of(wheel: Distribution) -> tuple[BinaryInfo, ...]:
    found = {member.name: (member, member.binary) for member in wheel.contents.members if member.binary}
    return tuple(
        BinaryInfo(
            member=name,
            size=member.size,
            format=binary.images[0].format,
            architectures=tuple(image.arch for image in binary.images),
            variant=wheel.variants[name].label if name in wheel.variants else None,
            gpu=summarise(binary.device_code[0]) if binary.device_code else None,
        )
        for name in sorted_unique(found)
        for member, binary in [found[name]]
    )


def outside_libraries(wheel: Distribution, leave_out: Container[str] = ()) -> tuple[OutsideLibraries, ...]:
    """Those that most need attention come first."""
    own = {member.name for member in wheel.own_binaries if member.name not in leave_out}
    groups: dict[tuple[str, str], set[str]] = {}
    for link in wheel.links:
        if not link.target and link.importer.name in own:
            name = link.need.name.lower() if link.importer.image.format == "pe" else link.need.name
            groups.setdefault((link.provider.kind, link.provider.name), set()).add(name)
    rank = {kind: number for number, kind in enumerate(_PROVIDER_ORDER)}
    ordered = sorted(groups, key=lambda key: (rank.get(key[0], len(rank)), key))
    return tuple(OutsideLibraries(*key, sorted_unique(groups[key])) for key in ordered)


def _kind(member: Member) -> str:
    if member.binary:
        if member.binary.device_code:
            return "GPU libraries"
        return "programs" if member.binary.images[0].is_program else "libraries"
    if member.kind == "static-library":
        return "static libraries"
    return _KINDS_BY_SUFFIX.get(member.name.rpartition(".")[2], "other")
