"""One way in which a wheel differs from its forerunner."""

from collections.abc import Iterator, Set
from typing import Literal, NamedTuple

from wheelaudit.words import join_words, sorted_unique

Effect = Literal["loss", "gain", "change"]

_MOST_NAMES_SHOWN = 12


class Difference(NamedTuple):
    effect: Effect
    topic: str
    text: str


def set_differences(
    *, topic: str, noun: str, before: Set[str], after: Set[str], more_is_better: bool = True
) -> Iterator[Difference]:
    """The names that were dropped, and then those that were added."""
    if dropped := before - after:
        names = join_words(sorted_unique(dropped), at_most=_MOST_NAMES_SHOWN)
        yield Difference("loss" if more_is_better else "gain", topic, f"{noun} dropped: {names}")
    if added := after - before:
        names = join_words(sorted_unique(added), at_most=_MOST_NAMES_SHOWN)
        yield Difference("gain" if more_is_better else "loss", topic, f"{noun} added: {names}")
