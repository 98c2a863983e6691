"""Draft the settings that describe a good release, with globs that will still match in the next one."""

import glob
import math
from collections.abc import Iterator, Mapping, Sequence

import tomlkit

from wheelaudit.config.update import header_comment
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import targets_in
from wheelaudit.names import GlobSet, base_name, folder_of, members_by_glob, without_repair_hash
from wheelaudit.policy import pypi
from wheelaudit.words import KIB, MIB, format_size, natural_key

_HEADROOM = 0.15
_SMALLEST_IN_MIB = 5 * MIB
_LINE_WIDTH = 100
_INDENT = "    "
_HEADER = "[[tool.wheelaudit.expect]]"

Architectures = tuple[str, ...]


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


def suggest_settings(distributions: Sequence[Distribution]) -> str:
    """TOML with which this release passes, and a later one fails if it has lost something."""
    wheels = [wheel for wheel in distributions if wheel.contents.is_wheel and wheel.contents.parts]
    groups = wheels_by_glob(wheels)
    wheel_blocks = [_wheel_block(pattern, group) for pattern, group in groups.items()]
    library_blocks = list(_library_blocks(groups))

    lines = ["[tool.wheelaudit]", *_pypi_lines(distributions, wheels)]
    if wheel_blocks:
        lines += ["", f"# Every release has these wheels. Sizes have about {_HEADROOM:.0%} of headroom."]
        lines.append("\n\n".join(wheel_blocks))
    if sdist_blocks := list(_sdist_blocks(distributions)):
        lines += ["", "# Every release has an sdist.", "\n\n".join(sdist_blocks)]
    if library_blocks:
        lines += ["", "# Each GPU library keeps the architectures that it has now."]
        lines.append("\n\n".join(library_blocks))
    return "\n".join(lines) + "\n"


def _pypi_lines(distributions: Sequence[Distribution], wheels: Sequence[Distribution]) -> Iterator[str]:
    largest = max(distribution.contents.file.size for distribution in distributions)
    if largest > pypi.FILE_LIMIT:
        yield f"pypi-size-limit = {_budget(largest)}  # a guess: use the limit that PyPI gave the project"
    if not all(map(_suits_pypi, wheels)):
        yield 'ignore = ["pypi-*"]  # PyPI does not take these versions or tags'


def _suits_pypi(wheel: Distribution) -> bool:
    return "+" not in wheel.parts.version and all(map(pypi.accepts_platform, wheel.parts.platforms))


def _wheel_block(pattern: str, wheels: Sequence[Distribution]) -> str:
    """It must hold for every wheel that the glob matches."""
    lines = [f"{_HEADER}  {header_comment()}", f"wheel = {_quoted(pattern)}"]
    variants = wheels[0].variant_labels
    if variants and all(wheel.variant_labels == variants for wheel in wheels):
        lines.append(_array("variants", variants))
    lines.append(_size_line(max(wheel.contents.file.size for wheel in wheels)))
    return "\n".join(lines)


def _sdist_blocks(distributions: Sequence[Distribution]) -> Iterator[str]:
    sdists = [file for file in distributions if file.contents.kind == "sdist" and file.contents.parts]
    has_several_projects = len({sdist.project for sdist in sdists}) > 1
    sizes: dict[str, int] = {}
    for sdist in sdists:
        prefix = f"{_literal(sdist.parts.project)}-[0-9]" if has_several_projects else ""
        pattern = f"{prefix}*{'.zip' if sdist.name.lower().endswith('.zip') else '.tar.gz'}"
        sizes[pattern] = max(sizes.get(pattern, 0), sdist.contents.file.size)
    for pattern, size in sizes.items():
        yield "\n".join([f"{_HEADER}  {header_comment()}", f"sdist = {_quoted(pattern)}", _size_line(size)])


def _size_line(size: int) -> str:
    return f"max-size = {_budget(size)}  # {format_size(size)} now"


def _library_blocks(groups: Mapping[str, Sequence[Distribution]]) -> Iterator[str]:
    """Wheels share a block where their libraries are alike."""
    alike: dict[tuple[tuple[str, ...], Architectures], list[str]] = {}
    for pattern, wheels in groups.items():
        for architectures, members in _libraries_by_architectures(wheels).items():
            alike.setdefault((tuple(members), architectures), []).append(pattern)
    for (member_patterns, architectures), patterns in alike.items():
        lines = [
            f"{_HEADER}  {header_comment(architectures)}",
            _array("wheel", patterns),
            _array("member", member_patterns),
            _array("architectures", architectures),
        ]
        yield "\n".join(lines)


def _libraries_by_architectures(wheels: Sequence[Distribution]) -> dict[Architectures, list[str]]:
    """The globs of the GPU libraries that are alike in all of these wheels."""
    first, *others = map(_architectures_by_glob, wheels)
    libraries: dict[Architectures, list[str]] = {}
    for pattern, architectures in first.items():
        if all(other.get(pattern) == architectures for other in others):
            libraries.setdefault(architectures, []).append(pattern)
    return libraries


def _architectures_by_glob(wheel: Distribution) -> dict[str, Architectures]:
    targets = {member.name: targets_in(member) for member in wheel.own_binaries}
    libraries = sorted((name for name in targets if targets[name]), key=natural_key)
    return {pattern: targets[name] for name, pattern in member_globs(libraries, wheel).items()}


def _budget(size: int) -> str:
    unit, name = (MIB, "MiB") if size >= _SMALLEST_IN_MIB else (KIB, "KiB")
    return _quoted(f"{math.ceil(size * (1 + _HEADROOM) / unit)} {name}")


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()


def _array(key: str, values: Sequence[str]) -> str:
    """On one line if that fits, and otherwise in filled rows."""
    items = [_quoted(value) for value in values]
    one_line = f"{key} = [{', '.join(items)}]"
    if len(one_line) <= _LINE_WIDTH:
        return one_line
    rows: list[str] = []
    for item in items:
        if rows and len(f"{rows[-1]} {item},") <= _LINE_WIDTH:
            rows[-1] += f" {item},"
        else:
            rows.append(f"{_INDENT}{item},")
    return "\n".join([f"{key} = [", *rows, "]"])
