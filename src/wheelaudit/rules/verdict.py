"""From a release to its verdict, which says what was left out, and all that the formats show beside it."""

import dataclasses
from collections.abc import Iterable, Iterator

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.resolution import Resolution
from wheelaudit.errors import AuditError
from wheelaudit.inspection import inspect_wheel
from wheelaudit.linking.linkage import SYSTEMS
from wheelaudit.linking.missing import MissingLibrary
from wheelaudit.metadata.requirements import extras_named
from wheelaudit.policy import python_symbols, stdlib
from wheelaudit.provenance.matching import statuses
from wheelaudit.release.model import Release
from wheelaudit.report import WHY_UNREAD, Command, Outcome
from wheelaudit.rules import engine
from wheelaudit.rules.engine import Judgement
from wheelaudit.rules.registry import Rule
from wheelaudit.words import counted, join_words, sorted_unique

_RULES_NAMED = 8
_PROJECTS_NAMED = 20


def outcome_of(command: Command, release: Release, left_out: Iterable[str] = ()) -> Outcome:
    """Run the rules. `left_out` has sentences on what the command itself passed over."""
    judgement = engine.judge(release)
    if judgement.report.passed:
        _require_something_judged(judgement, release)
    unconfirmed = _unconfirmed_comparisons(judgement, release)
    warnings = (*_unknown_projects(release), *left_out, *release.settings.warnings)
    sentences = (
        *unconfirmed.values(),
        *_rules_left_out(judgement, release),
        *_partial_remark(release),
        *_symbols_left_out(judgement, release),
        *_pythons_left_out(judgement, release),
        *_requirements_left_out(release),
        *_left_out_by_resolving(release),
        *_imports_left_out(judgement, release),
        *warnings,
    )
    return Outcome(
        command=command,
        report=dataclasses.replace(judgement.report, left_out=sentences),
        unconfirmed=tuple(unconfirmed),
        warnings=warnings,
        strict=release.settings.strict,
        partial=release.partial,
        rules=engine.describe_rules(),
        paths={file.name: file.path.as_posix() for file in release.files},
        settings_path=release.settings.source,
        has_settings=release.settings.is_stated,
        inspections=tuple(
            inspect_wheel(audit) for audit in release.audits if _is_worth_describing(audit.distribution)
        ),
        size_limits=_size_limits(release),
        matrix=None if release.matrix is None else tuple(release.matrix),
        changes=None if release.changes is None else tuple(release.changes),
        trail=None if release.trail is None else tuple(release.trail),
        attestations=tuple(statuses(release.attestations, release.files)),
        link_trials=tuple(trial for audit in _of_files(release) for trial in audit.link_trials),
        resolved=tuple(each for resolution in _resolutions(release) for each in resolution.tried),
        bisections=tuple(each for resolution in _resolutions(release) for each in resolution.bisections),
    )


def _require_something_judged(judgement: Judgement, release: Release) -> None:
    """That the files could be read is no reason to approve them, unless nothing else was asked."""
    for run in judgement.runs:
        rule = run.rule
        is_wanted = rule.is_comparison(release) or release.settings.selects(rule.info.id)
        is_idle = rule.has_work and not rule.has_work(release)
        if is_wanted and not is_idle and rule.info.id != engine.UNUSED_WAIVER:
            return
    raise AuditError(
        "nothing is left to judge: every rule is ignored, not selected, or needs an input or a setting"
        " that was not given"
    )


def _unconfirmed_comparisons(judgement: Judgement, release: Release) -> dict[str, str]:
    """A sentence for each comparison that was asked for, but whose faults cannot fail the run."""
    sentences = {}
    for rule in judgement.skipped:
        if rule.is_comparison(release):
            sentences[rule.info.id] = f"The comparison {rule.info.id} is switched off."
    for run in judgement.runs:
        if run.rule.is_comparison(release) and (run.waived or run.lowered):
            treatment = "waive" if run.waived else "lower"
            rule_id = run.rule.info.id
            sentences[rule_id] = f"The comparison {rule_id} found faults, which the settings {treatment}."
    return sentences


def _rules_left_out(judgement: Judgement, release: Release) -> Iterator[str]:
    """Settings that made no difference to this run are not mentioned."""
    settings = release.settings
    skipped = [rule for rule in judgement.skipped if not rule.is_comparison(release)]
    if any(not settings.selects(rule.info.id) for rule in skipped):
        yield f"Only some rules were selected: {_listed(settings.select)}."
    if ignored := [pattern for pattern in settings.ignore if _switches_off(pattern, skipped, release)]:
        yield f"Ignored rules: {_listed(ignored)}."
    lowered = [run.rule for run in judgement.runs if run.lowered and not run.rule.is_comparison(release)]
    if lowered:
        yield f"The settings lower the findings of {_listed(rule.info.id for rule in lowered)}."


def _switches_off(pattern: str, skipped: Iterable[Rule], release: Release) -> bool:
    return any(engine.obeys(rule, pattern, release) for rule in skipped)


def _listed(rules: Iterable[str]) -> str:
    return join_words(dict.fromkeys(rules), at_most=_RULES_NAMED)


def _partial_remark(release: Release) -> Iterator[str]:
    if release.partial:
        targets = ", and target blocks were skipped" if release.wheels and release.settings.target else ""
        yield f"With --partial, files may be missing from the release{targets}."


