"""Whether each library that a binary needs will be there."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.environment import release_name
from wheelaudit.linking.linkage import Link
from wheelaudit.linking.missing import MissingLibrary
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.preloading import import_path, is_library_only
from wheelaudit.linking.unreachable import UnreachableLibrary
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import cuda, providers
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.rules.remedies import dependency_remedy

_RELOCATABLE = ("$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path", "@rpath")
_SYSTEM_FOLDER = re.compile(r"/(usr/)?lib(32|64)?(/.*)?|/System/Library/.*")
_USUAL_PREFIX = re.compile(r"/(usr/local|opt/(rocm[^/]*|intel|cuda[^/]*|nvidia|homebrew|local))(/.*)?")
_REACH = {
    "elf": "add a search path that starts with $ORIGIN, or load it first",
    "macho": "add a search path that starts with @loader_path, or load it first",
    "pe": "add its folder with os.add_dll_directory before the import",
}
_REPAIR_TOOLS = {"elf": "auditwheel repair", "macho": "delocate-wheel", "pe": "delvewheel repair"}


def _capped(loadable: Loadable) -> Severity | None:
    """What the wheel's own platform never loads is at most a warning."""
    return None if loadable.fit == "native" else "warning"


def _link_fault(
    link: Link, *, message: str, plural: str, remedy: str, severity: Severity | None = None, beside: str = ""
) -> Fault:
    name = link.need.name
    return binary_fault(
        link.importer,
        message=message,
        plural=plural,
        remedy=remedy,
        detail=f"{name} (it has {beside})" if beside else name,
        names=(base_name(name),),
        severity=severity,
    )


