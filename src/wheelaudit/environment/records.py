"""Compare an environment's files with what each distribution's RECORD claims."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment
from wheelaudit.metadata.dist_info import RecordRow
from wheelaudit.sources.model import Contents, Member

_SCRIPT = re.compile(r"(\.\./)*(local/)?(bin|Scripts)/[^/]+")


class Claim(NamedTuple):
    """One row of a distribution's RECORD, and the file that is there."""

    distribution: Distribution
    row: RecordRow
    member: Member

    @property
    def holds(self) -> bool:
        return self.row.digest == self.member.record_digest


class Clobbered(NamedTuple):
    """A claim that does not hold, on a file that another distribution claims with other bytes."""

    lost: Claim
    claims: Sequence[Claim]  # All on that file.
    holding: Sequence[Claim]  # Those of them that hold.

    @property
    def rivals(self) -> list[Claim]:
        return [other for other in self.claims if _conflict(self.lost, other)]

    @property
    def winners(self) -> list[Distribution]:
        """Those whose bytes are there. None if the file was changed again."""
        return [other.distribution for other in self.holding if _conflict(self.lost, other)]

    @property
    def is_superseded(self) -> bool:
        return any(winner.project == self.lost.distribution.project for winner in self.winners)


class BrokenClaims(NamedTuple):
    modified: list[Claim]
    clobbered: list[Clobbered]

    @property
    def superseded(self) -> set[Distribution]:
        """Those that another version of their own project overwrote."""
        return {clobbered.lost.distribution for clobbered in self.clobbered if clobbered.is_superseded}


def has_reliable_record(contents: Contents) -> bool:
    """An editable install's files are meant to change, and a package manager's are not kept in RECORD."""
    install = contents.install
    if install.is_editable or install.package_manager:
        return False
    return any(row.algorithm for row in contents.info.record or ())


def broken_claims(environment: Environment) -> BrokenClaims:
    by_path: dict[tuple[str, str], list[Claim]] = {}
    for distribution in environment.own_distributions:
        for claim in _claims(distribution):
            by_path.setdefault((distribution.contents.site_packages, claim.row.name), []).append(claim)

    broken = BrokenClaims(modified=[], clobbered=[])
    for claims in by_path.values():
        holding = [claim for claim in claims if claim.holds]
        if len(holding) == len(claims):
            continue
        by_digest = {claim.row.digest: claim for claim in claims}
        for claim in claims:
            if claim.holds:
                continue
            if any(_conflict(claim, other) for other in by_digest.values()):
                broken.clobbered.append(Clobbered(claim, claims, holding))
            elif not _may_be_rewritten(claim.member):
                broken.modified.append(claim)
    return broken


def _claims(distribution: Distribution) -> Iterator[Claim]:
    """Those with a digest, on files that were read."""
    contents = distribution.contents
    if not has_reliable_record(contents):
        return
    members = {member.name: member for member in contents.members if member.sha256}
    for row in contents.info.record or ():
        if row.digest and row.name in members and not row.name.endswith(".pyc"):
            yield Claim(distribution, row, members[row.name])


def _conflict(claim: Claim, other: Claim) -> bool:
    return other.distribution is not claim.distribution and other.row.digest != claim.row.digest


def is_script(name: str) -> bool:
    """By its row in RECORD."""
    return _SCRIPT.fullmatch(name) is not None


def _may_be_rewritten(member: Member) -> bool:
    """Installers, and tools that move an environment, put the interpreter's path into each script or launcher."""
    if not is_script(member.name):
        return False
    return not member.binary or member.name.endswith(".exe")
