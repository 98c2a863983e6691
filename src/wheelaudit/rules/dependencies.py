"""Whether the given dependencies could be used, and Requires-Dist keeps out the versions that cannot work."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.resolution import Refusal
from wheelaudit.failures import NAMES
from wheelaudit.linking.extensions import importable
from wheelaudit.linking.numpy import UnsuitedNumpy, builds_that_use_numpy, floor_of, is_opt_in
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import Minor, bounds, is_within_one_minor
from wheelaudit.names import without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import providers
from wheelaudit.policy.numpy import oldest_numpy
from wheelaudit.policy.providers import Provider
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python, default_pythons
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault, binary_fault, load_fault
from wheelaudit.rules.registry import audit_rule, release_rule
from wheelaudit.words import VersionTuple, format_version, join_words, sorted_unique

# A function, variable or class of torch's C++ interface, as GCC and Clang and as MSVC mangle it.
_TORCH_CPP_NAME = re.compile(
    r"_Z(T[VIS])?NK?(3c10|4c10d|2at|5torch|6caffe2)\d|\?[^$]*?@(c10d?|at|torch|caffe2)@@"
)
_TORCH_IN_VERSION = re.compile(r"\+.*?(?:torch|pt)\.?(?P<major>[12])\.?(?P<minor>\d\d?)")  # 1.0+pt25cu121
_FIRST_PYTHON_WITH_NUMPY_2 = (3, 9)
_OLDEST_TRIED_PYTHON = (3, 8)  # An older one counts only for a wheel that admits nothing newer.
_NUMPY_1_REMEDY = "require numpy<2, or build against NumPy 2, which suits both"

# These name each function for the toolkit whose headers were used: __nvJitLinkCreate_12_9.
_PACKAGES_WITH_VERSIONED_NAMES = ("nvidia-nvjitlink", "nvidia-nvfatbin")
_VERSIONED_NAME = re.compile(r"__nv[A-Z]\w+_(?P<major>\d\d)_(?P<minor>\d\d?)")
_LAST_CUDA_IN_PACKAGE_NAMES = 12


def dependency_remedy(audit: Audit, dependency: Distribution) -> str:
    """What to do about a version of a dependency that the wheel does not link with."""
    wheel = audit.distribution
    project = dependency.project
    if wheel.is_installed:
        return f"install a {wheel.project} that was built for {dependency.release_name}, or another {project}"
    working = _versions_that_link(audit, project)
    failing = version_of(dependency.parts.version)
    advice = f"it was built for another {project}"
    if not any(requirement.name == project for requirement in wheel.requirements):
        return f"{advice}: require the version that it was built for"
    if audit.resolution and not working:
        return f"{advice}: no release that was tried works, so build it for one that Requires-Dist admits"
    if not working or not failing:
        return f"{advice}: tighten the requirement so that it excludes {dependency.parts.version}"
    if failing > max(working):
        bound = f"<{failing.public}"
    elif failing < min(working):
        bound = f">={min(working).public}"
    else:
        bound = f"!={failing.public}"
    linking = join_words(sorted_unique(map(str, working)))
    return f"it links with {project} {linking}: tighten the requirement, at least to {project}{bound}"


def _versions_that_link(audit: Audit, project: str) -> list[Version]:
    trials = [trial for trial in audit.link_trials if trial.dependency == project]
    working = {trial.version for trial in trials} - {trial.version for trial in trials if not trial.links}
    return sorted(filter(None, map(version_of, working)))


@release_rule("dependency-unreadable", "error", needs="dependencies", reports_unread=True)
def dependency_unreadable(release: Release) -> Iterator[Fault]:
    """A dependency that was given with `--with` cannot be read in full.

    Whether the wheels link with it is then not known.
    """
    if not release.dependencies:
        return
    for dependency in release.dependencies.used:
        for problem in dependency.contents.errors:
            yield Fault(
                message="given with --with cannot be read",
                remedy="fetch or install it again",
                member=dependency.name,
                detail=str(problem),
                noun="distribution",
            )


@release_rule("dependency-passed-over", "warning", needs="dependencies")
def dependency_passed_over(release: Release) -> Iterator[Fault]:
    """A requirement was given with `--with`, but in no version that an installer would take.

    Its tags suit none of the wheels' platforms and Pythons, or Requires-Dist excludes its version. It is only noted
    where another version could be used. What no wheel requires is not mentioned.
    """
    if not release.dependencies:
        return
    for dependency, reason, has_substitute in release.dependencies.passed_over:
        if has_substitute:
            message = f"--with has files of {NAMES} that go with no wheel"
        else:
            message = f"--with has no {NAMES} that goes with these wheels"
        yield Fault(
            message=message,
            remedy="give wheels for the same platform and Python, in versions that Requires-Dist admits",
            member=dependency.name,
            detail=reason,
            names=(dependency.project,),
            severity="note" if has_substitute else "warning",
        )


@audit_rule("requirement-unsatisfiable", "error", has_work=lambda release: release.settings.resolve)
def requirement_unsatisfiable(audit: Audit) -> Iterator[Fault]:
    """No installer can meet the requirements, on a Python and platform that the wheel promises.

    They contradict each other, or one has no file at all there. `--resolve` finds this, and quotes uv's reason. A
    requirement that has only an sdist is named as not checked. It is a note where older Pythons resolve, and a
    requirement has no wheels for a newer one yet.
    """
    if not audit.resolution:
        return
    by_platform: dict[tuple[str, bool], list[Refusal]] = {}
    for refusal in audit.resolution.refusals:
        by_platform.setdefault((refusal.machine.platform.tag, refusal.is_too_new), []).append(refusal)
    for (tag, is_too_new), refusals in by_platform.items():
        refusals.sort(key=lambda refusal: refusal.machine.python)
        pythons = [str(refusal.machine.python) for refusal in refusals]
        which = f"{pythons[0]} to {pythons[-1]}" if len(pythons) > 2 else join_words(pythons)
        if is_too_new:
            remedy = (
                "nothing, if the requirement will get wheels for it; otherwise admit a release that has them"
            )
        else:
            remedy = "correct the requirement or give it a marker, or narrow Requires-Python or the tags"
        yield Fault(
            message=f"cannot be installed on {NAMES} with Python {which}. {refusals[0].reason}",
            remedy=remedy,
            names=(tag,),
            severity="note" if is_too_new else None,
        )


@audit_rule("requirement-too-loose", "warning")
def requirement_too_loose(audit: Audit) -> Iterator[Fault]:
    """Requires-Dist admits versions of torch, NumPy or an NVIDIA library that the binaries do not work with.

    torch's C++ interface changes with every minor release, so a library that uses it needs one minor; its stable
    C interface is fine. A module built against NumPy 1 does not import with NumPy 2; one built with pybind11
    before 2.12 often works, and is a note. A module also refuses a NumPy with an older C API, or smaller arrays,
    than it was built for; releases that have no wheels for its Python do not count, and a module that asks for
    more than the wheel's others is taken to be optional, and is a note. A function named for CUDA 12.9 is in no
    older library. A package that is not named is admitted in any version.

    This needs only the wheel. It is an error where a NumPy that was given or resolved is one that a module refuses.
    """
    wheel = audit.distribution
    yield from _torch_faults(audit)
    yield from _numpy_faults(audit)
    for loadable in wheel.native:
        yield from _nvidia_faults(audit, loadable)


def _named(wheel: Distribution, *patterns: str) -> list[Requirement]:
    return [line for line in wheel.requirements if providers.any_matches(line.name, patterns)]


def _known_pythons(wheel: Distribution) -> list[Python]:
    return [python for python in wheel.pythons if python.version <= NEWEST_KNOWN] or wheel.pythons[:1]


def _bounds(
    wheel: Distribution, lines: Sequence[Requirement], pythons: Sequence[Python] = ()
) -> set[SpecifierSet]:
    """Each different range that the lines leave. A direct URL is one version, and gives none."""
    if any(line.url for line in lines):
        return set()
    return set(bounds(lines, pythons or _known_pythons(wheel) or default_pythons(), wheel.platforms))


def _what_is_required(project: str, lines: Sequence[Requirement]) -> str:
    if not lines:
        return f"Requires-Dist does not name {project}"
    if not any(line.specifier for line in lines):
        return f"Requires-Dist admits any {lines[0].name}"
    spelled = dict.fromkeys(f"{line.name}{line.specifier}" for line in lines)
    return f"Requires-Dist has {join_words(spelled)}"


def _is_torchs(library: str) -> bool:
    return any(
        provider.name == "torch" for provider in providers.known_providers(without_repair_hash(library))
    )


def _pins_torch(wheel: Distribution) -> bool:
    lines = _named(wheel, "torch")
    return bool(lines) and all(map(is_within_one_minor, _bounds(wheel, lines)))


def _torch_faults(audit: Audit) -> Iterator[Fault]:
    wheel = audit.distribution
    lines = _named(wheel, "torch")
    links = [link for link in audit.linkage.links if _is_torchs(link.need.name)]
    has_own_torch = bool(links) and all(link.target for link in links)
    if wheel.project == "torch" or has_own_torch or not (lines or links) or _pins_torch(wheel):
        return

    consequence = f"which changes with each minor release, but {_what_is_required('torch', lines)}"
    for loadable in wheel.native:
        if _imports_torch_cpp(audit, loadable):
            yield binary_fault(
                loadable,
                message=f"uses torch's C++ ABI, {consequence}",
                remedy=_torch_remedy(audit),
            )


def _imports_torch_cpp(audit: Audit, loadable: Loadable) -> bool:
    """Whether it takes such a name from outside the wheel, which may have code of its own in torch's namespaces."""
    beside = {link.target for link in audit.linkage.links_of[loadable] if link.target}
    beside.update(audit.linkage.loads[loadable][0].order)
    own = [library.image.symbols.exports for library in beside if not audit.linkage.dependency_of(library)]
    for symbol in loadable.image.symbols.imports:
        is_torchs = not symbol.weak and _TORCH_CPP_NAME.match(symbol.name)
        if is_torchs and not any(exports.defines(symbol.name) for exports in own):
            return True
    return False


