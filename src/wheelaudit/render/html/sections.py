"""What each section of the page shows, in the order and amount that it shows it."""

import dataclasses
import heapq
from collections import Counter
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.findings import SEVERITIES, Finding, any_fails
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.render import phrases
from wheelaudit.render.grids import Grid, variant_grids
from wheelaudit.render.html.treemap import Item, Placed, treemap
from wheelaudit.report import FileDigest, Inspection, MemberSize, Outcome, TrailStep
from wheelaudit.words import join_words, sorted_unique

_NODES_IN_A_MAP = 250
_NODES_ON_A_PAGE = 5000
_LARGEST_LISTED = 10


def release_name(outcome: Outcome) -> str:
    """'demo 1.0', from the file names."""
    names = filter(None, (split_file_name(file.name) for file in outcome.report.files))
    return join_words(
        sorted_unique(f"{canonicalize_name(name.project)} {name.version}" for name in names), at_most=3
    )


class FileRow(NamedTuple):
    file: FileDigest
    fails: bool
    counts: Counter[str]  # Findings by severity.
    inspection: Inspection | None
    limit: int | None


def file_rows(outcome: Outcome) -> list[FileRow]:
    """Files that fail come first, here and in every later section."""
    grouped = phrases.by_file(outcome.report.findings)
    inspections = {(each.name, each.sha256): each for each in outcome.inspections}
    rows = (
        FileRow(
            file,
            any_fails(grouped.get(file.name, ()), outcome.strict),
            Counter(finding.severity for finding in grouped.get(file.name, ())),
            inspections.get((file.name, file.sha256)),
            outcome.size_limits.get(file.name),
        )
        for file in outcome.report.files
    )
    return sorted(rows, key=lambda row: not row.fails)


def findings_by_level(outcome: Outcome) -> dict[str, list[Finding]]:
    """By severity, then the waived ones. A level with no findings is left out."""
    report = outcome.report
    levels: dict[str, list[Finding]] = {
        level: [each for each in report.findings if each.severity == level] for level in SEVERITIES
    }
    levels["waived"] = list(report.waived)
    return {level: findings for level, findings in levels.items() if findings}


class HeatMap(NamedTuple):
    platforms: tuple[str, ...]
    files: list[str]
    grids: list[Grid]  # Those of the first file.


def heat_maps(outcome: Outcome) -> list[HeatMap]:
    """One platform's wheels for several Pythons share a map, unless their GPU code differs."""
    maps: dict[object, HeatMap] = {}
    for row in file_rows(outcome):
        if row.inspection and (grids := variant_grids(row.inspection)):
            code = tuple(
                (grid.columns, line.label, line.toolkit, line.remark, line.cells)
                for grid in grids
                for line in grid.rows
            )
            platforms = row.inspection.platforms
            maps.setdefault((platforms, code), HeatMap(platforms, [], grids)).files.append(row.file.name)
    return list(maps.values())


class ByteMap(NamedTuple):
    inspection: Inspection
    limit: int | None
    by_stored_size: bool  # An sdist is compressed as a whole, so its members have no stored size.
    total: int
    nodes: list[Placed]
    variants: dict[str, str]  # By member. They make shorter labels than the file names.
    kinds: list[tuple[str, int, int]]
    largest: list[MemberSize]


def byte_maps(outcome: Outcome) -> list[ByteMap]:
    files = [(row.inspection, row.limit) for row in file_rows(outcome) if row.inspection]
    most_nodes = min(_NODES_IN_A_MAP, _NODES_ON_A_PAGE // max(len(files), 1))
    return [
        _byte_map(_with_gpu_kinds(inspection), limit, most_nodes)
        for inspection, limit in files
        if any(member.size for member in inspection.members)
    ]


def _with_gpu_kinds(inspection: Inspection) -> Inspection:
    """A wheel of GPU variants would otherwise be all one colour."""
    kinds = {
        binary.member: f"{phrases.BACKEND_NAMES[binary.gpu.backend]} libraries"
        for binary in inspection.binaries
        if binary.gpu
    }
    members = (
        each._replace(kind=kinds[each.member]) if each.member in kinds else each
        for each in inspection.members
    )
    return dataclasses.replace(inspection, members=tuple(members))


def _byte_map(inspection: Inspection, limit: int | None, most_nodes: int) -> ByteMap:
    by_stored_size = any(member.stored_size for member in inspection.members)

    def weight(member: MemberSize) -> int:
        return member.stored_size if by_stored_size else member.size

    items = [Item(each.member, each.kind, weight(each)) for each in inspection.members]
    return ByteMap(
        inspection,
        limit,
        by_stored_size,
        sum(item.size for item in items),
        treemap(items, most_nodes),
        {each.member: each.variant for each in inspection.binaries if each.variant},
        phrases.bytes_by_kind(inspection),
        heapq.nlargest(_LARGEST_LISTED, inspection.members, key=weight),
    )


def trails(outcome: Outcome) -> dict[str | None, list[TrailStep]]:
    """By file. Broken steps lead, so that shortening a long trail cannot hide them."""
    grouped: dict[str | None, list[TrailStep]] = {}
    for step in sorted(outcome.trail or (), key=lambda step: step.status in ("same", "renamed", "patched")):
        grouped.setdefault(step.file, []).append(step)
    return grouped
