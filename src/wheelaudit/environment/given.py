"""Read what `--with` gives, as far as the wheels need it, and put each wheel into its environments."""

import dataclasses
import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import (
    AtHand,
    Given,
    PassedOver,
    alone,
    choose_environments,
    is_for_python_of,
    machines_of,
    why_not_together,
)
from wheelaudit.environment.discovery import Layout, discover
from wheelaudit.environment.model import Environment, Machine, Place, walk_requirements
from wheelaudit.environment.profiles import python_profile
from wheelaudit.environment.site import SiteFolder
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.settings import Settings
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import PathArgument, children, find_inputs
from wheelaudit.sources.passes import LinkingPass
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.scan import Source, scan
from wheelaudit.sources.zip import ZipSource


def plan_environments(
    distributions: Sequence[Distribution],
    paths: Sequence[PathArgument],
    settings: Settings,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[dict[Distribution, list[Environment]], Given]:
    """They are chosen by names and metadata, and then only the libraries of what was chosen are read."""
    wheels = [wheel for wheel in distributions if wheel.contents.is_wheel and wheel.contents.opened]
    finder = _Finder(settings, known=[wheel.contents.path for wheel in wheels])
    for path in paths:
        finder.add(path)
    at_hand = AtHand(wheels, finder.wheels, finder.environments)
    planned = {wheel: choose_environments(wheel, at_hand) for wheel in wheels}

    chosen = {
        each for environments in planned.values() for plan in environments for each in plan.distributions
    }
    given = [outline for outline in at_hand.catalog.distributions if outline in finder.sources]
    # A wheel that cannot be opened does not say what it is for.
    used = [outline for outline in given if outline in chosen or not outline.contents.opened]
    scanned = scan(map(finder.sources.__getitem__, used), LinkingPass, workers, progress) if used else {}
    read = {outline: Distribution(scanned[finder.sources[outline]], settings) for outline in used}

    environments = {}
    for each in distributions:
        environments[each] = [_with_libraries(plan, read) for plan in planned.get(each, ())] or [alone(each)]
    unused = [outline for outline in given if outline not in read]
    passed_over = _passed_over(unused, at_hand, chosen_projects={each.project for each in chosen})
    return environments, Given(list(read.values()), list(passed_over))


def _with_libraries(plan: Environment, read: Mapping[Distribution, Distribution]) -> Environment:
    return dataclasses.replace(plan, distributions=tuple(read.get(each, each) for each in plan.distributions))


def _passed_over(
    unused: Iterable[Distribution], at_hand: AtHand, chosen_projects: set[str]
) -> Iterator[PassedOver]:
    requirers: dict[str, list[Distribution]] = {}
    for wheel in at_hand.siblings:
        for project in {line.name for line in wheel.requirements}:
            requirers.setdefault(project, []).append(wheel)
    for dependency in unused:
        reasons = _reasons(dependency, requirers.get(dependency.project, ()), at_hand.homes.get(dependency))
        if reasons:
            # A version that is excluded says more than another platform does.
            reason = max(sorted(reasons), key=lambda reason: ("excluded" in reason, "platform" not in reason))
            yield PassedOver(dependency, reason, has_substitute=dependency.project in chosen_projects)


def _reasons(
    dependency: Distribution, requirers: Iterable[Distribution], home: Environment | None
) -> set[str]:
    """One for each machine on which a wheel requires it."""
    reasons = set()
    for wheel in requirers:
        machines = machines_of(wheel, [dependency], [home] if home else [])
        at_home = [machine for machine in machines if not home or is_for_python_of(home, machine)]
        if not at_home:
            reasons.add("is installed for another Python")
        for machine in at_home:
            edges = walk_requirements(wheel, machine, find=lambda _: None)
            if any(edge.line.name == dependency.project for edge in edges):
                reasons.add(why_not_together(wheel, dependency, machine) or "gives way to another version")
    return reasons


class _Finder:
    """Gathers the outlines of the distributions that paths lead to, each once."""

    def __init__(self, settings: Settings, known: Iterable[Path]) -> None:
        self.wheels: list[Distribution] = []
        self.environments: list[Environment] = []
        self.sources: dict[Distribution, Source[Any]] = {}
        self._settings = settings
        self._seen = {path.resolve() for path in known}

    def add(self, argument: PathArgument) -> None:
        """A wheel, a glob, a folder of wheels, or what `env` takes. A folder may be empty."""
        path = Path(argument)
        is_folder = bool(os.fspath(argument)) and path.is_dir()
        layouts = discover(path) if is_folder and not _has_wheels(path) else []
        for layout in layouts:
            self._add_environment(layout)
        files = [] if layouts else find_inputs([argument], distributions_only=False).main
        wheels = [file for file in files if is_wheel_name(file.name)]
        if not wheels and not is_folder and not glob.has_magic(os.fspath(argument)):
            raise AuditError(f"{path} is no wheel, folder of wheels or installed environment")
        for file in filter(self._is_new, wheels):
            self.wheels.append(self._outline(ZipSource(InputFile(file), as_dependency=True)))

    def _add_environment(self, layout: Layout) -> None:
        if not self._is_new(layout.tree.host_path(layout.sites[0])):
            return
        outlines: list[Distribution] = []
        for site in layout.sites:
            folder = SiteFolder(layout, site)
            if folder.failure:
                raise AuditError(f"cannot read {folder.failure.path}: {folder.failure.errors[0]}")
            earlier = {outline.project for outline in outlines}
            outlines += [
                outline for outline in map(self._outline, folder.sources) if outline.project not in earlier
            ]
        python = python_profile(layout, [outline.contents for outline in outlines])
        machine = Machine(python.candidates[0], parse_platform("any"))  # Each one's own tags say the rest.
        self.environments.append(
            Environment(tuple(outlines), (machine,), place=Place(layout.label, layout.kind, python))
        )

    def _outline(self, source: Source[Any]) -> Distribution:
        outline = Distribution(source.outline(), self._settings)
        self.sources[outline] = source
        return outline

    def _is_new(self, path: Path) -> bool:
        is_new = path.resolve() not in self._seen
        self._seen.add(path.resolve())
        return is_new


def _has_wheels(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and bool(children(folder, lambda path: is_wheel_name(path.name)))
