"""Whether a file is one whole, unambiguous archive."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.rules.faults import Fault, problems_as_faults
from wheelaudit.rules.registry import file_rule

_REBUILD = "build the file again, and do not edit it afterwards"
_UNSAFE = re.compile(r"(^[/\\]|^[A-Za-z]:)|((?:^|[/\\])\.\.(?:[/\\]|$))|([\x00-\x1f\x7f-\x9f])")
_UNSAFE_FORMS = ("an absolute path", "`..` as a folder", "a control character")  # One for each group.
_MOST_LINK_HOPS, _MOST_PATH_PARTS = 40, 256


@file_rule("archive-corrupt", "error", reports_unread=True)
def archive_corrupt(wheel: Distribution) -> Iterator[Fault]:
    """The file is not a whole archive, or a member's bytes are damaged.

    The finding says what the file is instead: empty, cut short, an HTML page, a Git LFS pointer. The usual
    cause is a download or a copy between jobs that went wrong.
    """
    return problems_as_faults(wheel, "corrupt", "fetch or build the file again", "cannot be read")


@file_rule("archive-ambiguous", "error")
def archive_ambiguous(wheel: Distribution) -> Iterator[Fault]:
    """Installers could disagree about what the archive holds.

    That covers duplicate names, local headers that differ from the directory, members that overlap, and bytes
    outside the archive. Names that differ only in letter case overwrite each other on Windows and macOS, so
    they are an error in wheels for those systems and a warning elsewhere.
    """
    yield from problems_as_faults(wheel, "ambiguous", _REBUILD)
    names = [member.name for member in wheel.contents.members]
    paths, folders = wheel.paths, wheel.folders
    counts, folded = Counter(paths), Counter(map(str.lower, set(paths)))
    folded.update(folder.lower() for folder in folders if folder not in counts)
    ignores_case = any(platform.family in ("windows", "macos") for platform in wheel.platforms)
    case_clashes: Severity = "error" if ignores_case else "warning"
    repeats: Severity = "error" if wheel.contents.is_wheel else "warning"  # Every tar reader takes the last.
    for name, path in zip(names, paths, strict=True):
        if counts[path] > 1:
            message = "would be written to the same path as another member"
            yield Fault(message, _REBUILD, name, noun="member", severity=repeats)
        if path in folders:
            yield Fault("have the name of a folder", "keep either the file or the folder", name, noun="file")
        if folded[path.lower()] > 1:
            message = "differ from another name only in case, which Windows and macOS ignore"
            yield Fault(message, "rename one", name, noun="member", severity=case_clashes)
        if "\\" in name:
            message = "have a backslash in the name, which is a folder only on Windows"
            yield Fault(message, "use / between folders", name, noun="member", severity="warning")
    for name, count in Counter(wheel.contents.folders).items():
        if count > 1 and wheel.contents.is_wheel:
            yield Fault("are listed twice", _REBUILD, name, noun="folder")


@file_rule("unsafe-path", "error")
def unsafe_path(wheel: Distribution) -> Iterator[Fault]:
    """A member would be written outside the installation folder.

    Its name is absolute, names a drive, or has `..` or a control character in it. In an sdist this also covers
    links that leave the tree, and device files.
    """
    remedy = "leave it out, or give it a plain relative path"
    for name in (*(member.name for member in wheel.contents.members), *wheel.contents.folders):
        looks_plain = name.isprintable() and name[:2].isalnum() and ".." not in name  # Much the quicker test.
        if not looks_plain and (match := _UNSAFE.search(name)):
            form = next(itertools.compress(_UNSAFE_FORMS, match.groups()))
            yield Fault("have an unsafe name", remedy, name, form, "member")
    if wheel.contents.is_wheel:
        return
    links = {member.name: member.link for member in wheel.contents.members if member.link}
    for member in wheel.contents.members:
        if member.link and _leaves_tree(member.link, member.name.partition("/")[0], links):
            message = "lead out of the source tree"
            yield Fault(message, "pack the file itself", member.name, member.link, "link")
        if member.kind == "special":
            yield Fault("would be unpacked as a device or a pipe", "leave it out", member.name, noun="member")


def _leaves_tree(target: str, top: str, links: dict[str, str]) -> bool:
    """Walks the path as the kernel would, since `..` after a link starts from where that link leads."""
    ahead = target.split("/")[::-1]
    here: list[str] = []
    hops = 0
    while ahead and len(here) + len(ahead) <= _MOST_PATH_PARTS and hops <= _MOST_LINK_HOPS:
        part = ahead.pop()
        if not here and part not in (top, "."):
            return True
        if part == "..":
            here.pop()
        elif part not in ("", "."):
            here.append(part)
            if onward := links.get("/".join(here)):
                ahead, here, hops = ahead + onward.split("/")[::-1], [], hops + 1
    return not here or bool(ahead)


@file_rule("limit-exceeded", "error", installed=True, reports_unread=True)
def limit_exceeded(wheel: Distribution) -> Iterator[Fault]:
    """The file passes one of wheelaudit's limits, so it was not fully inspected.

    The limits are far above real use, and stop a damaged or hostile file from using up time and memory.
    """
    return problems_as_faults(
        wheel, "limit", "look for files that were packed by mistake", "cannot be inspected"
    )
