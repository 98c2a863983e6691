"""What the commands produce. Renderers see nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wheelaudit.findings import Finding, Severity

Answer = Literal["yes", "jit", "partial", "no", "unknown"]
CellState = Literal["built", "compatible", "jit", "partial", "none", "unknown"]
Command = Literal["check", "verify", "env"]
SignatureState = Literal["verified", "not checked", "failed"]
TrailStatus = Literal["same", "renamed", "patched", "differs", "untraced", "dropped"]

Effect = Literal["loss", "gain", "change"]


@dataclass(frozen=True)
class FileDigest:
    """A file that was read, or an installed distribution."""

    name: str
    size: int
    sha256: str
    """Empty for an installed distribution, which has no archive."""


@dataclass(frozen=True)
class Report:
    """The result of a check."""

    passed: bool
    files: tuple[FileDigest, ...]
    findings: tuple[Finding, ...]
    waived: tuple[Finding, ...]
    left_out: tuple[str, ...] = ()
    """Short sentences on what was not checked."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class GpuCode:
    """The device code in one binary."""

    backend: str
    toolkits: tuple[str, ...]
    sass: tuple[str, ...]
    ptx: tuple[str, ...]
    gfx: tuple[str, ...]
    other: tuple[str, ...]
    """LTO IR, SYCL image kinds and unknown entries, which give no coverage."""
    partial: tuple[str, ...]
    """The targets that only some of its containers have."""
    containers: Mapping[str, int]
    """How many containers have each target."""
    external: bool
    """Whether the code itself is kept in separate files."""


class GpuCell(NamedTuple):
    """How one library fares on one GPU architecture."""

    state: CellState
    suffix: str = ""  # "a" for code that runs on that architecture alone, "f" on its family.


@dataclass(frozen=True)
class BinaryInfo:
    """One library or program."""

    member: str
    size: int
    format: str
    architectures: tuple[str, ...]
    variant: str | None
    gpu: GpuCode | None
    cells: Mapping[str, GpuCell] = field(default_factory=dict, repr=False, compare=False)
    """By architecture, in order: those that the file has code for, and those of the common GPUs."""


@dataclass(frozen=True)
class OutsideLibraries:
    """Libraries that a wheel needs and does not hold, with their common provider."""

    kind: str
    provider: str
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class BundledLibrary:
    """Another project's library that a wheel holds."""

    name: str
    """Without a repair tool's hash, its version and its suffix, such as libreadline."""
    members: tuple[str, ...]
    version: str | None
    version_source: Literal["sbom", "file"] | None
    """A file's name often has the version of its interface, which need not be the release's."""
    license: str | None
    license_source: Literal["sbom", "table"] | None


class MemberSize(NamedTuple):
    member: str
    kind: str
    size: int
    stored_size: int


@dataclass(frozen=True)
class Inspection:
    """What is inside one wheel, sdist or lone binary."""

    name: str
    size: int
    sha256: str
    unpacked_size: int
    platforms: tuple[str, ...]
    oldest_tags: tuple[str, ...]
    """The oldest platform tags that its binaries would honour."""
    variants: tuple[str, ...]
    binaries: tuple[BinaryInfo, ...]
    outside_libraries: tuple[OutsideLibraries, ...]
    members: tuple[MemberSize, ...] = field(repr=False)
    problems: tuple[str, ...]
    """What could not be read."""
    kind: str = "wheel"
    """Or "sdist", "installed" or "binary"."""
    bundled_libraries: tuple[BundledLibrary, ...] = ()


class MatrixRow(NamedTuple):
    """One machine, and whether the release runs on it."""

    python: str
    platform: str
    gpu: str | None
    arch: str | None
    cuda: str | None
    rocm: str | None
    driver: str | None
    file: str | None
    variant: str | None
    answer: Answer
    reason: str
    project: str | None = None
    """The project that the answer is about. With no `file`, nothing else names it."""


def stack_words(row: MatrixRow) -> list[str]:
    """Such as 'CUDA 12.6' and 'driver 550', as far as the row names them."""
    words = []
    if row.cuda:
        words.append(f"CUDA {row.cuda}")
    elif row.rocm:
        words.append(f"ROCm {row.rocm}")
    if row.driver:
        words.append(f"driver {row.driver}")
    return words


class Subject(NamedTuple):
    """One thing that a change is about, which a waiver can name."""

    name: str
    label: str = ""  # How a sentence puts it, if not by its name.
    detail: str = ""


class Difference(NamedTuple):
    """One way in which a wheel differs from its forerunner."""

    effect: Effect
    topic: str
    text: str
    subjects: tuple[Subject, ...] = ()
    wording: str = (
        ""  # Of the finding that it is part of, with NAMES for the subjects, if that is not `text`.
    )


