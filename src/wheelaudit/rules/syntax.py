"""Whether the Pythons that a wheel admits can compile its modules."""

import dataclasses
from collections.abc import Iterator

from wheelaudit import limits
from wheelaudit.audit import Audit
from wheelaudit.findings import Severity
from wheelaudit.imports.code import Code, code_of
from wheelaudit.imports.starts import inner_modules, is_optional_part
from wheelaudit.imports.syntax import NewSyntax
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.imports import import_faults, shortened
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import VersionTuple, counted, format_size, format_version

_OLDEST_IN_USE = (3, 6)  # Anything older is admitted by neglect, and hardly anyone meets the failure.
_ASYNC_IS_RESERVED = (3, 7)  # Older Pythons take code that the host refuses.


@audit_rule("syntax-too-new", "error", installed=True)
def syntax_too_new(audit: Audit) -> Iterator[Fault]:
    """A module uses syntax that the oldest Python of the tags and Requires-Python refuses.

    It is an error in a module that is always imported, and a warning in the rest of the package's own code.
    Syntax of 3.6 or older is always a warning. Tests, templates, vendored code and modules behind a test of
    Python's version are left alone. With no floor, the oldest Python that is still supported counts.
    """
    wheel = audit.distribution
    faults = [fault for fault in import_faults(audit, "too-new") if fault.severity != "note"]
    states_floor = wheel.has_python_floor or (wheel.pythons and wheel.fields.get("requires_python"))
    if wheel.contents.is_wheel and states_floor:
        told = {fault.member for fault in faults}
        faults += [
            fault
            for fault in _beyond_the_imports(audit, wheel.pythons[0].version)
            if fault.member not in told
        ]
    # The newest syntax of all decides which floor would be true.
    floors = [fault.remedy for fault in faults if "Requires-Python" in fault.remedy]
    highest = max(floors, key=lambda remedy: (len(remedy), remedy), default="")
    return (
        dataclasses.replace(fault, remedy=highest) if fault.remedy in floors else fault for fault in faults
    )


def _beyond_the_imports(audit: Audit, oldest: VersionTuple) -> Iterator[Fault]:
    """For a floor that is older than any Python whose imports are followed, and in the modules that none reached."""
    wheel, imports = audit.distribution, audit.imports
    always = {
        name: each for name, each in imports.reached.items() if each.chain and each.start.kind != "module"
    }
    for reached in always.values():
        if (
            reached.code
            and not reached.member.endswith(".pyx")
            and (syntax := reached.code.new_syntax(oldest))
        ):
            is_essential = syntax.needs > _OLDEST_IN_USE and reached.start.stakes(wheel) == "essential"
            if syntax.needs <= min(machine.python.version for machine in audit.environments[0].machines):
                fault = _too_new(reached.member, syntax, oldest, "error" if is_essential else "warning")
                yield dataclasses.replace(fault, chain=shortened(reached.chain or ()))

    size = skipped = 0
    for name, path in inner_modules(wheel):
        if name in always or is_optional_part(name):
            continue
        member = wheel.modules.files[path]
        size += 0 if name in imports.reached else member.size
        if size > limits.UNREACHED_SOURCES_SIZE.maximum:
            skipped += 1
            continue
        code = code_of(wheel, member)
        syntax = code.new_syntax(oldest) if isinstance(code, Code) else None
        if syntax and not imports.is_chosen_by_code(name):
            yield _too_new(member.name, syntax, oldest, "warning")
    if skipped:
        limit = format_size(limits.UNREACHED_SOURCES_SIZE.maximum)
        yield Fault(
            message=(
                f"the search for newer syntax left out {counted(skipped, 'module')} that no import is "
                f"sure to reach, past its limit of {limit}"
            ),
            remedy=f"run `python -m compileall` on the package with Python {format_version(oldest)}",
            severity="note",
        )


def _too_new(member: str, syntax: NewSyntax, oldest: VersionTuple, severity: Severity) -> Fault:
    return Fault(
        message=f"uses syntax that Python {format_version(oldest)} refuses, so the import fails there",
        remedy=f"write it in older syntax, or set Requires-Python to >={format_version(syntax.needs)}",
        member=member,
        detail=f"{syntax.description} needs Python {format_version(syntax.needs)}",
        noun="module",
        severity=severity,
        line=syntax.line,
    )


@audit_rule("syntax-invalid", "error", installed=True)
def syntax_invalid(audit: Audit) -> Iterator[Fault]:
    """No Python can compile a module that is imported.

    Each of the wheel's own modules that its packages and scripts import is compiled in full. It is a warning in
    another public module.
    """
    pythons = audit.distribution.pythons
    return (
        import_faults(audit, "invalid") if pythons and pythons[-1].version >= _ASYNC_IS_RESERVED else iter(())
    )
