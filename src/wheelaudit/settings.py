"""What a project expects of its release. `config` reads these from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.findings import Severity
from wheelaudit.names import matches
from wheelaudit.policy import pypi
from wheelaudit.policy.gpus import Gpu
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple


class Expectation(NamedTuple):
    """An `expect` block: what the files that match `wheel` or `sdist` must hold."""

    wheel: tuple[str, ...] = ("*",)
    sdist: tuple[str, ...] = ()
    member: tuple[str, ...] = ()
    variants: tuple[str, ...] | None = None
    gpus: tuple[Gpu, ...] = ()
    architectures: tuple[str, ...] = ()
    max_size: int | None = None
    min_size: int | None = None
    max_unpacked_size: int | None = None

    def is_about(self, kind: str, file_name: str) -> bool:
        patterns = {"wheel": self.wheel, "sdist": self.sdist}.get(kind, ())
        return any(matches(file_name, pattern) for pattern in patterns)

    @property
    def limits_size(self) -> bool:
        return any(size is not None for size in (self.max_size, self.min_size, self.max_unpacked_size))


class Target(NamedTuple):
    """Every combination of these values. An empty axis takes its default."""

    python: tuple[Python, ...] = ()
    platform: tuple[Platform, ...] = ()
    gpu: tuple[Gpu, ...] = ()
    cuda: tuple[VersionTuple, ...] = ()
    rocm: tuple[VersionTuple, ...] = ()
    driver: tuple[VersionTuple, ...] = ()


@dataclass(frozen=True, eq=False)  # Hashed by identity, since it may have thousands of globs.
class Waiver:
    """A `waive` block. Without `wheel` or `member`, it covers all of them, and with an empty list none."""

    rule: str
    reason: str
    wheel: tuple[str, ...] | None = None
    member: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Settings:
    source: str = ""  # The file that they came from, if any.
    is_stated: bool = False  # Whether that file holds any.
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    strict: bool = False
    severity: Mapping[str, Severity] = field(default_factory=dict)
    external_libraries: tuple[str, ...] = ()
    resolve: bool = False
    resolve_extras: tuple[str, ...] = ()
    resolve_index: str | None = None
    resolve_skip: tuple[str, ...] = ()  # Globs for the projects that are not to be downloaded.
    pypi_size_limit: int = pypi.FILE_LIMIT
    pypi_project_limit: int = pypi.PROJECT_LIMIT
    repository: str | None = None
    expect: tuple[Expectation, ...] = ()
    target: tuple[Target, ...] = ()
    waive: tuple[Waiver, ...] = ()
    warnings: tuple[str, ...] = ()  # Sentences on what the user wrote, but has no effect.

    def ignores(self, rule: str) -> bool:
        return any(matches(rule, pattern) for pattern in self.ignore)

    def selects(self, rule: str) -> bool:
        return not self.select or any(matches(rule, pattern) for pattern in self.select)

    def enables(self, rule: str) -> bool:
        """Whether `select` and `ignore` leave an ordinary rule on."""
        return self.selects(rule) and not self.ignores(rule)

    def with_options(
        self, select: tuple[str, ...], ignore: tuple[str, ...], strict: bool | None
    ) -> "Settings":
        """Options beat settings: `select` also sets the file's `ignore` aside, and `ignore` adds to it."""
        return replace(
            self,
            select=select or self.select,
            ignore=ignore if select else self.ignore + ignore,
            strict=self.strict if strict is None else strict,
        )

    def with_resolving(self, resolve: bool | None, extras: tuple[str, ...], index: str | None) -> "Settings":
        """An extra or an index asks for resolving too. The extras add to those of the file."""
        if index is not None and not index.strip():  # An unset variable must not send private names to PyPI.
            raise AuditError("--resolve-index is empty")
        return replace(
            self,
            resolve=bool(self.resolve or extras or index) if resolve is None else resolve,
            resolve_extras=self.resolve_extras + extras,
            resolve_index=index or self.resolve_index,
        )