class Change(NamedTuple):
    """One difference between two releases. The last two fields are as in a `Difference`."""

    effect: Effect
    topic: str  # The report's schema lists them.
    platform: str | None
    file: str | None
    text: str
    subjects: tuple[Subject, ...] = ()
    wording: str = ""


class TrailStep(NamedTuple):
    """Where a file, or one library in it, came from."""

    file: str | None  # None for something built that reached no file.
    member: str | None
    status: TrailStatus
    artifact: str | None
    detail: str = ""


class AttestationStatus(NamedTuple):
    name: str
    file: str
    digest: Literal["matches", "differs"]
    signature: SignatureState
    repository: str | None


class LinkTrial(NamedTuple):
    """Whether one wheel links against one version of a dependency."""

    file: str
    dependency: str
    version: str
    dependency_file: str
    links: bool
    missing_symbols: int = 0
    missing_libraries: int = 0


# Why `--resolve` did not read a requirement.
WHY_UNREAD = {
    "sdist": "only an sdist, which is never built",
    "large": "indirect, and above 100 MiB",
    "skipped": "in resolve-skip",
    "url": "required by URL",
    "damaged": "not all of it could be read",
}


class ResolvedEnvironment(NamedTuple):
    """One end of what a wheel admits, on one platform."""

    file: str
    end: str  # "oldest" or "newest".
    python: str
    platform: str
    versions: Mapping[str, str]  # Of each project that was read.
    direct: tuple[str, ...]  # The projects that the wheel itself requires.
    unread: Mapping[str, str]  # For each of the others, a key of `WHY_UNREAD`.


class Bisection(NamedTuple):
    """The releases of one requirement that were tried in search of a bound."""

    file: str
    project: str
    working: tuple[str, ...]
    failing: tuple[str, ...]


@dataclass(frozen=True)
class EnvironmentInfo:
    """One installed environment that `env` read."""

    path: str
    python: str | None
    """Such as 3.12 or 3.13t. None if the tree does not tell."""
    platform: str | None
    """A platform tag, whose version may be only the oldest that suits the packages. None if the tree does not tell."""
    assumed: tuple[str, ...] = ()
    """Short sentences on what was assumed about it, and from what."""
    distributions: tuple[str, ...] = ()
    """The names of its entries in `Report.files`."""
    cuda_majors: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """For each major version of CUDA, the distributions that need or bring it."""
    python_version: str | None = None
    """Such as 3.12.4. None if the tree does not tell."""
    system: str = "an unknown platform"
    """As much as is known, for people: Linux x86_64 with glibc 2.36."""
    requires: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each distribution with an error or a warning, the installed ones that it requires, with their versions."""


class RuleInfo(NamedTuple):
    id: str
    severity: Severity
    section: str
    summary: str
    explanation: str


class Listing(NamedTuple):
    """A file or some commands, in a rule's example."""

    title: str  # Empty for commands.
    text: str


class Situation(NamedTuple):
    text: str
    listings: tuple[Listing, ...]


class Example(NamedTuple):
    failing: Situation
    fix: Situation


@dataclass(frozen=True)
class Outcome:
    """A report, with everything that the richer formats show beside it."""

    command: Command
    report: Report
    strict: bool = False
    partial: bool = False
    rules: Mapping[str, RuleInfo] = field(default_factory=dict)
    paths: Mapping[str, str] = field(default_factory=dict)
    """Each file's path as it was given, by its name."""
    settings_path: str = ""
    has_settings: bool = False
    """Whether that file holds any. It may be only the project's pyproject.toml."""
    inspections: tuple[Inspection, ...] = ()
    size_limits: Mapping[str, int] = field(default_factory=dict)
    """The tightest limit that applies to each file, by its name."""
    matrix: tuple[MatrixRow, ...] | None = None
    """None unless asked for, like `changes` and `trail`. In `env`, a row's `file` is a distribution."""
    changes: tuple[Change, ...] | None = None
    trail: tuple[TrailStep, ...] | None = None
    attestations: tuple[AttestationStatus, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    """The rules of comparisons that were asked for, but are switched off or have a fault that fails nothing."""
    warnings: tuple[str, ...] = ()
    """The sentences of `left_out` on inputs and settings that were passed over."""
    link_trials: tuple[LinkTrial, ...] = ()
    environments: tuple[EnvironmentInfo, ...] = ()
    resolved: tuple[ResolvedEnvironment, ...] = ()
    bisections: tuple[Bisection, ...] = ()

    @property
    def left_out(self) -> tuple[str, ...]:
        """What every verdict must mention."""
        return self.report.left_out
