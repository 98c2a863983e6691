"""Whether a wheel's scripts and plugins can be installed and loaded."""

import keyword
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.audit import Audit
from wheelaudit.imports.failures import ImportFailure
from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import audit_rule

_FORM = "write it as `name = package.module:function`, with Python identifiers"
_MALFORMED = {"not-utf-8": "is not UTF-8", "no-equals-sign": "has a line with no `=`"}


class _Flaw(NamedTuple):
    text: str
    remedy: str
    is_certain: bool = True


@audit_rule("entry-point-broken", "error", installed=True)
def entry_point_broken(audit: Audit) -> Iterator[Fault]:
    """Installers refuse a line of `entry_points.txt`, or a script names a module or function that is not there.

    A module that may define any name, as a compiled one may, is trusted, and so is a requirement that was not read.
    In groups other than `console_scripts` and `gui_scripts` it is a warning.
    """
    wheel = audit.distribution
    entry_points = wheel.contents.info.entry_points
    member = f"{wheel.contents.info.folder}/entry_points.txt"
    for malformed in entry_points.malformed:
        yield Fault(
            message=f"pip cannot read the entry points: the file {_MALFORMED[malformed.kind]}",
            remedy=_FORM,
            member=member,
            detail=malformed.text,
            line=malformed.line,
        )

    flaws = [(each, flaw) for each in entry_points.entries if (flaw := _flaw_of_form(each))]
    misformed = {entry_point for entry_point, _ in flaws}
    for failure in audit.failures(ImportFailure):
        is_target = failure.cause.distribution is None and failure.severity != "note"
        if is_target and failure.entry_point and failure.entry_point not in misformed:
            flaws.append((failure.entry_point, _flaw_of_target(failure)))

    for entry_point, flaw in flaws:
        subject = "the script" if entry_point.is_script else f"the {entry_point.group} entry point"
        yield Fault(
            message=f"{subject} {entry_point.name} {flaw.text}",
            remedy=flaw.remedy,
            member=member,
            detail=entry_point.target,
            severity="error" if entry_point.is_script and flaw.is_certain else "warning",
            line=entry_point.line,
        )


def _flaw_of_form(entry_point: EntryPoint) -> _Flaw | None:
    if entry_point.module is None:
        consequence = "pip refuses the wheel" if entry_point.is_script else "it cannot be loaded"
        return _Flaw(f"does not name a module and a function, so {consequence}", _FORM)
    if not entry_point.is_script:
        return None
    if entry_point.attribute is None:
        return _Flaw("names no function, so pip refuses the wheel", _FORM)
    for part in f"{entry_point.module}.{entry_point.attribute}".split("."):
        if not part.isidentifier() or keyword.iskeyword(part):
            return _Flaw(f"cannot start, because {part!r} cannot be a name in Python", _FORM)
    return None


def _flaw_of_target(failure: ImportFailure) -> _Flaw:
    cause, wheel = failure.cause, failure.judged
    is_certain = cause.confidence == "certain"
    owner, _, name = cause.name.rpartition(".")
    if cause.kind == "not-callable":
        return _Flaw(f"calls {cause.name}, which is a module", _FORM)
    if cause.kind in ("name", "standard-name"):
        return _Flaw(f"needs {name}, which {owner} does not define", "correct the entry point", is_certain)

    remedy, lacking = "correct the entry point, or pack the module", "which the wheel lacks"
    if wheel.is_installed:
        remedy, lacking = f"reinstall {wheel.project}, or try another version of it", "which is not installed"
    elif cause.lacked_by is not wheel:
        lacking = "which neither the wheel nor a requirement has"
    module = failure.entry_point.module if failure.entry_point else cause.name
    return _Flaw(f"needs the module {module}, {lacking}", remedy, is_certain)
