"""The symbol versions that an ELF file requires and defines. A symbol refers to one by its index."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.elf.dynamic import Dynamic

INDEX_MASK = 0x7FFF
HIDDEN = 0x8000  # Set in the index of `name@version`, and clear in that of the default, `name@@version`.

_VER_FLG_BASE = 0x1
_VER_FLG_WEAK = 0x2
_VERNEED_LAYOUT = "4x3I"  # vn_file, vn_aux, vn_next
_VERNAUX_LAYOUT = "4x2H2I"  # vna_flags, vna_other, vna_name, vna_next
_VERDEF_LAYOUT = "2x2H6x2I"  # vd_flags, vd_ndx, vd_aux, vd_next


class RequiredVersion(NamedTuple):
    version_index: int
    library: str
    version: str
    weak: bool  # The file loads even if the library lacks this version.


def required_versions(dynamic: Dynamic) -> list[RequiredVersion]:
    if not dynamic.has("DT_VERNEED"):
        return []
    rows: list[tuple[int, int, int, int]] = []
    for entry, (library, first_version) in _linked_list(
        dynamic, _VERNEED_LAYOUT, dynamic.offset("DT_VERNEED")
    ):
        for _, (flags, index, version) in _linked_list(dynamic, _VERNAUX_LAYOUT, entry + first_version):
            limits.HEADER_ENTRIES.enforce(len(rows))
            rows.append((index, library, version, flags))
    libraries = dynamic.strings.names(library for _, library, _, _ in rows)
    versions = dynamic.strings.names(version for _, _, version, _ in rows)
    return [
        RequiredVersion(
            index & INDEX_MASK, libraries[library], versions[version], bool(flags & _VER_FLG_WEAK)
        )
        for index, library, version, flags in rows
    ]


def defined_versions(dynamic: Dynamic) -> dict[str, int]:
    """The index of each version. The base definition only names the file, and is left out."""
    if not dynamic.has("DT_VERDEF"):
        return {}
    indexes = {}  # By the offset of the name.
    for entry, (flags, index, first_name) in _linked_list(
        dynamic, _VERDEF_LAYOUT, dynamic.offset("DT_VERDEF")
    ):
        if not flags & _VER_FLG_BASE:
            (name,) = dynamic.elf.unpack("I", entry + first_name)
            indexes[name] = index & INDEX_MASK
    names = dynamic.strings.names(indexes)
    return {names[name]: index for name, index in indexes.items()}


def _linked_list(dynamic: Dynamic, layout: str, offset: int) -> Iterator[tuple[int, list[int]]]:
    """The offset and fields of each entry. Its last field, the distance to the next, is left out."""
    count = 0
    while True:
        limits.HEADER_ENTRIES.enforce(count)
        *fields, distance = dynamic.elf.unpack(layout, offset)
        yield offset, fields
        if not distance:
            return
        offset += distance
        count += 1
