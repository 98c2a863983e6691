"""A wheel's requirements, extras and Requires-Python, spelled so that they can be compared."""

import functools

from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution


@functools.lru_cache(maxsize=4096)
def _requirement(text: str) -> str:
    from packaging.requirements import Requirement

    try:
        requirement = Requirement(text)
    except (ValueError, RecursionError):
        return text
    requirement.name = canonicalize_name(requirement.name)
    requirement.extras = set(map(canonicalize_name, requirement.extras))
    return str(requirement)


def declarations(wheel: Distribution) -> frozenset[str]:
    fields = wheel.fields
    python = ",".join(sorted(filter(None, fields.get("requires_python", "").replace(" ", "").split(","))))
    return frozenset(
        (
            *(f"Requires-Dist: {_requirement(line)}" for line in fields.get("requires_dist", ())),
            *(f"Provides-Extra: {canonicalize_name(extra)}" for extra in fields.get("provides_extra", ())),
            *([f"Requires-Python: {python}"] if python else []),
        )
    )
