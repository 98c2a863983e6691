"""A wheel's requirements, extras and Requires-Python, spelled so that they can be compared."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.release.difference import Difference
from wheelaudit.words import join_words, sorted_unique

_REQUIRES_DIST = "Requires-Dist"
_MOST_EXTRAS_SHOWN = 8


class _Subject(NamedTuple):
    """What an old and a new line must share to be told as one change."""

    field: str
    project: str | None = None


def declarations(wheel: Distribution) -> frozenset[str]:
    """Its metadata lines, such as 'Requires-Dist: numpy>=2', each in one canonical spelling."""
    lines = set()
    for line in wheel.fields.get("requires_dist", ()):
        lines.add(f"{_REQUIRES_DIST}: {_canonical_requirement(line)}")
    for extra in wheel.fields.get("provides_extra", ()):
        lines.add(f"Provides-Extra: {canonicalize_name(extra)}")
    if requires_python := _canonical_specifiers(wheel.fields.get("requires_python", "")):
        lines.add(f"Requires-Python: {requires_python}")
    return frozenset(lines)


def declaration_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """Pairs the old and new lines about each project. The requirements of extras are only summed up."""
    had, has = declarations(old), declarations(new)
    removed: defaultdict[_Subject, list[str]] = defaultdict(list)
    added: defaultdict[_Subject, list[str]] = defaultdict(list)
    subjects = []
    projects_in_extras = set()
    for line in sorted_unique(had ^ has):
        field, _, value = line.partition(": ")
        requirement = parse_requirement(value) if field == _REQUIRES_DIST else None
        if requirement and _belongs_to_an_extra(requirement):
            projects_in_extras.add(requirement.name)
            continue
        subject = _Subject(field, requirement.name if requirement else None)
        subjects.append(subject)
        if line in has:
            added[subject].append(value)
        else:
            removed[subject].append(value)

    for subject in dict.fromkeys(subjects):
        yield Difference("change", "requirement", _describe(subject, removed[subject], added[subject]))
    if projects_in_extras:
        projects = join_words(sorted_unique(projects_in_extras), at_most=_MOST_EXTRAS_SHOWN)
        yield Difference("change", "requirement", f"extras change in {projects}")


def _describe(subject: _Subject, removed: list[str], added: list[str]) -> str:
    if not added:
        return f"{subject.field} loses {join_words(removed)}"
    if not removed:
        return f"{subject.field} gains {join_words(added)}"
    return f"{subject.field} goes from {join_words(removed)} to {join_words(added)}"


def _belongs_to_an_extra(requirement: Requirement) -> bool:
    # packaging writes a marker with spaces around each variable, and quotes around each value.
    words = str(requirement.marker or "").split()
    return any(word.strip("()") == "extra" for word in words)


def _canonical_requirement(line: str) -> str:
    parsed = parse_requirement(line)
    if parsed is None:
        return line
    requirement = copy.copy(parsed)
    requirement.extras = {canonicalize_name(extra) for extra in parsed.extras}
    return str(requirement)


def _canonical_specifiers(text: str) -> str:
    """Works on the text, so that an invalid value can be compared too."""
    specifiers = text.replace(" ", "").split(",")
    return ",".join(sorted(specifier for specifier in specifiers if specifier))
