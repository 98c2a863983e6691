"""Run the rules, and apply the settings to what they find: selection, severities and waivers."""

import dataclasses
from collections.abc import Iterable, Sequence

from wheelaudit.errors import AuditError
from wheelaudit.findings import SEVERITIES, Finding, Severity, any_fails
from wheelaudit.names import matches
from wheelaudit.release.model import Release
from wheelaudit.report import FileDigest, Report, RuleInfo
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.merging import Cause, merge_faults
from wheelaudit.rules.registry import Rule, all_rules
from wheelaudit.rules.waivers import WaiverIndex
from wheelaudit.settings import Settings, Waiver
from wheelaudit.words import suggestion

_UNUSED_WAIVER = "unused-waiver"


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


def is_enabled(rule: Rule, settings: Settings) -> bool:
    """Whether `select` and `ignore` leave the rule on."""
    if settings.ignores(rule.info.id):
        return False
    if not settings.select or rule.reports_unread:
        return True
    return any(matches(rule.info.id, pattern) for pattern in settings.select)


def judge(release: Release) -> Report:
    """Run every rule that is enabled and has its input."""
    settings = release.settings
    rules = [rule for rule in all_rules().values() if rule.can_run(release) and is_enabled(rule, settings)]
    findings: list[Finding] = []
    used: set[Waiver] = set()
    # Which waivers are unused is known only after every other rule has run.
    for rule in sorted(rules, key=lambda rule: rule.info.id == _UNUSED_WAIVER):
        if rule.info.id == _UNUSED_WAIVER:
            release = dataclasses.replace(release, unused_waivers=_unused_waivers(settings, rules, used))
        rule_findings, rule_waivers = _run(rule, release)
        findings += rule_findings
        used.update(rule_waivers)
    findings = _in_report_order(findings, release)
    unwaived = tuple(finding for finding in findings if finding.reason is None)
    return Report(
        passed=not any_fails(unwaived, settings.strict),
        files=tuple(FileDigest(file.name, file.size, file.sha256) for file in release.files),
        findings=unwaived,
        waived=tuple(finding for finding in findings if finding.reason is not None),
    )


def _run(rule: Rule, release: Release) -> tuple[list[Finding], list[Waiver]]:
    """The rule's findings, and the waivers that covered some of them."""
    settings = release.settings
    waivers = [waiver for waiver in settings.waive if matches(rule.info.id, waiver.rule)]
    index = WaiverIndex(waivers)
    configured = _configured_severity(rule, settings)
    causes: dict[Cause, list[Fault]] = {}
    used: set[int] = set()
    for fault in rule.judge(release):
        covering = index.covering(fault)
        used.update(covering)
        cause = Cause(
            rule=rule.info.id,
            severity=_severity(rule, fault, configured),
            file=fault.file,
            message=fault.message,
            plural=fault.plural,
            remedy=fault.remedy,
            reason=waivers[covering[0]].reason if covering else None,
        )
        causes.setdefault(cause, []).append(fault)
    findings = [merge_faults(cause, faults) for cause, faults in causes.items()]
    return findings, [waivers[position] for position in used]


def _configured_severity(rule: Rule, settings: Settings) -> Severity | None:
    """The rule's own entry in `severity`, or else the last glob that matches it."""
    if rule.info.id in settings.severity:
        return settings.severity[rule.info.id]
    for pattern, severity in reversed(list(settings.severity.items())):
        if matches(rule.info.id, pattern):
            return severity
    return None


def _severity(rule: Rule, fault: Fault, configured: Severity | None) -> Severity:
    if fault.severity == "note" and rule.info.severity != "note":
        return "note"  # A harmless form of the fault stays harmless when the rule is made stricter.
    return configured or fault.severity or rule.info.severity


def _unused_waivers(settings: Settings, rules: Sequence[Rule], used: set[Waiver]) -> list[Waiver]:
    """A waiver of a rule that did not run may still be needed."""
    return [
        waiver
        for waiver in settings.waive
        if waiver not in used and any(matches(rule.info.id, waiver.rule) for rule in rules)
    ]


def _in_report_order(findings: Iterable[Finding], release: Release) -> list[Finding]:
    """By file, as the files were given, and then by severity. Findings about the whole release come last."""
    positions = {file.name: position for position, file in enumerate(release.files)}

    def order(finding: Finding) -> tuple[int, str, int]:
        file = finding.file or ""
        return positions.get(file, len(positions)), file, SEVERITIES.index(finding.severity)

    return sorted(findings, key=order)
