"""Everything that one run knows about a release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import Given
from wheelaudit.environment.model import Environment
from wheelaudit.provenance.matching import Matching
from wheelaudit.provenance.model import Artifact, Attestation, IndexProject
from wheelaudit.release.sdists import Sdist, sdists_with_wheels
from wheelaudit.report import Change, MatrixRow, TrailStep
from wheelaudit.settings import Settings, Waiver
from wheelaudit.sources.model import HashedFile

# What a run may be asked to compare its files with.
Need = Literal[
    "digests", "artifacts", "attestations", "index", "published", "baseline", "dependencies", "version"
]


@dataclass(frozen=True)
class Release:
    settings: Settings
    partial: bool = False
    files: Sequence[HashedFile] = ()
    audits: Sequence[Audit] = ()  # Of wheels, sdists or installed distributions. `verify` opens nothing.
    listing: Matching | None = None
    artifacts: Sequence[Artifact] = ()
    trail: Sequence[TrailStep] | None = None
    matrix: Sequence[MatrixRow] | None = None
    changes: Sequence[Change] | None = None
    baseline: Sequence[Distribution] = ()
    expected_version: Version | None = None
    attestations: Sequence[Attestation] = ()
    index: Mapping[str, IndexProject] = field(default_factory=dict)
    dependencies: Given | None = None  # What --with brought.
    published: bool = False  # Whether the files should already be on the index.
    environments: Sequence[Environment] = ()  # The installed ones that are judged as a whole.
    unused_waivers: Sequence[Waiver] = ()  # Known once every other rule has run.

    @cached_property
    def wheels(self) -> list[Distribution]:
        """With sdists and installed distributions."""
        return [audit.distribution for audit in self.audits]

    @cached_property
    def sdists(self) -> list[Sdist]:
        return sdists_with_wheels(self.wheels)

    def forerunners(self, wheel: Distribution) -> list[Distribution]:
        """The baseline's wheels of its project, or all of them if the project was renamed."""
        earlier = [each for each in self.baseline if each.contents.is_wheel]
        if {each.project for each in earlier}.isdisjoint(each.project for each in self.wheels):
            return earlier
        return [each for each in earlier if each.project == wheel.project]

    def has(self, need: Need) -> bool:
        """Whether this run was given that input."""
        given: dict[Need, bool] = {
            "digests": self.listing is not None,
            "artifacts": self.trail is not None,
            "attestations": bool(self.attestations or self.settings.repository),
            "index": bool(self.index),
            "published": self.published,
            "baseline": self.changes is not None,
            "dependencies": self.dependencies is not None,
            "version": self.expected_version is not None,
        }
        return given[need]
