"""Which settings describe this good release?"""

import math
from collections.abc import Iterator, Mapping, Sequence

import tomlkit

from wheelaudit.commands.reading import Context, read_wheels, require_readable
from wheelaudit.config.update import header_comment
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import targets_in
from wheelaudit.policy import pypi
from wheelaudit.release.globs import member_globs, wheels_by_glob
from wheelaudit.sizes import KIB, MIB, format_size
from wheelaudit.sources.inputs import PathArgument
from wheelaudit.words import natural_key

_HEADROOM = 0.15
_SMALLEST_IN_MIB = 5 * MIB
_LINE_WIDTH = 100
_INDENT = "    "
_HEADER = "[[tool.wheelaudit.expect]]"

Architectures = tuple[str, ...]


def suggest_settings(paths: Sequence[PathArgument], context: Context) -> str:
    """TOML with which this release passes, and a later one fails if it has lost something."""
    distributions = read_wheels(paths, context)
    require_readable(distributions)
    wheels = [wheel for wheel in distributions if wheel.contents.is_wheel and wheel.contents.parts]
    groups = wheels_by_glob(wheels)
    wheel_blocks = [_wheel_block(pattern, group) for pattern, group in groups.items()]
    library_blocks = list(_library_blocks(groups))

    lines = ["[tool.wheelaudit]", *_pypi_lines(distributions, wheels)]
    if wheel_blocks:
        lines += ["", f"# Every release has these wheels. Sizes have about {_HEADROOM:.0%} of headroom."]
        lines.append("\n\n".join(wheel_blocks))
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
    size = max(wheel.contents.file.size for wheel in wheels)
    lines.append(f"max-size = {_budget(size)}  # {format_size(size)} now")
    return "\n".join(lines)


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
