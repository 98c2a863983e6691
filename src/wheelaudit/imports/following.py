"""Follow each way of beginning with a distribution, on every machine of one environment."""

import contextlib
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from packaging.utils import canonicalize_name

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Machine
from wheelaudit.errors import Malformed
from wheelaudit.imports import starts, uncalled
from wheelaudit.imports.code import Code
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.finder import Finder
from wheelaudit.imports.importer import Importer
from wheelaudit.imports.process import Abandoned, Frame, Process
from wheelaudit.imports.starts import Start
from wheelaudit.imports.supply import Supply
from wheelaudit.imports.values import FilePath, Machines, Module
from wheelaudit.modules import top_of
from wheelaudit.trace import Nested, Root, Step, Traced

_FIRST_PYTHON_WITH_START_FILES = (3, 15)


class Met(NamedTuple):
    cause: Cause
    start: Start
    machines: Sequence[Machine]


class Reached(NamedTuple):
    """One of the judged distribution's modules that an import ran."""

    member: str
    code: Code | None
    start: Start
    chain: tuple[str, ...] | None  # None if it ran under a handler, or in a branch that may not be taken.


@dataclass
class Followed:
    """What became of one distribution's imports in one environment."""

    met: list[Met] = field(default_factory=list)
    handled: list[Cause] = field(default_factory=list)  # Failures that its own code catches.
    traces: list[Root] = field(default_factory=list)  # On the first machine.
    reached: dict[str, Reached] = field(default_factory=dict)
    compiled_modules: set[str] = field(default_factory=set)  # Those whose imports are not known.
    cut_short_modules: set[str] = field(default_factory=set)
    untried_modules: set[str] = field(default_factory=set)


_of_installed: WeakKeyDictionary[Environment, dict[Distribution, Followed]] = WeakKeyDictionary()


def follow(distribution: Distribution, environment: Environment) -> Followed:
    """An installed environment is followed once, for all its distributions."""
    if not environment.is_installed:
        return _follow([distribution], environment)[distribution]
    if environment not in _of_installed:
        _of_installed[environment] = _follow(environment.own_distributions, environment)
    return _of_installed[environment].get(distribution, Followed())


def _follow(judged: Sequence[Distribution], environment: Environment) -> dict[Distribution, Followed]:
    followed = {distribution: Followed() for distribution in judged}
    judged = [distribution for distribution in judged if _has_python_3_code(distribution)]
    finder, supply = Finder(environment), Supply(environment)
    planned = _planned(judged, environment)
    are_known = all(distribution.pythons for distribution in judged)
    if environment.is_installed:
        are_known = are_known and environment.place.python.basis != "none"

    waiting = list(environment.machines) if judged else []
    while waiting:
        machines = Machines(sorted(waiting, key=lambda machine: machine.python.version), are_known)
        process = Process(environment, machines, finder, supply)
        is_first = len(waiting) == len(environment.machines)
        _Run(Importer(process), followed, keeps_traces=is_first).begin_all(planned)
        waiting = machines.left
    return followed


def _has_python_3_code(distribution: Distribution) -> bool:
    """Python 2 has another standard library, and implicit relative imports."""
    tags = distribution.parts.pythons if distribution.contents.is_wheel else ["py3"]
    is_for_python_2 = all(tag[2:3] == "2" for tag in tags)
    return distribution.contents.kind != "sdist" and not is_for_python_2


def _planned(judged: Sequence[Distribution], environment: Environment) -> list[tuple[Distribution, Start]]:
    """What matters most comes first, so that a failure is told where it does most harm."""
    required = _required_projects(environment) if environment.is_installed else set()
    leaves = [each for each in judged if each.project not in required]
    others = [each for each in judged if each.project in required]
    planned = [(each, start) for each in leaves for start in starts.packages_of(each)]
    planned += [(each, start) for each in leaves for start in starts.scripts_of(each)]
    planned += [(each, start) for each in leaves for start in starts.public_modules(each)]
    planned += [
        (each, start._replace(is_required=True)) for each in others for start in starts.packages_of(each)
    ]
    planned += [(each, start) for each in others for start in starts.scripts_of(each)]
    return planned + [(each, start) for each in judged for start in starts.plugins_of(each)]


def _required_projects(environment: Environment) -> set[str]:
    python, platform = environment.machines[0][:2]
    waiting = [(each, "") for each in environment.distributions]
    seen, required = set(waiting), set()
    for distribution, extra in waiting:
        for line in distribution.requirements_on(python, platform, extra):
            required.add(line.name)
            if found := environment.find(line.name):
                extras = {(found, canonicalize_name(name)) for name in line.extras}
                waiting += extras - seen
                seen |= extras
    return required


