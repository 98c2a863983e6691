"""Globs that single out a wheel or a library, and that will still match in the next release."""

import glob
from collections.abc import Iterator, Sequence

from wheelaudit.distribution import Distribution
from wheelaudit.names import GlobSet, base_name, folder_of, members_by_glob, without_repair_hash


def wheels_by_glob(wheels: Sequence[Distribution]) -> dict[str, list[Distribution]]:
    """A glob for each wheel, with the wheels that it matches: several where only the version tells them apart."""
    candidates = [_wheel_globs(wheel) for wheel in wheels]
    matched: dict[str, list[Distribution]] = {pattern: [] for own in candidates for pattern in own}
    patterns = GlobSet(matched)
    for wheel in wheels:
        for pattern in patterns.matching(wheel.name):
            matched[pattern].append(wheel)
    chosen = [min(own, key=lambda pattern: len(matched[pattern])) for own in candidates]
    return {pattern: matched[pattern] for pattern in chosen}


def _wheel_globs(wheel: Distribution) -> list[str]:
    """The shortest first."""
    parts = wheel.parts
    project = _literal(parts.project)
    platforms = _literal(".".join(parts.platforms))
    if parts.variant_label:
        platforms += f"-{parts.variant_label}"
    tags = f"{'.'.join(parts.pythons)}-{'.'.join(parts.abis)}-{platforms}"
    build = f"-{_literal(parts.build)}" if parts.build else ""
    patterns = [
        f"*-{platforms}.whl",
        f"*-{tags}.whl",
        f"{project}-*-{tags}.whl",
        f"{project}-*{build}-{tags}.whl",
    ]
    local = _literal(parts.version.partition("+")[2])
    if local:
        # In 1.0+cu126.g1a2b3c, the first segment names the build, and the rest changes with each commit.
        label, dot, _ = local.partition(".")
        if dot:
            patterns.append(f"{project}-*+{label}.*{build}-{tags}.whl")
        patterns.append(f"{project}-*+{local}{build}-{tags}.whl")
    return patterns


def member_globs(members: Sequence[str], wheel: Distribution) -> dict[str, str]:
    """For each of these binaries, the first of its globs that matches no other binary of the wheel."""
    binaries = [member.name for member in wheel.own_binaries]
    untried = {member: _member_globs(member, wheel) for member in members}
    found = {member: _literal(member) for member in members}
    # In rounds, since nearly all succeed at the first try, and each glob has to be compiled.
    while tried := {member: pattern for member, rest in untried.items() if (pattern := next(rest, None))}:
        matched = members_by_glob(binaries, tried.values())
        for member, pattern in tried.items():
            if matched[pattern] == [member]:
                found[member] = pattern
                del untried[member]
    return found


def _member_globs(member: str, wheel: Distribution) -> Iterator[str]:
    """Its label if it is a variant, and then its name with a star for what changes between builds."""
    if variant := wheel.variants.get(member):
        yield f"*{variant.label}.*"
    name = _without_version(without_repair_hash(base_name(member)), wheel)
    stem, _, suffixes = name.partition(".")
    has_hash = without_repair_hash(base_name(member)) != base_name(member)
    short = f"{stem}-*" if has_hash else f"{stem}.*"
    yield short
    folder = _without_version(folder_of(member), wheel)
    prefix = f"{folder}/" if folder else ""
    yield prefix + short
    yield prefix + (f"{stem}*.{suffixes}" if has_hash else name)


def _without_version(text: str, wheel: Distribution) -> str:
    version = wheel.parts.version
    public = version.partition("+")[0]
    return _literal(text).replace(version, "*").replace(public, "*") if "." in public else _literal(text)


def _literal(text: str) -> str:
    """A glob for this text. What would not show in the settings, or would read as a slash, becomes `?`."""
    escaped = glob.escape(text)
    return "".join(letter if letter.isprintable() and letter != "\\" else "?" for letter in escaped)
