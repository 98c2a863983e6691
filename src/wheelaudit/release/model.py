"""Everything that one run knows about a release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wheelaudit.distribution import Distribution
from wheelaudit.provenance.matching import Matching
from wheelaudit.provenance.model import Artifact, Attestation, IndexProject
from wheelaudit.release.dependencies import GivenPath
from wheelaudit.release.installed import InstalledEnvironment
from wheelaudit.report import Change, MatrixRow, TrailStep
from wheelaudit.settings import Settings, Waiver
from wheelaudit.sources.model import HashedFile

# What a run may be asked to compare its files with.
Need = Literal["digests", "artifacts", "attestations", "index", "published", "baseline", "dependencies"]


@dataclass(frozen=True)
class Release:
    settings: Settings
    partial: bool = False
    files: Sequence[HashedFile] = ()
    wheels: Sequence[Distribution] = ()  # With sdists. Empty in `verify`, which opens nothing.
    listing: Matching | None = None
    artifacts: Sequence[Artifact] = ()
    trail: Sequence[TrailStep] | None = None
    matrix: Sequence[MatrixRow] | None = None
    changes: Sequence[Change] | None = None
    attestations: Sequence[Attestation] = ()
    index: Mapping[str, IndexProject] = field(default_factory=dict)
    dependencies: Sequence[GivenPath] = ()  # What each --with brought.
    published: bool = False  # Whether the files should already be on the index.
    installed: bool = False  # Whether `wheels` are the distributions of an installed environment.
    environments: Sequence[InstalledEnvironment] = ()  # In `env`, where `wheels` are their distributions.
    unused_waivers: Sequence[Waiver] = ()  # Known once every other rule has run.

    def has(self, need: Need) -> bool:
        """Whether this run was given that input."""
        given: dict[Need, bool] = {
            "digests": self.listing is not None,
            "artifacts": self.trail is not None,
            "attestations": bool(self.attestations or self.settings.repository),
            "index": bool(self.index),
            "published": self.published,
            "baseline": self.changes is not None,
            "dependencies": bool(self.dependencies),
        }
        return given[need]