@wheel_rule("library-missing", "error", installed=True, serves="dependencies")
def library_missing(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a library that nothing provides.

    It is not in the wheel, not part of every system that the tag covers, and not known to come with a driver, a
    package or a vendor's stack. Or the package that should have it cannot: one given with `--with` lacks it, or
    the requirement is for another CUDA major. List libraries that your users install themselves in
    `external-libraries`. It is a warning for weak and delay-loaded imports, for a library that seems to come from
    a package that was not given, and under a plain `linux_*` tag, which promises nothing.
    """
    for failure in wheel.failures(MissingLibrary):
        if failure.cause == "absolute-path" and not wheel.host:
            continue
        if wheel.host and failure.loadable.fit != "native":
            continue
        which = _why_missing(failure)
        if failure.link.need.optional:
            message, plural = f"loads {NAMES} on demand, {which}", f"load {NAMES} on demand, {which}"
        else:
            message, plural = f"needs {NAMES}, {which}", f"need {NAMES}, {which}"
        yield _link_fault(
            failure.link,
            message=message,
            plural=plural,
            remedy=_missing_remedy(wheel, failure),
            severity=_installed_severity(wheel, failure) if wheel.host else _missing_severity(failure),
            beside=failure.instead if failure.cause == "other-soname" else "",
        )


def _why_missing(failure: MissingLibrary) -> str:
    if failure.dependency and failure.cause == "other-soname":
        return f"which {release_name(failure.dependency)} has only in another version"
    if failure.dependency:
        return f"which {release_name(failure.dependency)} does not have"
    if failure.cause == "other-cuda-major":
        return f"but the requirement {failure.instead} is for another CUDA major"
    if failure.cause == "not-in-image":
        return "which is not in the image"
    if failure.cause == "unconfirmed":
        return f"which nothing provides unless {failure.link.provider.name} does"
    return "which nothing provides"


def _missing_remedy(wheel: Distribution, failure: MissingLibrary) -> str:
    if failure.dependency:
        return dependency_remedy(wheel, failure.dependency)
    if failure.cause == "other-cuda-major":
        major = cuda.runtime_major(failure.link.need.name)
        return f"require {_package_name(failure.link)} for CUDA {major}, or build with the required toolkit"
    if wheel.host:
        return "install the package that has it, or list it in external-libraries"
    if failure.cause == "unconfirmed":
        return "give that package with --with, or list the library in external-libraries"
    return f"bundle it with {_REPAIR_TOOLS[failure.loadable.image.format]}, or list it in external-libraries"


def _missing_severity(failure: MissingLibrary) -> Severity | None:
    if failure.has_alternative:
        return "warning" if failure.cause == "other-cuda-major" else "note"
    if failure.cause == "unconfirmed" or failure.link.need.optional:
        return "warning"
    if failure.cause == "unprovided" and failure.loadable.platform.family == "linux":
        return "warning"
    return _capped(failure.loadable)


def _installed_severity(wheel: Distribution, failure: MissingLibrary) -> Severity:
    """An error only where an import fails. Optional plugins, and a system that was not read, leave doubt."""
    link = failure.link
    if link.need.optional or failure.has_alternative:
        return "note"
    is_repaired = without_repair_hash(link.need.name) != link.need.name
    is_surely_absent = failure.is_certain or is_repaired
    if failure.cause == "other-cuda-major" or (failure.dependency and cuda.runtime_major(link.need.name)):
        is_surely_absent = bool(wheel.host and wheel.host.is_complete)  # A system may have that toolkit.
    if _is_always_loaded(wheel, failure.loadable):
        if is_surely_absent:
            return "error"
        return "warning" if failure.is_certain or failure.loadable.image.format == "pe" else "note"
    return "warning" if failure.dependency or is_repaired else "note"


def _is_always_loaded(wheel: Distribution, loadable: Loadable) -> bool:
    """Whether importing one of the distribution's packages loads it."""
    reached = wheel.modules.reached_extensions
    return any(import_path(wheel, load.root) in reached for load in wheel.linkage.loads[loadable])


def _package_name(link: Link) -> str:
    """Up to CUDA 12, NVIDIA's packages carry the major in their name."""
    name, major = link.provider.name, cuda.runtime_major(link.need.name)
    return (
        f"{name}-cu{major}"
        if name.startswith("nvidia-") and major in (11, 12) and not link.supplied
        else name
    )


@wheel_rule("library-undeclared", "warning")
def library_undeclared(wheel: Distribution) -> Iterator[Fault]:
    """A needed library comes from a package that Requires-Dist does not name.

    Installing the wheel alone leaves it unable to load. A requirement behind an extra counts, and torch counts
    for the CUDA runtime libraries and OpenMP. Libraries of drivers and vendor stacks are only noted.
    """
    for link in wheel.links:
        provider = link.provider
        if provider.kind == "package" and not link.declared:
            yield binary_fault(
                link.importer,
                message=f"needs libraries from {NAMES}, which Requires-Dist does not name",
                plural=f"need libraries from {NAMES}, which Requires-Dist does not name",
                remedy="add the requirement, or list the libraries in external-libraries",
                detail=link.need.name,
                names=(_package_name(link),),
            )
        elif provider.kind in ("driver", "vendor"):
            stack = provider.name or "a GPU driver"
            yield binary_fault(
                link.importer,
                message=f"needs {stack}, which users install themselves",
                plural=f"need {stack}, which users install themselves",
                remedy="say so in the installation guide",
                detail=link.need.name,
                severity="note",
            )


@wheel_rule("library-unreachable", "error", installed=True)
def library_unreachable(wheel: Distribution) -> Iterator[Fault]:
    """A needed library is in the wheel or in a required package, but not where the loader looks.

    The loader's real order is followed, with inherited search paths and libraries that are already loaded. It is
    an error where an extension module needs the library and nothing could have loaded it first. It is a warning
    where the wheel's code preloads libraries or another module may load it, and for a library that is loaded in
    some unknown way.
    """
    doubt: Severity = "note" if wheel.host else "warning"
    text_links = {base_name(member.name) for member in wheel.contents.members if member.kind == "link-text"}
    for failure in wheel.failures(UnreachableLibrary):
        link = failure.link
        if base_name(link.need.name) in text_links:
            continue  # binary-unreadable has the cause.
        home = "the wheel" if link.target else _package_name(link)
        yield _link_fault(
            link,
            message=f"needs {NAMES}, in {home} but not on the loader's path",
            plural=f"need {NAMES}, in {home} but not on the loader's path",
            remedy=_REACH[link.importer.image.format] if link.target else _reach_package(link),
            severity="error" if failure.is_certain else doubt,
        )


def _reach_package(link: Link) -> str:
    if is_library_only(link.provider.name):
        return _REACH[link.importer.image.format]
    return f"import {link.provider.name} first, or {_REACH[link.importer.image.format]}"


@wheel_rule("absolute-library-path", "error")
def absolute_library_path(wheel: Distribution) -> Iterator[Fault]:
    """A binary loads a library by an absolute path outside the system's folders.

    The path, often Homebrew's, exists on the build machine and not on the user's.
    """
    for failure in wheel.failures(MissingLibrary):
        link = failure.link
        if failure.cause == "absolute-path":
            yield _link_fault(
                link,
                message=f"loads {NAMES} by a path from the build machine",
                plural=f"load {NAMES} by a path from the build machine",
                remedy=f"bundle it with {_REPAIR_TOOLS[link.importer.image.format]}, or link it statically",
                severity="warning" if link.need.optional else _capped(link.importer),
            )


@wheel_rule("build-path-leak", "warning")
def build_path_leak(wheel: Distribution) -> Iterator[Fault]:
    """A search path points into the build machine, or is relative to the working folder.

    Whoever can write to that folder on a user's machine decides which library is loaded. The usual places of
    installed software, such as `/usr/local` and `/opt/rocm`, are only noted.
    """
    for loadable in wheel.loadables:
        if not any(loadable.image.rpath):  # glibc ignores a search path that is wholly empty.
            continue
        for entry in loadable.image.rpath:
            if not entry.startswith(_RELOCATABLE) and not _SYSTEM_FOLDER.fullmatch(entry):
                yield from _search_path_faults(loadable, entry)


def _search_path_faults(loadable: Loadable, entry: str) -> Iterator[Fault]:
    image = loadable.image
    tool = "patchelf" if image.format == "elf" else "install_name_tool"
    # dyld consults its search path only for @rpath names.
    is_consulted = image.format == "elf" or any(need.name.startswith("@rpath") for need in image.needs)
    severity: Severity | None = None
    if _USUAL_PREFIX.fullmatch(entry):
        where, severity = "a fixed installation folder", "note"
    elif entry.startswith("/"):
        where = "a folder of the build machine"
    elif is_consulted:
        where = "relative to the working folder"
    else:
        return
    yield binary_fault(
        loadable,
        message=f"searches {where}",
        plural=f"search {where}",
        remedy=f"set the search path at install time (CMake: INSTALL_RPATH), or remove it with {tool}",
        detail=entry or "an empty entry",
        severity=severity,
    )


@wheel_rule("driver-bundled", "error")
def driver_bundled(wheel: Distribution) -> Iterator[Fault]:
    """The wheel holds NVIDIA's driver library, or a stub of it.

    `libcuda`, `nvcuda.dll` and `libnvidia-ml` must match the user's kernel module, so a bundled copy fails on
    every other driver. The copy is recognised after renaming too.
    """
    for loadable in wheel.loadables:
        names = (loadable.file_name.lower(), loadable.image.soname)
        if any(providers.in_group(without_repair_hash(name), "nvidia-driver") for name in names):
            yield binary_fault(
                loadable,
                message="is part of NVIDIA's driver, which must come from the user's machine",
                plural="are part of NVIDIA's driver, which must come from the user's machine",
                remedy=f"leave it out, as with {_REPAIR_TOOLS[loadable.image.format]} --exclude",
                severity=_capped(loadable),
            )
