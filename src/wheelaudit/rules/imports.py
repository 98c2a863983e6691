"""Whether a wheel's packages, scripts and public modules can be imported."""

from collections.abc import Iterator, Sequence

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.resolution import Resolution
from wheelaudit.failures import NAMES
from wheelaudit.imports.failures import Cause, ImportFailure, Kind
from wheelaudit.rules.faults import Fault, packing_remedy
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import format_version

_LONGEST_CHAIN = 6
_LAST_LINKS = 4
_CHAIN_ENDS_IN_NAME = ("module", "standard-module", "above-top", "undeclared", "extra", "indirect")
_LONGEST_DETAIL = 120
_IN_THE_SOURCE_TEXT = ("invalid", "unread")  # The same on every system, even if only some import the file.

_REMEDIES: dict[Kind, str] = {
    "standard-module": "require a backport, or import it only where it exists",
    "above-top": "import it by its full name, or pack the package that should be above it",
    "bytecode": "pack its source, or tag the wheel for the one Python that wrote it",
    "undeclared": "add it to the requirements, or import it only where it is needed",
    "extra": "require it without the extra, or import it only where it is needed",
    "indirect": "add it to the requirements, or import it only where it is needed",
    "name": "define it, or correct the import",
    "standard-name": "use it only where it exists",
    "cycle": "import it inside the function that needs it, or define it before the import that leads back",
    "undefined": "define or import it. In an annotation, quote it or add `from __future__ import annotations`",
    "union": "use `typing.Union`, or in annotations add `from __future__ import annotations`",
    "quoted-union": "quote the whole annotation",
    "subscript": "use the generic from `typing`, or in annotations add `from __future__ import annotations`",
    "raise": "remove the cause, or keep the wheel from those users with its tags or Requires-Python",
    "metadata": "ask for the name that the project is installed under, or require that project",
    "library": "pack it, or correct the path",
    "invalid": "correct the file, and save it as UTF-8",
    "unread": "move large tables into data files, correct a coding line, or waive this",
}


def import_failures(audit: Audit, *kinds: Kind) -> Iterator[ImportFailure]:
    """Those in a script's own target are `entry-point-broken`."""
    damaged = {error.member for error in audit.distribution.contents.errors}
    for failure in audit.failures(ImportFailure):
        cause = failure.cause
        if cause.kind in kinds and cause.distribution and cause.member not in damaged:
            yield failure


def import_faults(audit: Audit, *kinds: Kind) -> Iterator[Fault]:
    for failure in import_failures(audit, *kinds):
        yield import_fault(failure, import_remedy(failure, audit.resolution))


def import_fault(failure: ImportFailure, remedy: str) -> Fault:
    return Fault(
        message=failure.message,
        remedy=remedy,
        failure=failure,
        member=failure.cause.member,
        line=failure.cause.line,
        detail=failure.detail[:_LONGEST_DETAIL],
        chain=_chain(failure),
        noun="module",
        names=failure.names if NAMES in failure.message else (),
        severity=failure.severity,
    )


def _chain(failure: ImportFailure) -> tuple[str, ...]:
    cause, entry_point = failure.cause, failure.entry_point
    links = shortened([name for name in cause.chain if name])
    if entry_point:
        links = (f"the {'script' if entry_point.is_script else 'entry point'} {entry_point.name}", *links)
    return (*links, cause.name) if cause.kind in _CHAIN_ENDS_IN_NAME else links


def shortened(chain: Sequence[str]) -> tuple[str, ...]:
    """A long chain loses its middle."""
    return (chain[0], "...", *chain[-_LAST_LINKS:]) if len(chain) > _LONGEST_CHAIN else tuple(chain)


def import_remedy(failure: ImportFailure, resolution: Resolution | None) -> str:
    cause, judged = failure.cause, failure.judged
    others = [each for each in (cause.lacked_by, cause.distribution) if each and each is not judged]
    culprit = others[0] if others else None
    if judged.is_installed:
        return _remedy_for_user(cause, judged, culprit)
    if cause.confidence == "possible" and cause.kind != "indirect":
        if resolution:
            return "nothing, if a requirement that was not checked supplies it"
        return "to settle it, pass --resolve, or --with wheels of the requirements"
    if culprit and resolution and culprit is cause.lacked_by and resolution.found_none_of(culprit.project):
        return f"correct the import: no release of {culprit.project} that was tried has it"
    if culprit:
        return f"require a version of {culprit.project} with which it works"
    if failure.failing_systems and cause.kind not in _IN_THE_SOURCE_TEXT:
        return "use it only on the systems that have it, or name the supported ones in the classifiers"
    if cause.kind in ("module", "data"):
        return packing_remedy(judged)
    true_range = _true_requires_python(failure)
    return _REMEDIES[cause.kind] + (f", or set Requires-Python to {true_range}" if true_range else "")


