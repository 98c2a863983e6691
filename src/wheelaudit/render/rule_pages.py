"""The rules' own documentation: `explain`, and the rules page."""

from collections.abc import Mapping, Sequence

from wheelaudit.render.json import SCHEMA_VERSION, dump
from wheelaudit.render.terminal import WIDTH, hanging, joined, paint, visible_width, wrapped
from wheelaudit.report import Example, Listing, RuleInfo, Situation

_PAGE_HEAD = """\
# Rules

<!-- Generated from the rules' docstrings and rules/examples.toml:
     wheelaudit explain --format markdown --output docs/rules.md -->

An **error** is a broken promise, and fails the check. A **warning** is a doubt, and fails it only with `--strict`.
A **note** shows with `--verbose`. Each heading gives the default; [settings](settings.md) can change it, ignore the
rule, or waive single findings. Binaries that the wheel's platform never loads get warnings at most, but one
that cannot be read is an error, whatever its platform.

Each rule has a failing example and its fix, which `wheelaudit explain RULE` shows too. The examples list only the files
and the fields of METADATA that matter.
"""
_SEVERITY_WIDTH = len("warning")
_PARAGRAPH_WIDTH = 80


def render_text(rules: Sequence[RuleInfo], examples: Mapping[str, Example]) -> str:
    """One rule in full, or a list of several."""
    if len(rules) == 1:
        return _one_rule(rules[0], examples[rules[0].id])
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


def _one_rule(rule: RuleInfo, example: Example) -> str:
    lines = [f"{paint(rule.id, 'bold')} ({paint(rule.severity, rule.severity)})"]
    for paragraph in (rule.summary, *rule.explanation.split("\n\n")):
        lines += ["", *wrapped(" ".join(paragraph.split()), _PARAGRAPH_WIDTH)]
    for heading, situation in _with_headings(example):
        lines += ["", paint(heading, "bold"), *hanging("  ", wrapped(situation.text, _PARAGRAPH_WIDTH - 2))]
        for listing in situation.listings:
            lines += ["", *(f"    {line}".rstrip() for line in _listing_lines(listing))]
    return joined(lines)


def render_page(rules: Sequence[RuleInfo], examples: Mapping[str, Example]) -> str:
    """The Markdown of docs/rules.md."""
    parts = [_PAGE_HEAD]
    for section, section_rules in _by_section(rules).items():
        parts.append(f"## {section}\n")
        for rule in section_rules:
            parts.append(f"### `{rule.id}` ({rule.severity})\n\n{rule.summary}\n\n{rule.explanation}\n")
            for heading, situation in _with_headings(examples[rule.id]):
                parts.append(f"**{heading}.** {situation.text}\n")
                if situation.listings:
                    listings = ("\n".join(_listing_lines(listing)) for listing in situation.listings)
                    parts.append("```text\n" + "\n\n".join(listings) + "\n```\n")
    return "\n".join(parts)


def render_json(rules: Sequence[RuleInfo], examples: Mapping[str, Example]) -> str:
    described = [rule._asdict() | {"example": _example_json(examples[rule.id])} for rule in rules]
    return dump({"schema": SCHEMA_VERSION, "rules": described})


def _example_json(example: Example) -> dict[str, object]:
    return {
        key: {"text": situation.text, "listings": [listing._asdict() for listing in situation.listings]}
        for key, situation in example._asdict().items()
    }


def _with_headings(example: Example) -> list[tuple[str, Situation]]:
    return [("Example", example.failing), ("Fix", example.fix)]


def _listing_lines(listing: Listing) -> list[str]:
    lines = listing.text.splitlines()
    if not listing.title:
        return [f"$ {line}" for line in lines]
    return [f"# {listing.title}", *lines]


def _by_section(rules: Sequence[RuleInfo]) -> dict[str, list[RuleInfo]]:
    sections: dict[str, list[RuleInfo]] = {}
    for rule in rules:
        sections.setdefault(rule.section, []).append(rule)
    return sections
