"""Whether a wheel's scripts and plugins can be installed and loaded."""

import keyword
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.supply import Supply
from wheelaudit.imports.layout import is_development_only
from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.python.absence import absent_target, is_only_a_module
from wheelaudit.python.effects import Effects
from wheelaudit.python.tree import top_of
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

    A module that may define any name, through a star import, `__getattr__` or compiled code, is trusted, and so
    is a requirement's. In groups other than `console_scripts` and `gui_scripts` it is a warning.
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

    supply, effects = Supply(wheel, audit.environments[0]), Effects(wheel.modules)
    for entry_point in entry_points.entries:
        flaw = _flaw_of_form(entry_point) or _flaw_of_target(entry_point, wheel, supply, effects)
        if flaw is None:
            continue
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


def _flaw_of_target(
    entry_point: EntryPoint, wheel: Distribution, supply: Supply, effects: Effects
) -> _Flaw | None:
    module = entry_point.module or ""
    if not entry_point.is_script and is_development_only(module.replace(".", "/")):
        return None
    top = top_of(module)
    remedy, lacking = "correct the entry point, or pack the module", "which the wheel lacks"
    if wheel.contents.kind == "installed":
        remedy, lacking = f"reinstall {wheel.project}, or try another version of it", "which is not installed"
    if wheel.modules.tree.find(top) is None:
        shortfall = supply.shortfall(top)
        if shortfall is None or shortfall.kind != "absent" or shortfall.extra:
            return None
        if wheel.modules.tree.pth_file or _is_beside_the_scripts(top, wheel):
            return None
        text = f"needs the module {module}, which neither the wheel nor a requirement has"
        return _Flaw(text, remedy, is_certain=not supply.requirements)

    if entry_point.is_script and is_only_a_module(wheel.modules, module, entry_point.attribute or ""):
        return _Flaw(f"calls {module}.{entry_point.attribute}, which is a module", _FORM)
    attribute = top_of(entry_point.attribute) if entry_point.attribute else None
    absent = absent_target(wheel.modules, module, attribute, effects)
    if absent is None or supply.given_has(module) or supply.given_has(f"{module}.{attribute}"):
        return None
    if absent == "attribute":
        return _Flaw(f"needs {attribute}, which {module} does not define", "correct the entry point")
    if supply.may_share_folder(module):
        return None
    return _Flaw(f"needs the module {module}, {lacking}", remedy)


def _is_beside_the_scripts(name: str, wheel: Distribution) -> bool:
    """A script's own folder comes first on its search path."""
    endings = tuple(f"{folder}/{name}.py" for folder in (".data/scripts", "../bin", "../Scripts"))
    return any(member.name.endswith(endings) for member in wheel.contents.members)