def _remedy_for_user(cause: Cause, judged: Distribution, culprit: Distribution | None) -> str:
    project = (culprit or judged).project
    if cause.is_whole_package:
        return "install the project that has it"
    if cause.kind == "too-new":
        return f"use Python {format_version(cause.needs)} or later, or an older version of {project}"
    if cause.kind in ("standard-module", "standard-name", "union", "subscript", "bytecode"):
        return f"use another Python, or another version of {project}"
    user = cause.distribution or judged
    if cause.lacked_by and cause.lacked_by is not user:
        return f"install versions of {user.project} and {cause.lacked_by.project} that go together"
    return f"reinstall {user.project}, or try another version of it"


def _true_requires_python(failure: ImportFailure) -> str:
    """Empty if no range would help."""
    failing = failure.failing_pythons
    working = sorted({machine.python.version for machine in failure.tried} - {*failing})
    if not failing or not working:
        return ""
    clauses = [f">={format_version(working[0])}"]
    clauses += [f"!={format_version(each)}.*" for each in failing if working[0] < each < working[-1]]
    clauses += [f"<{format_version(each)}" for each in failing if each > working[-1]][:1]
    return ",".join(clauses)


@audit_rule("module-missing", "error", installed=True)
def module_missing(audit: Audit) -> Iterator[Fault]:
    """An import needs a module that the wheel, a dependency or one of the admitted Pythons lacks.

    It is an error if it stops the project's own package or a script, and a warning if it stops another public
    module. An import under a handler, or in a branch that may not be taken, is no fault. Where a hook or a
    requirement that was not read may supply the module, it is a warning or a note.
    """
    return import_faults(audit, "module", "standard-module", "above-top", "bytecode")


@audit_rule("name-missing", "error", installed=True)
def name_missing(audit: Audit) -> Iterator[Fault]:
    """An import needs a name that a module does not have, or in an import cycle does not have yet.

    The module may be the wheel's own, a dependency's or a standard one. Names that `globals()`, `setattr`, `exec` or
    an extension module may make are trusted. Behind a module's `__getattr__` it is a warning, and only if nothing
    in that package spells the name.
    """
    return import_faults(audit, "name", "standard-name", "cycle")


@audit_rule("import-fails", "error", installed=True)
def import_fails(audit: Audit) -> Iterator[Fault]:
    """Code that runs at import is certain to raise an error.

    It uses a name that is not defined, such as one that is imported only for type checkers, in an annotation that
    is evaluated. Or it writes `int | None` for Python 3.9, reaches a `raise`, or asks for the version of a project
    that is not installed.
    """
    return import_faults(audit, "undefined", "union", "quoted-union", "subscript", "raise", "metadata")


@audit_rule("data-missing", "error", installed=True)
def data_missing(audit: Audit) -> Iterator[Fault]:
    """An import opens a file of the package that is not packed.

    The path is made from `__file__`, or through `importlib.resources` or `pkgutil`. It is a warning if a function
    opens it. A path that is tested first, written, or opened under a handler is no fault.
    """
    return import_faults(audit, "data")


@audit_rule("import-undeclared", "error", installed=True)
def import_undeclared(audit: Audit) -> Iterator[Fault]:
    """An import needs a package that no requirement supplies.

    It is an error where nothing can supply it, since every requirement was read or there is none. If only a table
    of popular projects says so, it is a warning, and if a requirement may well bring it, a note. With `--resolve`
    the answer is exact. For a script it is at most a warning, and for another public module a note.
    """
    return import_faults(audit, "undeclared", "extra", "indirect")


@audit_rule("extension-missing", "warning")
def extension_missing(audit: Audit) -> Iterator[Fault]:
    """A wheel for one platform has no compiled code, and tries to import a module of its own that is not in it.

    An optional extension failed to compile, and the build went on without it. Users get the slow fallback, and
    no sign of why.
    """
    wheel = audit.distribution
    has_compiled_code = wheel.loadables or any(path.endswith((".so", ".pyd")) for path in wheel.modules.files)
    if has_compiled_code or not any(platform.format for platform in wheel.platforms):
        return
    handled = (cause for followed in audit.imports.followed.values() for cause in followed.handled)
    by_site = {cause.site: cause for cause in handled if cause.kind == "module" and cause.lacked_by is wheel}
    for cause in by_site.values():
        yield Fault(
            message=f"tries to import {NAMES}, but this platform's wheel has no compiled code",
            remedy="see the build log for a failed compilation, or tag the wheel `py3-none-any`",
            member=cause.member,
            line=cause.line,
            chain=(*shortened(cause.chain), cause.name),
            noun="module",
            names=(cause.name,),
        )


@audit_rule("module-unread", "warning", installed=True, reports_unread=True)
def module_unread(audit: Audit) -> Iterator[Fault]:
    """A module that is always imported was not read, so what it imports was not followed.

    It is over a limit on the size of Python files, or its coding line names a codec that Python does not come
    with.
    """
    own = {reached.member for reached in audit.imports.reached.values()}
    return (fault for fault in import_faults(audit, "unread") if fault.member in own)
