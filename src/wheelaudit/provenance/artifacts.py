"""Trace a release's wheels and libraries to the build artifacts that they came from."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.binary.model import Binary, Image
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.metadata.variants import variant_of
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.placement import built_for, has_libc_of
from wheelaudit.provenance.model import Artifact
from wheelaudit.report import TrailStatus, TrailStep
from wheelaudit.sources.inputs import children
from wheelaudit.sources.model import Contents, Member
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.reading import member_pieces, scan_artifacts

_BUILD_ID_SHOWN = 16

# The SHA-256 of one binary, or of several slices, which stands for their code wherever they lie.
CodeKey = tuple[bytes, ...]

_HIDDEN_LIBRARY_FOLDERS = (".dylibs", ".libs")


class Build(NamedTuple):
    """One file that a build job made."""

    artifact: Artifact
    member: Member

    @property
    def label(self) -> str:
        if self.artifact.path.name == self.member.name:
            return self.member.name
        return f"{self.artifact.name}/{self.member.name}"

    @property
    def images(self) -> tuple[Image, ...]:
        return self.member.binary.images if self.member.binary else ()

    @property
    def is_wheel(self) -> bool:
        return is_wheel_name(self.member.name)

    @property
    def is_library(self) -> bool:
        return bool(self.images) and not self.images[0].is_program

    @property
    def identity(self) -> Hashable:
        """Equal where several jobs built this same library."""
        targets = sorted((image.system, image.arch, image.libc) for image in self.images)
        return _plain_name(self.member.name), tuple(targets)

    def suits(self, wheel: Distribution) -> bool:
        """Whether it was built for one of the wheel's platforms."""
        for image in self.images:
            for platform in wheel.platforms:
                if not platform.format or (built_for(image, platform) and has_libc_of(image, platform)):
                    return True
        return False


class Repair(NamedTuple):
    """How a library may have come from one build or several. It did, if their code is the same."""

    builds: tuple[Build, ...]
    evidence: str


class Library(NamedTuple):
    """A binary in a wheel, with the builds that bear on it."""

    wheel: Distribution
    member: Member
    is_own: bool  # Meant for this wheel's users, and so for its platform.
    namesakes: list[Build]  # Of its name and, if it is the wheel's own, for its platform.
    copies: list[Build]  # With its bytes, under any name.
    repairs: list[Repair]  # Only where there is no copy.


class Builds:
    """Every readable file of the artifacts, by name, by digest and by build id."""

    def __init__(self, artifacts: Sequence[Artifact]) -> None:
        self.all: list[Build] = []
        self._by_name: dict[str, list[Build]] = defaultdict(list)
        self._by_digest: dict[bytes, list[Build]] = defaultdict(list)
        self._by_build_id: dict[str, list[Build]] = defaultdict(list)
        for artifact in artifacts:
            for member in artifact.members:
                if member.sha256:
                    self._add(Build(artifact, member))
        self.has_wheels = any(build.is_wheel for build in self.all)

    def _add(self, build: Build) -> None:
        member = build.member
        self.all.append(build)
        self._by_name[_plain_name(member.name)].append(build)
        self._by_digest[member.sha256].append(build)
        if member.binary and member.binary.build_id:
            self._by_build_id[member.binary.build_id].append(build)

    def named(self, name: str) -> list[Build]:
        """Whatever their folder, letter case and repair hash."""
        return self._by_name.get(_plain_name(name), [])

    def with_digest(self, sha256: bytes) -> list[Build]:
        return self._by_digest.get(sha256, [])

    def libraries_of(self, wheel: Distribution) -> Iterator[Library]:
        """Each binary of the wheel, with what it may have come from."""
        own_names = {member.name for member in wheel.own_binaries}
        for member in wheel.contents.members:
            if not member.binary:
                continue
            is_own = member.name in own_names
            namesakes = [build for build in self.named(member.name) if not is_own or build.suits(wheel)]
            copies = self.with_digest(member.sha256)
            repairs = [] if copies else list(self._repairs(member.binary, member.size, namesakes))
            yield Library(wheel, member, is_own=is_own, namesakes=namesakes, copies=copies, repairs=repairs)

    def _repairs(self, binary: Binary, size: int, namesakes: list[Build]) -> Iterator[Repair]:
        evidence = f"same build id {binary.build_id[:_BUILD_ID_SHOWN]}" if binary.build_id else "same code"
        for build in namesakes or self._by_build_id.get(binary.build_id, []):
            if _looks_patched(binary, size, build.member):
                yield Repair((build,), evidence)
        if slices := self._slices(binary):
            others = ", ".join(build.label for build in slices[1:])
            yield Repair(slices, f"fused with {others}")

    def _slices(self, binary: Binary) -> tuple[Build, ...]:
        """The builds for single CPUs that lipo or delocate-merge may have joined into this one."""
        build_ids = binary.build_id.split("+")
        if len(build_ids) < 2 or any(build_id not in self._by_build_id for build_id in build_ids):
            return ()
        return tuple(self._by_build_id[build_id][0] for build_id in build_ids)


