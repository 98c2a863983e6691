"""What all load failures have in common."""

from dataclasses import dataclass

from wheelaudit.linking.placement import Loadable
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python


@dataclass(frozen=True)
class LoadFailure:
    """Something that stops one binary from loading, on every machine or on some."""

    loadable: Loadable

    @property
    def is_certain(self) -> bool:
        """False where the user's machine may still supply what is lacking."""
        return True

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        """What to say after the binary's name. None if this machine loads it all the same."""
        raise NotImplementedError
