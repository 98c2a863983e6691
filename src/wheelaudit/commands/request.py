"""What `check` or `verify` was asked to do."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.sources.inputs import PathArgument


class Request(NamedTuple):
    paths: Sequence[PathArgument]
    partial: bool = False
    digests: Sequence[Path] = ()
    removed: Sequence[str] = ()  # Globs for listed files that were taken out on purpose.
    baseline: Sequence[PathArgument] = ()
    dependencies: Sequence[PathArgument] = ()
    artifacts: Path | None = None
    asks_index: bool = False
    index_url: str | None = None
    outputs: Sequence[Path] = ()  # This run's own, which a glob may have picked up from the last run.

    @property
    def own_files(self) -> list[Path]:
        """The files that play another part in this run, and are not to be judged wherever they lie."""
        return [*self.digests, *self.outputs]