def _torch_remedy(audit: Audit) -> str:
    """It names a version only if that was seen to link, or if the wheel's own version states it."""
    working = {(version.major, version.minor) for version in _versions_that_link(audit, "torch")}
    trials = [trial for trial in audit.link_trials if trial.dependency == "torch" and not trial.links]
    failed = [version_of(trial.version) for trial in trials]
    for bound in audit.resolution.bounds if audit.resolution else ():
        if bound.project == "torch":
            working.add((bound.works.major, bound.works.minor))
            failed.append(bound.fails)
    failing = {(version.major, version.minor) for version in failed if version}
    working -= failing

    label = _TORCH_IN_VERSION.search(audit.distribution.parts.version)
    if label and (stated := (int(label["major"]), int(label["minor"]))) not in failing:
        return f"require torch=={format_version(stated)}.*, which its version says it was built with"
    if len(working) == 1:
        return f"require torch=={format_version(*working)}.*, which it was seen to link with"
    linking = f"; it links with {join_words(map(format_version, sorted(working)))}" if working else ""
    return f"require the minor that it was built with, as torch==X.Y.*{linking}"


def _numpy_faults(audit: Audit) -> Iterator[Fault]:
    wheel = audit.distribution
    if wheel.project == "numpy":
        return
    lines = _named(wheel, "numpy")
    required = _what_is_required("numpy", lines)
    failures = audit.failures(UnsuitedNumpy)
    for failure in failures:
        remedy = f"require {failure.bound}" if failure.is_too_old else _NUMPY_1_REMEDY
        fault = load_fault(failure, remedy)
        yield dataclasses.replace(fault, message=f"{fault.message}, although {required}")
    refuse_old_numpy = {failure.loadable for failure in failures if failure.is_too_old}
    refuse_numpy_2 = {failure.loadable for failure in failures if not failure.is_too_old}

    for builds in builds_that_use_numpy(wheel):
        oldest = min(builds, key=lambda build: floor_of(build.image.numpy))
        if oldest not in refuse_old_numpy:
            yield from _numpy_floor_faults(wheel, oldest, lines)
        for loadable in builds:
            if loadable not in refuse_numpy_2:
                yield from _numpy_2_faults(wheel, loadable, lines, is_only_build=len(builds) == 1)


