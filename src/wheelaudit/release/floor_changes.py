"""How the oldest system that a wheel runs on moves from one release to the next."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.linking.floors import macos_version, versions_lacking
from wheelaudit.policy.platforms import Platform
from wheelaudit.release.difference import Difference, Effect
from wheelaudit.words import VersionTuple, format_version, join_words, sorted_unique

_SYSTEM_NAMES = {"manylinux": "glibc", "linux": "glibc", "musllinux": "musl", "macos": "macOS"}
_MOST_CAUSES_SHOWN = 3


class Floors(NamedTuple):
    """The oldest system version in the old release and in the new. Empty where there is none."""

    before: VersionTuple
    after: VersionTuple

    @property
    def moved(self) -> bool:
        return bool(self.before and self.after and self.before != self.after)

    @property
    def rose(self) -> bool:
        return self.after > self.before

    def describe(self) -> str:
        verb = "rises" if self.rose else "falls"
        return f"{verb} from {format_version(self.before)} to {format_version(self.after)}"


def floor_differences(
    wheel: Distribution, platform: Platform, cpu: str, *, promised: Floors, needed: Floors
) -> Iterator[Difference]:
    """`promised` is what the tags say, and `needed` what the binaries really need."""
    system = _SYSTEM_NAMES.get(platform.family, platform.family)
    highest_promise = max(promised)
    if platform.family == "macos":
        promised, needed = _on_macos(promised, cpu), _on_macos(needed, cpu)

    if promised.moved:
        effect: Effect = "loss" if promised.rose else "gain"
        yield Difference(effect, "os", f"the tag's {system} floor {promised.describe()}")
    if not needed.moved:
        return

    text = f"the real {system} need {needed.describe()}"
    if not needed.rose:
        yield Difference("gain", "os", text)
        return
    if highest_promise and system == "glibc" and (causes := _needing_more_than(wheel, needed.before)):
        text += f", for {join_words(causes, at_most=_MOST_CAUSES_SHOWN)}"
    # A real need that stays within a tag's promise costs nobody more than the tag does.
    yield Difference("loss" if needed.after > highest_promise else "change", "os", text)


def _on_macos(floors: Floors, cpu: str) -> Floors:
    if not floors.before or not floors.after:
        return floors
    return Floors(macos_version(floors.before, cpu), macos_version(floors.after, cpu))


def _needing_more_than(wheel: Distribution, glibc: VersionTuple) -> tuple[str, ...]:
    return sorted_unique(
        library.file_name for library in wheel.native if versions_lacking(wheel.linkage, library, glibc)
    )
