"""Extension modules that refuse the NumPy beside them when they start."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wheelaudit.binary.model import NumpyUse
from wheelaudit.distribution import Distribution
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Linkage
from wheelaudit.metadata.filenames import version_of
from wheelaudit.placement import Loadable
from wheelaudit.policy.numpy import ARRAY_SIZES
from wheelaudit.words import VersionTuple, format_version


class Floor(NamedTuple):
    """The oldest NumPy that a module takes, and the check that refuses older ones."""

    release: VersionTuple = ()
    check: str = ""


def floor_of(use: NumpyUse) -> Floor:
    if use.array_size:
        return Floor(ARRAY_SIZES[use.array_size], f"it expects arrays of {use.array_size} bytes")
    return Floor(use.c_api, "import_array() checks the C API version") if use.c_api else Floor()


@dataclass(frozen=True)
class UnsuitedNumpy(LoadFailure):
    numpy: Distribution
    is_too_old: bool  # Or else it is NumPy 2, and the module was built for 1.

    @property
    def floor(self) -> Floor:
        return floor_of(self.loadable.image.numpy)

    @property
    def message(self) -> str:
        version = self.numpy.parts.version
        if self.is_too_old:
            return f"needs NumPy {format_version(self.floor.release)} or later, and so cannot use {version}"
        return f"needs NumPy 1, and so cannot use {version}"

    @property
    def detail(self) -> str:
        return self.floor.check if self.is_too_old else ""

    @property
    def bound(self) -> str:
        """The requirement that would keep this NumPy out."""
        return f"numpy>={format_version(self.floor.release)}" if self.is_too_old else "numpy<2"


def numpy_failures(linkage: Linkage) -> Iterator[UnsuitedNumpy]:
    for failure in modules_that_refuse(linkage.distribution, linkage.environment.find("numpy")):
        # This comes second, since working out its dependencies is slow in a large environment.
        if "numpy" in linkage.dependencies.present:
            yield failure


def modules_that_refuse(distribution: Distribution, numpy: Distribution | None) -> Iterator[UnsuitedNumpy]:
    version = version_of(numpy.parts.version) if numpy else None
    if not numpy or not version or distribution.project == numpy.project:
        return
    release = (version.major, version.minor)
    for builds in builds_that_use_numpy(distribution):
        too_old = {build: release < floor_of(build.image.numpy).release for build in builds}
        if all(too_old[build] or (build.image.numpy.major == 1 and version.major > 1) for build in builds):
            for build in builds:
                is_guarded = too_old[build] and is_opt_in(build, distribution)
                yield UnsuitedNumpy(
                    build, numpy, too_old[build], confidence="possible" if is_guarded else "certain"
                )


def is_opt_in(module: Loadable, distribution: Distribution) -> bool:
    """Whether it asks for a newer C API than other modules of its package.

    One build has one set of headers, so that was chosen with NPY_TARGET_VERSION, for a module that the package
    can do without.
    """
    own = module.image.numpy.c_api
    return any(() < other.image.numpy.c_api < own for other in distribution.native)


def builds_that_use_numpy(distribution: Distribution) -> list[list[Loadable]]:
    """For each module. Where it has builds for both NumPy 1 and 2, the package picks the one that suits."""
    by_name: dict[str, list[Loadable]] = {}
    for loadable in distribution.native:
        if loadable.image.numpy != NumpyUse():
            by_name.setdefault(loadable.import_name, []).append(loadable)
    modules = []
    for builds in by_name.values():
        are_alternatives = {1, 2} <= {build.image.numpy.major for build in builds}
        modules += [builds] if are_alternatives else [[build] for build in builds]
    return modules
