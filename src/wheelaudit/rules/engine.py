"""Run the rules, and apply the settings to what they find: selection, severities and waivers.

A comparison that the command or an option asked for obeys only settings that give its exact id. No `select`
and no glob can switch it off, waive it or lower it.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.failures import filled_in
from wheelaudit.findings import SEVERITIES, Evidence, Finding, Severity, any_fails, is_milder
from wheelaudit.metadata.secrets import redacted
from wheelaudit.names import GlobSet, matches
from wheelaudit.release.model import Release
from wheelaudit.report import FileDigest, Report, RuleInfo
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import Rule, all_rules
from wheelaudit.settings import Settings, Waiver
from wheelaudit.words import counted, in_plural, join_words, natural_key, suggestion

UNUSED_WAIVER = "unused-waiver"


class WaiverIndex:
    """Files each waiver under its globs, so that a fault is compared only with those that may cover it."""

    def __init__(self, waivers: Sequence[Waiver]) -> None:
        self._waivers = waivers
        self._by_member: dict[str, list[int]] = {}
        self._by_wheel: dict[str, list[int]] = {}
        for position, waiver in enumerate(waivers):
            if waiver.member is None:
                for glob in _wheel_globs(waiver):
                    self._by_wheel.setdefault(glob, []).append(position)
            else:
                for glob in waiver.member:
                    self._by_member.setdefault(glob, []).append(position)
        self._member_globs = GlobSet(self._by_member)
        self._wheel_globs = GlobSet(self._by_wheel)

    def covering(self, fault: Fault) -> list[Waiver]:
        """In the order of the settings."""
        file = fault.file or ""
        found: set[int] = set()
        for glob in self._wheel_globs.matching(file):
            found.update(self._by_wheel[glob])
        for glob in self._member_globs.matching_member(fault.member) if fault.member else ():
            for position in self._by_member[glob]:
                if any(matches(file, wheel) for wheel in _wheel_globs(self._waivers[position])):
                    found.add(position)
        return [self._waivers[position] for position in sorted(found)]


def _wheel_globs(waiver: Waiver) -> tuple[str, ...]:
    return ("*",) if waiver.wheel is None else waiver.wheel


class Cause(NamedTuple):
    """What the faults of one finding have in common."""

    rule: str
    severity: Severity
    file: str | None
    message: str
    plural: str
    remedy: str
    reason: str | None  # Why it is waived, if it is.


def merge_faults(cause: Cause, faults: Sequence[Fault]) -> Finding:
    by_member: dict[str, list[Fault]] = {}
    for fault in faults:
        if fault.member is not None:
            by_member.setdefault(fault.member, []).append(fault)
    members = sorted(by_member, key=lambda member: (-by_member[member][0].weight, natural_key(member)))
    evidence = tuple(_evidence(member, by_member[member]) for member in members)
    return Finding(
        rule=cause.rule,
        severity=cause.severity,
        file=cause.file,
        members=tuple(members),
        message=redacted(_message(cause, faults, member_count=len(members))),
        remedy=cause.remedy,
        details=tuple(each.text for each in evidence),
        reason=cause.reason,
        lines=tuple(each.line for each in evidence),
        evidence=evidence,
    )


def _message(cause: Cause, faults: Sequence[Fault], member_count: int) -> str:
    nouns = {fault.noun for fault in faults if fault.noun}
    message = cause.message
    if member_count != 1 and (nouns or cause.plural):
        message = cause.plural or in_plural(message)
    names = {name for fault in faults for name in fault.names}
    message = filled_in(message, names, {symbol for fault in faults for symbol in fault.symbols})
    if not nouns:
        return message
    noun = nouns.pop() if len(nouns) == 1 else "binary"  # Libraries and programs together.
    return f"{counted(member_count, noun)} {message}"


def _evidence(member: str, faults: Sequence[Fault]) -> Evidence:
    by_detail: dict[str, list[Fault]] = {}
    for fault in faults:
        if not fault.symbols:
            by_detail.setdefault(redacted(fault.detail), []).append(fault)
    details = [_with_slices(detail, _some_slices(alike)) for detail, alike in by_detail.items()]
    first = min(faults, key=lambda fault: (fault.line is None, fault.line))
    return Evidence(
        member=member,
        line=first.line,
        details=tuple(filter(None, details)),
        symbols=tuple(sorted({symbol for fault in faults for symbol in fault.symbols})),
        chain=first.chain,
        slices=_some_slices([fault for fault in faults if fault.symbols]),
    )


def _some_slices(faults: Sequence[Fault]) -> tuple[str, ...]:
    """A fat file's slices are named only where they are not all alike."""
    slices = {fault.slice for fault in faults if fault.slice}
    if all(len(slices) == image.out_of for image in slices):
        return ()
    return tuple(sorted(image.arch for image in slices))


def _with_slices(detail: str, architectures: Sequence[str]) -> str:
    if detail and architectures:
        return f"{detail} ({join_words(architectures)})"
    return detail or join_words(architectures)


@dataclass
class RuleRun:
    """One rule's findings, and what the settings did to them."""

    rule: Rule
    findings: list[Finding] = field(default_factory=list)
    used_waivers: set[Waiver] = field(default_factory=set)
    waived: bool = False  # An error or warning was waived.
    lowered: bool = False  # An error or warning was made milder.


