"""Which Python an environment is for, from its tree alone."""

import re
from collections.abc import Iterator, Sequence

from wheelaudit.metadata.compatibility import admitted_pythons
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python, default_pythons, usual_build
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.installed.model import Evidence, PythonProfile
from wheelaudit.sources.installed.votes import best_supported
from wheelaudit.sources.model import Contents
from wheelaudit.words import VersionTuple, format_version

_OLDEST_CANDIDATE = (3, 6)
_FIRST_FREE_THREADED = (3, 13)
_FOLDER_NAME = re.compile(r"(?P<implementation>[a-z]+)(?P<major>\d)\.(?P<minor>\d{1,2})(?P<threading>t?)")
_VERSION = re.compile(r"(?P<major>\d)\.(?P<minor>\d{1,2})(?P<patch>\.\d{1,3})?")
_CONDA_PACKAGE = re.compile(r"python-(\d[\d.]*).*\.json")
_WINDOWS_DLL = re.compile(r"python(\d)(\d{1,2})t?\.dll", re.IGNORECASE)
_EXTENSION_SUFFIX = re.compile(r"\.(?:cpython-|cp)3(?P<minor>\d{1,2})(?P<flags>[a-z]*)-[\w-]+\.(?:so|pyd)$")


def python_profile(layout: Layout, distributions: Sequence[Contents]) -> PythonProfile:
    """The folders' names count first, then pyvenv.cfg and the like, and last what the packages were built for."""
    stated = [match for text in _stated_versions(layout) if (match := _VERSION.match(text))]
    folder = _FOLDER_NAME.fullmatch(layout.interpreter or "")
    implementation = layout.venv_config.get("implementation", "cpython").lower()
    evidence: Evidence = "tree"
    if folder:
        candidates = [usual_build(_version_in(folder), free_threaded=bool(folder["threading"]))]
        if folder["implementation"] != "python":
            implementation = folder["implementation"]
    elif stated:
        candidates = _narrowed(_builds_of(_version_in(stated[0])), distributions)
    else:
        versions = [python.version for python in reversed(default_pythons(_OLDEST_CANDIDATE))]
        versions.append((3, NEWEST_KNOWN[1] + 1))
        candidates = _narrowed(
            [build for version in versions for build in _builds_of(version)], distributions
        )
        evidence = "packages" if len({python.version for python in candidates}) == 1 else "none"

    full_versions = (
        match[0] for match in stated if match["patch"] and _version_in(match) == candidates[0].version
    )
    return PythonProfile(candidates, evidence, next(full_versions, None), implementation)


def _version_in(match: re.Match[str]) -> VersionTuple:
    return int(match["major"]), int(match["minor"])


def _stated_versions(layout: Layout) -> Iterator[str]:
    yield layout.configured_version
    if layout.kind == "conda":
        names = layout.tree.names(f"{layout.prefix}/conda-meta")
        yield from (match[1] for name in names if (match := _CONDA_PACKAGE.fullmatch(name)))
    if layout.is_windows:
        for name in layout.tree.names(layout.prefix):
            if match := _WINDOWS_DLL.fullmatch(name):
                yield format_version(map(int, match.groups()))


def _builds_of(version: VersionTuple) -> list[Python]:
    if version < _FIRST_FREE_THREADED:
        return [usual_build(version)]
    return [usual_build(version), usual_build(version, free_threaded=True)]


def _narrowed(candidates: Sequence[Python], distributions: Sequence[Contents]) -> list[Python]:
    return best_supported(candidates, [_builds_allowed(contents, candidates) for contents in distributions])


def _builds_allowed(contents: Contents, candidates: Sequence[Python]) -> set[Python]:
    if not contents.parts or not contents.info.metadata:
        return set()
    if contents.info.wheel_fields is None:
        suffixes = [match for member in contents.members if (match := _EXTENSION_SUFFIX.search(member.name))]
        if suffixes:
            return {Python((3, int(match["minor"])), match["flags"]) for match in suffixes}
    admitted = admitted_pythons(contents.parts, contents.info.metadata.fields.get("requires_python", ""))
    if contents.parts.abis != ("none",):
        return set(admitted)
    versions = {python.version for python in admitted}
    return {python for python in candidates if python.version in versions}  # Free-threaded builds too.
