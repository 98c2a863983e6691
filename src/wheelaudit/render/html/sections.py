"""What each section of the page shows, in the order and amount that it shows it."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.findings import SEVERITIES, Finding, any_fails
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.render import phrases
from wheelaudit.render.html.treemap import Item, Placed, treemap
from wheelaudit.render.views import Grid, variant_grids
from wheelaudit.report import FileDigest, Inspection, MemberSize, Outcome, TrailStep
from wheelaudit.words import join_words, sorted_unique

_RELEASES_NAMED = 3
_NODES_IN_A_MAP = 250
_NODES_ON_A_PAGE = 5000
_LARGEST_LISTED = 10
_INTACT_STEPS = ("same", "renamed", "patched")


def release_name(outcome: Outcome) -> str:
    """Such as 'demo 1.0', from the file names, or the environments' paths."""
    if outcome.environments:
        return join_words((environment.path for environment in outcome.environments), at_most=_RELEASES_NAMED)
    releases = []
    for file in outcome.report.files:
        if parts := split_file_name(file.name):
            releases.append(f"{canonicalize_name(parts.project)} {parts.version}")
    return join_words(sorted_unique(releases), at_most=_RELEASES_NAMED)


class FileRow(NamedTuple):
    file: FileDigest
    fails: bool
    counts: Counter[str]  # Findings by severity.
    inspection: Inspection | None
    limit: int | None


def file_rows(outcome: Outcome) -> list[FileRow]:
    """Files that fail come first, here and in every later section."""
    findings_by_file = phrases.by_file(outcome.report.findings)
    inspections = {(inspection.name, inspection.sha256): inspection for inspection in outcome.inspections}
    rows = []
    for file in outcome.report.files:
        findings = findings_by_file.get(file.name, [])
        row = FileRow(
            file=file,
            fails=any_fails(findings, outcome.strict),
            counts=Counter(finding.severity for finding in findings),
            inspection=inspections.get((file.name, file.sha256)),
            limit=outcome.size_limits.get(file.name),
        )
        rows.append(row)
    return sorted(rows, key=lambda row: not row.fails)


def findings_by_level(outcome: Outcome) -> dict[str, list[Finding]]:
    """By severity, then the waived ones. A level with no findings is left out."""
    levels: dict[str, list[Finding]] = {level: [] for level in (*SEVERITIES, "waived")}
    for finding in (*outcome.report.findings, *outcome.report.waived):
        levels[phrases.level_of(finding)].append(finding)
    return {level: findings for level, findings in levels.items() if findings}


class HeatMap(NamedTuple):
    title: str
    files: list[str]
    grids: list[Grid]  # Those of the first file.

    @property
    def has_suffixes(self) -> bool:
        """Whether any code is for one architecture or one family alone."""
        rows = [row for grid in self.grids for row in grid.rows]
        return any(cell.suffix for row in rows for cell in row.cells)


def heat_maps(files: Sequence[FileRow], by_file: bool) -> list[HeatMap]:
    """Unless `by_file`, one platform's wheels for several Pythons share a map if their GPU code is alike."""
    maps: dict[object, HeatMap] = {}
    for row in files:
        if not row.inspection:
            continue
        if grids := variant_grids(row.inspection):
            title = row.file.name if by_file else ", ".join(row.inspection.platforms) or "source"
            heat_map = maps.setdefault((title, _drawing(grids)), HeatMap(title, [], grids))
            heat_map.files.append(row.file.name)
    return list(maps.values())


def _drawing(grids: Sequence[Grid]) -> tuple[Grid, ...]:
    """The grids without the members' names and sizes, which differ from one Python to the next."""
    drawing = []
    for grid in grids:
        rows = tuple(row._replace(members=(), size=0) for row in grid.rows)
        drawing.append(grid._replace(rows=rows))
    return tuple(drawing)


class ByteMap(NamedTuple):
    inspection: Inspection
    limit: int | None
    by_stored_size: bool
    total: int
    nodes: list[Placed]
    variants: dict[str, str]  # By member. They make shorter labels than the file names.
    kinds: list[phrases.KindSize]
    largest: list[MemberSize]


def byte_maps(files: Sequence[FileRow]) -> list[ByteMap]:
    """A treemap for each file that holds anything. The more files there are, the coarser it is."""
    inspected = sum(1 for row in files if row.inspection)
    most_nodes = min(_NODES_IN_A_MAP, _NODES_ON_A_PAGE // max(inspected, 1))
    maps = []
    for row in files:
        if row.inspection and any(member.size for member in row.inspection.members):
            maps.append(_byte_map(_with_gpu_kinds(row.inspection), row.limit, most_nodes))
    return maps


def _with_gpu_kinds(inspection: Inspection) -> Inspection:
    """A wheel of GPU variants would otherwise be all one colour."""
    kinds = {}
    for binary in inspection.binaries:
        if binary.gpu:
            kinds[binary.member] = f"{phrases.BACKEND_NAMES[binary.gpu.backend]} libraries"
    members = [member._replace(kind=kinds.get(member.member, member.kind)) for member in inspection.members]
    return replace(inspection, members=tuple(members))


def _byte_map(inspection: Inspection, limit: int | None, most_nodes: int) -> ByteMap:
    by_stored_size = phrases.has_stored_sizes(inspection)

    def weight(member: MemberSize) -> int:
        return member.stored_size if by_stored_size else member.size

    items = [Item(member.member, member.kind, weight(member)) for member in inspection.members]
    return ByteMap(
        inspection=inspection,
        limit=limit,
        by_stored_size=by_stored_size,
        total=sum(item.size for item in items),
        nodes=treemap(items, most_nodes),
        variants={binary.member: binary.variant for binary in inspection.binaries if binary.variant},
        kinds=phrases.bytes_by_kind(inspection),
        largest=heapq.nlargest(_LARGEST_LISTED, inspection.members, key=weight),
    )


def trails(outcome: Outcome) -> dict[str | None, list[TrailStep]]:
    """By file. Broken steps lead, so that shortening a long trail cannot hide them."""
    steps_by_file: dict[str | None, list[TrailStep]] = {}
    for step in sorted(outcome.trail or (), key=lambda step: step.status in _INTACT_STEPS):
        steps_by_file.setdefault(step.file, []).append(step)
    return steps_by_file
