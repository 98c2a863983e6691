"""Libraries that will not be there at all."""

from dataclasses import dataclass
from typing import Literal

from wheelaudit.linking.environment import Installation, release_name
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import Link
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

Cause = Literal[
    "unprovided",  # Nothing that is known has it.
    "unconfirmed",  # A package that was not given may have it.
    "not-in-dependency",  # The package that should have it was given, and does not.
    "other-soname",  # A given package has it under another version.
    "other-cuda-major",  # The required package is for another CUDA.
    "not-in-image",
    "unreadable",  # It is there, and damaged.
    "deleted",  # An installed distribution lists it, and it is gone.
    "absolute-path",  # It is named by a path of the build machine.
]


@dataclass(frozen=True)
class MissingLibrary(LoadFailure):
    link: Link
    cause: Cause
    dependency: Installation | None = None  # The given distribution that lacks it.
    instead: str = ""  # The soname that the dependency has, or the requirement for the other CUDA.
    has_alternative: bool = False  # Another build in the wheel, or another requirement, may serve.
    suspects: tuple[str, ...] = ()  # For "unconfirmed": what was not read, and may have it.

    @property
    def is_only_carried(self) -> bool:
        """Whether the dependency is not the library's home, and only some of its builds bring it along."""
        if not self.dependency or providers.any_matches(self.dependency.project, self.link.provider.packages):
            return False
        return providers.brought_along(without_repair_hash(self.link.need.name), self.dependency.project)

    @property
    def is_certain(self) -> bool:
        """A library that no package brings may still be on the user's system."""
        is_doubtful = self.cause in ("unprovided", "unconfirmed", "unreadable", "absolute-path")
        return not (is_doubtful or self.has_alternative or self.is_left_to_system)

    @property
    def is_left_to_system(self) -> bool:
        """The dependency does not carry it, and it has no package of its own. Most systems have libgomp."""
        return self.is_only_carried and not providers.packages_with(self.link.need.name)

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        if need.optional or self.cause == "unconfirmed" or self.has_alternative:
            return None
        if self.dependency:
            if python.version not in {admitted.version for admitted in self.dependency.pythons}:
                return None
            return f"needs {base_name(need.name)}, which {release_name(self.dependency)} lacks"
        if self.cause == "unreadable":
            return f"needs {base_name(need.name)}, which cannot be read"
        if self.cause == "other-cuda-major":
            return f"needs {base_name(need.name)}, which {self.instead} cannot have"
        return f"needs {need.name}, which nothing provides"
