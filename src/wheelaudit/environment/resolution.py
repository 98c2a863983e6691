"""What `--resolve` learnt about one wheel, besides its environments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.version import Version

from wheelaudit.environment.model import Machine
from wheelaudit.failures import Failure
from wheelaudit.policy.pythons import Python
from wheelaudit.report import Bisection, ResolvedEnvironment

# Equal for the same failure in two environments.
Symptom = tuple[object, ...]


def symptom_of(failure: Failure) -> Symptom:
    return type(failure), failure.member, failure.symbols or failure.names


class Refusal(NamedTuple):
    """The wheel cannot be installed on this machine."""

    machine: Machine
    reason: str  # In uv's words.
    lacks_files: bool  # A requirement has versions in range, but none for this machine.
    is_too_new: bool  # It has them for an older Python.


class Bound(NamedTuple):
    """Two neighbouring releases of a requirement, of which one was seen to work and one to fail."""

    project: str
    works: Version
    fails: Version
    cures: frozenset[Symptom]
    other_python: Python | None = None  # Where `works` was tried, if it has no wheel for the one that failed.

    @property
    def is_lower(self) -> bool:
        return self.works > self.fails

    @property
    def clause(self) -> str:
        return f">={self.works.public}" if self.is_lower else f"<{self.fails.public}"


@dataclass
class Resolution:
    tried: list[ResolvedEnvironment] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    bounds: list[Bound] = field(default_factory=list)
    bisections: list[Bisection] = field(default_factory=list)
    unresolved: list[str] = field(default_factory=list)  # The Pythons and tags that uv has no target for.

    def found_none_of(self, project: str) -> bool:
        """Whether other releases of it were tried, and none works."""
        searches = [bisection for bisection in self.bisections if bisection.project == project]
        return bool(searches) and not any(bisection.working for bisection in searches)

    def bounds_for(self, failure: Failure) -> Sequence[Bound]:
        """The tightest that cure it. The project's other bound comes too, lest a failing version be advised."""
        curing = [bound for bound in self.bounds if symptom_of(failure) in bound.cures]
        if not curing:
            return ()
        alike = [bound for bound in self.bounds if bound.project == curing[0].project]
        lowers = sorted((bound for bound in alike if bound.is_lower), key=lambda bound: bound.works)
        uppers = sorted((bound for bound in alike if not bound.is_lower), key=lambda bound: bound.fails)
        if lowers and uppers and lowers[-1].works >= uppers[0].fails:  # They leave nothing between them.
            return curing[:1]
        return [*lowers[-1:], *uppers[:1]]
