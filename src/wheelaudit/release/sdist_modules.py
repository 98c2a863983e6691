"""The modules of a wheel's packages that the sdist beside it has, and the wheel lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.names import base_name, folder_of
from wheelaudit.python.layout import (
    DEVELOPMENT_SCRIPTS,
    is_auxiliary,
    is_development_only,
    is_private,
    is_vendored,
)
from wheelaudit.python.tree import module_name, parent_of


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
