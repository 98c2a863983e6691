"""Narrow down what an environment may be, by what its packages were built for."""

from collections.abc import Collection, Hashable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def best_supported(candidates: Sequence[T], votes: Sequence[Collection[T]]) -> list[T]:
    """The first candidate that most votes allow, with those that exactly the same votes allow.

    Packages that contradict each other cannot all be right, so a tie between them is broken and one gets reported.
    """
    voters = {
        candidate: {number for number, allowed in enumerate(votes) if candidate in allowed}
        for candidate in candidates
    }
    best = max(voters.values(), key=len)
    return [candidate for candidate in voters if voters[candidate] == best]