def _plain_name(path: str) -> str:
    return without_repair_hash(base_name(path).lower())


def _looks_patched(binary: Binary, size: int, built: Member) -> bool:
    """The same build, with a change that a repair, strip or signing tool makes."""
    if not built.binary or not binary.code_ranges or built.binary.build_id != binary.build_id:
        return False
    is_relinked = _linking(binary.images) != _linking(built.binary.images)
    is_stripped = size < built.size
    is_signed_anew = all(_has_valid_macho_signature(image) for image in binary.images)
    return is_relinked or is_stripped or is_signed_anew


def _linking(images: Iterable[Image]) -> list[Hashable]:
    return [(image.soname, image.needs, image.rpath, image.signed) for image in images]


def _has_valid_macho_signature(image: Image) -> bool:
    return image.format == "macho" and image.signed and not image.signature_fault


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


def trace_artifacts(
    place: Path,
    wheels: Sequence[Distribution],
    *,
    excluded: Sequence[Path],
    partial: bool,
    workers: int | None,
    progress: Progress | None,
) -> tuple[list[Artifact], list[TrailStep]]:
    """The artifacts in `place`, and the trail from them to the wheels.

    `excluded` are files that play another part in this run, such as the artifacts' own listing.
    """
    scanned = scan_artifacts(_find_artifacts(place, excluded), workers, progress)
    artifacts = [_as_artifact(contents) for contents in scanned]
    tracer = Tracer(Builds(artifacts), wheels)
    code_digests = {key: _code_digest(binaries) for key, binaries in tracer.code_to_read().items()}
    return artifacts, tracer.trace(code_digests, partial)


def _find_artifacts(place: Path, excluded: Sequence[Path]) -> list[Path]:
    try:
        if not place.is_dir():
            return [place]
        others = {path.resolve() for path in excluded}
        entries = children(place, lambda path: path.resolve() not in others)
        entries += [place / name for name in _HIDDEN_LIBRARY_FOLDERS if (place / name).is_dir()]
        paths = [path for entry in entries for path in _as_downloaded(entry)]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    if not paths:
        raise AuditError(f"{place} has no artifacts")
    return paths


def _as_downloaded(entry: Path) -> list[Path]:
    """download-artifact puts an artifact in a folder even if it unpacks nothing. That folder is no artifact."""
    if not entry.is_dir():
        return [entry]
    inner = children(entry, lambda _: True)
    if inner and all(path.is_file() and _is_whole_artifact(path) for path in inner):
        return inner
    own_zip = entry / f"{entry.name}.zip"
    return [own_zip, entry] if own_zip.is_file() else [entry]


def _is_whole_artifact(file: Path) -> bool:
    """A zip that was kept as it is, or a file that was never zipped and gave the artifact its name."""
    return file.suffix.lower() == ".zip" or file.name == file.parent.name


def _as_artifact(contents: Contents) -> Artifact:
    name = contents.path.name
    return Artifact(
        name=name.removesuffix(".zip") if contents.archive else name,
        path=contents.path,
        file=contents.archive,
        members=contents.members,
        problems=contents.errors,
    )


def _code_digest(binaries: Sequence[StoredBinary]) -> bytes:
    """One hash of the parts of these binaries that repair tools leave alone. This reads them again."""
    digest = hashlib.sha256()
    for place, member in binaries:
        code_ranges = member.binary.code_ranges if member.binary else ()
        piece_offset = 0
        for piece in member_pieces(place, member.name):
            for offset, size in code_ranges:
                start = max(0, offset - piece_offset)
                end = max(0, offset + size - piece_offset)
                digest.update(memoryview(piece)[start:end])
            piece_offset += len(piece)
    return digest.digest()