def _unknown_projects(release: Release) -> Iterator[str]:
    """A wrong address answers 404 too."""
    if unknown := [project.name for project in release.index.values() if not project.exists]:
        reading = "" if release.published else ", which was taken for a new project"
        yield f"The index does not know {join_words(unknown)} (HTTP 404){reading}."


def _symbols_left_out(judgement: Judgement, release: Release) -> Iterator[str]:
    if not judgement.ran("symbol-undefined"):
        return
    names: list[str] = []
    for audit in _of_files(release):
        names += [link.home for link in audit.unchecked_links]
        for failure in audit.failures(MissingLibrary):
            if failure.loadable.fit == "native":
                names += [name for name in failure.suspects if name not in SYSTEMS]
    if names:
        yield f"Symbols from {join_words(sorted_unique(names))} were not checked (--with gives a dependency)."


def _pythons_left_out(judgement: Judgement, release: Release) -> Iterator[str]:
    """Those that no table of names covers. A wheel that also admits a known Python was judged on that one."""
    for_imports, for_symbols = [], []
    for wheel in release.wheels:
        if wheel.contents.kind == "sdist":
            continue
        if not any(stdlib.is_covered(python.version) for python in wheel.pythons):
            for_imports += _interpreters(wheel)
        for system in {loadable.platform.system for loadable in wheel.native}:
            if not any(python_symbols.is_covered(python, system) for python in wheel.pythons):
                for_symbols += _interpreters(wheel)

    for subject, rule_id, interpreters in (
        ("Imports from the standard library", "import-undeclared", for_imports),
        ("Symbols of the C API", "symbol-undefined", for_symbols),
    ):
        if interpreters and judgement.ran(rule_id):
            yield f"{subject} were not checked for {join_words(sorted_unique(interpreters))} (no table of names)."


def _interpreters(wheel: Distribution) -> list[str]:
    """The oldest CPython 3 that it admits, or else its tags if they are all for other interpreters."""
    if wheel.pythons:
        return [f"Python {wheel.pythons[0]}"]
    tags = wheel.parts.pythons
    return [] if any(tag.startswith(("cp3", "py3")) for tag in tags) else list(tags)


def _requirements_left_out(release: Release) -> Iterator[str]:
    untried = sorted_unique(name for audit in release.audits for name in _untried_requirements(audit))
    if untried and not release.settings.resolve:
        yield f"Not tried with {join_words(untried)} (--resolve tries the oldest and newest versions)."


def _untried_requirements(audit: Audit) -> set[str]:
    wheel = audit.distribution
    if not wheel.contents.is_wheel:
        return set()
    plain = {line.name for line in wheel.requirements if not extras_named(line)}
    return {name for name in plain if not any(environment.find(name) for environment in audit.environments)}


def _left_out_by_resolving(release: Release) -> Iterator[str]:
    resolutions = _resolutions(release)
    tried = [each for resolution in resolutions for each in resolution.tried]
    unread = [pair for each in tried for pair in each.unread.items()]
    read = {project for each in tried for project in each.versions}
    for reason, why in WHY_UNREAD.items():
        if names := sorted_unique(project for project, its_reason in unread if its_reason == reason):
            where = " in some environments" if read.issuperset(names) else ""
            yield f"Not checked{where}: {join_words(names, at_most=_PROJECTS_NAMED)} ({why})."
    if targets := sorted_unique(each for resolution in resolutions for each in resolution.unresolved):
        listed = join_words(targets, at_most=_PROJECTS_NAMED)
        yield f"Not checked: the requirements on {listed} (uv cannot resolve for that)."


def _resolutions(release: Release) -> list[Resolution]:
    return [audit.resolution for audit in release.audits if audit.resolution]


def _imports_left_out(judgement: Judgement, release: Release) -> Iterator[str]:
    if not judgement.ran("module-missing"):
        return
    followed = [each for audit in release.audits for each in audit.imports.followed.values()]
    compiled = {module for each in followed for module in each.compiled_modules}
    cut_short = sorted_unique(module for each in followed for module in each.cut_short_modules)
    untried = {module for each in followed for module in each.untried_modules}
    parts = []
    if compiled:
        parts.append(counted(len(compiled), "compiled module"))
    if cut_short:
        parts.append(f"all of {join_words(cut_short)} (unreadable, or past a limit)")
    if untried:
        parts.append(f"{counted(len(untried), 'module')} that no package imports (past a limit)")
    if parts:
        yield f"Imports were not followed into {', or into '.join(parts)}."


def _of_files(release: Release) -> list[Audit]:
    return [audit for audit in release.audits if not audit.distribution.is_installed]


def _is_worth_describing(distribution: Distribution) -> bool:
    """Of an environment, the reports draw only the distributions with device code."""
    has_device_code = any(
        member.binary and member.binary.device_code for member in distribution.contents.members
    )
    return has_device_code or not distribution.is_installed


def _size_limits(release: Release) -> dict[str, int]:
    return {
        wheel.name: limit
        for wheel in release.wheels
        if not wheel.is_installed and (limit := _size_limit(wheel))
    }


def _size_limit(wheel: Distribution) -> int | None:
    """The tightest that applies to the whole file."""
    limits = [block.max_size for block in wheel.expectations if block.max_size and not block.member]
    if not wheel.settings.ignores("pypi-size"):
        limits.append(wheel.settings.pypi_size_limit)
    return min(limits, default=None)