def _numpy_floor_faults(
    wheel: Distribution, loadable: Loadable, lines: Sequence[Requirement]
) -> Iterator[Fault]:
    floor = floor_of(loadable.image.numpy)
    if _may_meet_older_numpy(wheel, loadable, lines, floor.release):
        release = format_version(floor.release)
        yield binary_fault(
            loadable,
            message=f"needs NumPy {release} or later, but {_what_is_required('numpy', lines)}",
            remedy=f"require numpy>={release}, or build for an older one",
            detail=floor.check,
            severity="note" if is_opt_in(loadable, wheel) else None,
        )


def _numpy_2_faults(
    wheel: Distribution, loadable: Loadable, lines: Sequence[Requirement], is_only_build: bool
) -> Iterator[Fault]:
    use = loadable.image.numpy
    is_only_for_1 = use.major == 1 and is_only_build
    if not (is_only_for_1 or use.old_pybind11) or not _may_meet_numpy_2(wheel, loadable, lines):
        return
    required = _what_is_required("numpy", lines)
    if is_only_for_1:
        yield binary_fault(
            loadable,
            message=f"was built for NumPy 1 and does not import with NumPy 2, but {required}",
            plural=f"were built for NumPy 1 and do not import with NumPy 2, but {required}",
            remedy=_NUMPY_1_REMEDY,
        )
    else:
        yield binary_fault(
            loadable,
            message=f"uses a pybind11 that may misread the arrays of NumPy 2, and {required}",
            remedy="build with pybind11 2.12 or later, or require numpy<2",
            severity="note",
        )


