"""Whether the imports that a wheel's packages and scripts always run can succeed."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.supply import Shortfall, Supply
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.python.absence import Absent, absent_imports, optional_and_absent
from wheelaudit.python.effects import Effects
from wheelaudit.python.graph import ModuleGraph
from wheelaudit.python.tree import top_of
from wheelaudit.python.walk import Unresolved
from wheelaudit.rules.faults import Fault, reached_fault
from wheelaudit.rules.registry import audit_rule, wheel_rule
from wheelaudit.words import VersionTuple, format_version


class _BadImport(NamedTuple):
    found: Unresolved
    name: str
    clause: str  # What is wrong with it, as in "imports NAME, which ...".
    remedy: str
    severity: Severity


@audit_rule("module-missing", "error", installed=True)
def module_missing(audit: Audit) -> Iterator[Fault]:
    """Importing a package, or running a script, imports a module of the wheel's own that is not in it.

    Only unconditional imports are followed. Names that an `__init__` defines, submodules of extension modules,
    aliases in `sys.modules`, a changed `__path__` and namespace packages do not count. It is a note where an
    import hook, a `.pth` file or a requirement may supply the name. It is a warning where only an extension
    module may, or a hook that nothing is seen to call.
    """
    wheel = audit.distribution
    absences = list(absent_imports(wheel.modules))
    if not absences:
        return
    supplies = [Supply(wheel, environment) for environment in audit.fullest_environments]
    yield from _faults(
        _missing_module(absent, wheel, supply)
        for supply in supplies
        for absent in absences
        if not supply.given_has(absent.found.name)
    )


def _missing_module(absent: Absent, wheel: Distribution, supply: Supply) -> _BadImport:
    found, doubt = absent
    severity: Severity = "error"
    clause = "which the wheel lacks"
    remedy = "pack it: check which packages the build back end finds, and that each extension was built"
    if wheel.contents.kind == "installed":
        clause, remedy = "which is not installed", f"reinstall {wheel.project}, or try another version of it"
    if found.name.startswith("."):
        clause = "which leads out of the top-level package"
        remedy = "import it by its full name, or pack the package that should be above it"
    elif requirement := supply.may_share_folder(found.name):
        severity = "note"
        clause += f", though {requirement} may install it"
        remedy = f"to settle it, pass --with a wheel of {requirement}"
    elif doubt and doubt.kind == "attribute":
        severity = "note"
        clause += f", though it may be a name that a call adds to {doubt.module}"
    elif doubt and doubt.kind == "hook":
        severity = "note"
        clause += f", though {doubt.module} may supply it through the import system"
    elif doubt and doubt.kind == "unused hook":
        severity = "warning"
        clause += f", unless something calls on {doubt.module} to supply it through the import system"
    elif doubt:
        severity = "note" if doubt.kind == "stub" else "warning"
        clause += f", unless the extension module {doubt.module} makes it"
    return _BadImport(found, found.name, clause=clause, remedy=remedy, severity=severity)


@wheel_rule("extension-missing", "warning")
def extension_missing(wheel: Distribution) -> Iterator[Fault]:
    """A wheel for one platform has no compiled code, and tries to import a module of its own that is not in it.

    An optional extension failed to compile, and the build went on without it. Users get the slow fallback, and
    no sign of why.
    """
    has_compiled_code = wheel.loadables or wheel.modules.tree.has_extensions
    if has_compiled_code or not any(platform.format for platform in wheel.platforms):
        return
    graph = wheel.modules
    for reach in graph.reached.values():
        for name, line in optional_and_absent(graph, reach.module):
            yield reached_fault(
                reach,
                message=f"tries to import {NAMES}, but this platform's wheel has no compiled code",
                remedy="see the build log for a failed compilation, or tag the wheel `py3-none-any`",
                line=line,
                names=[name],
            )


@audit_rule("import-undeclared", "warning", installed=True)
def import_undeclared(audit: Audit) -> Iterator[Fault]:
    """Importing a package, or running a script, imports something that nothing is sure to supply.

    It is not the wheel's own, nor in the standard library of each admitted Python, nor a requirement's. It is
    only noted where a requirement may well bring it. With `--with` for the requirements, the answer is exact.
    """
    wheel = audit.distribution
    if all(tag[2:3] == "2" for tag in wheel.parts.pythons) and wheel.contents.is_wheel:
        return iter(())  # Python 2 has another standard library, and implicit relative imports.
    graph = wheel.modules
    first_imports: dict[str, Unresolved] = {}
    for found in graph.walk.outside.values():
        first_imports.setdefault(top_of(found.name), found)

    supplies = [Supply(wheel, environment) for environment in audit.fullest_environments]
    effects = Effects(graph)
    undeclared = []
    for supply, (name, found) in itertools.product(supplies, first_imports.items()):
        shortfall = supply.shortfall(name)
        if shortfall is None:
            continue
        if shortfall.kind == "absent" and _may_be_supplied_by_hand(graph, effects, name, found):
            continue
        # Where the wheel has a part of the namespace, only the whole name says what is lacking.
        bad = _undeclared_import(graph, found.name if graph.tree.find(name) else name, found, shortfall)
        if wheel.contents.kind == "installed":
            # Most of an environment's scripts are never run.
            severity = "note" if found.importer.script else bad.severity
            bad = bad._replace(remedy="install the project that has it", severity=severity)
        undeclared.append(bad)
    return _faults(undeclared)


def _may_be_supplied_by_hand(graph: ModuleGraph, effects: Effects, name: str, found: Unresolved) -> bool:
    """Whether the wheel registers the name, or puts a folder that has it on the search path."""
    earlier = effects.after(found.modules_before)
    if name in earlier.aliases or found.name in earlier.aliases:
        return True
    changes_search = earlier.may_change_search or graph.tree.pth_file
    return bool(changes_search) and graph.tree.has_anywhere(name)


def _undeclared_import(graph: ModuleGraph, name: str, found: Unresolved, shortfall: Shortfall) -> _BadImport:
    where = f" on Python {_version_range(shortfall.pythons)}" if shortfall.pythons else ""
    remedy = "add it to the requirements, or import it only where it is needed"
    severity: Severity = "note"
    if shortfall.kind == "indirect":
        clause = f"which only a requirement of a requirement supplies{where}"
    elif shortfall.kind == "unknown":
        clause = f"which no requirement is known to supply{where}"
        remedy = "add it to the requirements, or pass --with to settle what they hold"
    elif shortfall.extra:
        clause = f"which only the extra `{shortfall.extra}` supplies{where}"
        # A script or a side package may well be meant for those who ask for the extra.
        if not found.importer.script and graph.is_named_for_project(found.importer.root):
            severity = "warning"
    else:
        clause = f"which neither a requirement nor the standard library supplies{where}"
        severity = "warning"
    return _BadImport(found, name, clause=clause, remedy=remedy, severity=severity)


def _version_range(versions: tuple[VersionTuple, ...]) -> str:
    first, last = format_version(versions[0]), format_version(versions[-1])
    return first if first == last else f"{first} to {last}"


def _faults(imports: Iterable[_BadImport]) -> Iterator[Fault]:
    """One for each module and cause, at the first of its imports."""
    groups: dict[tuple[str, str, Severity], list[_BadImport]] = {}
    for bad in imports:
        groups.setdefault((bad.found.importer.module.name, bad.clause, bad.severity), []).append(bad)
    for group in groups.values():
        first = group[0]
        yield reached_fault(
            first.found.importer,
            message=f"imports {NAMES}, {first.clause}",
            remedy=first.remedy,
            line=first.found.line,
            names=list(dict.fromkeys(bad.name for bad in group)),
            severity=first.severity,
        )


@wheel_rule("module-unread", "warning", installed=True, reports_unread=True)
def module_unread(wheel: Distribution) -> Iterator[Fault]:
    """A module that is always imported was not read, so what it imports was not followed.

    It is over a limit on the size of Python files, or its coding line names a codec that Python does not come
    with.
    """
    damaged = {problem.member for problem in wheel.contents.errors}
    for reach in wheel.modules.reached.values():
        module = reach.module
        if module.kind != "source" or module.member in damaged:
            continue
        if module.source is None:
            most, in_all = limits.SOURCE_SIZE, limits.SOURCES_SIZE
            reason = f"the limits are {most.describe(most.maximum)} a file and {in_all.describe(in_all.maximum)} in all"
            remedy = "move large tables into data files, or waive this"
        elif wheel.modules.survey_of(module).unknown_encoding:
            reason = "the coding line names an unknown codec"
            remedy = "correct the coding line, or waive this if a requirement registers the codec"
        else:
            continue
        yield reached_fault(reach, message=f"was not read: {reason}", remedy=remedy)
