"""Whether an installed environment's files are the ones that were installed."""

import dataclasses
import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.release.installed import InstalledEnvironment
from wheelaudit.release.installed_files import Claim, Clobbered, has_reliable_record
from wheelaudit.release.model import Release
from wheelaudit.rules.dist_info import difference_from_row
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.problems import problem_faults, problems_in
from wheelaudit.rules.registry import release_rule
from wheelaudit.sizes import KIB
from wheelaudit.sources.model import Member
from wheelaudit.words import join_words

_SEEDED_PROJECTS = ("pip", "setuptools")  # `venv` installs the wheels that come with the Python.
_NOT_IMPORTED = re.compile(
    r"(tests?|docs?|examples?|benchmarks?)/.*|(README|LICEN[CS]E|COPYING|NOTICE|CHANGE|AUTHORS)[^/]*",
    re.IGNORECASE,
)
_COMMENT_OR_DOCSTRING = re.compile(rb'#[^\n]*|""".*?"""', re.DOTALL)
_NAMESPACE_CALLS = (b"extend_path", b"declare_namespace")
_LONGEST_NAMESPACE_INIT = KIB  # Room for a licence's header.


@release_rule("file-modified", "error", installed="only")
def file_modified(release: Release) -> Iterator[Fault]:
    """An installed file differs from its row in RECORD, or is gone.

    Bytecode, rows with no digest, the text of scripts and editable installs are not compared. A distribution with
    no RECORD gets a note, and so does one from conda or the system's package manager, which change files after
    RECORD is written. A patch that came with the Python's own pip or setuptools is a note too. A missing script or
    data file outside site-packages is a warning, unless it belongs to a virtual environment: images often copy
    site-packages alone.
    """
    for environment in release.environments:
        superseded = environment.broken_claims.superseded  # `file-clobbered` has the one cause.
        for claim in environment.broken_claims.modified:
            if claim.distribution not in superseded:
                yield _modified_fault(claim)
        for distribution in environment.distributions:
            if distribution in superseded:
                continue
            if has_reliable_record(distribution.contents):
                yield from _absent_files(distribution, environment)
            elif fault := _not_compared(distribution):
                yield fault


def _modified_fault(claim: Claim) -> Fault:
    distribution = claim.distribution
    is_seeded = distribution.project in _SEEDED_PROJECTS
    came_so = is_seeded and claim.row.name not in distribution.contents.install.written_later
    cause = ", as patched by whoever built this Python" if came_so else ""
    return Fault(
        message=f"differs from RECORD{cause}",
        plural=f"differ from RECORD{cause}",
        remedy=_reinstall(distribution),
        member=claim.row.name,
        detail=difference_from_row(claim.row, claim.member) or "",
        noun="file",
        severity="note" if came_so else "error",
        file=distribution.name,
        weight=_weight(claim.member),
    )


def _weight(member: Member) -> int:
    """Libraries say most about a failed import, and then Python code."""
    if member.binary:
        return 2
    return 1 if member.python else 0


def _reinstall(distribution: Distribution) -> str:
    return f"reinstall it: pip install --force-reinstall --no-deps {distribution.project}=={distribution.parts.version}"


def _absent_files(distribution: Distribution, environment: InstalledEnvironment) -> Iterator[Fault]:
    contents = distribution.contents
    with_digest = {row.name for row in contents.info.record or () if row.algorithm}
    unusable = {problem.member for problem in contents.problems}  # Absent metadata is `file-unreadable`.
    for name in contents.install.absent:
        if name not in with_digest or name in unusable or name.endswith(".pyc"):
            continue
        may_be_left_behind = name.startswith("../") and environment.contents.kind != "venv"
        yield Fault(
            message="is in RECORD but gone",
            plural="are in RECORD but gone",
            remedy=_reinstall(distribution),
            member=name,
            noun="file",
            severity="warning" if may_be_left_behind else "error",
            file=distribution.name,
        )


def _not_compared(distribution: Distribution) -> Fault | None:
    install = distribution.contents.install
    if install.is_editable or not distribution.contents.opened:
        return None
    if install.package_manager:
        message = f"it was installed by {install.package_manager}, so its files were not compared with RECORD"
        remedy = "verify them with that package manager"
    else:
        message = "it has no RECORD with digests, so its files were not compared"
        remedy = "install it from a wheel to have them checked"
    return Fault(message=message, remedy=remedy, severity="note", file=distribution.name)


