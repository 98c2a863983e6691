"""Trace each file, and each library in it, to the build artifact that it came from."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.binary.model import Binary
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import variant_of
from wheelaudit.linking.placement import built_for, has_libc_of
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.provenance.model import Artifact
from wheelaudit.report import TrailStatus, TrailStep
from wheelaudit.sources.model import Member

CodeDigest = Callable[[Sequence[tuple[Path, Member]]], bytes]  # Each member with its archive or folder.


class Built(NamedTuple):
    artifact: Artifact
    member: Member

    @property
    def label(self) -> str:
        is_raw_file = self.artifact.path.name == self.member.name
        return self.member.name if is_raw_file else f"{self.artifact.name}/{self.member.name}"

    @property
    def identity(self) -> tuple[object, ...]:
        """Several jobs may build this same library."""
        images = self.member.binary.images if self.member.binary else ()
        return _plain_name(self.member.name), *sorted((each.system, each.arch, each.libc) for each in images)

    def suits(self, wheel: Distribution) -> bool:
        images = self.member.binary.images if self.member.binary else ()
        return any(
            not where.format or (built_for(image, where) and has_libc_of(image, where))
            for image in images
            for where in wheel.platforms
        )


def _plain_name(member: str) -> str:
    return without_repair_hash(base_name(member).lower())


class Tracer:
    def __init__(self, artifacts: Sequence[Artifact], code_digest: CodeDigest) -> None:
        self._code_digest = code_digest
        self._built = [Built(each, member) for each in artifacts for member in each.members if member.sha256]
        self._index: dict[str | bytes, list[Built]] = {}  # By name, by digest and by build id.
        for built in self._built:
            build_id = built.member.binary.build_id if built.member.binary else ""
            keys: list[str | bytes] = [_plain_name(built.member.name), built.member.sha256]
            if build_id:
                keys.append(f"/{build_id}")
            for key in keys:
                self._index.setdefault(key, []).append(built)
        self._reached: set[object] = set()
        self._strayed: set[bytes] = set()  # Found in a wheel for another platform.

    def trace(self, wheels: Sequence[Distribution], partial: bool) -> list[TrailStep]:
        steps = [step for wheel in wheels for step in self._trace_wheel(wheel)]
        for built in self._built:
            binary = built.member.binary
            is_wheel = is_wheel_name(built.member.name)
            if not (is_wheel or (binary and not binary.images[0].is_program)):
                continue
            # One job's wheel still has to hold every variant that was built for its platform.
            expected = not partial or (variant_of(built.member.name) and any(map(built.suits, wheels)))
            homeless = built.member.sha256 in self._strayed and not any(map(built.suits, wheels))
            if expected and not homeless and not self._reached & {built.identity, built.member.sha256}:
                steps.append(TrailStep(None, built.member.name, "dropped", built.label))
        return steps

    def _trace_wheel(self, wheel: Distribution) -> Iterator[TrailStep]:
        same = self._index.get(bytes.fromhex(wheel.contents.file.sha256), [])
        named = self._index.get(_plain_name(wheel.name), [])
        self._reached.update(built.identity for built in same + named)
        if exact := [built for built in same if built in named]:
            yield TrailStep(wheel.name, None, "same", exact[0].label)
        elif named:
            yield TrailStep(wheel.name, None, "differs", named[0].label, "other bytes")
        elif same:
            yield TrailStep(wheel.name, None, "renamed", same[0].label)
        elif wheel.contents.is_wheel and any(is_wheel_name(built.member.name) for built in self._built):
            yield TrailStep(wheel.name, None, "untraced", None)
        own = {member.name for member in wheel.own_binaries}
        for member in wheel.contents.members:
            if member.binary:
                yield self._trace_library(wheel, member, member.binary, member.name in own)

    def _trace_library(
        self, wheel: Distribution, member: Member, binary: Binary, must_suit: bool
    ) -> TrailStep:
        def step(status: TrailStatus, built: Built | None = None, detail: str = "") -> TrailStep:
            return TrailStep(wheel.name, member.name, status, built.label if built else None, detail)

        namesakes = self._index.get(_plain_name(member.name), [])
        right = [built for built in namesakes if built.suits(wheel) or not must_suit]
        same = self._index.get(member.sha256, [])
        if exact := [built for built in right if built.member.sha256 == member.sha256]:
            if exact[0].suits(wheel):
                self._reached.update((member.sha256, exact[0].identity))
            else:
                self._strayed.add(member.sha256)
            renamed = base_name(exact[0].member.name) != base_name(member.name)
            return step("renamed" if renamed else "same", exact[0])
        self._reached.update(built.identity for built in right)
        if same and must_suit and not same[0].suits(wheel):
            return step("differs", same[0], "the bytes of a build for another platform")
        if same:
            self._reached.update(() if right else [member.sha256])
            return (
                step("differs", same[0], "the bytes of another library")
                if right
                else step("renamed", same[0])
            )
        for built in right or self._index.get(f"/{binary.build_id}", []):
            if self._is_patched(wheel, member, binary, built):
                self._reached.update((built.member.sha256, built.identity))
                return step(
                    "patched",
                    built,
                    f"same build id {binary.build_id[:16]}" if binary.build_id else "same code",
                )
        if slices := self._fused_from(wheel, member, binary):
            self._reached.update(built.identity for built in slices)
            return step("patched", slices[0], f"fused with {', '.join(built.label for built in slices[1:])}")
        return step("differs", right[0], "other bytes") if right else step("untraced")

    def _is_patched(self, wheel: Distribution, member: Member, binary: Binary, built: Built) -> bool:
        """The same build and the same code, with a change that a repair, strip or signing tool makes."""
        origin = built.member.binary
        if not origin or not binary.code_ranges or origin.build_id != binary.build_id:
            return False
        relinked, linked = (
            [(image.soname, image.needs, image.rpath, image.signed) for image in each.images]
            for each in (binary, origin)
        )
        signed_anew = all(
            image.format == "macho" and image.signed and not image.signature_fault for image in binary.images
        )
        if relinked == linked and member.size >= built.member.size and not signed_anew:
            return False
        return self._has_code_of(wheel, member, [built])

    def _fused_from(self, wheel: Distribution, member: Member, binary: Binary) -> list[Built]:
        """The builds for single CPUs that lipo or delocate-merge joined into this one."""
        found = [self._index.get(f"/{build_id}", []) for build_id in binary.build_id.split("+")]
        slices = [builds[0] for builds in found] if len(found) > 1 and all(found) else []
        return slices if slices and self._has_code_of(wheel, member, slices) else []

    def _has_code_of(self, wheel: Distribution, member: Member, builds: Sequence[Built]) -> bool:
        origins = [(built.artifact.path, built.member) for built in builds]
        return self._code_digest([(wheel.contents.file.path, member)]) == self._code_digest(origins)
