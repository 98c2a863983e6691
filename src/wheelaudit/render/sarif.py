"""SARIF 2.1.0, for code scanning."""

import hashlib
import re
import urllib.parse
from collections import Counter
from pathlib import Path

from wheelaudit import __version__
from wheelaudit.findings import Evidence, Finding
from wheelaudit.metadata.filenames import project_of, split_file_name
from wheelaudit.render import phrases, resolved
from wheelaudit.render.evidence import source_line
from wheelaudit.render.json import Json, dump
from wheelaudit.render.terminal import clipped
from wheelaudit.report import Outcome, RuleInfo
from wheelaudit.words import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MEMBERS_SHOWN = 20
_LONGEST_DESCRIPTION = 1024  # What code scanning takes.
_FINGERPRINT_LENGTH = 16
_BRACKET = re.compile(r"(?<!\\)(?P<backslashes>\\*)(?P<bracket>[\[\]])")
_NUMBER = re.compile(r"[\d.,]+")


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    driver = {
        "name": "wheelaudit",
        "semanticVersion": __version__,
        "rules": [_rule(rule) for rule in outcome.rules.values()],
    }
    run = {"tool": {"driver": driver}, "invocations": [_invocation(outcome)], "results": _results(outcome)}
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _invocation(outcome: Outcome) -> Json:
    """What was left out or assumed is about the run, so it opens no alert."""
    sentences = [*outcome.left_out, *resolved.all_lines(outcome, in_full=True)]
    for environment in outcome.environments:
        sentences += [f"Assumed for {environment.path}: {assumption}" for assumption in environment.assumed]
    level = "warning" if outcome.unconfirmed else "note"
    notifications = [{"level": level, "message": {"text": _escaped(printable(text))}} for text in sentences]
    return {
        "executionSuccessful": True,
        "toolExecutionNotifications": notifications,
        "properties": {"verdict": phrases.verdict(outcome)},
    }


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


def _results(outcome: Outcome) -> list[Json]:
    rule_ids = list(outcome.rules)
    seen: Counter[str] = Counter()
    results = []
    for finding in (*outcome.report.findings, *outcome.report.waived):
        fingerprint = _fingerprint(finding, outcome)
        seen[fingerprint] += 1
        result: Json = {
            "ruleId": finding.rule,
            "ruleIndex": rule_ids.index(finding.rule),
            "level": finding.severity,
            "message": {"text": _escaped(phrases.in_full(finding, _MEMBERS_SHOWN))},
            "locations": [_location(finding, outcome)],
            "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:{seen[fingerprint]}"},
        }
        if finding.reason is not None:
            # GitHub opens an alert for a suppressed result too, and a waived fault must not block a merge.
            result["level"] = "note"
            result["suppressions"] = [{"kind": "external", "justification": finding.reason}]
        results.append(result)
    return results


def _escaped(message: str) -> str:
    """Brackets would make a link, and braces a placeholder."""
    message = _BRACKET.sub(r"\g<backslashes>\g<backslashes>\\\g<bracket>", message)
    return message.replace("{", "{{").replace("}", "}}")


def _fingerprint(finding: Finding, outcome: Outcome) -> str:
    """The same for the same fault in the project's next version, whatever its members and numbers."""
    cause = _NUMBER.sub("", finding.remedy)
    identity = (finding.rule, _without_version(finding.file, outcome), cause)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:_FINGERPRINT_LENGTH]


def _without_version(file: str | None, outcome: Outcome) -> object:
    if file and outcome.command == "env":
        return file.partition("-")[0]
    if file and project_of(file) and (parts := split_file_name(file)):
        return tuple(parts._replace(version="", build=""))
    return file


def _location(finding: Finding, outcome: Outcome) -> Json:
    """Code scanning wants a relative path and a line, even for a binary file or a whole release."""
    path, line = source_line(finding, outcome) or (_path_of(finding, outcome), 1)
    uri = urllib.parse.quote(_relative(path), errors="backslashreplace")
    location: Json = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
    if members := finding.evidence[:_MEMBERS_SHOWN]:
        location["logicalLocations"] = [_logical_location(evidence) for evidence in members]
    return location


def _logical_location(evidence: Evidence) -> Json:
    location: Json = {"name": printable(evidence.member), "kind": "resource"}
    if evidence.line is not None:
        location["fullyQualifiedName"] = printable(evidence.place)
        location["properties"] = {"line": evidence.line}
    return location


def _path_of(finding: Finding, outcome: Outcome) -> Path:
    if finding.file and finding.file in outcome.paths:
        return Path(outcome.paths[finding.file])
    if outcome.settings_path:
        return Path(outcome.settings_path)
    return Path(next(iter(outcome.paths.values()), "pyproject.toml"))


def _relative(path: Path) -> str:
    """The path from the current folder, or the bare name of a file outside it."""
    here = Path.cwd().resolve()
    absolute = path.parent.resolve() / path.name
    if absolute.is_relative_to(here):
        return absolute.relative_to(here).as_posix()
    return path.name
