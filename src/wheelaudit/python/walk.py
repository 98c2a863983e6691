"""Follow unconditional imports from module to module, in the order in which Python would run them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.policy import stdlib
from wheelaudit.python.imports import Import
from wheelaudit.python.tree import Module, ModuleTree, lineage, top_of
from wheelaudit.words import VersionTuple


class Reach(NamedTuple):
    """How a module is first reached."""

    module: Module
    importer: "Reach | None"
    line: int  # Of the import in `importer`.
    root: str  # The module that the chain of imports begins with.
    script: EntryPoint | None  # The script whose run reaches it, if no top-level package does.

    def chain(self, at_most: int) -> list[str]:
        """The modules that import one another, down to this one. A long chain loses its middle."""
        names: list[str] = []
        reach: Reach | None = self
        while reach:
            if len(names) == at_most:
                return [self.root, "...", *reversed(names[:-2])]
            names.append(reach.module.name)
            reach = reach.importer
        return names[::-1]


class Unresolved(NamedTuple):
    """An unconditional import, in a reached module, that leads to no file of the distribution."""

    name: str  # As far as its first absent part, where the rest is the distribution's.
    importer: Reach
    line: int
    may_be_attribute: bool  # It is a name after `from package import`.
    modules_before: int  # How many of the reached modules had begun to run.

    def line_running_in(self, module: Module) -> int | None:
        """The line at which that module waits for this import. None if it has finished."""
        reach: Reach | None = self.importer
        line = self.line
        while reach and reach.module.name != module.name:
            line = reach.line
            reach = reach.importer
        return line if reach else None


class Walk:
    def __init__(self, tree: ModuleTree, oldest_python: VersionTuple | None) -> None:
        self._tree = tree
        self._oldest_python = oldest_python
        # Python finds these before it looks in site-packages, so a backport of that name never runs.
        self._standard = stdlib.modules(oldest_python or stdlib.NEWEST_KNOWN) & stdlib.modules(
            stdlib.NEWEST_KNOWN
        )
        self.reached: dict[str, Reach] = {}  # In the order in which they begin to run.
        self.unresolved: list[Unresolved] = []  # Within the distribution's own packages.
        self.outside: dict[str, Unresolved] = {}  # The first import of each other name.

    def start_at(self, name: str, script: EntryPoint | None) -> None:
        """Depth first, as Python imports. Each generator pauses while a module that it imports is run."""
        running = [self._newly_reached(self._existing(name), importer=None, line=0, script=script)]
        while running:
            reach = next(running[-1], None)
            if reach is None:
                running.pop()
            else:
                running.append(self._run(reach))

    def _existing(self, name: str) -> Iterator[Module]:
        """The modules that importing this name runs, as far as there are files for them."""
        if top_of(name) in self._standard:
            return
        for ancestor in lineage(name):
            module = self._tree.find(ancestor)
            if module is None:
                return
            yield module
            if not module.is_package:
                return

    def _newly_reached(
        self, modules: Iterable[Module], importer: Reach | None, line: int, script: EntryPoint | None
    ) -> Iterator[Reach]:
        for module in modules:
            if module.name not in self.reached and module.kind != "namespace":
                root = importer.root if importer else module.name
                self.reached[module.name] = Reach(module, importer, line, root, script)
                yield self.reached[module.name]

    def _run(self, reach: Reach) -> Iterator[Reach]:
        for statement in reach.module.survey(self._oldest_python).imports:
            target = reach.module.absolute(statement.module, statement.level)
            if target is None:
                self._record("." * statement.level + statement.module, reach, statement)
                continue
            if target not in self.reached and target not in self.outside:
                yield from self._import(target, reach, statement)
            package = self._tree.find(target) if statement.names else None
            if package and package.is_package:
                for name in statement.names:
                    if name != "*" and f"{target}.{name}" not in self.reached:
                        yield from self._import(f"{target}.{name}", reach, statement, may_be_attribute=True)

    def _import(
        self, name: str, importer: Reach, statement: Import, *, may_be_attribute: bool = False
    ) -> Iterator[Reach]:
        modules = list(self._existing(name))
        yield from self._newly_reached(modules, importer, statement.line, importer.script)
        if modules and modules[-1].name == name:
            return
        if all(module.kind == "namespace" for module in modules):
            found = Unresolved(name, importer, statement.line, may_be_attribute, len(self.reached))
            self.outside.setdefault(name, found)
        else:
            absent = ".".join(name.split(".")[: len(modules) + 1])
            self._record(absent, importer, statement, may_be_attribute and absent == name)

    def _record(self, name: str, importer: Reach, statement: Import, may_be_attribute: bool = False) -> None:
        self.unresolved.append(
            Unresolved(name, importer, statement.line, may_be_attribute, len(self.reached))
        )
