"""Run the rules, and apply the settings to what they find: selection, severities and waivers."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.findings import SEVERITIES, Finding, Severity, any_fails
from wheelaudit.names import matches, member_matches
from wheelaudit.release.model import Release
from wheelaudit.report import FileDigest, Report, RuleInfo
from wheelaudit.rules.faults import NAMES, Fault
from wheelaudit.rules.registry import all_rules
from wheelaudit.settings import Settings, Waiver
from wheelaudit.words import counted, join_words, natural_key, sorted_unique, suggestion

# Selecting other rules must not turn a file that could not be read into a pass.
_ALWAYS_SELECTED = ("archive-corrupt", "limit-exceeded", "binary-unreadable")
_UNUSED_WAIVER = "unused-waiver"
_SINGULAR_VERBS = {
    "are": "is",
    "have": "has",
    "were": "was",
    "do": "does",
    "match": "matches",
    "search": "searches",
    "flush": "flushes",
    "cannot": "cannot",
    "would": "would",
}


class _Cause(NamedTuple):
    rule: str
    severity: Severity
    file: str | None
    message: str
    plural: str
    remedy: str
    reason: str | None


def describe_rules() -> dict[str, RuleInfo]:
    return {rule_id: rule.info for rule_id, rule in all_rules().items()}


def require_known_rules(settings: Settings) -> None:
    known = all_rules()
    waived = [waiver.rule for waiver in settings.waive]
    for pattern in (*settings.select, *settings.ignore, *settings.severity, *waived):
        if not any(matches(rule_id, pattern) for rule_id in known):
            hint = suggestion(pattern, known) or "; `wheelaudit explain` lists the rules"
            raise AuditError(f"unknown rule {pattern!r}{hint}")


def is_enabled(rule_id: str, settings: Settings) -> bool:
    selected = not settings.select or any(matches(rule_id, pattern) for pattern in settings.select)
    return (selected or rule_id in _ALWAYS_SELECTED) and not settings.ignores(rule_id)


def _faults_by_cause(release: Release) -> dict[_Cause, list[Fault]]:
    settings = release.settings
    causes: dict[_Cause, list[Fault]] = {}
    used: set[Waiver] = set()
    # Which waivers are unused is known only after every other rule has run.
    for info, rule in sorted(all_rules().values(), key=lambda each: each.info.id == _UNUSED_WAIVER):
        if not is_enabled(info.id, settings):
            continue
        if info.id == _UNUSED_WAIVER:
            release = _with_unused_waivers(release, used)
        own_waivers = [waiver for waiver in settings.waive if matches(info.id, waiver.rule)]
        for fault in rule(release):
            waivers = [waiver for waiver in own_waivers if _covers(waiver, fault)]
            used.update(waivers)
            severity = _severity(info, fault, settings)
            reason = waivers[0].reason if waivers else None
            cause = _Cause(info.id, severity, fault.file, fault.message, fault.plural, fault.remedy, reason)
            causes.setdefault(cause, []).append(fault)
    return causes


def judge(release: Release) -> Report:
    causes = _faults_by_cause(release)
    place = {file.name: number for number, file in enumerate(release.files)}
    findings = sorted(
        (_finding(cause, faults) for cause, faults in causes.items()),
        key=lambda each: (
            place.get(each.file or "", len(place)),
            each.file or "",
            SEVERITIES.index(each.severity),
        ),
    )
    standing = tuple(finding for finding in findings if finding.reason is None)
    return Report(
        passed=not any_fails(standing, release.settings.strict),
        files=tuple(FileDigest(file.name, file.size, file.sha256) for file in release.files),
        findings=standing,
        waived=tuple(finding for finding in findings if finding.reason is not None),
    )


def _covers(waiver: Waiver, fault: Fault) -> bool:
    if waiver.wheel and not any(matches(fault.file or "", glob) for glob in waiver.wheel):
        return False
    if not waiver.member:
        return True
    return any(fault.member and member_matches(fault.member, glob) for glob in waiver.member)


def _severity(info: RuleInfo, fault: Fault, settings: Settings) -> Severity:
    severity = fault.severity or info.severity
    if severity == "note" and info.severity != "note":
        return severity  # A harmless form of the fault stays harmless when the rule is made stricter.
    chosen = [level for pattern, level in settings.severity.items() if matches(info.id, pattern)]
    return settings.severity.get(info.id) or (chosen[-1] if chosen else severity)


def _with_unused_waivers(release: Release, used: set[Waiver]) -> Release:
    ran = [each for each in all_rules() if is_enabled(each, release.settings) and release.can_show(each)]
    unused = [
        waiver
        for waiver in release.settings.waive
        if waiver not in used and any(matches(rule_id, waiver.rule) for rule_id in ran)
    ]
    return dataclasses.replace(release, unused_waivers=unused)


def _with_slices(detail: str, slices: set[tuple[str, int]]) -> str:
    """A fat file's slices are named only where they are not all alike."""
    if all(len(slices) == total for _, total in slices):
        return detail
    names = join_words(sorted(arch for arch, _ in slices))
    return f"{detail} ({names})" if detail else names


def _finding(cause: _Cause, faults: Sequence[Fault]) -> Finding:
    evidence: dict[str, dict[str, set[tuple[str, int]]]] = {}
    for fault in faults:
        if fault.member is not None:
            slices = evidence.setdefault(fault.member, {}).setdefault(fault.detail, set())
            if fault.slice:
                slices.add(fault.slice)
    members = tuple(sorted(evidence, key=natural_key))
    message = cause.plural if cause.plural and len(members) != 1 else cause.message
    if names := sorted_unique(name for fault in faults for name in fault.names):
        message = message.replace(NAMES, join_words(names), 1)
    if nouns := {fault.noun for fault in faults} - {""}:
        verb, space, rest = message.partition(" ")
        if len(members) == 1 and not cause.plural:
            verb = _SINGULAR_VERBS.get(verb, verb + "s")
        message = f"{counted(len(members), nouns.pop() if len(nouns) == 1 else 'binary')} {verb}{space}{rest}"
    details = tuple(
        ", ".join(filter(None, itertools.starmap(_with_slices, evidence[member].items())))
        for member in members
    )
    return Finding(
        cause.rule, cause.severity, cause.file, members, message, cause.remedy, details, cause.reason
    )