class _Run:
    """One process, for the machines on which everything goes alike."""

    def __init__(
        self, importer: Importer, followed: dict[Distribution, Followed], keeps_traces: bool
    ) -> None:
        self._importer, self._process, self._followed = importer, importer.process, followed
        self._keeps_traces = keeps_traces
        self._met: list[tuple[Distribution, Cause, Start]] = []
        self._reported_sites: set[object] = set()  # As more than a note, for any distribution.
        self._start_up_steps: list[Step | Nested] = []
        self._public_total = 0
        self._public_size: dict[Distribution, int] = {}

    def begin_all(self, planned: Sequence[tuple[Distribution, Start]]) -> None:
        for distribution, path in _start_up_files(self._process.environment):
            self._begin(distribution, Start("start-up", path))
            self._start_up_steps = self._process.main.traced.steps
        for distribution, start in planned:
            if start.kind == "module" and start.module in self._process.modules:
                continue
            if start.kind == "module" and self._is_past_limit(distribution):
                self._followed[distribution].untried_modules.add(start.module)
            else:
                self._begin(distribution, start)
        if planned and not self._process.environment.is_installed:
            self._look_into_functions(planned[0][0])
        for distribution, cause, start in self._met:
            self._followed[distribution].met.append(Met(cause, start, self._process.machines.current))

    def _is_past_limit(self, distribution: Distribution) -> bool:
        is_past_own = self._public_size.get(distribution, 0) > limits.PUBLIC_SOURCES_SIZE.maximum
        return is_past_own or self._public_total > limits.ALL_PUBLIC_SOURCES_SIZE.maximum

    def _begin(self, distribution: Distribution, start: Start) -> None:
        importer, process = self._importer, self._process
        process.judged, process.main = distribution, Module("__main__", Traced(list(self._start_up_steps)))
        process.frame = Frame(process.main, {})
        is_small = self._public_total < limits.COMPILED_PUBLIC_SIZE.maximum
        importer.compiles_in_full = not distribution.is_installed and (start.kind != "module" or is_small)
        with contextlib.suppress(Abandoned):
            if start.kind == "start-up":
                self._start_up(distribution, start.module)
            else:
                self._import(start)
        importer.run_deferred()
        if start.kind == "module":
            own = (each for each in importer.ran if each.distribution is distribution)
            size = sum(len(each.code.data) for each in own if each.code)
            self._public_size[distribution] = self._public_size.get(distribution, 0) + size
            self._public_total += size
        if distribution in self._followed:
            self._collect(distribution, start)
        for record in (importer.ran, process.causes, process.handled):
            record.clear()

    def _look_into_functions(self, distribution: Distribution) -> None:
        self._process.judged = distribution
        followed = self._followed[distribution]
        modules = [each for each in self._process.modules.values() if each.name in followed.reached]
        for module, cause in uncalled.missing_files(self._importer, modules, followed.handled):
            self._met.append((distribution, cause, followed.reached[module.name].start))

    def _import(self, start: Start) -> None:
        """As installers write a script: `from module import name`."""
        name, target = start.module, start.entry_point.attribute if start.entry_point else None
        if start.kind == "plugin" and not target and "." in name:  # Some hosts take `package.Class` too.
            name, _, target = name.rpartition(".")
        module = self._importer.import_module(name)
        if target and not self._process.causes:
            value = self._importer.import_from(module, top_of(target), is_module_likely=name != start.module)
            is_called = start.kind == "script" and "." not in target
            if is_called and isinstance(value, Module) and not value.has_unknown_names:
                self._process.fail(Cause("not-callable", value.name))

    def _start_up(self, distribution: Distribution, path: str) -> None:
        process, member = self._process, distribution.modules.files[path]
        is_start_file = path.endswith(".start")
        if is_start_file and process.machines.decide(_ignores_start_files):
            return
        try:
            lines = distribution.contents.read(member.name).decode("utf-8-sig", errors="replace").splitlines()
        except Malformed:
            return
        for number, line in enumerate(lines):
            if is_start_file and ":" in line and not line.lstrip().startswith("#"):
                module, _, function = line.strip().partition(":")
                line = f"import {module}; {module}.{function}()"
            if line.startswith(("import ", "import\t")):
                code = Code(("\n" * number + line).encode())
                names = {"__name__": "site", "sitedir": FilePath(distribution.site_packages)}
                runner = Module("", Traced(), distribution, member.name, code, names, has_unknown_names=True)
                process.nest(runner)
                self._importer.run(runner, None)
            elif line.strip() and not line.startswith("#") and not is_start_file:
                if "\\" in line and process.machines.decide(_is_windows):
                    line = line.replace("\\", "/")
                folder = posixpath.join(distribution.site_packages, line.rstrip())
                process.path.values.append(FilePath(posixpath.normpath(folder)))

    def _collect(self, distribution: Distribution, start: Start) -> None:
        followed, process = self._followed[distribution], self._process
        if self._keeps_traces and start.kind != "start-up":
            # Those that require it do not report what its binaries lack, so that is told here in full.
            stakes = start._replace(is_required=False).stakes(distribution)
            followed.traces.append(Root(process.main.traced, stakes))
        followed.handled += [cause for cause in process.handled if cause.distribution is distribution]
        for module in self._importer.ran:
            if module.is_cut_short:
                followed.cut_short_modules.add(module.name)
            if module.distribution is distribution:
                reached = Reached(module.member, module.code, start, module.chain)
                followed.reached.setdefault(module.name, reached)
                if module.compiler and not module.code:
                    followed.compiled_modules.add(module.name)
        for cause in process.causes:
            # In an environment, a required distribution's failure is told once: for the one that imports it.
            is_repeat = start.is_required and cause.site in self._reported_sites
            if start.stakes(distribution, cause) != "incidental":
                self._reported_sites.add(cause.site)
            if not is_repeat:
                self._met.append((distribution, cause, start))


def _is_windows(machine: Machine) -> bool:
    return machine.platform.system == "windows"


def _ignores_start_files(machine: Machine) -> bool:
    return machine.python.version < _FIRST_PYTHON_WITH_START_FILES


def _start_up_files(environment: Environment) -> Iterator[tuple[Distribution, str]]:
    """Setuptools' `-nspkg.pth` files only make namespaces, which Python 3 has without them."""
    found = [
        (path, distribution)
        for distribution in environment.distributions
        for path, member in distribution.modules.start_up_files.items()
        if not path.endswith("-nspkg.pth") and member.size <= limits.SOURCE_SIZE.maximum
    ]
    for path, distribution in sorted(found, key=lambda each: (each[0].endswith(".start"), each[0])):
        yield distribution, path
