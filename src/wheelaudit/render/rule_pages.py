"""The rules' own documentation: `explain`, and the rules page."""

from collections.abc import Sequence

from wheelaudit.render.json import SCHEMA_VERSION, dump
from wheelaudit.render.terminal import WIDTH, hanging, joined, paint, visible_width, wrapped
from wheelaudit.report import RuleInfo

_PAGE_HEAD = """\
# Rules

<!-- Generated from the rules' docstrings: wheelaudit explain --format markdown --output docs/rules.md -->

An **error** is a broken promise, and fails the check. A **warning** is a doubt, and fails it only with `--strict`.
A **note** shows with `--verbose`. Each heading gives the default; [settings](settings.md) can change it, ignore the
rule, or waive single findings. Binaries that the wheel's platform never loads get warnings at most, but one
that cannot be read is an error, whatever its platform.
"""
_SEVERITY_WIDTH = len("warning")
_PARAGRAPH_WIDTH = 80


def render_text(rules: Sequence[RuleInfo]) -> str:
    """One rule in full, or a list of several."""
    if len(rules) == 1:
        return _one_rule(rules[0])
    id_width = max((len(rule.id) for rule in rules), default=0)
    lines: list[str] = []
    for section, section_rules in _by_section(rules).items():
        if lines:
            lines.append("")
        lines.append(paint(section, "bold"))
        for rule in section_rules:
            severity = paint(rule.severity.ljust(_SEVERITY_WIDTH), rule.severity)
            lead = f"  {rule.id:{id_width}} {severity} "
            lines += hanging(lead, wrapped(rule.summary, WIDTH - visible_width(lead)))
    return joined(lines)


def _one_rule(rule: RuleInfo) -> str:
    lines = [f"{paint(rule.id, 'bold')} ({paint(rule.severity, rule.severity)})"]
    for paragraph in (rule.summary, *rule.explanation.split("\n\n")):
        lines += ["", *wrapped(" ".join(paragraph.split()), _PARAGRAPH_WIDTH)]
    return joined(lines)


def render_page(rules: Sequence[RuleInfo]) -> str:
    """The Markdown of docs/rules.md."""
    parts = [_PAGE_HEAD]
    for section, section_rules in _by_section(rules).items():
        parts.append(f"## {section}\n")
        for rule in section_rules:
            parts.append(f"### `{rule.id}` ({rule.severity})\n\n{rule.summary}\n\n{rule.explanation}\n")
    return "\n".join(parts)


def render_json(rules: Sequence[RuleInfo]) -> str:
    return dump({"schema": SCHEMA_VERSION, "rules": [rule._asdict() for rule in rules]})


def _by_section(rules: Sequence[RuleInfo]) -> dict[str, list[RuleInfo]]:
    sections: dict[str, list[RuleInfo]] = {}
    for rule in rules:
        sections.setdefault(rule.section, []).append(rule)
    return sections
