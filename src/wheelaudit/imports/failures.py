"""What stops an import: its cause, how much that matters, and its one wording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.failures import NAMES, Confidence, Failure
from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.policy import stdlib
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple, format_version, join_words, sorted_unique

Kind = Literal[
    "module",  # One of a package that is there.
    "standard-module",
    "above-top",  # A relative import with too many dots.
    "bytecode",  # It is for another Python.
    "undeclared",  # A whole package.
    "extra",  # A whole package that an extra brings.
    "indirect",  # It is there, but only a requirement of a requirement brings it.
    "name",
    "standard-name",
    "cycle",
    "undefined",
    "union",
    "quoted-union",
    "subscript",
    "raise",
    "metadata",
    "not-callable",  # A script's target is a module.
    "data",
    "library",
    "invalid",
    "too-new",
    "unread",
]

_EXCEPTIONS: dict[Kind, str] = {
    "name": "AttributeError",
    "standard-name": "AttributeError",
    "cycle": "AttributeError",
    "above-top": "ImportError",
    "bytecode": "ImportError",
    "undefined": "NameError",
    "union": "TypeError",
    "quoted-union": "TypeError",
    "subscript": "TypeError",
    "metadata": "PackageNotFoundError",
    "data": "FileNotFoundError",
    "library": "OSError",
    "invalid": "SyntaxError",
    "too-new": "SyntaxError",
}


class Cause(NamedTuple):
    kind: Kind
    name: str  # What is lacking. For "raise", the exception.
    confidence: Confidence = "certain"
    lacked_by: Distribution | None = None
    remark: str = ""  # What may supply it after all, or what is wrong with the syntax.
    extra: str = ""  # One that brings it.
    needs: VersionTuple = ()  # The first Python that takes the syntax.
    raises: str = ""  # Where it is not the kind's usual exception.
    # The importer fills in the rest.
    distribution: Distribution | None = None  # None where the start itself fails, as a script's target may.
    member: str = ""
    line: int | None = None
    chain: tuple[str, ...] = ()
    after: "Cause | None" = None  # What was being handled: the first choice, where this is a fallback.
    is_explained: bool = False  # The code met it, and raised an error of its own.
    is_lazy: bool = False  # It is met only when the name of a lazy import is used.

    @property
    def site(self) -> object:
        """Equal for the same failure on other machines, and in other versions of a dependency."""
        project = self.distribution.project if self.distribution else None
        line = self.line if self.kind in ("union", "raise") else None
        return project, self.member, self.kind, self.name, line

    @property
    def exception(self) -> str:
        return self.raises or _EXCEPTIONS.get(self.kind, "ModuleNotFoundError")

    def is_on_other_system(self, machine: Machine) -> bool:
        """Whether it is a standard module or name that this Python has elsewhere, as Windows has winreg."""
        module, _, name = self.name.rpartition(".")
        version = machine.python.version
        if self.kind == "standard-name":
            return any(stdlib.has_name(module, name, version, system) for system in stdlib.SYSTEM_LETTERS)
        if self.kind == "standard-module":
            return any(stdlib.has_module(self.name, version, system) for system in stdlib.SYSTEM_LETTERS)
        return False

    @property
    def is_whole_package(self) -> bool:
        is_fallback_for_one = self.after is not None and self.after.is_whole_package
        return self.kind in ("undeclared", "extra", "indirect", "metadata") or is_fallback_for_one


@dataclass(frozen=True, kw_only=True)
class ImportFailure(Failure):
    cause: Cause
    judged: Distribution
    stops_package: bool  # On its machines, whether or not the wheel promises those.
    entry_point: EntryPoint | None  # The one that begins its chain, if any does.
    machines: tuple[Machine, ...]  # Those on which it occurs.
    tried: Sequence[Machine]
    lacked_by: tuple[Distribution, ...]  # Each version in which it is lacking.
    found_in: tuple[Distribution, ...]  # Each version whose own code meets it.

    @property
    def subject(self) -> str:
        return self.cause.member or (f"the script {self.entry_point.name}" if self.entry_point else "it")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.cause.name,)

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return any(
            each.python.version == python.version and each.platform.system == machine.system
            for each in self.machines
        )

    @property
    def failing_pythons(self) -> list[VersionTuple]:
        """Empty if it fails on all that were tried."""
        failing = {machine.python.version for machine in self.machines}
        return sorted(failing) if failing != {machine.python.version for machine in self.tried} else []

    @property
    def failing_systems(self) -> list[str]:
        failing = {machine.platform.system for machine in self.machines}
        return sorted(failing) if failing != {machine.platform.system for machine in self.tried} else []

    @property
    def message(self) -> str:
        others = [each for each in self.found_in if each is not self.judged]
        return self._what_it_does() + self._where() + (f" (in {releases(others)})" if others else "")

    @property
    def detail(self) -> str:
        cause = self.cause
        if cause.kind == "too-new":
            return f"{cause.remark} needs Python {format_version(cause.needs)}"
        if cause.kind in ("invalid", "raise"):
            return cause.remark
        return f"{cause.after.name} was tried first" if cause.after else ""

    def _what_it_does(self) -> str:
        cause = self.cause
        unless = f", unless {cause.remark}" if cause.remark else ""
        match cause.kind:
            case "module":
                return f"imports {NAMES}, which {self._lacks()}{unless}"
            case "standard-module" | "standard-name":
                verb = "imports" if cause.exception != "AttributeError" else "uses"
                return f"{verb} {NAMES}, which the standard library lacks{unless}"
            case "above-top":
                return f"imports {NAMES}, which leads out of the top-level package"
            case "bytecode":
                return f"imports {NAMES}, whose bytecode is for another Python"
            case "undeclared" if cause.confidence == "possible":
                return f"imports {NAMES}, which no requirement is known to supply"
            case "undeclared" if self.judged.is_installed:
                return f"imports {NAMES}, which no installed distribution has{unless}"
            case "undeclared":
                return (
                    f"imports {NAMES}, which neither a requirement nor the standard library supplies{unless}"
                )
            case "extra":
                return f"imports {NAMES}, which only the extra `{cause.extra}` supplies{unless}"
            case "indirect":
                return f"imports {NAMES}, which only a requirement of a requirement supplies"
            case "name":
                return f"needs {NAMES}, which {self._lacks()}{unless}"
            case "cycle":
                return f"needs {NAMES} before it is defined, in an import cycle"
            case "undefined":
                return f"uses {NAMES}, which is not defined{unless}"
            case "union":
                return "joins types with `|`, which needs Python 3.10 and fails"
            case "quoted-union":
                return "joins a quoted type with `|`, which fails"
            case "subscript":
                return f"subscripts {NAMES}, which fails"
            case "raise":
                return f"raises {NAMES} when it is imported"
            case "metadata":
                return f"asks for the metadata of {NAMES}, which nothing installs"
            case "not-callable":
                return f"calls {NAMES}, which is a module"
            case "data":
                return f"opens {NAMES}, which {self._lacks()}"
            case "library":
                return f"loads {NAMES}, which {self._lacks()}"
            case "invalid":
                return "cannot be compiled, so the import fails"
            case "too-new":
                oldest = min(machine.python.version for machine in self.machines)
                if self.judged.has_python_floor and cause.distribution is self.judged:
                    oldest = self.judged.pythons[0].version
                return f"uses syntax that Python {format_version(oldest)} refuses, so the import fails there"
            case "unread":
                return f"was not read: {cause.remark}"

    def _lacks(self) -> str:
        if self.lacked_by and self.lacked_by != (self.judged,):
            return f"{releases(self.lacked_by)} {'lack' if len(self.lacked_by) > 1 else 'lacks'}"
        return "is not installed" if self.judged.is_installed else "the wheel lacks"

    def _where(self) -> str:
        if self.cause.kind in ("too-new", "invalid", "unread"):
            return ""
        places = []
        is_about_python = self.cause.kind in ("standard-module", "standard-name", "union", "subscript")
        pythons = self.failing_pythons
        systems = self.failing_systems
        if all(map(self.cause.is_on_other_system, self.machines)):
            systems = sorted({machine.platform.system for machine in self.machines})
        if is_about_python and not systems:
            pythons = sorted({machine.python.version for machine in self.machines})
        if pythons:
            places.append(f"Python {version_range(pythons)}")
        if systems:
            places.append(join_words(map(system_name, systems)))
        return f" on {' for '.join(places)}" if places else ""


def releases(distributions: Iterable[Distribution]) -> str:
    """Such as 'base 1.0 and 2.0'."""
    versions: dict[str, list[str]] = {}
    for distribution in distributions:
        versions.setdefault(distribution.project, []).append(distribution.parts.version)
    return join_words(
        f"{project} {join_words(sorted_unique(each))}" for project, each in sorted(versions.items())
    )


def version_range(versions: Sequence[VersionTuple]) -> str:
    has_gap = versions[-1][1] - versions[0][1] >= len(versions)
    if len(versions) <= 2 or has_gap:
        return join_words(map(format_version, versions), at_most=8)
    return f"{format_version(versions[0])} to {format_version(versions[-1])}"
