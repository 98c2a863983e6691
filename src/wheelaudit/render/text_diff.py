"""The result of `diff`, for a terminal."""

import textwrap
from collections.abc import Sequence

from wheelaudit.render import phrases
from wheelaudit.render.terminal import WIDTH, joined, paint
from wheelaudit.report import Change
from wheelaudit.words import join_words, printable

_SIGNS = {"loss": "-", "gain": "+", "change": "~"}


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    """What changes alike on several platforms is told once, and losses come first."""
    platforms: dict[Change, list[str]] = {}
    for change in changes:
        text = change.text.removeprefix(f"{change.platform} ")
        anywhere = change._replace(platform=None, file=None, text=text)
        platforms.setdefault(anywhere, []).append(change.platform or "")
    sections: dict[tuple[str, ...], list[Change]] = {}
    for change, names in platforms.items():
        sections.setdefault(tuple(dict.fromkeys(names)), []).append(change)
    lines = []
    for where in sorted(sections, key=lambda each: -len(each)):
        lines += [paint(line, "bold") for line in textwrap.wrap(join_words(where, at_most=len(where)), WIDTH)]
        for change in sorted(sections[where], key=lambda each: list(_SIGNS).index(each.effect)):
            first, *rest = textwrap.wrap(printable(change.text), WIDTH - 4, break_on_hyphens=False)
            lines.append(f"  {paint(_SIGNS[change.effect], change.effect)} {first}")
            lines += [f"    {line}" for line in rest]
    if lines:
        lines.append("")
    return joined([*lines, phrases.change_tally(list(platforms))])
