"""Which waivers cover a fault."""

from collections.abc import Sequence

from wheelaudit.names import GlobSet, matches
from wheelaudit.rules.faults import Fault
from wheelaudit.settings import Waiver


class WaiverIndex:
    """Files each waiver under its globs, so that a fault is compared only with those that may cover it."""

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._waivers = waivers
        self._by_member: dict[str, list[int]] = {}
        self._by_wheel: dict[str, list[int]] = {}
        for position, waiver in enumerate(waivers):
            for glob in waiver.member:
                self._by_member.setdefault(glob, []).append(position)
            if not waiver.member:
                for glob in waiver.wheel or ("*",):
                    self._by_wheel.setdefault(glob, []).append(position)
        self._member_globs = GlobSet(self._by_member)
        self._wheel_globs = GlobSet(self._by_wheel)

    def covering(self, fault: Fault) -> list[int]:
        """The positions of the waivers that cover the fault, in order."""
        file = fault.file or ""
        found: set[int] = set()
        for glob in self._wheel_globs.matching(file):
            found.update(self._by_wheel[glob])
        if fault.member:
            for glob in self._member_globs.matching_member(fault.member):
                found.update(
                    position for position in self._by_member[glob] if self._covers_file(position, file)
                )
        return sorted(found)

    def _covers_file(self, position: int, file: str) -> bool:
        globs = self._waivers[position].wheel
        return not globs or any(matches(file, glob) for glob in globs)
