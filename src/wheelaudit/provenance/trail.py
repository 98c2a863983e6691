"""Trace each file, and each library in it, to the build artifact that it came from."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import variant_of
from wheelaudit.names import base_name
from wheelaudit.provenance.builds import Build, Builds, Library, Repair
from wheelaudit.report import TrailStatus, TrailStep
from wheelaudit.sources.model import Member

# The SHA-256 of one binary, or of several slices, which stands for their code wherever they lie.
CodeKey = tuple[bytes, ...]


class StoredBinary(NamedTuple):
    place: Path  # The archive or folder that has it, or the file itself.
    member: Member


class Tracer:
    """Works in two steps, and reads nothing: `code_to_read` says what `trace` must be given."""

    def __init__(self, builds: Builds, wheels: Sequence[Distribution]) -> None:
        self._builds = builds
        self._libraries = {wheel: list(builds.libraries_of(wheel)) for wheel in wheels}
        self._reached_identities: set[Hashable] = set()
        self._reached_digests: set[bytes] = set()
        self._misplaced_digests: set[bytes] = set()  # Found in a wheel for another platform.

    def code_to_read(self) -> dict[CodeKey, list[StoredBinary]]:
        """The binaries of which only the code can tell whether a repair tool made one from another."""
        wanted: dict[CodeKey, list[StoredBinary]] = {}
        for wheel, libraries in self._libraries.items():
            for library in libraries:
                if library.repairs:
                    wanted[_library_key(library)] = [StoredBinary(wheel.contents.file.path, library.member)]
                for repair in library.repairs:
                    origins = [StoredBinary(build.artifact.path, build.member) for build in repair.builds]
                    wanted[_repair_key(repair)] = origins
        return wanted

    def trace(self, code_digests: Mapping[CodeKey, bytes], partial: bool) -> list[TrailStep]:
        """A step for each wheel and library, and then for each build that reached no wheel."""
        steps = []
        for wheel, libraries in self._libraries.items():
            if step := self._trace_file(wheel):
                steps.append(step)
            for library in libraries:
                steps.append(self._trace_library(library, code_digests))
        for build in self._dropped(partial):
            steps.append(
                TrailStep(file=None, member=build.member.name, status="dropped", artifact=build.label)
            )
        return steps

    def _trace_file(self, wheel: Distribution) -> TrailStep | None:
        sha256 = bytes.fromhex(wheel.contents.file.sha256)
        copies = self._builds.with_digest(sha256)
        namesakes = self._builds.named(wheel.name)
        self._reach([*copies, *namesakes])
        if exact := _first_with_digest(namesakes, sha256):
            return _step(wheel, None, "same", exact)
        if namesakes:
            return _step(wheel, None, "differs", namesakes[0], "other bytes")
        if copies:
            return _step(wheel, None, "renamed", copies[0])
        if wheel.contents.is_wheel and self._builds.has_wheels:
            return _step(wheel, None, "untraced")
        return None

    def _trace_library(self, library: Library, code_digests: Mapping[CodeKey, bytes]) -> TrailStep:
        wheel, member = library.wheel, library.member
        if exact := _first_with_digest(library.namesakes, member.sha256):
            return self._trace_exact_copy(library, exact)
        self._reach(library.namesakes)  # A build that was replaced is not also dropped.
        if library.copies:
            return self._trace_other_copy(library, library.copies[0])
        for repair in library.repairs:
            if code_digests[_repair_key(repair)] == code_digests[_library_key(library)]:
                self._reach(repair.builds)
                self._reached_digests.update(_repair_key(repair))
                return _step(wheel, member, "patched", repair.builds[0], repair.evidence)
        if library.namesakes:
            return _step(wheel, member, "differs", library.namesakes[0], "other bytes")
        return _step(wheel, member, "untraced")

    def _trace_exact_copy(self, library: Library, build: Build) -> TrailStep:
        wheel, member = library.wheel, library.member
        if build.suits(wheel):
            self._reach([build])
            self._reached_digests.add(member.sha256)
        else:
            self._misplaced_digests.add(member.sha256)
        if base_name(build.member.name) != base_name(member.name):
            return _step(wheel, member, "renamed", build)
        return _step(wheel, member, "same", build)

    def _trace_other_copy(self, library: Library, build: Build) -> TrailStep:
        """For bytes that were built under another name, or for another platform."""
        wheel, member = library.wheel, library.member
        if library.is_own and not build.suits(wheel):
            return _step(wheel, member, "differs", build, "the bytes of a build for another platform")
        if library.namesakes:
            return _step(wheel, member, "differs", build, "the bytes of another library")
        self._reached_digests.add(member.sha256)
        return _step(wheel, member, "renamed", build)

    def _reach(self, builds: Iterable[Build]) -> None:
        self._reached_identities.update(build.identity for build in builds)

    def _dropped(self, partial: bool) -> Iterator[Build]:
        for build in self._builds.all:
            if not (build.is_wheel or build.is_library):
                continue
            if build.identity in self._reached_identities or build.member.sha256 in self._reached_digests:
                continue
            has_wheel = any(build.suits(wheel) for wheel in self._libraries)
            if build.member.sha256 in self._misplaced_digests and not has_wheel:
                continue
            # One job's wheel still has to hold every variant that was built for its platform.
            if not partial or (has_wheel and variant_of(build.member.name)):
                yield build


def _library_key(library: Library) -> CodeKey:
    return (library.member.sha256,)


def _repair_key(repair: Repair) -> CodeKey:
    return tuple(build.member.sha256 for build in repair.builds)


def _first_with_digest(builds: Iterable[Build], sha256: bytes) -> Build | None:
    return next((build for build in builds if build.member.sha256 == sha256), None)


def _step(
    wheel: Distribution,
    member: Member | None,
    status: TrailStatus,
    build: Build | None = None,
    detail: str = "",
) -> TrailStep:
    return TrailStep(
        file=wheel.name,
        member=member.name if member else None,
        status=status,
        artifact=build.label if build else None,
        detail=detail,
    )
