"""The state of one imagined Python process: its modules, the handlers that are waiting, and what has failed."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.finder import Finder
from wheelaudit.imports.supply import Supply
from wheelaudit.imports.values import ABSENT, FilePath, Items, Machines, Made, Module, Named, Value
from wheelaudit.modules import folders_above
from wheelaudit.names import folder_of
from wheelaudit.policy import stdlib
from wheelaudit.trace import Action, Nested, Step, Traced

_DOUBTS_KEPT = 4  # For each module. More would cost the depth of the imports for each.
_RAISED_BY_PYTHON = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError")
_NOT_BUILT_IN = {"PackageNotFoundError": ModuleNotFoundError, "WindowsError": OSError}


class Raised(Exception):
    """A certain failure, on its way to a handler or to the end of a branch that may not be taken."""

    def __init__(self, cause: Cause, guard: "Guard") -> None:
        self.cause, self.guard = cause, guard


class Abandoned(Exception):
    """The rest of the module does not run, or cannot be followed."""


@dataclass(eq=False, slots=True)
class Frame:
    module: Module
    names: dict[str, Value]  # At the top of a module, they are the module's.
    enclosing: Sequence[dict[str, Value]] = ()  # Those of the functions around it.
    local_names: frozenset[str] | None = None  # Only in a function.
    global_names: frozenset[str] = frozenset()
    has_unknown_names: bool = False  # Of a class, whose metaclass may supply any.
    line: int = 0
    guesses: int = 0  # The process's, when the current statement began.
    returned: list[Value] = field(default_factory=list)

    @property
    def scopes(self) -> Sequence[dict[str, Value]]:
        """Those that a function or a class defined here can see, besides the module's."""
        return self.enclosing if self.local_names is None else (self.names, *self.enclosing)


class Catcher(NamedTuple):
    catches: Sequence[Value]
    raises_again: bool = False

    def matches(self, exception: str) -> bool | None:
        """None if it may."""
        raised = _exception_class(exception)
        is_built_in = exception in _RAISED_BY_PYTHON
        answers: set[bool | None] = set()
        for value in self.catches:
            name = value.name.rpartition(".")[2] if isinstance(value, Named) else ""
            if name in (exception, "BaseException"):
                return True
            if raised and (caught := _exception_class(name)):
                answers.add(issubclass(raised, caught) and name != "PackageNotFoundError")
            elif is_built_in and isinstance(value, Made) and value.is_class:
                answers.add(False)  # No built-in exception derives from it.
            else:
                answers.add(None)
        if True in answers:
            return True
        return None if None in answers else False


