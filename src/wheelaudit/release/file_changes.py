"""The modules and data files that a wheel lacks, against its forerunner or the sdist beside it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.imports.layout import (
    DEVELOPMENT_SCRIPTS,
    is_auxiliary,
    is_development_only,
    is_private,
    is_vendored,
)
from wheelaudit.metadata.filenames import version_of
from wheelaudit.names import LIBRARY_NAME, base_name, folder_of
from wheelaudit.python.tree import EXTENSION_SUFFIXES, folders_above, module_name, parent_of
from wheelaudit.report import Difference
from wheelaudit.sources.model import Member
from wheelaudit.words import counted, join_words, natural_key, sorted_unique

FILE_TOPICS = ("module", "data")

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


def file_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """A loss is something that users are likely to miss. A file that only moved is a mere change."""
    before, after = _files_of(old), _files_of(new)
    yield from _module_differences(before, after)
    yield from _data_differences(before, after)


def _files_of(wheel: Distribution) -> _Files:
    import_paths = {file.member: path for path, file in wheel.modules.tree.files.items()}
    modules, data = {}, {}
    for member in wheel.contents.members:
        top, _, rest = member.name.partition("/")
        if top.endswith(".dist-info"):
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
        yield Difference("loss" if is_loss else "change", "module", text)
    for group in _groups(after.modules, before.modules, before.folders):
        yield Difference("gain", "module", _describe(group, "module", "added"))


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
        yield Difference("loss" if is_loss else "change", "data", text)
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
    return "/" in path and _is_for_users(path)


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


class LeftOut(NamedTuple):
    wheel: Distribution
    sdist: Distribution
    paths: list[str]  # As they would be in the wheel.


def modules_left_out(files: Sequence[Distribution]) -> Iterator[LeftOut]:
    """A module that any wheel of the release has may be for one platform only, and does not count."""
    wheels: dict[object, list[Distribution]] = {}
    for wheel in files:
        if wheel.contents.is_wheel and wheel.contents.opened:
            wheels.setdefault(_public_version(wheel), []).append(wheel)
    sdists = [sdist for sdist in files if sdist.contents.kind == "sdist"]
    for sdist in sdists:
        siblings = wheels.get(_public_version(sdist), [])
        packed = {name for wheel in siblings for name in wheel.modules.tree.names}
        sources = [member.name for member in sdist.contents.members if member.name.endswith(".py")]
        for wheel in siblings:
            unpacked = {path for path in _in_own_packages(sources, wheel) if module_name(path) not in packed}
            if paths := [
                path for path in sorted(unpacked) if _is_missed(path, wheel, sources_left_out=unpacked)
            ]:
                yield LeftOut(wheel, sdist, paths)


def _public_version(file: Distribution) -> tuple[str, object]:
    version = version_of(file.parts.version)
    return file.project, version_of(version.public) if version else None


def _in_own_packages(sources: list[str], wheel: Distribution) -> Iterator[str]:
    """The sdist's modules in the wheel's top-level packages, by the paths that they would have in the wheel."""
    tree = wheel.modules.tree
    # Each package's sources lie under the folder, such as `src`, where most of its files are found.
    votes: dict[str, Counter[str]] = {}
    for source in sources:
        for root, path in _splits(source):
            if "/" in path and path in tree.files:
                votes.setdefault(path.partition("/")[0], Counter())[root] += 1
    for top, roots in votes.items():
        root = max(roots, key=lambda root: (roots[root], -len(root)))
        for source in sources:
            path = source.removeprefix(root)
            name = module_name(path) if source.startswith(f"{root}{top}/") else None
            # In a namespace, the other packages may be other projects'.
            if name and (not tree.is_shared_namespace(parent_of(name)) or folder_of(path) in tree.folders):
                yield path


def _splits(source: str) -> Iterator[tuple[str, str]]:
    end = 0
    while end := source.find("/", end) + 1:
        yield source[:end], source[end:]


def _is_missed(path: str, wheel: Distribution, sources_left_out: set[str]) -> bool:
    stem = base_name(path).removesuffix(".py")
    if is_development_only(path) or stem in DEVELOPMENT_SCRIPTS:
        return False
    folder = folder_of(path)
    is_single = folder in wheel.modules.tree.folders
    if is_single and (is_private(stem) or stem == "__init__"):
        return False
    is_in_package = is_single or f"{folder}/__init__.py" in sources_left_out
    if not wheel.loadables:
        return is_in_package or not is_auxiliary(path)
    # The packages of a compiled project also hold the scripts that build it, and other projects' sources.
    if is_in_package and not is_single and not is_private(path) and not is_vendored(path):
        return True
    return any(wheel.modules.importers_of(module_name(path) or ""))
