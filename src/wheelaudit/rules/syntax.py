"""Whether the Pythons that a wheel admits can compile its modules."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.imports.code import Code, code_of
from wheelaudit.imports.following import Reached
from wheelaudit.imports.starts import inner_modules, is_optional_part
from wheelaudit.imports.syntax import NewSyntax
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.imports import import_failures, import_fault, import_faults, import_remedy, shortened
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import counted, format_size, format_version

_OLDEST_IN_USE = (3, 6)  # Anything older is admitted by neglect, and hardly anyone meets the failure.
_ASYNC_IS_RESERVED = (3, 7)  # Older Pythons take code that the host refuses.


class _Use(NamedTuple):
    """Newer syntax in a module that no followed import fails on."""

    member: str
    syntax: NewSyntax
    severity: Severity = "warning"
    chain: tuple[str, ...] = ()


@audit_rule("syntax-too-new", "error", installed=True)
def syntax_too_new(audit: Audit) -> Iterator[Fault]:
    """A module uses syntax that the oldest Python of the tags and Requires-Python refuses.

    It is an error in a module that is always imported, and a warning in the rest of the package's own code.
    Syntax of 3.6 or older is always a warning. Tests, templates, vendored code and modules behind a test of
    Python's version are left alone. With no floor, the oldest Python that is still supported counts.
    """
    wheel = audit.distribution
    failures = [failure for failure in import_failures(audit, "too-new") if failure.severity != "note"]
    uses: list[_Use] = []
    skipped = 0
    states_floor = wheel.has_python_floor or (wheel.pythons and wheel.fields.get("requires_python"))
    if wheel.contents.is_wheel and states_floor:
        elsewhere, skipped = _uses_in_other_modules(audit)
        failing = {failure.cause.member for failure in failures}
        uses = [use for use in (*_uses_in_imported_modules(audit), *elsewhere) if use.member not in failing]

    # The newest syntax of all decides which floor would be true.
    own = [failure for failure in failures if failure.cause.distribution is wheel and not wheel.is_installed]
    floors = [failure.cause.needs for failure in own] + [use.syntax.needs for use in uses]
    remedy = (
        f"write it in older syntax, or set Requires-Python to >={format_version(max(floors, default=()))}"
    )

    for failure in failures:
        yield import_fault(failure, remedy if failure in own else import_remedy(failure, audit.resolution))
    for use in uses:
        yield Fault(
            message=f"uses syntax that Python {_oldest(wheel)} refuses, so the import fails there",
            remedy=remedy,
            member=use.member,
            detail=f"{use.syntax.description} needs Python {format_version(use.syntax.needs)}",
            noun="module",
            severity=use.severity,
            line=use.syntax.line,
            chain=use.chain,
        )
    if skipped:
        limit = format_size(limits.UNREACHED_SOURCES_SIZE.maximum)
        yield Fault(
            message=(
                f"the search for newer syntax left out {counted(skipped, 'module')} that no import is "
                f"sure to reach, past its limit of {limit}"
            ),
            remedy=f"run `python -m compileall` on the package with Python {_oldest(wheel)}",
            severity="note",
        )


def _oldest(wheel: Distribution) -> str:
    return format_version(wheel.pythons[0].version)


def _is_always_imported(reached: Reached) -> bool:
    return bool(reached.chain) and reached.start.kind != "module"


def _uses_in_imported_modules(audit: Audit) -> Iterator[_Use]:
    """For a floor that is older than any Python whose imports are followed."""
    wheel = audit.distribution
    for reached in filter(_is_always_imported, audit.imports.reached.values()):
        if not reached.code or reached.member.endswith(".pyx"):
            continue
        syntax = reached.code.new_syntax(wheel.pythons[0].version)
        if syntax and all(syntax.needs <= each.python.version for each in audit.environments[0].machines):
            is_essential = syntax.needs > _OLDEST_IN_USE and reached.start.stakes(wheel) == "essential"
            yield _Use(
                reached.member, syntax, "error" if is_essential else "warning", shortened(reached.chain or ())
            )


def _uses_in_other_modules(audit: Audit) -> tuple[list[_Use], int]:
    """With the number of modules that were past the limit."""
    wheel, imports = audit.distribution, audit.imports
    uses = []
    size = skipped = 0
    for name, path in inner_modules(wheel):
        reached = imports.reached.get(name)
        if (reached and _is_always_imported(reached)) or is_optional_part(name):
            continue
        member = wheel.modules.files[path]
        size += 0 if reached else member.size
        if size > limits.UNREACHED_SOURCES_SIZE.maximum:
            skipped += 1
            continue
        code = code_of(wheel, member)
        syntax = code.new_syntax(wheel.pythons[0].version) if isinstance(code, Code) else None
        if syntax and not imports.is_chosen_by_code(name):
            uses.append(_Use(member.name, syntax))
    return uses, skipped


@audit_rule("syntax-invalid", "error", installed=True)
def syntax_invalid(audit: Audit) -> Iterator[Fault]:
    """No Python can compile a module that is imported.

    Each of the wheel's own modules that its packages and scripts import is compiled in full. It is a warning in
    another public module.
    """
    pythons = audit.distribution.pythons
    if pythons and pythons[-1].version >= _ASYNC_IS_RESERVED:
        yield from import_faults(audit, "invalid")
