"""The result of `diff`, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from wheelaudit.render import phrases
from wheelaudit.render.terminal import WIDTH, hanging, joined, paint, wrapped
from wheelaudit.report import Change
from wheelaudit.words import join_words

_SIGNS = {"loss": "-", "gain": "+", "change": "~"}
_INDENT = len("  - ")


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    """What changes alike on several platforms is told once, and losses come first."""
    platforms_by_change = _merged(changes)
    sections: dict[tuple[str, ...], list[Change]] = {}
    for change, platforms in platforms_by_change.items():
        sections.setdefault(tuple(platforms), []).append(change)
    lines: list[str] = []
    for shared_by in sorted(sections, key=len, reverse=True):
        lines += _section(shared_by, sections[shared_by])
    if lines:
        lines.append("")
    lines.append(phrases.change_tally(list(platforms_by_change)))
    return joined(lines)


def _merged(changes: Sequence[Change]) -> dict[Change, list[str]]:
    """Each distinct change, without its platform and file, and the platforms that have it."""
    merged: dict[Change, list[str]] = {}
    for change in changes:
        text = change.text.removeprefix(f"{change.platform} ")
        platforms = merged.setdefault(change._replace(platform=None, file=None, text=text), [])
        platform = change.platform or ""
        if platform not in platforms:
            platforms.append(platform)
    return merged


def _section(platforms: Sequence[str], changes: Sequence[Change]) -> Iterator[str]:
    for line in textwrap.wrap(join_words(platforms, at_most=len(platforms)), WIDTH):
        yield paint(line, "bold")
    for effect, sign in _SIGNS.items():
        for change in changes:
            if change.effect == effect:
                yield from hanging(f"  {paint(sign, effect)} ", wrapped(change.text, WIDTH - _INDENT))
