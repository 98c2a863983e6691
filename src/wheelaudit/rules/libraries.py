"""Whether each library that a binary needs will be there."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.environment import release_name
from wheelaudit.linking.failures.missing import MissingLibrary
from wheelaudit.linking.failures.unreachable import UnreachableLibrary
from wheelaudit.linking.linkage import SYSTEMS, Link
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.preloading import is_library_only
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import cuda, providers
from wheelaudit.rules.faults import NAMES, Fault, binary_fault, error_if_native
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.rules.remedies import dependency_remedy
from wheelaudit.words import join_words

_REACH = {
    "elf": "add a search path that starts with $ORIGIN, or load it first",
    "macho": "add a search path that starts with @loader_path, or load it first",
    "pe": "add its folder with os.add_dll_directory before the import",
}
_REPAIR_TOOLS = {"elf": "auditwheel repair", "macho": "delocate-wheel", "pe": "delvewheel repair"}


def _link_fault(
    link: Link, *, message: str, plural: str, remedy: str, severity: Severity, detail: str | None = None
) -> Fault:
    return binary_fault(
        link.importer,
        message=message,
        plural=plural,
        remedy=remedy,
        detail=detail or link.need.name,
        names=(base_name(link.need.name),),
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
        if failure.cause == "unreadable" and not wheel.host:
            continue  # binary-unreadable or dependency-unreadable has the cause.
        if wheel.host:
            if failure.loadable.fit == "native":
                yield _missing_fault(wheel, failure, _installed_severity(wheel, failure))
        elif failure.cause != "absolute-path":
            yield _missing_fault(wheel, failure, _missing_severity(failure))


def _missing_fault(wheel: Distribution, failure: MissingLibrary, severity: Severity) -> Fault:
    need = failure.link.need
    which = _why_missing(wheel, failure)
    if need.optional:
        message, plural = f"loads {NAMES} on demand, {which}", f"load {NAMES} on demand, {which}"
    else:
        message, plural = f"needs {NAMES}, {which}", f"need {NAMES}, {which}"
    return _link_fault(
        failure.link,
        message=message,
        plural=plural,
        remedy=_missing_remedy(wheel, failure),
        severity=severity,
        detail=f"{need.name} (it has {failure.instead})" if failure.cause == "other-soname" else None,
    )


def _why_missing(wheel: Distribution, failure: MissingLibrary) -> str:
    dependency = release_name(failure.dependency) if failure.dependency else None
    match failure.cause:
        case "other-soname":
            return f"which {dependency} has only in another version"
        case "not-in-dependency":
            return f"which {dependency} does not have"
        case "deleted":
            return f"which is gone from {dependency}"
        case "unreadable":
            return "which is there but cannot be read"
        case "other-cuda-major":
            return f"but the requirement {failure.instead} is for another CUDA major"
        case "not-in-image":
            return "which the image does not have"
        case "unconfirmed":
            return f"which nothing provides unless {join_words(failure.suspects, last='or')} does"
        case _ if wheel.host and not _was_bundled(failure.link):
            return "which no installed package has, so the system must"
        case _:
            return "which nothing provides"


def _missing_remedy(wheel: Distribution, failure: MissingLibrary) -> str:
    link = failure.link
    if failure.cause in ("deleted", "unreadable"):
        return f"reinstall {failure.dependency.project if failure.dependency else 'the package that has it'}"
    if failure.has_alternative and failure.dependency:
        return "nothing, if the package loads another of its builds there"
    if failure.dependency and not failure.is_only_carried:
        return dependency_remedy(wheel, failure.dependency)
    if failure.cause == "other-cuda-major":
        major = cuda.runtime_major(link.need.name)
        return f"require {_package_name(link)} for CUDA {major}, or build with the required toolkit"
    if wheel.host:
        return "install the package that has it, or list it in external-libraries"

    bundle = f"bundle it with {_REPAIR_TOOLS[failure.loadable.image.format]}"
    if failure.dependency:
        return f"require a package that has it, or {bundle}, or list it in external-libraries"
    if failure.cause == "unconfirmed" and link.provider.name not in SYSTEMS:
        return "give that package with --with, or list the library in external-libraries"
    return f"{bundle}, or list it in external-libraries"


def _missing_severity(failure: MissingLibrary) -> Severity:
    if failure.has_alternative:
        return "warning" if failure.cause == "other-cuda-major" else "note"
    if failure.cause == "unconfirmed" or failure.is_left_to_system or failure.link.need.optional:
        return "warning"
    if failure.cause == "unprovided" and failure.loadable.platform.family == "linux":
        return "warning"
    return error_if_native(failure.loadable)


def _installed_severity(wheel: Distribution, failure: MissingLibrary) -> Severity:
    """An error only where an import fails. Optional plugins, and a system that was not read, leave doubt."""
    if failure.link.need.optional or failure.has_alternative:
        return "note"
    if failure.cause == "unreadable":
        return "warning"

    is_absent = _is_surely_absent(wheel, failure)
    if _is_always_loaded(wheel, failure.loadable):
        if is_absent:
            return "error"
        is_portable = not any(tag == "any" or tag.startswith("linux_") for tag in wheel.parts.platforms)
        return "warning" if failure.is_certain or is_portable else "note"

    is_imported = bool(wheel.linkage.imports_of(failure.loadable))
    is_expected = failure.dependency is not None or _was_bundled(failure.link)
    return "warning" if is_absent and (is_imported or is_expected) else "note"


def _was_bundled(link: Link) -> bool:
    """A repair tool renamed it, so no system has it."""
    return without_repair_hash(link.need.name) != link.need.name


def _is_surely_absent(wheel: Distribution, failure: MissingLibrary) -> bool:
    if _was_bundled(failure.link):
        return True
    is_system_read = bool(wheel.host and wheel.host.is_complete)
    may_be_from_toolkit = not is_system_read and cuda.runtime_major(failure.link.need.name) is not None
    return failure.is_certain and not may_be_from_toolkit


def _is_always_loaded(wheel: Distribution, loadable: Loadable) -> bool:
    """Whether importing one of the distribution's packages loads it, or each of its extension modules does."""
    roots = {load.root for load in wheel.linkage.imports_of(loadable)}
    if any(map(wheel.linkage.code.cannot_do_without, roots)):
        return True
    return bool(roots) and all(module in roots for module in wheel.native if module.module)


def _package_name(link: Link) -> str:
    """Up to CUDA 12, NVIDIA's packages carry the major in their name."""
    name, major = link.provider.name, cuda.runtime_major(link.need.name)
    if name.startswith("nvidia-") and major in (11, 12) and not link.supplied:
        return f"{name}-cu{major}"
    return name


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
    where the wheel's code or another module may load it, and for a library that is loaded in some unknown way. It
    is only noted where the code preloads that very library, or where a plugin needs one that its host has loaded.
    """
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
            severity=_unreachable_severity(wheel, failure),
        )


def _unreachable_severity(wheel: Distribution, failure: UnreachableLibrary) -> Severity:
    if failure.loaded_first == "never":
        return "error"
    return "note" if failure.loaded_first == "by-design" or wheel.host else "warning"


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
                severity="warning" if link.need.optional else error_if_native(link.importer),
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
                severity=error_if_native(loadable),
            )
