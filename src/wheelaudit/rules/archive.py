"""Whether a file is one whole, unambiguous archive."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.rules.faults import Fault, irregular_members, read_error_faults, read_errors_in
from wheelaudit.rules.registry import file_rule
from wheelaudit.sources.model import Irregularity, IrregularityKind
from wheelaudit.words import counted

_REBUILD = "build the file again, and do not edit it afterwards"
_AMBIGUOUS_MEMBERS: dict[IrregularityKind, str] = {
    "overlap": "overlaps another member",
    "gap": "is followed by bytes that belong to no member",
    "local-header-differs": "has a local header that differs from the directory",
    "second-name": "has a second, different name in an extra field",
}
_UNSAFE_NAME = re.compile(
    r"""
      (?P<absolute> ^[/\\] | ^[A-Za-z]: )
    | (?P<parent> (?:^|[/\\]) \.\. (?:[/\\]|$) )
    | (?P<control> [\x00-\x1f\x7f-\x9f] )
    """,
    re.VERBOSE,
)
_UNSAFE_FORMS = {
    "absolute": "an absolute path",
    "parent": "`..` as a folder",
    "control": "a control character",
}
_MOST_LINK_HOPS = 40
_MOST_PATH_PARTS = 256


@file_rule("archive-corrupt", "error", reports_unread=True)
def archive_corrupt(wheel: Distribution) -> Iterator[Fault]:
    """The file is not a whole archive, or a member's bytes are damaged.

    The finding says what the file is instead: empty, cut short, an HTML page, a Git LFS pointer. The usual
    cause is a download or a copy between jobs that went wrong.
    """
    problems = read_errors_in(wheel, "bytes")
    return read_error_faults(problems, message="cannot be read", remedy="fetch or build the file again")


@file_rule("archive-ambiguous", "error")
def archive_ambiguous(wheel: Distribution) -> Iterator[Fault]:
    """Installers could disagree about what the archive holds.

    That covers duplicate names, local headers that differ from the directory, members that overlap, and bytes
    outside the archive. Names that differ only in letter case overwrite each other on Windows and macOS, so
    they are an error in wheels for those systems and a warning elsewhere.
    """
    for message in sorted(filter(None, map(_ambiguity_of_archive, wheel.contents.irregularities))):
        yield Fault(message=message, remedy=_REBUILD)
    for member, wording in irregular_members(wheel, _AMBIGUOUS_MEMBERS):
        yield Fault(message=wording, remedy=_REBUILD, member=member, noun="member")
    yield from _clashing_names(wheel)
    if not wheel.contents.is_wheel:
        return
    for folder, count in Counter(wheel.contents.folders).items():
        if count > 1:
            yield Fault(
                message="is listed twice",
                remedy=_REBUILD,
                member=folder,
                noun="folder",
            )


def _ambiguity_of_archive(irregularity: Irregularity) -> str | None:
    match irregularity.kind:
        case "leading-bytes":
            return f"it has {counted(irregularity.found, 'byte')} before the archive"
        case "trailing-bytes":
            return f"it has {counted(irregularity.found, 'byte')} after the archive"
        case "member-count":
            return (
                f"its end record counts {irregularity.declared:,} members, "
                f"but its directory has {irregularity.found:,}"
            )
        case "end-records-differ":
            return "its two end records disagree"
        case "several-parts":
            return "its end record describes an archive of several parts"
    return None


def _clashing_names(wheel: Distribution) -> Iterator[Fault]:
    path_counts = Counter(wheel.paths)
    spellings = Counter(path.lower() for path in path_counts)
    spellings.update(folder.lower() for folder in wheel.folders if folder not in path_counts)
    ignores_case = any(platform.family in ("windows", "macos") for platform in wheel.platforms)
    case_severity: Severity = "error" if ignores_case else "warning"
    # Every tar reader takes the last.
    repeat_severity: Severity = "error" if wheel.contents.is_wheel else "warning"

    for member, path in zip(wheel.contents.members, wheel.paths, strict=True):
        if path_counts[path] > 1:
            yield Fault(
                message="would be written to the same path as another member",
                remedy=_REBUILD,
                member=member.name,
                noun="member",
                severity=repeat_severity,
            )
        if path in wheel.folders:
            yield Fault(
                message="has the name of a folder",
                remedy="keep either the file or the folder",
                member=member.name,
                noun="file",
            )
        if spellings[path.lower()] > 1:
            yield Fault(
                message="differs from another name only in case, which Windows and macOS ignore",
                remedy="rename one",
                member=member.name,
                noun="member",
                severity=case_severity,
            )
        if "\\" in member.name:
            yield Fault(
                message="has a backslash in the name, which is a folder only on Windows",
                remedy="use / between folders",
                member=member.name,
                noun="member",
                severity="warning",
            )


@file_rule("unsafe-path", "error")
def unsafe_path(wheel: Distribution) -> Iterator[Fault]:
    """A member would be written outside the installation folder.

    Its name is absolute, names a drive, or has `..` or a control character in it. In an sdist this also covers
    links that leave the tree, and device files.
    """
    names = [member.name for member in wheel.contents.members]
    for name in (*names, *wheel.contents.folders):
        if form := _unsafe_form(name):
            yield Fault(
                message="has an unsafe name",
                remedy="leave it out, or give it a plain relative path",
                member=name,
                detail=form,
                noun="member",
            )
    if wheel.contents.kind == "sdist":
        yield from _unsafe_tar_members(wheel)


def _unsafe_form(name: str) -> str | None:
    if name.isprintable() and name[:2].isalnum() and ".." not in name:  # Much quicker than the pattern.
        return None
    match = _UNSAFE_NAME.search(name)
    return _UNSAFE_FORMS[match.lastgroup] if match and match.lastgroup else None


def _unsafe_tar_members(sdist: Distribution) -> Iterator[Fault]:
    links = {member.name: member.link for member in sdist.contents.members if member.link}
    for member in sdist.contents.members:
        top_folder = member.name.partition("/")[0]
        if member.link and _leaves_tree(member.link, top_folder, links):
            yield Fault(
                message="leads out of the source tree",
                remedy="pack the file itself",
                member=member.name,
                detail=member.link,
                noun="link",
            )
        if member.kind == "special":
            yield Fault(
                message="would be unpacked as a device or a pipe",
                remedy="leave it out",
                member=member.name,
                noun="member",
            )


def _leaves_tree(target: str, top_folder: str, links: Mapping[str, str]) -> bool:
    """Walks the path as the kernel would, since `..` after a link starts from where that link leads."""
    ahead = list(reversed(target.split("/")))
    here: list[str] = []
    hops = 0
    while ahead:
        if len(here) + len(ahead) > _MOST_PATH_PARTS or hops > _MOST_LINK_HOPS:
            return True
        part = ahead.pop()
        if not here and part not in (top_folder, "."):
            return True
        if part == "..":
            here.pop()
        elif part not in ("", "."):
            here.append(part)
            if onward := links.get("/".join(here)):
                ahead.extend(reversed(onward.split("/")))
                here = []
                hops += 1
    return not here


@file_rule("limit-exceeded", "error", installed=True, reports_unread=True)
def limit_exceeded(wheel: Distribution) -> Iterator[Fault]:
    """The file passes one of wheelaudit's limits, so it was not fully inspected.

    The limits are far above real use, and stop a damaged or hostile file from using up time and memory.
    """
    problems = [problem for problem in wheel.contents.errors if problem.over_limit]
    remedy = "look for files that were packed by mistake"
    return read_error_faults(problems, message="cannot be inspected", remedy=remedy)
