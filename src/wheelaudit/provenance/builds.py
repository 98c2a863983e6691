"""The files in build artifacts, and which of them a wheel's library may have been made from."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.binary.model import Binary, Image
from wheelaudit.distribution import Distribution
from wheelaudit.linking.placement import built_for, has_libc_of
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.provenance.model import Artifact
from wheelaudit.sources.model import Member

_BUILD_ID_SHOWN = 16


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
