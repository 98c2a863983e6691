"""The result of `show`, for a terminal."""

import heapq
import re
from collections.abc import Iterator, Sequence

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.render import phrases, text_grid
from wheelaudit.render.grids import Grid, variant_grids
from wheelaudit.render.terminal import WIDTH, hanging, joined, paint, wrapped
from wheelaudit.report import Inspection, MemberSize, OutsideLibraries
from wheelaudit.sizes import format_size
from wheelaudit.words import counted, join_words

_LABEL_WIDTH = 16
_INDENT = _LABEL_WIDTH + 3
_TEXT_WIDTH = WIDTH - _INDENT
_PROBLEMS_SHOWN = 5
_LIBRARIES_NAMED = 24
_LARGEST_SHOWN = 3
_LARGEST_SHOWN_IN_FULL = 10
_API_SETS = "api-ms-win-"
_VERSIONED_NAMES = (
    re.compile(r"(?P<stem>.+\.so\.)(?P<version>[\d.]+)(?P<suffix>)"),
    re.compile(r"(?P<stem>.+?)(?P<version>\d+)(?P<suffix>\.dll)"),
)


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    lines: list[str] = []
    all_grids = []
    for inspection in inspections:
        grids = variant_grids(inspection)
        all_grids += grids
        if lines:
            lines.append("")
        lines += _inspection(inspection, grids, in_full=verbosity > 0)
    if legend := text_grid.legend(all_grids):
        lines += ["", legend]
    return joined(lines)


def _labelled(label: str, text: str) -> list[str]:
    """The text beside its label, or under a long one. An empty text needs no line."""
    lines = wrapped(text, _TEXT_WIDTH)
    if len(label) > _LABEL_WIDTH:
        return [f"  {paint(label, 'label')}", *hanging(" " * _INDENT, lines)]
    return hanging(f"  {paint(label.ljust(_LABEL_WIDTH), 'label')} ", lines)


def _inspection(inspection: Inspection, grids: Sequence[Grid], in_full: bool) -> Iterator[str]:
    yield paint(inspection.name, "bold")
    if inspection.kind == "binary":
        yield from _labelled("is", phrases.lone_binary(inspection))
    else:
        yield from _labelled("holds", _summary(inspection))
    for problem in inspection.problems if in_full else inspection.problems[:_PROBLEMS_SHOWN]:
        yield from _labelled("UNREADABLE", problem)
    yield from _labelled("oldest tag", _oldest_tags(inspection))
    for grid in grids:
        yield from text_grid.draw(grid)
        yield from _labelled("no code for", grid.missing_gpus)
    yield from _labelled("no device code", ", ".join(_variants_without_code(inspection)))
    for group in inspection.outside_libraries:
        yield from _labelled(f"from {phrases.provider_name(group)}", _libraries(group, in_full))
    if inspection.kind != "binary":
        yield from _bytes(inspection, in_full)


def _summary(inspection: Inspection) -> str:
    parts = [
        phrases.contents(inspection),
        counted(len(inspection.members), "file"),
        f"{format_size(inspection.size)}, {format_size(inspection.unpacked_size)} unpacked",
    ]
    return "; ".join(filter(None, parts))


def _oldest_tags(inspection: Inspection) -> str:
    tags = join_words(inspection.oldest_tags)
    if _needs_newer_tag(inspection):
        return f"{tags}, NEWER than its tag; `wheelaudit check` says why"
    return tags


def _needs_newer_tag(inspection: Inspection) -> bool:
    for needed in map(parse_platform, inspection.oldest_tags):
        for claimed in map(parse_platform, inspection.platforms):
            same_machine = claimed.family == needed.family and claimed.cpu_label == needed.cpu_label
            if same_machine and claimed.version and needed.version > claimed.version:
                return True
    return False


def _variants_without_code(inspection: Inspection) -> list[str]:
    with_code = {binary.variant for binary in inspection.binaries if binary.gpu}
    return [label for label in inspection.variants if label != "cpu" and label not in with_code]


def _libraries(group: OutsideLibraries, in_full: bool) -> str:
    """In short, as many as fit in three lines, or in one for the system's."""
    names = list(group.libraries)
    if group.kind != "absolute":
        names = [base_name(name) for name in names]
    if in_full:
        return ", ".join(names)
    names = _with_versions_merged(names)
    room = _TEXT_WIDTH if group.kind == "system" else 3 * _TEXT_WIDTH
    for count in range(min(len(names), _LIBRARIES_NAMED), 2, -1):
        text = join_words(names, at_most=count)
        if len(text) <= room:
            return text
    return join_words(names, at_most=2)


def _with_versions_merged(names: Sequence[str]) -> list[str]:
    """Versions share a name, as in libcublas.so.{11,12}."""
    versions_by_name: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if name.startswith(_API_SETS):
            versions_by_name.setdefault((f"{_API_SETS}*", ""), [])
        elif match := _versioned(name):
            versions_by_name.setdefault((match["stem"], match["suffix"]), []).append(match["version"])
        else:
            versions_by_name.setdefault((name, ""), [])
    merged = []
    for (stem, suffix), versions in versions_by_name.items():
        middle = ",".join(versions)
        if len(versions) > 1:
            middle = "{" + middle + "}"
        merged.append(stem + middle + suffix)
    return merged


def _versioned(name: str) -> re.Match[str] | None:
    for pattern in _VERSIONED_NAMES:
        if match := pattern.fullmatch(name):
            return match
    return None


def _bytes(inspection: Inspection, in_full: bool) -> Iterator[str]:
    kinds = phrases.bytes_by_kind(inspection)
    if phrases.has_stored_sizes(inspection):
        label, sizes = "download", {size.kind: size.stored for size in kinds}
    else:
        label, sizes = "bytes", {size.kind: size.unpacked for size in kinds}
    total = sum(sizes.values()) or 1
    shares = [f"{kind} {size / total:.0%}" for kind, size in sizes.items() if size >= total / 100]
    yield from _labelled(label, ", ".join(shares))
    yield from _labelled("largest", _largest(inspection.members, total, in_full))


def _largest(members: Sequence[MemberSize], total: int, in_full: bool) -> str:
    def weight(member: MemberSize) -> int:
        return member.stored_size or member.size

    count = _LARGEST_SHOWN_IN_FULL if in_full else _LARGEST_SHOWN
    shares = []
    for member in heapq.nlargest(count, members, key=weight):
        shares.append(f"{without_repair_hash(base_name(member.member))} {weight(member) / total:.0%}")
    while not in_full and len(shares) > 1 and len(", ".join(shares)) > _TEXT_WIDTH:
        shares.pop()
    return ", ".join(shares)
