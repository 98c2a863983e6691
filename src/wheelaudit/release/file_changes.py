"""The modules and data files that a wheel lacks, against its forerunner."""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.imports.layout import is_development_only, is_private, is_vendored
from wheelaudit.modules import EXTENSION_SUFFIXES, folders_above, module_name
from wheelaudit.names import LIBRARY_NAME, base_name, folder_of
from wheelaudit.release.packages import (
    dependencies_at_hand,
    importable_files,
    installed_files,
    is_never_imported,
    module_counts,
    only_marks_package,
    own_packages,
    script_names,
    successor,
)
from wheelaudit.report import Difference, Subject
from wheelaudit.sources.model import Member
from wheelaudit.words import counted, join_words, natural_key, sorted_unique

# What a build leaves behind, or a reader may like. Nothing fails at run time without them.
_DISPENSABLE_KINDS = frozenset(
    {".pyc", ".pyo", ".md", ".rst", ".c", ".cc", ".cpp", ".f", ".pyx", ".orig", ".pdb"}
)
_DISPENSABLE_NAMES = ("license", "licence", "copying", "notice", "readme", "authors", "change", ".")


class _Files(NamedTuple):
    """By path. A module's path is without its suffix, so that compiling it is no change."""

    modules: dict[str, Member]
    data: dict[str, Member]
    folders: set[str]


class _Group(NamedTuple):
    """Files that are on one side only."""

    folder: str
    is_whole: bool  # Whether the other side has no such file in that folder.
    paths: list[str]


def file_differences(old: Distribution, audit: Audit) -> Iterator[Difference]:
    """A loss is something that users are likely to miss. A file that only moved is a mere change."""
    new = audit.distribution
    old_files = installed_files(old)
    gone = old_files.keys() - set(new.paths)
    settled: set[str] = set()  # The old members that are accounted for.
    for dependency in dependencies_at_hand(audit):
        taken_over = [old_files[path] for path in sorted(gone.intersection(dependency.paths))]
        settled.update(member.name for member in taken_over)
        yield from _deleted_by_upgrade(old, new, dependency, taken_over)

    lost = own_packages(old) - module_counts(new).keys() if old.project == new.project else set()
    for package in sorted(lost):
        yield from _lost_package(package, audit)
        files = importable_files(old)
        settled.update(
            files[path].name for path in files if path.partition("/")[0] in (package, f"{package}.py")
        )

    before, after = _files_of(old, leave_out=settled), _files_of(new)
    yield from _module_differences(before, after)
    yield from _data_differences(before, after)


def _deleted_by_upgrade(
    old: Distribution, new: Distribution, dependency: Distribution, taken_over: list[Member]
) -> Iterator[Difference]:
    names = [
        member.name
        for member in taken_over
        if not is_never_imported(member.name) and not only_marks_package(old, member)
    ]
    if scripts := {entry.name for entry in old.contents.info.entry_points.entries if entry.is_script}:
        names += sorted((scripts - script_names(new)) & script_names(dependency))
    if names:
        consequence = f"now come from {dependency.project}, and an upgrade with pip deletes them"
        text = f"files {consequence}: {join_words(names)}"
        yield Difference("loss", "upgrade", text, tuple(map(Subject, names)), wording=f"files {consequence}")


def _lost_package(package: str, audit: Audit) -> Iterator[Difference]:
    subjects = (Subject(package),)
    home = successor(audit, {package})
    if not home:
        wording = f"the project's own package is gone: {NAMES}"
        yield Difference("loss", "package", wording.replace(NAMES, package), subjects, wording)
    elif home not in {dependency.project for dependency in dependencies_at_hand(audit)}:
        text = f"{package} seems to have moved to {home}, and an upgrade with pip would then delete it"
        yield Difference("loss", "successor", text, subjects)


def _files_of(wheel: Distribution, leave_out: Set[str] = frozenset()) -> _Files:
    import_paths = {member.name: path for path, member in importable_files(wheel).items()}
    modules, data = {}, {}
    for member in wheel.contents.members:
        top, _, rest = member.name.partition("/")
        is_script = top.endswith(".data") and rest.startswith("scripts/")
        is_startup_file = not rest and top.endswith((".pth", ".start"))
        if top.endswith(".dist-info") or is_script or is_startup_file or member.name in leave_out:
            continue
        path = import_paths.get(member.name, f".data/{rest}")
        is_library = _is_library(member)
        is_bytecode = path.endswith(".pyc") and module_name(path.removesuffix("c"))
        if is_bytecode or (module_name(path) and (not is_library or _is_extension_module(path))):
            modules[_without_suffix(path)] = member
        elif not is_library:
            data[path] = member
    return _Files(modules, data, folders=folders_above([*modules, *data]))


def _is_library(member: Member) -> bool:
    if LIBRARY_NAME.search(member.name):
        return True
    return member.binary is not None and not any(image.is_program for image in member.binary.images)


def _is_extension_module(path: str) -> bool:
    file_name = base_name(path)
    # mypyc's shared library has a hash in its name.
    return (
        file_name.endswith(EXTENSION_SUFFIXES)
        and not file_name.startswith("lib")
        and "__mypyc" not in file_name
    )


