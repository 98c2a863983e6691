"""What all failures to load a binary have in common."""

from dataclasses import dataclass

from wheelaudit.failures import Failure, Stakes
from wheelaudit.placement import Loadable


@dataclass(frozen=True)
class LoadFailure(Failure):
    """Something that stops one binary from loading, on every machine or on some."""

    loadable: Loadable

    @property
    def subject(self) -> str:
        return self.loadable.file_name

    @property
    def detail(self) -> str:
        """The evidence that is shown beside the binary's name."""
        return ""


def stakes_of(loadable: Loadable) -> Stakes:
    """The wheel's own platform never loads a spare."""
    return "essential" if loadable.fit == "native" else "secondary"