def _exception_class(name: str) -> type[BaseException] | None:
    found = _NOT_BUILT_IN.get(name) or getattr(builtins, name, None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


class Guard(NamedTuple):
    """A `try` statement, or with no catchers a branch that may not be taken."""

    catchers: Sequence[Catcher] | None
    frame: Frame
    depth: int  # How many modules were running.
    guesses_before: int

    def catcher_of(self, exception: str) -> Catcher | None:
        return next((each for each in self.catchers or () if each.matches(exception) is not False), None)


class Write(NamedTuple):
    names: dict[str, Value]
    name: str
    before: Value


class Process:
    def __init__(self, environment: Environment, machines: Machines, finder: Finder, supply: Supply) -> None:
        self.environment, self.machines, self.finder, self.supply = environment, machines, finder, supply
        self.judged: Distribution = environment.distributions[0]  # Whose import is under way.
        self.modules: dict[str, Module] = {}
        self.path = Items([FilePath(site) for site in finder.sites])
        self.main = Module("__main__", Traced())
        self.frame = Frame(self.main, {})
        self.running: list[Module] = []
        self.guards: list[Guard] = []
        self.handling: list[Cause] = []
        self.journal: list[Write] | None = None  # Kept while a branch may have to be undone.
        self.guesses = 0  # Rises with each step that was not followed, and so may have raised anything.
        self.work = 0  # The statements that the innermost module has run.
        self.causes: list[Cause] = []
        self.handled: list[Cause] = []
        self._met_sites: set[tuple[Distribution, object]] = set()  # Each with the one that was judged.

        # What may supply a name or a module that the files do not show.
        self.entered: dict[Module, None] = {}  # Those whose code was called, and not followed.
        self.writers: list[Module] = []  # Those of them that may add names to a module.
        self.possible_hooks: list[Module] = []  # Those of them that may add modules.
        self.hooks: dict[Module, None] = {}  # Those that have changed how modules are found.
        self.with_extensions: set[Distribution] = set()  # Their hand-written extension modules have run.
        self.assigned: set[str] = set()  # Attributes set on what is not followed, and `module.*` for any.
        self.touched_paths: set[str] = set()  # Tested, written, or given to unknown code.
        self.shares_symbols: bool | None = False  # As `sys.setdlopenflags` has it.

    @property
    def current(self) -> Module:
        """The one whose import is running. The frame may be that of another's function."""
        return self.running[-1] if self.running else self.main

    def bind(self, names: dict[str, Value], name: str, value: Value) -> None:
        if self.journal is not None:
            self.journal.append(Write(names, name, names.get(name, ABSENT)))
        if value is ABSENT:
            names.pop(name, None)
        else:
            names[name] = value

    def items_of(self, value: Value) -> Sequence[Value] | None:
        """What a loop over it would be given."""
        if isinstance(value, Items):
            may_have_changed = not value.is_complete or value.module in self.entered
            return None if may_have_changed else list(value.values)
        return value if isinstance(value, tuple | str) else None

    def guard(self, catchers: Sequence[Catcher] | None) -> Guard:
        """The caller pops it."""
        self.guards.append(Guard(catchers, self.frame, len(self.running), self.guesses))
        return self.guards[-1]

    def may_have_left(self, guard: Guard) -> bool:
        """Whether something unseen may already have sent a `try` to a handler that lets the code go on."""
        has_way_out = any(not catcher.raises_again for catcher in guard.catchers or ())
        # The guesses within an imported module do not count, or no optional import would ever be judged.
        guesses = self.guesses if guard.frame is self.frame else guard.frame.guesses
        return has_way_out and guesses > guard.guesses_before

    @property
    def is_certain(self) -> bool:
        """Whether the current statement runs whenever the current module does."""
        return all(guard.catchers is not None for guard in self.guards if guard.depth == len(self.running))

    def is_guarded(self, exception: str) -> bool:
        """Whether the current module goes on after such an error."""
        catchers = (guard.catcher_of(exception) for guard in self.guards if guard.depth == len(self.running))
        return any(catcher and not catcher.raises_again for catcher in catchers)

    def step(
        self, action: Action, target: str | None, is_global: bool | None = False, is_certain: bool = True
    ) -> None:
        exception = "OSError" if action == "open" else "ImportError"
        is_certain = is_certain and self.is_certain
        step = Step(
            action, target, self.frame.module.distribution, is_global, is_certain, self.is_guarded(exception)
        )
        steps = self.current.traced.steps
        if target is not None or step not in steps:
            steps.append(step)

    def nest(self, module: Module) -> None:
        if self.guards:
            nested = Nested(module.traced, self.is_certain, self.is_guarded("ImportError"))
        else:  # The commonest case, and this is quicker.
            nested = Nested(module.traced, is_certain=True, is_guarded=False)
        self.current.traced.steps.append(nested)

    def enter(self, module: Module) -> None:
        """Some of its code runs, unseen."""
        self.guesses += 1
        self.current.called.add(module)
        if module not in self.entered:
            self.entered[module] = None
            self._allow_for_writes_of(module)
        if module.code and module.code.may_load_libraries:
            is_global = None if module.code.has("RTLD_GLOBAL") else False
            self.step("open", None, is_global=is_global, is_certain=False)
        if module.code and module.code.may_add_folders:
            self.step("add-folder", None, is_certain=False)

    def _allow_for_writes_of(self, module: Module) -> None:
        code = module.code
        if code is None:
            return
        if code.may_write_names:
            self.writers.append(module)
        if code.may_make_modules or code.may_change_path:
            self.possible_hooks.append(module)
        for alias, name in code.assigned_attributes:
            owner = module.names.get(alias) or self.modules.get(alias)
            if isinstance(owner, Module):
                owner.rebound_names.add(name)
            elif isinstance(owner, Named) or (owner is None and stdlib.is_standard(alias)):
                self.assigned.add(f"{owner.name if owner else alias}.{name}")

    def may_have_made(self, path: str) -> bool:
        new_folders = (folder for folder in folders_above([path]) if not self.finder.is_folder(folder))
        return not self.touched_paths.isdisjoint([path, folder_of(path), *new_folders])

    def fail(self, cause: Cause) -> None:
        """At the current statement. Returns if no handler waits, so that one run shows every cause."""
        module = self.frame.module
        self.meet(
            cause._replace(
                distribution=module.distribution,
                member=module.member,
                line=self.frame.line or None,
                chain=tuple(each.name for each in self.running),
                after=self.handling[-1] if self.handling else cause.after,
            )
        )

    def meet_again(self, module: Module) -> None:
        """Python would run a module that has failed once more, with the same end."""
        for cause in filter(None, (*module.doubts, module.failure)):
            inner = cause.chain[cause.chain.index(module.name) :] if module.name in cause.chain else ()
            if (self.judged, cause.site) not in self._met_sites:
                self.meet(cause._replace(chain=(*(each.name for each in self.running), *inner)))

    def meet(self, cause: Cause) -> None:
        is_certain = cause.confidence == "certain"
        for guard in reversed(self.guards):
            catcher = guard.catcher_of(cause.exception)
            may_not_run = guard.catchers is None or self.may_have_left(guard)
            if is_certain and (catcher or may_not_run):
                raise Raised(cause, guard)
            if may_not_run or (catcher and not catcher.raises_again):
                self._keep_doubt(cause, self.running[guard.depth :])
                if catcher and cause.kind == "data":
                    self.handled.append(cause)
                return
            if catcher:
                cause = cause._replace(is_explained=True)
        self.guesses += 1
        self.causes.append(cause)
        self._met_sites.add((self.judged, cause.site))
        if is_certain:
            for module in self.running:
                module.failure = module.failure or cause

    def _keep_doubt(self, cause: Cause, modules: Sequence[Module]) -> None:
        self.guesses += 1
        for module in modules:
            if len(module.doubts) < _DOUBTS_KEPT:
                module.doubts.append(cause)
