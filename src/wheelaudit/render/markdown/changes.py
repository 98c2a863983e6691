"""The differences between two releases, in Markdown."""

from collections.abc import Sequence

from wheelaudit.render import phrases
from wheelaudit.render.markdown.fitting import Block, fitted
from wheelaudit.render.markdown.syntax import paragraphs, prose, table
from wheelaudit.report import Change

_ICONS = {"loss": "🔻", "gain": "✅", "change": "▫️"}


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    return fitted([Block("table", change_table(changes))])


def change_table(changes: Sequence[Change]) -> str:
    tally = phrases.change_tally(changes)
    if not changes:
        return tally
    rows = []
    for change in changes:
        effect = f"{_ICONS[change.effect]} {change.effect}"
        rows.append([effect, prose(change.platform or ""), prose(change.text)])
    return paragraphs(tally, table(("Effect", "Platform", "Change"), rows))
