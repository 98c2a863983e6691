"""Which wheel an installer would pick."""

import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from packaging import tags
from packaging.version import Version

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import FileName, version_of
from wheelaudit.policy.platforms import Platform, accepted_tags
from wheelaudit.policy.pythons import Python

_BUILD_TAG = re.compile(r"(?P<number>\d{1,100})(?P<rest>.*)")
_NO_BUILD_TAG = (-1, "")

# They differ in one thing. From 26.3, pip likes linux_x86_64 better than any manylinux or musllinux tag.
Installer = Literal["pip", "uv"]


class Selection(NamedTuple):
    wheel: Distribution | None
    why_none: str = ""


class Preference(NamedTuple):
    """An installer takes the greatest."""

    is_final: bool
    version: Version
    tag_priority: int
    build: tuple[int, str]


def pick(
    wheels: Sequence[Distribution], python: Python, platform: Platform, installer: Installer
) -> Selection:
    """Choose among the files of one project."""
    tagged = {}
    for wheel in wheels:
        if liking := preference(wheel.parts, python, platform, installer):
            tagged[wheel] = liking

    allowed = [wheel for wheel in tagged if wheel.allows_python(python.version)]
    if allowed:
        return Selection(max(allowed, key=lambda wheel: tagged[wheel]))
    if tagged:
        first = next(iter(tagged))
        return Selection(None, why_none=f"Requires-Python is {first.fields.get('requires_python')}")
    reason = "no wheel is tagged for this Python and platform"
    if any(wheel.contents.kind == "sdist" for wheel in wheels):
        reason += ", so pip would build the sdist"
    return Selection(None, why_none=reason)


@functools.lru_cache(maxsize=64)
def _tag_priorities(
    python: Python, platform: Platform, installer: Installer
) -> dict[tuple[str, str, str], int]:
    """The tags that it accepts there. The one that it likes best has the highest number."""
    platforms = accepted_tags(platform)
    if installer == "pip":
        platforms.sort(key=lambda tag: not tag.startswith("linux_"))
    interpreter = f"cp{python.digits}"
    best_first = [
        *tags.cpython_tags(python.version, [interpreter + python.flags], platforms),
        *tags.compatible_tags(python.version, interpreter, platforms),
    ]
    return {
        (tag.interpreter, tag.abi, tag.platform): priority
        for priority, tag in enumerate(reversed(best_first))
    }


def preference(
    name: FileName, python: Python, platform: Platform, installer: Installer = "uv"
) -> Preference | None:
    """How well it likes a file, by its name alone. None for one that it would not consider."""
    priorities = _tag_priorities(python, platform, installer)
    version = version_of(name.version)
    matching = [priorities[tag] for tag in name.tags if tag in priorities]
    if not version or not matching or name.variant_label:
        return None
    build = _BUILD_TAG.fullmatch(name.build)
    return Preference(
        is_final=not version.is_prerelease,
        version=version,
        tag_priority=max(matching),
        build=(int(build["number"]), build["rest"]) if build else _NO_BUILD_TAG,
    )