@release_rule("file-clobbered", "error", installed="only")
def file_clobbered(release: Release) -> Iterator[Fault]:
    """Two installed distributions claim one file, with different bytes.

    The later install overwrote the earlier, as nvidia-nccl-cu12 and nvidia-nccl-cu13 or two OpenCV flavours do.
    The finding is on the distribution that lost, and says whose bytes are there. Top-level tests, documents and
    examples, which no code imports, are a warning. So is the metadata of two versions of one project, where no file
    shows which is stale. A namespace package's `__init__.py` is not reported.
    """
    for environment in release.environments:
        for clobbered in environment.broken_claims.clobbered:
            if clobbered.is_superseded or not _is_namespace_marker(clobbered.lost):
                yield _clobbered_fault(clobbered)
        yield from _installed_twice(environment)


def _installed_twice(environment: InstalledEnvironment) -> Iterator[Fault]:
    reported = {distribution.project for distribution in environment.broken_claims.superseded}
    for distribution in environment.distributions:
        others = environment.other_versions(distribution)
        if others and distribution.project not in reported:
            reported.add(distribution.project)
            names = join_words(other.name for other in others)
            yield Fault(
                message=f"the metadata of {names} is there too, so Python may report either version",
                remedy=_install_once(distribution),
                severity="warning",
                file=distribution.name,
            )


def _install_once(distribution: Distribution) -> str:
    return f"uninstall {distribution.project}, delete any .dist-info folder that is left of it, and install it again"


def _clobbered_fault(clobbered: Clobbered) -> Fault:
    lost = clobbered.lost
    rivals = join_words(rival.distribution.name for rival in clobbered.rivals)
    if winners := join_words(winner.name for winner in clobbered.winners):
        message = f"was overwritten by {winners}, whose bytes are there now"
        plural = f"were overwritten by {winners}, whose bytes are there now"
    else:
        message = f"is also claimed by {rivals}, and has the bytes of neither"
        plural = f"are also claimed by {rivals}, and have the bytes of neither"
    remedy = "uninstall both, since removing one deletes the shared files, and install the one that you need"
    if clobbered.is_superseded:
        remedy = _install_once(lost.distribution)
    severity: Severity = "warning" if _NOT_IMPORTED.fullmatch(lost.row.name) else "error"
    return Fault(
        message=message,
        plural=plural,
        remedy=remedy,
        member=lost.row.name,
        noun="file",
        severity=severity,
        file=lost.distribution.name,
        weight=_weight(lost.member),
    )


def _is_namespace_marker(lost: Claim) -> bool:
    """Whether nothing was lost of an `__init__.py`: it was empty, or is short and its replacement has no code."""
    if not lost.row.name.endswith("/__init__.py") or lost.row.size is None:
        return False
    if lost.row.size <= len("\r\n"):
        return True
    source = lost.member.python
    return (
        lost.row.size <= _LONGEST_NAMESPACE_INIT and source is not None and source.fact(_only_marks_package)
    )


def _only_marks_package(code: bytes) -> bool:
    return any(call in code for call in _NAMESPACE_CALLS) or not _COMMENT_OR_DOCSTRING.sub(b"", code).strip()


@release_rule("file-unreadable", "error", installed="only", reports_unread=True)
def file_unreadable(release: Release) -> Iterator[Fault]:
    """An installed file, or a distribution's metadata, cannot be read.

    The finding gives the cause: no permission, links that form a loop, a folder or a pipe in a file's place, a row
    of RECORD that leads out of the environment, or metadata that is absent or damaged. A folder of an
    image that could not be searched for environments is a warning.
    """
    for environment in release.environments:
        for distribution in environment.distributions:
            for fault in _unreadable_files(distribution, environment):
                yield dataclasses.replace(fault, file=distribution.name)
        for folder in environment.contents.unsearched:
            yield Fault(
                message="could not be searched for environments",
                plural="could not be searched for environments",
                remedy="run as a user who may read it, or give each environment's own path",
                member=folder,
                noun="folder",
                severity="warning",
            )


def _unreadable_files(distribution: Distribution, environment: InstalledEnvironment) -> Iterator[Fault]:
    remedy = "correct its permissions or links, or reinstall the distribution"
    yield from problem_faults(problems_in(distribution, "bytes"), "cannot be read", remedy, noun="file")

    info = distribution.contents.info
    if not info.metadata and not info.record and environment.other_versions(distribution):
        return  # An upgrade left the emptied folder, which is `file-clobbered`.
    remedy = "reinstall the distribution, or delete the folder if it is left over from an old one"
    yield from problem_faults(
        problems_in(distribution, "metadata"), "cannot be used", remedy, noun="metadata file"
    )
    if lines := [str(misshapen.line) for misshapen in info.misshapen_record_lines if not misshapen.is_blank]:
        yield Fault(
            message=f"RECORD is malformed at line {join_words(lines)}, so some files were not compared",
            remedy=_reinstall(distribution),
            member=f"{info.folder}/RECORD",
            severity="warning",
        )