def _pythons_that_import(wheel: Distribution, loadable: Loadable) -> list[Python]:
    pythons = _known_pythons(wheel)
    if loadable.module:
        return [python for python in pythons if importable([loadable], python, loadable.platform)]
    return pythons


def _may_meet_numpy_2(wheel: Distribution, loadable: Loadable, lines: Sequence[Requirement]) -> bool:
    pythons = [
        python
        for python in _pythons_that_import(wheel, loadable)
        if python.version >= _FIRST_PYTHON_WITH_NUMPY_2
    ]
    if not pythons:
        return False
    return any(not bound.is_disjoint(SpecifierSet(">=2")) for bound in _bounds(wheel, lines, pythons))


def _may_meet_older_numpy(
    wheel: Distribution, loadable: Loadable, lines: Sequence[Requirement], floor: VersionTuple
) -> bool:
    """A release that has no wheels for the module's Python and platform does not count."""
    if not floor:
        return False
    pythons = _pythons_that_import(wheel, loadable)
    recent = [python for python in pythons if python.version >= _OLDEST_TRIED_PYTHON]
    for python in recent or pythons:
        oldest = oldest_numpy(python, loadable.platform, loadable.image.arch)
        if oldest >= floor:
            continue
        too_old = SpecifierSet(f">={format_version(oldest)},<{format_version(floor)}")
        if any(not bound.is_disjoint(too_old) for bound in _bounds(wheel, lines, [python])):
            return True
    return False


def _nvidia_faults(audit: Audit, loadable: Loadable) -> Iterator[Fault]:
    wheel = audit.distribution
    for link in audit.linkage.links_of[loadable]:
        if link.target or link.provider.kind == "external":
            continue
        for provider in providers.known_providers(link.need.name):
            if provider.name in _PACKAGES_WITH_VERSIONED_NAMES and not _pins_torch(wheel):
                yield from _versioned_name_faults(wheel, loadable, provider)


def _versioned_name_faults(wheel: Distribution, loadable: Loadable, provider: Provider) -> Iterator[Fault]:
    library = provider.name.removeprefix("nvidia-")
    names_by_version: dict[Minor, list[str]] = {}
    for symbol in loadable.image.symbols.imports:
        match = _VERSIONED_NAME.fullmatch(symbol.name)
        if match and not symbol.weak and library in symbol.name.lower():
            names_by_version.setdefault((int(match["major"]), int(match["minor"])), []).append(symbol.name)
    if not names_by_version:
        return

    needed = max(names_by_version)
    major, minor = needed
    lines = _named(wheel, *provider.packages, "cuda-toolkit")  # Both are numbered as the toolkit is.
    new_enough = SpecifierSet(f">={major}.{minor}.dev0")
    if minor == 0 or all(bound.is_subset(new_enough) for bound in _bounds(wheel, lines)):
        return

    package = f"{provider.name}-cu{major}" if major <= _LAST_CUDA_IN_PACKAGE_NAMES else provider.name
    consequence = f"which came with CUDA {major}.{minor}, but {_what_is_required(package, lines)}"
    yield binary_fault(
        loadable,
        message=f"calls {NAMES}, {consequence}",
        remedy=f"require {package}>={major}.{minor}",
        names=tuple(names_by_version[needed]),
    )