def _without_suffix(path: str) -> str:
    return path.removesuffix(base_name(path)) + base_name(path).partition(".")[0]


def _module_differences(before: _Files, after: _Files) -> Iterator[Difference]:
    moved = _moved(before.modules, after.modules)
    # A package lives on as one module of its name, or as the folder of other packages.
    importable = {"", *after.modules, *folders_above(after.modules)}
    for group in _groups(before.modules, after.modules, after.folders):
        gone = [path for path in group.paths if path not in moved]
        missed = [path for path in gone if _is_for_users(path)]
        if group.folder not in importable:
            # Where most of a package's modules turn up elsewhere, it was renamed.
            is_renamed = len(gone) <= len(group.paths) / 2
            is_single_private = len(group.paths) == 1 and is_private(group.folder)
            is_loss = bool(missed) and not is_renamed and not is_single_private
        else:
            is_loss = any(_is_missed_alone(path, before.modules[path], after.modules) for path in missed)
        text = _describe(group, "module", "dropped" if gone else "moved")
        yield _loss("module", text, group) if is_loss else Difference("change", "module", text)
    for group in _groups(after.modules, before.modules, before.folders):
        yield Difference("gain", "module", _describe(group, "module", "added"))


def _loss(topic: str, text: str, group: _Group) -> Difference:
    """All such losses make one finding, which lists each folder, or each file of the top level."""
    subjects = tuple(Subject(name, detail=text) for name in ([group.folder] if group.folder else group.paths))
    return Difference("loss", topic, text, subjects, wording=f"files are gone from {NAMES}")


def _is_missed_alone(path: str, member: Member, after: Mapping[str, Member]) -> bool:
    """Single modules come and go, but for an extension that is no longer built and a top-level module."""
    if f"{path}/__init__" in after:
        return False
    if member.binary:
        return not any(module.binary for module in after.values())
    return "/" not in path and not is_private(path)


def _data_differences(before: _Files, after: _Files) -> Iterator[Difference]:
    moved = _moved(before.data, after.data)
    kinds_kept = {_kind(path) for path in after.data}
    for group in _groups(before.data, after.data, after.folders):
        gone = [path for path in group.paths if path not in moved]
        missed = [path for path in gone if _is_needed_data(path)]
        # Stubs go folder by folder, as their types move into the code.
        is_missed = any(_kind(path) != ".pyi" for path in missed)
        is_loss = group.is_whole and is_missed and len(gone) > len(group.paths) / 2
        text = _describe(group, "data file", "dropped" if gone else "moved")
        if lost_kinds := sorted_unique({_kind(path) for path in missed} - kinds_kept):
            is_loss = True
            text += f"; no {join_words(lost_kinds, last='or')} file is left"
        yield _loss("data", text, group) if is_loss else Difference("change", "data", text)
    for group in _groups(after.data, before.data, before.folders):
        yield Difference("gain", "data", _describe(group, "data file", "added"))


def _kind(path: str) -> str:
    """Its suffix, or its whole name where that says more."""
    name = base_name(path).lower()
    stem, dot, suffix = name.rpartition(".")
    return dot + suffix if stem and name != "py.typed" else name


def _is_for_users(path: str) -> bool:
    return not is_development_only(path) and not is_vendored(path)


def _is_needed_data(path: str) -> bool:
    if _kind(path) in _DISPENSABLE_KINDS or base_name(path).lower().startswith(_DISPENSABLE_NAMES):
        return False
    is_hidden = "/." in path
    return "/" in path and not is_hidden and _is_for_users(path)


def _moved(before: Mapping[str, Member], after: Mapping[str, Member]) -> set[str]:
    """The paths that went, where a new path has the same bytes or the same file name."""
    added = after.keys() - before.keys()
    digests = {after[path].sha256 for path in added if after[path].size}
    names = {_telling_name(path) for path in added}
    moved = set()
    for path in before.keys() - after.keys():
        if before[path].sha256 in digests or _telling_name(path) in names:
            moved.add(path)
    return moved


def _telling_name(path: str) -> str:
    """What stays the same when a file is moved, made private or converted to another format."""
    return base_name(path.removesuffix("/__init__")).lstrip("_").partition(".")[0]


def _groups(one: Mapping[str, Member], other: Mapping[str, Member], other_folders: set[str]) -> list[_Group]:
    """What only `one` has: under the highest folder that the other side lacks, or else under its own."""
    folders_in_use = set(map(folder_of, other))
    groups: dict[str, _Group] = {}
    for path in sorted(one.keys() - other.keys(), key=natural_key):
        folder = folder_of(path)
        while (parent := folder_of(folder)) and parent not in other_folders:
            folder = parent
        groups.setdefault(folder, _Group(folder, folder not in folders_in_use, paths=[])).paths.append(path)
    return list(groups.values())


def _describe(group: _Group, noun: str, verb: str) -> str:
    count = counted(len(group.paths), noun)
    if f"{group.folder}/__init__" in group.paths and group.is_whole:
        return f"package {verb}: {group.folder} ({count})"
    names = join_words(path.removeprefix(f"{group.folder}/") for path in group.paths)
    return f"{count} {verb} in {group.folder or 'the top level'}: {names}"
