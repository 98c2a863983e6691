"""Have uv unpack each wheel that was chosen, once, and read it as far as linking against it needs."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.discovery import Layout
from wheelaudit.environment.model import Environment, Machine
from wheelaudit.environment.site import SiteFolder
from wheelaudit.errors import AuditError
from wheelaudit.resolving.planning import Choice, Planner
from wheelaudit.resolving.uv import Pin, Uv, target_for
from wheelaudit.settings import Settings
from wheelaudit.sources.folder import Tree
from wheelaudit.sources.passes import LinkingPass
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.scan import scan
from wheelaudit.words import MIB, with_total_size

_WORTH_ITS_OWN_RUN = 8 * MIB  # So that the total and the progress are known to about this much.


class Watcher(NamedTuple):
    """Who is told of the work."""

    say: Callable[[str], None] | None = None
    progress: Progress | None = None


class _Batch(NamedTuple):
    pins: Sequence[Pin]
    machine: Machine
    folder: Path

    @property
    def size(self) -> int:
        return sum(pin.size or 0 for pin in self.pins)


class Installer:
    def __init__(
        self, uv: Uv, folder: Path, settings: Settings, workers: int | None, watcher: Watcher
    ) -> None:
        """On the file system of uv's cache, the files in `folder` are only links."""
        self._uv, self._folder, self._settings = uv, folder, settings
        self._workers, self._watcher = workers, watcher
        self._numbers = itertools.count()
        self._by_file: dict[str, Distribution] = {}

    def environment(self, planner: Planner, choice: Choice) -> Environment:
        self.install([(planner, choice)])
        installed = [self._by_file[pin.file] for pin in _wanted(planner, choice)]
        others = sorted([*installed, *choice.local], key=lambda each: each.project)
        return Environment((planner.wheel, *others), (choice.machine,))

    def install(self, choices: Iterable[tuple[Planner, Choice]]) -> None:
        """What uv's cache has is taken first, so that the rest can be named before it is downloaded."""
        batches = list(self._batches(choices))
        is_cached = self._uv.map(lambda batch: self._unpack(batch, offline=True), batches)
        if absent := [batch for batch, cached in zip(batches, is_cached, strict=True) if not cached]:
            self._announce([pin for batch in absent for pin in batch.pins])
            self._uv.map(self._download, absent)
        if batches:
            self._read(batches)

    def _batches(self, choices: Iterable[tuple[Planner, Choice]]) -> Iterator[_Batch]:
        seen = set(self._by_file)
        for planner, choice in choices:
            new = [pin for pin in _wanted(planner, choice) if pin.file not in seen]
            seen.update(pin.file for pin in new)
            small = [pin for pin in new if (pin.size or 0) < _WORTH_ITS_OWN_RUN]
            for pins in filter(None, [small, *([pin] for pin in new if pin not in small)]):
                yield _Batch(pins, choice.machine, self._folder / str(next(self._numbers)))

    def _unpack(self, batch: _Batch, offline: bool) -> bool:
        target = target_for(batch.machine.platform)
        assert target is not None  # It was resolved for.
        return self._uv.install(batch.pins, batch.machine.python, target, batch.folder, offline)

    def _announce(self, pins: Sequence[Pin]) -> None:
        if self._watcher.say:
            self._watcher.say(
                f"downloading {with_total_size([pin.size for pin in pins], 'wheel')} of requirements"
            )
        if self._watcher.progress:
            self._watcher.progress.expect(sum(pin.size or 0 for pin in pins))

    def _download(self, batch: _Batch) -> None:
        self._unpack(batch, offline=False)
        if self._watcher.progress:
            self._watcher.progress.advance(batch.size)

    def _read(self, batches: Sequence[_Batch]) -> None:
        sources = {source: batch for batch in batches for source in _site(batch.folder).sources}
        scanned = scan(sources, LinkingPass, self._workers, self._watcher.progress)
        for source, batch in sources.items():
            distribution = Distribution(scanned[source], self._settings)
            for pin in batch.pins:
                if pin.project == distribution.project:
                    self._by_file[pin.file] = distribution
        for pin in (pin for batch in batches for pin in batch.pins if pin.file not in self._by_file):
            raise AuditError(f"cannot read {pin.file}, which uv installed under another name")


def _site(folder: Path) -> SiteFolder:
    tree, top = Tree.around(folder)
    return SiteFolder(Layout(tree, str(folder), "target", prefix=top, sites=[top], readable=top), top)


def _wanted(planner: Planner, choice: Choice) -> list[Pin]:
    return [pin for pin in choice.pins if not planner.why_left_out(pin, choice.machine)]