@dataclass(frozen=True)
class Judgement:
    report: Report
    runs: Sequence[RuleRun]
    skipped: Sequence[Rule]  # They had something to judge, but `select` or `ignore` switched them off.

    def ran(self, rule_id: str) -> bool:
        return any(run.rule.info.id == rule_id for run in self.runs)


def describe_rules() -> dict[str, RuleInfo]:
    return {rule_id: rule.info for rule_id, rule in all_rules().items()}


def require_known_rules(settings: Settings) -> None:
    """Refuse an id or glob in the settings that matches no rule."""
    known = all_rules()
    waived = [waiver.rule for waiver in settings.waive]
    for pattern in dict.fromkeys([*settings.select, *settings.ignore, *settings.severity, *waived]):
        if not any(matches(rule_id, pattern) for rule_id in known):
            hint = suggestion(pattern, known) or "; `wheelaudit explain` lists the rules"
            raise AuditError(f"unknown rule {pattern!r}{hint}")


def obeys(rule: Rule, pattern: str, release: Release) -> bool:
    """Whether an id or glob in `ignore` or a waiver holds for this rule."""
    if rule.is_comparison(release):
        return pattern.lower() == rule.info.id
    return matches(rule.info.id, pattern)


def judge(release: Release) -> Judgement:
    """Run every rule that has something to judge, and is enabled."""
    possible = [rule for rule in all_rules().values() if rule.can_run(release)]
    enabled = [rule for rule in possible if _is_enabled(rule, release)]
    runs: list[RuleRun] = []
    # Which waivers are unused is known only after every other rule has run.
    for rule in sorted(enabled, key=lambda rule: rule.info.id == UNUSED_WAIVER):
        if rule.info.id == UNUSED_WAIVER:
            release = dataclasses.replace(release, unused_waivers=_unused_waivers(release, runs))
        runs.append(_run(rule, release))

    findings = _in_report_order((finding for run in runs for finding in run.findings), release)
    unwaived = tuple(finding for finding in findings if finding.reason is None)
    report = Report(
        passed=not any_fails(unwaived, release.settings.strict),
        files=tuple(FileDigest(file.name, file.size, file.sha256) for file in release.files),
        findings=unwaived,
        waived=tuple(finding for finding in findings if finding.reason is not None),
    )
    return Judgement(report, runs, skipped=[rule for rule in possible if rule not in enabled])


def _is_enabled(rule: Rule, release: Release) -> bool:
    settings = release.settings
    if any(obeys(rule, pattern, release) for pattern in settings.ignore):
        return False
    return rule.reports_unread or rule.is_comparison(release) or settings.selects(rule.info.id)


def _run(rule: Rule, release: Release) -> RuleRun:
    waivers = WaiverIndex([waiver for waiver in release.settings.waive if obeys(rule, waiver.rule, release)])
    run = RuleRun(rule)
    causes: dict[Cause, list[Fault]] = {}
    for fault in rule.judge(release):
        own_severity = fault.severity or rule.info.severity
        severity = _configured_severity(rule, own_severity, release)
        covering = waivers.covering(fault)
        run.used_waivers.update(covering)
        if covering and own_severity != "note":
            run.waived = True
        elif is_milder(severity, than=own_severity):
            run.lowered = True
        cause = Cause(
            rule=rule.info.id,
            severity=severity,
            file=None if fault.of_release else fault.file,
            message=fault.message,
            plural=fault.plural,
            remedy=fault.remedy,
            reason=covering[0].reason if covering else None,
        )
        causes.setdefault(cause, []).append(fault)
    run.findings = [merge_faults(cause, faults) for cause, faults in causes.items()]
    return run


def _configured_severity(rule: Rule, own: Severity, release: Release) -> Severity:
    """The rule's own entry in `severity`, or else the last glob that matches it."""
    configured = release.settings.severity
    if own == "note" and rule.info.severity != "note":
        return own  # A harmless form of the fault stays harmless when the rule is made stricter.
    if rule.info.id in configured:
        return configured[rule.info.id]
    for pattern, severity in reversed(list(configured.items())):
        if is_milder(severity, than=own) and rule.is_comparison(release):
            continue
        if matches(rule.info.id, pattern):
            return severity
    return own


def _unused_waivers(release: Release, runs: Sequence[RuleRun]) -> list[Waiver]:
    """A waiver of a rule that did not run may still be needed."""
    used = {waiver for run in runs for waiver in run.used_waivers}
    unused = [waiver for waiver in release.settings.waive if waiver not in used]
    return [waiver for waiver in unused if any(obeys(run.rule, waiver.rule, release) for run in runs)]


def _in_report_order(findings: Iterable[Finding], release: Release) -> list[Finding]:
    """By file, as the files were given, and then by severity. Findings about the whole release come last."""
    positions = {file.name: position for position, file in enumerate(release.files)}

    def order(finding: Finding) -> tuple[int, str, int]:
        file = finding.file or ""
        return positions.get(file, len(positions)), file, SEVERITIES.index(finding.severity)

    return sorted(findings, key=order)
