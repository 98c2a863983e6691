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
    since: str = ""  # The first version of the system library, or of Python, that has it.
    unless: str = ""  # Something unread that could still supply it.


@dataclass(frozen=True)
class UndefinedSymbols(LoadFailure):
    diagnosis: Diagnosis
    names: tuple[str, ...]  # Mangled, or for "no-such-version" the versions.

    @property
    def is_certain(self) -> bool:
        return not self.diagnosis.unless

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        diagnosis, dependency = self.diagnosis, self.diagnosis.dependency
        needs = f"needs {demangle(self.names[0])}"
        if len(self.names) > 1:
            needs += f" and {counted(len(self.names) - 1, 'other symbol')}"
        if diagnosis.cause == "other-python":
            is_lacking = any(str(python) == str(lacking) for lacking in diagnosis.pythons)
            return f"{needs}, which Python {python} lacks" if is_lacking else None
        if diagnosis.cause == "newer-system" and _has_version(
            machine, self.loadable.image.arch, diagnosis.since
        ):
            return None
        if dependency:
            is_installable = any(python.version == admitted.version for admitted in dependency.pythons)
            return f"{needs}, which {release_name(dependency)} lacks" if is_installable else None
        return (
            f"{needs}, which {diagnosis.library} lacks"
            if self._blames_library
            else f"{needs}, which nothing defines"
        )

    @property
    def _blames_library(self) -> bool:
        return self.diagnosis.cause not in ("not-linked", "device-link", "nowhere")


def _has_version(machine: Platform, arch: str, label: str) -> bool:
    return machine.family != "manylinux" or linux.provides(machine.version, arch, label)
