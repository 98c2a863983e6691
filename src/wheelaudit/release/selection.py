"""Which wheel pip would pick."""

import functools
import re
from collections.abc import Sequence

from packaging import tags

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.policy.platforms import Platform, accepted_tags
from wheelaudit.policy.pythons import Python


@functools.lru_cache(maxsize=64)
def _ranks(python: Python, machine: Platform) -> dict[tuple[str, str, str], int]:
    platforms, interpreter = accepted_tags(machine), f"cp{python.digits}"
    supported = (
        *tags.cpython_tags(python.version, [interpreter + python.flags], platforms),
        *tags.compatible_tags(python.version, interpreter, platforms),
    )
    return {
        (tag.interpreter, tag.abi, tag.platform): rank for rank, tag in reversed(list(enumerate(supported)))
    }


def pick(wheels: Sequence[Distribution], python: Python, machine: Platform) -> Distribution | str:
    """The wheel, or why there is none."""
    ranks = _ranks(python, machine)
    fitting = {}
    for wheel in wheels:
        version = version_of(wheel.parts.version)
        matching = [ranks[tag] for tag in wheel.parts.tags if tag in ranks]
        if version and matching and not wheel.parts.variant_label:
            build = re.fullmatch(r"(\d{1,100})(.*)", wheel.parts.build)
            build_order = (int(build[1]), build[2]) if build else (-1, "")
            fitting[wheel] = (not version.is_prerelease, version, -min(matching), build_order)
    if allowed := [wheel for wheel in fitting if wheel.allows_python(python.version)]:
        return max(allowed, key=fitting.__getitem__)
    if fitting:
        return f"Requires-Python is {next(iter(fitting)).fields.get('requires_python')}"
    fallback = (
        ", so pip would build the sdist" if any(not wheel.contents.is_wheel for wheel in wheels) else ""
    )
    return f"no wheel is tagged for this Python and platform{fallback}"
