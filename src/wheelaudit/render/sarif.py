"""SARIF 2.1.0, for code scanning."""

import hashlib
import re
import urllib.parse
from collections import Counter
from pathlib import Path

from wheelaudit import __version__
from wheelaudit.findings import Finding
from wheelaudit.metadata.filenames import project_of, split_file_name
from wheelaudit.render import phrases
from wheelaudit.render.json import Json, dump
from wheelaudit.render.terminal import clipped
from wheelaudit.report import Outcome, RuleInfo
from wheelaudit.words import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MEMBERS_SHOWN = 20
_LONGEST_DESCRIPTION = 1024  # What code scanning takes.


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    rule_ids = list(outcome.rules)
    seen: Counter[str] = Counter()
    results = []
    for finding in (*outcome.report.findings, *outcome.report.waived):
        fingerprint = _fingerprint(finding)
        seen[fingerprint] += 1
        result: Json = {
            "ruleId": finding.rule,
            "ruleIndex": rule_ids.index(finding.rule),
            # GitHub opens an alert for a suppressed result too, and a waived fault must not block a merge.
            "level": finding.severity if finding.reason is None else "note",
            "message": {"text": _plain(phrases.in_full(finding, _MEMBERS_SHOWN))},
            "locations": [_location(finding, outcome)],
            "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:{seen[fingerprint]}"},
        }
        if finding.reason is not None:
            result["suppressions"] = [{"kind": "external", "justification": finding.reason}]
        results.append(result)
    driver = {
        "name": "wheelaudit",
        "semanticVersion": __version__,
        "rules": list(map(_rule, outcome.rules.values())),
    }
    return dump(
        {"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}
    )


def _plain(message: str) -> str:
    """Brackets would make a link, and braces a placeholder."""
    unlinked = re.sub(r"(?<!\\)(\\*)([\[\]])", r"\1\1\\\2", message)
    return unlinked.replace("{", "{{").replace("}", "}}")


def _rule(rule: RuleInfo) -> Json:
    explanation = " ".join(rule.explanation.split())
    return {
        "id": rule.id,
        "name": rule.id.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": clipped(explanation, _LONGEST_DESCRIPTION)},
        "help": {"text": f"{rule.summary} {explanation}", "markdown": f"**{rule.summary}**\n\n{explanation}"},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["packaging", rule.section]},
    }


def _fingerprint(finding: Finding) -> str:
    """The same for the same fault in the project's next version, whatever its members and numbers."""
    parts = split_file_name(finding.file) if finding.file and project_of(finding.file) else None
    subject = tuple(parts._replace(version="", build="")) if parts else finding.file
    cause = re.sub(r"[\d.,]+", "", finding.remedy)
    return hashlib.sha256(ascii((finding.rule, subject, cause)).encode()).hexdigest()[:16]


def _location(finding: Finding, outcome: Outcome) -> Json:
    """Code scanning wants a relative path and a line, even for a binary file or a whole release."""
    fallback = outcome.settings_path or next(iter(outcome.paths.values()), "pyproject.toml")
    path = Path(outcome.paths.get(finding.file or "", fallback))
    here, resolved = Path.cwd().resolve(), path.parent.resolve() / path.name
    relative = resolved.relative_to(here).as_posix() if resolved.is_relative_to(here) else path.name
    location: Json = {
        "physicalLocation": {
            "artifactLocation": {"uri": urllib.parse.quote(relative, errors="backslashreplace")},
            "region": {"startLine": 1},
        }
    }
    if finding.members:
        location["logicalLocations"] = [
            {"name": printable(member), "kind": "resource"} for member in finding.members[:_MEMBERS_SHOWN]
        ]
    return location
