"""Describe what is inside a file."""

import contextlib
import re
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.audit import Audit
from wheelaudit.binary.model import Binary
from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed
from wheelaudit.gpu.coverage import gpu_cells, summarise
from wheelaudit.metadata.sbom import Component, parse_sbom
from wheelaudit.names import base_name, folder_of, may_be_library, without_repair_hash
from wheelaudit.policy import load_table
from wheelaudit.policy.providers import any_matches
from wheelaudit.report import BinaryInfo, BundledLibrary, Inspection, MemberSize, OutsideLibraries
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import format_version, natural_key, sorted_unique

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
# libz.so.1.3, libz.1.3.dylib and avcodec-61.dll.
_LIBRARY_FILE = re.compile(
    r"(?P<name>.+?)(?P<before>[-.]\d[\d.]*)?\.(?:so|dylib|dll)(?P<after>\.[\d.]+)?", re.I
)
_LICENSE_FILE = re.compile(
    r"licen[cs]e|copying|copyright|notice|eula|third[-_]?party.*\.(?:txt|md|rst)$", re.I
)
_CODE_SUFFIXES = (".py", ".pyi", ".pyc", ".h", ".hpp", ".js", ".cmake")
_PACKAGE_DECORATION = re.compile(r"^lib|-?libs?$")  # As in libpng, zlib and krb5-libs.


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
        bundled_libraries=bundled_libraries(wheel),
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


class KnownLibrary(NamedTuple):
    """An entry of licenses.toml."""

    name: str
    license: str
    words: Sequence[str]


class BundledFile(NamedTuple):
    member: Member
    name: str  # Such as libreadline.
    version: str
    known: KnownLibrary | None

    @property
    def stem(self) -> str:
        return self.name.lower().removeprefix("lib")


def bundled_files(wheel: Distribution) -> Iterator[BundledFile]:
    """Other projects' libraries: those that a repair tool copied in, and those in the table of licences."""
    if wheel.contents.kind == "binary":
        return
    for member, loadable in {each.name: each for each in wheel.loadables}.items():
        file_name = without_repair_hash(base_name(member))
        parts = _LIBRARY_FILE.fullmatch(file_name) if may_be_library(member) else None
        if not parts or loadable.module:
            continue
        version = format_version(loadable.image.file_version) or parts["after"] or parts["before"] or ""
        file = BundledFile(loadable.member, parts["name"], version.strip(".-"), known=None)
        name, entry = _table_entry(file.stem)
        if _is_own(wheel, file.stem, owners=entry.get("owners", "")):
            continue
        if name:
            yield file._replace(known=KnownLibrary(name, entry["license"], entry.get("words", ())))
        elif file_name != base_name(member) or folder_of(member).endswith((".libs", ".dylibs")):
            yield file


def _table_entry(stem: str) -> tuple[str, dict[str, Any]]:
    for name, entry in load_table("licenses").items():
        if any_matches(stem, entry["libraries"].split()):
            return name, entry
    return "", {}


def _is_own(wheel: Distribution, stem: str, owners: str) -> bool:
    """As libdemo and libdemo_core are demo's. A binding such as pyreadline does not own what it binds."""
    is_named_for_it = f"{canonicalize_name(stem)}-".startswith(f"{wheel.project.removeprefix('lib')}-")
    return is_named_for_it or any_matches(wheel.project, owners.split())


def bundled_libraries(wheel: Distribution) -> tuple[BundledLibrary, ...]:
    """What an SBOM states comes before the file's own version, and before the table's licence."""
    by_name: dict[str, list[BundledFile]] = {}
    for file in bundled_files(wheel):
        by_name.setdefault(file.name, []).append(file)
    components = _components_by_word(wheel.contents) if by_name else {}

    libraries = []
    for name in sorted_unique(by_name):
        file = max(by_name[name], key=lambda file: len(file.version))
        words = [base_name(file.member.name), file.stem, file.stem.rstrip("0123456789")]
        words += [file.known.name] if file.known else []
        stated = next(
            (components[word] for word in map(str.lower, words) if word in components), Component("")
        )
        in_table = file.known.license if file.known else None
        library = BundledLibrary(
            name=name,
            members=sorted_unique(each.member.name for each in by_name[name]),
            version=stated.version or file.version or None,
            version_source="sbom" if stated.version else "file" if file.version else None,
            license=stated.license or in_table,
            license_source="sbom" if stated.license else "table" if in_table else None,
        )
        libraries.append(library)
    return tuple(libraries)


def _components_by_word(contents: Contents) -> dict[str, Component]:
    """By its whole name, or else by a word of it, as cudart is of cuda-cudart-12-6."""
    by_name, by_word = {}, {}
    for sbom in sbom_files(contents):
        with contextlib.suppress(Malformed):  # `sbom-invalid` reports it.
            for component in parse_sbom(sbom.name, contents.read_small(sbom) or b""):
                name = _PACKAGE_DECORATION.sub("", base_name(component.name).lower())
                by_name[name] = by_name[base_name(component.name).lower()] = component
                by_word.update(dict.fromkeys(name.split("-"), component))
    own = canonicalize_name(contents.parts.project) if contents.parts else ""
    return {word: each for word, each in (by_word | by_name).items() if canonicalize_name(each.name) != own}


def sbom_files(contents: Contents) -> list[Member]:
    return [
        member
        for name, member in contents.by_name.items()
        if name.startswith(f"{contents.info.folder}/sboms/")
    ]


def license_files(wheel: Distribution) -> list[Member]:
    """Those that are named like one, or lie in a folder that is, anywhere in the wheel."""
    return [
        member
        for name, member in wheel.contents.by_name.items()
        if _LICENSE_FILE.search("/".join(name.split("/")[1:][-2:]) or name)
        or name.startswith(f"{wheel.contents.info.folder}/licenses/")
        if not member.binary
        and not name.endswith(_CODE_SUFFIXES)
        and not base_name(name).upper().startswith("AUTHORS")
    ]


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
