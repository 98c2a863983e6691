"""Whether the sdist and the wheels come from the same sources."""

import dataclasses
from collections.abc import Iterator

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed
from wheelaudit.metadata.build_files import names_in, used_build_files
from wheelaudit.metadata.filenames import version_of
from wheelaudit.release.changes import declarations
from wheelaudit.release.model import Release
from wheelaudit.release.sdists import (
    Sdist,
    absent_sources,
    differing_modules,
    extensions_without_source,
    modules_without_source,
)
from wheelaudit.rules.faults import Fault, advice
from wheelaudit.rules.registry import release_rule
from wheelaudit.words import format_size, join_words, sorted_unique

_FIRST_RELIABLE_METADATA = (2, 2)  # Before it, every field of an sdist counts as Dynamic.


@release_rule("stale-file", "warning")
def stale_file(release: Release) -> Iterator[Fault]:
    """A wheel has a module that the sdist lacks, or its Python code differs from that of the other files.

    The first usually comes from an old build folder, and the second from a job that built another commit.
    Generated files such as `_version.py` and `_pb2.py` do not count, nor does a module that the build files name,
    a line end, a comment or delvewheel's patch. Against the sdist, a changed constant does not count either.
    """
    for sdist in release.sdists:
        for wheel, member in modules_without_source(sdist):
            yield Fault(
                message=f"is in a wheel, but not in {sdist.file.name}",
                remedy="build in a clean checkout"
                + advice(wheel, setuptools="delete build/ first")
                + ", or add it to the sdist if it is still in use",
                member=member.name,
                noun="module",
                file=wheel.name,
                of_release=True,
            )
    for divergence in differing_modules(release.wheels, release.sdists):
        tags = join_words(map(_tags, divergence.wheels))
        for wheel in divergence.wheels:
            yield Fault(
                message="has other code in some of the release's files",
                remedy="build every file from the same commit, in a clean checkout",
                member=divergence.member,
                detail=f"{tags} against {_tags(divergence.reference)}",
                noun="module",
                file=wheel.name,
                of_release=True,
            )


def _tags(file: Distribution) -> str:
    if not file.contents.is_wheel:
        return "the sdist"
    return file.name.split("-", maxsplit=2)[-1].removesuffix(".whl")


@release_rule("sdist-incomplete", "warning")
def sdist_incomplete(release: Release) -> Iterator[Fault]:
    """The sdist cannot build what the wheels hold.

    It has no `pyproject.toml` or `setup.py`, lacks a file that its build files name outright, or has no source at
    all for the wheels' extension modules. Or it states other requirements than the wheels, in a field that is not
    `Dynamic`. Users without a wheel, and distributions' packagers, build from it. A note names each build file that
    was not parsed, such as one that is invalid or over 256 KiB.
    """
    for sdist in release.sdists:
        for fault in (*_absent_files(sdist), *_unparsed_build_files(sdist), *_other_requirements(sdist)):
            yield dataclasses.replace(fault, file=sdist.file.name)


def _absent_files(sdist: Sdist) -> Iterator[Fault]:
    remedy = "add it to the sdist" + advice(
        sdist.wheels[0] if sdist.wheels else sdist.file,
        setuptools="MANIFEST.in",
        cmake="sdist.include in [tool.scikit-build]",
        meson="commit it, since only committed files are packed",
        maturin="include in [tool.maturin]",
        hatch="include in [tool.hatch.build.targets.sdist]",
        flit="include in [tool.flit.sdist]",
        poetry="include in [tool.poetry]",
        pdm="source-includes in [tool.pdm.build]",
        uv="source-include in [tool.uv.build-backend]",
    )
    if not sdist.has("pyproject.toml") and not sdist.has("setup.py"):
        yield Fault(message="it has no pyproject.toml or setup.py, so pip cannot build it", remedy=remedy)
    elif absent := list(absent_sources(sdist)):
        for named in absent:
            yield Fault(
                message="is named by the build, but absent",
                remedy=remedy,
                member=named.path,
                detail=f"in {named.named_in}",
                noun="file",
            )
    elif modules := extensions_without_source(sdist):
        yield Fault(message=f"it has no source from which to compile {join_words(modules)}", remedy=remedy)


def _unparsed_build_files(sdist: Sdist) -> Iterator[Fault]:
    for path in used_build_files(sdist.text):
        if reason := _why_unparsed(sdist, path):
            yield Fault(
                message="was not parsed, so the files that it names were not looked for",
                plural="were not parsed, so the files that they name were not looked for",
                remedy="build a wheel from the sdist to see that it is whole, as `python -m build` does",
                member=path,
                detail=reason,
                noun="build file",
                severity="note",
            )


def _why_unparsed(sdist: Sdist, path: str) -> str | None:
    member = sdist.members.get(path)
    if member is None:
        return None
    if member.link:
        return "a link"
    is_kept = sdist.file.contents.read_small(member) is not None
    size = len(sdist.text(path)) if is_kept else member.size
    if size > limits.BUILD_FILE_SIZE.maximum:
        return f"over {format_size(limits.BUILD_FILE_SIZE.maximum)}"
    if not is_kept:
        return f"past {format_size(limits.SDIST_BUILD_FILES_SIZE.maximum)} of build files"
    try:
        names_in(path, sdist.text(path))
    except Malformed as error:
        return str(error)
    return None


def _other_requirements(sdist: Sdist) -> Iterator[Fault]:
    fields = sdist.file.fields
    metadata_version = version_of(fields.get("metadata_version", ""))
    if not metadata_version or metadata_version.release < _FIRST_RELIABLE_METADATA:
        return
    dynamic = tuple(f"{field.strip().lower()}:" for field in fields.get("dynamic", ()))

    def fixed_lines(file: Distribution) -> set[str]:
        return {line for line in declarations(file) if not line.lower().startswith(dynamic)}

    own = fixed_lines(sdist.file)
    of_wheels = [fixed_lines(wheel) for wheel in sdist.wheels if wheel.contents.info.metadata]
    if not of_wheels or own in of_wheels:  # Wheels that differ among themselves have a rule of their own.
        return
    sides = {"it has": own - of_wheels[0], "they have": of_wheels[0] - own}
    differences = [
        f"only {side} {join_words(sorted_unique(lines))}" for side, lines in sides.items() if lines
    ]
    yield Fault(
        message=f"its requirements differ from the wheels': {'; '.join(differences)}",
        remedy="build them all from one commit, or declare the field dynamic if the build computes it",
    )
