"""What all failures to load a binary have in common."""

from dataclasses import dataclass, field

from wheelaudit.distribution import Distribution
from wheelaudit.failures import Failure, Stakes
from wheelaudit.placement import Loadable


@dataclass(frozen=True)
class LoadFailure(Failure):
    """Something that stops one binary from loading, on every machine or on some."""

    loadable: Loadable
    # The dependency that the binary belongs to, where it is one that the judged distribution only comes to load.
    owner: Distribution | None = field(default=None, kw_only=True)

    @property
    def subject(self) -> str:
        name = self.loadable.file_name
        return f"{name} of {self.owner.release_name}" if self.owner else name

    @property
    def member(self) -> str:
        return self.loadable.name

    @property
    def lacked_by(self) -> Distribution | None:
        """The given distribution that should have what the binary needs, and does not."""
        return None

    @property
    def detail(self) -> str:
        """The evidence that is shown beside the binary's name."""
        return ""


def stakes_of(loadable: Loadable) -> Stakes:
    """The wheel's own platform never loads a spare."""
    return "essential" if loadable.fit == "native" else "secondary"
