"""The failure that ends in "undefined symbol", with its causes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from wheelaudit.linking.environment import Installation, release_name
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.mangling import demangle
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import counted

Cause = Literal[
    "not-in-library",  # The library that it was linked to, or that has its namespace, lacks it.
    "no-such-version",  # That library lacks a whole symbol version.
    "string-abi",  # That library has it for the other std::string.
    "not-linked",  # A library that is not loaded with it has it.
    "newer-system",  # A system library has it, but only after the oldest system of the tag.
    "other-python",
    "device-link",
    "nowhere",
]


class Diagnosis(NamedTuple):
    """Why a symbol is not found. Symbols with equal diagnoses are one failure."""

    cause: Cause
    library: str = ""  # The file name of the library that lacks it, or that has it and is not linked.
    dependency: Installation | None = None  # The given distribution that this library belongs to.
    pythons: tuple[Python, ...] = ()  # Those that lack it.
    since: str | None = None  # The first version of the system library, or of Python, that has it.
    unless: str | None = None  # Something unread that could still supply it.


@dataclass(frozen=True)
class UndefinedSymbols(LoadFailure):
    diagnosis: Diagnosis
    names: tuple[str, ...]  # Mangled, or for "no-such-version" the versions.

    @property
    def is_certain(self) -> bool:
        return not self.diagnosis.unless

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        lack = self._lack_on(python, machine)
        if not lack:
            return None
        needs = f"needs {demangle(self.names[0])}"
        if len(self.names) > 1:
            needs += f" and {counted(len(self.names) - 1, 'other symbol')}"
        return f"{needs}, {lack}"

    def _lack_on(self, python: Python, machine: Platform) -> str | None:
        diagnosis = self.diagnosis
        if dependency := diagnosis.dependency:
            is_installable = any(python.version == admitted.version for admitted in dependency.pythons)
            return f"which {release_name(dependency)} lacks" if is_installable else None

        match diagnosis.cause:
            case "other-python":
                is_lacking = any(str(python) == str(lacking) for lacking in diagnosis.pythons)
                return f"which Python {python} lacks" if is_lacking else None
            case "newer-system" if _has_version(machine, self.loadable.image.arch, diagnosis.since):
                return None
            case "not-linked":
                return f"but is not linked to {diagnosis.library}"
            case "device-link" | "nowhere":
                return "which nothing defines"
            case _:
                return f"which {diagnosis.library} lacks"


def _has_version(machine: Platform, arch: str, label: str | None) -> bool:
    return machine.family != "manylinux" or not label or linux.provides(machine.version, arch, label)
