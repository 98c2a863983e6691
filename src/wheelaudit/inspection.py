"""Describe what is inside a file."""

from collections.abc import Container

from wheelaudit.audit import Audit
from wheelaudit.binary.model import Binary
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import gpu_cells, summarise
from wheelaudit.report import BinaryInfo, Inspection, MemberSize, OutsideLibraries
from wheelaudit.sources.model import Member
from wheelaudit.words import natural_key, sorted_unique

_PYTHON_SUFFIXES = frozenset({"py", "pyi", "pyc", "pyx", "pxd"})
_C_SUFFIXES = frozenset({"h", "hh", "hpp", "hxx", "cuh", "inl", "c", "cc", "cpp", "cu"})
# The kinds that most need attention come first, and any others last.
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


def inspect_wheel(audit: Audit) -> Inspection:
    """Everything that `show` says about it."""
    wheel = audit.distribution
    contents = wheel.contents
    return Inspection(
        name=contents.name,
        size=contents.file.size,
        sha256=contents.file.sha256,
        unpacked_size=contents.unpacked_size,
        platforms=tuple(platform.tag for platform in wheel.platforms),
        oldest_tags=audit.oldest_tags,
        variants=wheel.variant_labels,
        binaries=_binaries(wheel),
        outside_libraries=outside_libraries(audit),
        members=tuple(_member_size(member) for member in contents.members),
        problems=tuple(str(problem) for problem in contents.errors if problem.hides_content),
        kind=contents.kind,
    )


def _binaries(wheel: Distribution) -> tuple[BinaryInfo, ...]:
    """In the order of their names. Of two members with one name, the last is what gets installed."""
    by_name: dict[str, tuple[Member, Binary]] = {}
    for member in wheel.contents.members:
        if member.binary:
            by_name[member.name] = (member, member.binary)
    cells = gpu_cells(member for member, _ in by_name.values())

    binaries = []
    for name in sorted(by_name, key=natural_key):
        member, binary = by_name[name]
        variant = wheel.variants.get(name)
        info = BinaryInfo(
            member=name,
            size=member.size,
            format=binary.images[0].format,
            architectures=tuple(image.arch for image in binary.images),
            variant=variant.label if variant else None,
            gpu=summarise(binary.device_code[0]) if binary.device_code else None,
            cells=cells.get(name, {}),
        )
        binaries.append(info)
    return tuple(binaries)


def outside_libraries(audit: Audit, leave_out: Container[str] = ()) -> tuple[OutsideLibraries, ...]:
    """What its binaries, but for those in `leave_out`, need from elsewhere, grouped by provider."""
    importers = {member.name for member in audit.distribution.own_binaries if member.name not in leave_out}
    names_by_provider: dict[tuple[str, str], set[str]] = {}
    for link in audit.linkage.links:
        if link.target or link.importer.name not in importers:
            continue
        name = link.need.name
        if link.importer.image.format == "pe":
            name = name.lower()
        names_by_provider.setdefault((link.provider.kind, link.provider.name), set()).add(name)

    groups = []
    for (kind, provider), names in sorted(names_by_provider.items()):
        groups.append(OutsideLibraries(kind=kind, provider=provider, libraries=sorted_unique(names)))
    return tuple(sorted(groups, key=_urgency))


def _urgency(group: OutsideLibraries) -> int:
    if group.kind in _PROVIDER_ORDER:
        return _PROVIDER_ORDER.index(group.kind)
    return len(_PROVIDER_ORDER)


def _member_size(member: Member) -> MemberSize:
    return MemberSize(
        member=member.name, kind=_kind(member), size=member.size, stored_size=member.stored_size
    )


def _kind(member: Member) -> str:
    if member.binary:
        if member.binary.device_code:
            return "GPU libraries"
        return "programs" if member.binary.images[0].is_program else "libraries"
    if member.kind == "static-library":
        return "static libraries"
    suffix = member.name.rpartition(".")[2]
    if suffix in _PYTHON_SUFFIXES:
        return "Python"
    if suffix in _C_SUFFIXES:
        return "C and C++ source"
    return "other"
