"""What an import does to the process's libraries, in order. The importer writes it, and the loaders replay it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.failures import Stakes

Action = Literal[
    "import",  # Of an extension module, by its path.
    "open",  # Of a library with ctypes or the like, by its path or its name.
    "add-folder",  # For DLLs.
    "unread",  # The import of a package that was not read, by its top-level name.
]


class Step(NamedTuple):
    action: Action
    target: str | None  # None where the importer cannot tell.
    by: Distribution | None = None  # Whose code does it.
    is_global: bool | None = False  # Whether its symbols are shared with all that is loaded later.
    is_certain: bool = True  # False in a branch that may not be taken.
    is_guarded: bool = False  # A handler lets the import go on if it fails.


class Nested(NamedTuple):
    """The import of another module, even of one that has already run."""

    module: "Traced"
    is_certain: bool
    is_guarded: bool


@dataclass(eq=False, slots=True)
class Traced:
    """What one module does."""

    steps: list[Step | Nested] = field(default_factory=list)


class Root(NamedTuple):
    """One way in which users begin: a package, a script, or a module that they import themselves."""

    traced: Traced
    stakes: Stakes


class Event(NamedTuple):
    step: Step  # Certain only if all the imports that lead to it are, and guarded if any is.
    root: Root


def replay(roots: Sequence[Root]) -> Iterator[Event]:
    """As in one fresh process that begins each of them in turn."""
    for_sure: dict[Traced, bool] = {}
    for root in roots:
        waiting: list[Step | Nested] = [Nested(root.traced, is_certain=True, is_guarded=False)]
        while waiting:
            step = waiting.pop()
            if isinstance(step, Step):
                yield Event(step, root)
                continue
            is_sure = step.is_certain and not step.is_guarded
            if step.module not in for_sure or (is_sure and not for_sure[step.module]):
                for_sure[step.module] = is_sure
                waiting += (
                    inner if is_sure else _within(step, inner) for inner in reversed(step.module.steps)
                )


def _within(outer: Nested, inner: Step | Nested) -> Step | Nested:
    return inner._replace(
        is_certain=outer.is_certain and inner.is_certain, is_guarded=outer.is_guarded or inner.is_guarded
    )
