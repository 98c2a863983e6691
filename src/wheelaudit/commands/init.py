"""Which settings describe this good release?"""

import glob
import json
import math
from collections.abc import Iterator, Sequence

from wheelaudit.commands.reading import Context, read_wheels, require_readable
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import targets_in
from wheelaudit.names import base_name, matches, member_matches, without_repair_hash
from wheelaudit.policy import pypi
from wheelaudit.policy.gpus import model_of, needs_jit
from wheelaudit.sizes import KIB, MIB, format_size
from wheelaudit.sources.inputs import PathArgument
from wheelaudit.sources.model import Member
from wheelaudit.words import join_words, natural_key, printable

_HEADROOM = 1.15
_LINE_WIDTH = 100
_BLOCK = "[[tool.wheelaudit.expect]]"


def suggest_settings(paths: Sequence[PathArgument], context: Context) -> str:
    found = read_wheels(paths, context)
    require_readable(found)
    wheels = [wheel for wheel in found if wheel.contents.is_wheel and wheel.contents.parts]
    lines = ["# Add this to pyproject.toml, or save it as wheelaudit.toml.", "[tool.wheelaudit]"]
    largest = max(wheel.contents.file.size for wheel in found)
    if largest > pypi.FILE_LIMIT:
        lines.append(
            f"pypi-size-limit = {_budget(largest)}  # a guess: use the limit that PyPI gave the project"
        )
    if any(
        "+" in wheel.parts.version or not all(map(pypi.accepts_platform, wheel.parts.platforms))
        for wheel in wheels
    ):
        lines.append('ignore = ["pypi-*"]  # PyPI does not take these versions or tags')
    blocks = [_wheel_block(wheel, _pattern(wheel, wheels)) for wheel in wheels]
    narrow = list(_member_blocks(wheels))
    for comment, section in (
        (f"Every release has these wheels. Sizes have about {_HEADROOM - 1:.0%} of headroom.", blocks),
        ("Each GPU library keeps the architectures that it has now.", narrow),
    ):
        if section:
            lines += [f"\n# {comment}", "\n\n".join(map("\n".join, section))]
    return "\n".join(lines) + "\n"


def _wheel_block(wheel: Distribution, pattern: str) -> list[str]:
    size = wheel.contents.file.size
    return [
        _BLOCK,
        f"wheel = {_quoted(pattern)}",
        *_array("variants", wheel.variant_labels),
        f"max-size = {_budget(size)}  # now {format_size(size)}",
    ]


def _pattern(wheel: Distribution, wheels: Sequence[Distribution]) -> str:
    """The shortest glob that singles this wheel out, whatever the version."""
    parts = wheel.parts
    platforms = glob.escape(".".join(parts.platforms)) + (
        f"-{parts.variant_label}" if parts.variant_label else ""
    )
    tags = f"{'.'.join(parts.pythons)}-{'.'.join(parts.abis)}-{platforms}"
    local = "".join(parts.version.partition("+")[1:])
    patterns = (
        f"*-{platforms}.whl",
        f"*-{tags}.whl",
        f"{parts.project}-*{local}-{tags}.whl",
        glob.escape(wheel.name),
    )
    singling = (each for each in patterns if sum(matches(other.name, each) for other in wheels) == 1)
    return next(singling, patterns[-1])


def _by_architectures(wheel: Distribution) -> dict[tuple[str, ...], list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for member in sorted(wheel.own_binaries, key=lambda each: natural_key(each.name)):
        if targets := targets_in(member):
            groups.setdefault(targets, []).append(member.name)
    return groups


def _member_blocks(wheels: Sequence[Distribution]) -> Iterator[list[str]]:
    """Wheels share a block where their libraries are alike."""
    alike: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for wheel in wheels:
        for architectures, names in _by_architectures(wheel).items():
            members = tuple(_member_pattern(name, wheel) for name in names)
            alike.setdefault((members, architectures), []).append(_pattern(wheel, wheels))
    for (members, architectures), patterns in alike.items():
        yield [
            _header(architectures),
            *_array("wheel", patterns),
            *_array("member", members),
            *_array("architectures", architectures),
        ]


def _header(architectures: Sequence[str]) -> str:
    native = [target for target in architectures if not needs_jit(target)] or architectures
    models = list(filter(None, map(model_of, native)))
    return _BLOCK + (f"  # {join_words(dict.fromkeys((models[0], models[-1])), last='to')}" if models else "")


def _member_pattern(name: str, wheel: Distribution) -> str:
    """Its label if it is a variant, else its name with a star for what changes between builds."""
    variant = wheel.variants.get(name)
    stem = without_repair_hash(base_name(name)).partition(".")[0]
    patterns = [f"*{variant.label}.*"] if variant else []
    patterns.append(glob.escape(stem) + (".*" if without_repair_hash(name) == name else "-*"))
    members: Sequence[Member] = wheel.own_binaries
    fitting = (
        each for each in patterns if [m.name for m in members if member_matches(m.name, each)] == [name]
    )
    return next(fitting, glob.escape(name))


def _budget(size: int) -> str:
    unit, name = (MIB, "MiB") if size >= 5 * MIB else (KIB, "KiB")
    return _quoted(f"{math.ceil(size * _HEADROOM / unit)} {name}")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=text != printable(text))


def _array(key: str, values: Sequence[str]) -> list[str]:
    items = list(map(_quoted, values))
    if len(line := f"{key} = [{', '.join(items)}]") <= _LINE_WIDTH:
        return [line] if values else []
    rows = ["   "]
    for item in items:
        if len(rows[-1]) + len(item) + 2 > _LINE_WIDTH:
            rows.append("   ")
        rows[-1] += f" {item},"
    return [f"{key} = [", *rows, "]"]
