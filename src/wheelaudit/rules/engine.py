"""Run the rules, and apply the settings to what they find: selection, severities and waivers.

A comparison that the command or an option asked for obeys only settings that give its exact id. No `select`
and no glob can switch it off, waive it or lower it.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wheelaudit.errors import AuditError
from wheelaudit.findings import SEVERITIES, Finding, Severity, any_fails, is_milder
from wheelaudit.names import matches
from wheelaudit.release.model import Release
from wheelaudit.report import FileDigest, Report, RuleInfo
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.merging import Cause, merge_faults
from wheelaudit.rules.registry import Rule, all_rules
from wheelaudit.rules.waivers import WaiverIndex
from wheelaudit.settings import Settings, Waiver
from wheelaudit.words import suggestion

UNUSED_WAIVER = "unused-waiver"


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
            file=fault.file,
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
