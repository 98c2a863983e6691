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
            if waiver.member is None:
                for glob in _wheel_globs(waiver):
                    self._by_wheel.setdefault(glob, []).append(position)
            else:
                for glob in waiver.member:
                    self._by_member.setdefault(glob, []).append(position)
        self._member_globs = GlobSet(self._by_member)
        self._wheel_globs = GlobSet(self._by_wheel)

    def covering(self, fault: Fault) -> list[Waiver]:
        """In the order of the settings."""
        file = fault.file or ""
        found: set[int] = set()
        for glob in self._wheel_globs.matching(file):
            found.update(self._by_wheel[glob])
        for glob in self._member_globs.matching_member(fault.member) if fault.member else ():
            for position in self._by_member[glob]:
                if any(matches(file, wheel) for wheel in _wheel_globs(self._waivers[position])):
                    found.add(position)
        return [self._waivers[position] for position in sorted(found)]


def _wheel_globs(waiver: Waiver) -> tuple[str, ...]:
    return ("*",) if waiver.wheel is None else waiver.wheel
