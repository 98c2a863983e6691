"""Whether each library that a binary needs will be there, and where it is looked for."""

import re
from collections.abc import Iterator
from dataclasses import replace

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.linking.linkage import SYSTEMS, Link
from wheelaudit.linking.missing import MissingLibrary
from wheelaudit.linking.providers import is_library_only
from wheelaudit.linking.unreachable import UnreachableLibrary
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import cuda, providers
from wheelaudit.rules.dependencies import dependency_remedy
from wheelaudit.rules.faults import Fault, advice, binary_fault, load_fault
from wheelaudit.rules.imports import import_faults
from wheelaudit.rules.registry import audit_rule, wheel_rule

_REACH = {
    "elf": "add a search path that starts with $ORIGIN, or load it first",
    "macho": "add a search path that starts with @loader_path, or load it first",
    "pe": "add its folder with os.add_dll_directory before the import",
}
_REPAIR_TOOLS = {"elf": "auditwheel repair", "macho": "delocate-wheel", "pe": "delvewheel repair"}

_RELOCATABLE = ("$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path", "@rpath")
_SYSTEM_FOLDER = re.compile(r"/(usr/)?lib(32|64)?(/.*)?|/System/Library/.*")
_USUAL_PREFIX = re.compile(r"/(usr/local|opt/(rocm[^/]*|intel|cuda[^/]*|nvidia|homebrew|local))(/.*)?")


@audit_rule("library-missing", "error", installed=True, serves="dependencies")
def library_missing(audit: Audit) -> Iterator[Fault]:
    """A binary needs a library that nothing provides.

    It is not in the wheel, not part of every system that the tag covers, and not known to come with a driver, a
    package or a vendor's stack. Or the package that should have it cannot: one given with `--with` lacks it, or
    the requirement is for another CUDA major. List libraries that your users install themselves in
    `external-libraries`. It is a warning for weak and delay-loaded imports, for a library that seems to come from
    a package that was not given, for one that the code finds on the user's machine, and under a plain `linux_*`
    tag, which promises nothing. A dependency's library counts too, where an import of this wheel loads it, and
    so does a path in the wheel that the code opens with ctypes.
    """
    yield from import_faults(audit, "library")

    failures = []
    for failure in audit.failures(MissingLibrary):
        # In a wheel, other rules have those two causes.
        has_own_rule = failure.cause in ("unreadable", "absolute-path") and not failure.is_installed
        is_spare = failure.is_installed and failure.loadable.fit != "native"
        if not has_own_rule and not is_spare:
            failures.append(failure)

    # A large wheel may have a hundred plugins that each need something. What an import meets goes first, by itself.
    weights = {failure: _how_often_met(audit, failure) for failure in failures}
    met = [failure for failure in failures if weights[failure]]
    wordings, names = {failure.message for failure in met}, {failure.names for failure in met}
    for failure in sorted(failures, key=weights.__getitem__, reverse=True):
        fault = replace(load_fault(failure, _missing_remedy(audit, failure)), weight=weights[failure])
        if failure.message in wordings and failure.names not in names and not failure.owner:
            fault = replace(fault, message=f"{fault.message} (not loaded by any import)")
        yield fault


def _how_often_met(audit: Audit, failure: MissingLibrary) -> int:
    """The imports that load the binary. That of the package outweighs all others."""
    linkage = audit.linkage
    weight = len(linkage.imports_of(failure.loadable))
    return weight + len(linkage.all_loads) if linkage.is_loaded_by_package(failure.loadable) else weight


def _missing_remedy(audit: Audit, failure: MissingLibrary) -> str:
    link = failure.link
    if failure.cause in ("deleted", "unreadable"):
        return f"reinstall {failure.dependency.project if failure.dependency else 'the package that has it'}"
    if failure.has_alternative and failure.dependency:
        return "nothing, if the package loads another of its builds there"
    if failure.dependency and not failure.is_only_carried:
        return dependency_remedy(audit, failure.dependency)
    if failure.cause == "other-cuda-major":
        major = cuda.runtime_major(link.need.name)
        return f"require {link.package_name} for CUDA {major}, or build with the required toolkit"
    if failure.is_installed:
        return "install the package that has it, or list it in external-libraries"

    bundle = f"bundle it with {_REPAIR_TOOLS[failure.loadable.image.format]}"
    if failure.dependency:
        return f"require a package that has it, or {bundle}, or list it in external-libraries"
    if failure.cause == "unconfirmed" and link.provider.name not in SYSTEMS:
        return "give that package with --with, or list the library in external-libraries"
    return f"{bundle}, or list it in external-libraries"


@audit_rule("library-undeclared", "warning")
def library_undeclared(audit: Audit) -> Iterator[Fault]:
    """A needed library comes from a package that Requires-Dist does not name.

    Installing the wheel alone leaves it unable to load. A requirement behind an extra counts, and torch counts
    for the CUDA runtime libraries and OpenMP. Libraries of drivers and vendor stacks are only noted.
    """
    for link in audit.linkage.links:
        provider = link.provider
        if provider.kind == "package" and not link.declared:
            yield binary_fault(
                link.importer,
                message=f"needs libraries from {NAMES}, which Requires-Dist does not name",
                remedy="add the requirement, or list the libraries in external-libraries",
                detail=link.need.name,
                names=(link.package_name,),
            )
        elif provider.kind in ("driver", "vendor"):
            stack = provider.name or "a GPU driver"
            yield binary_fault(
                link.importer,
                message=f"needs {stack}, which users install themselves",
                remedy="say so in the installation guide",
                detail=link.need.name,
                severity="note",
            )


@audit_rule("library-unreachable", "error", installed=True)
def library_unreachable(audit: Audit) -> Iterator[Fault]:
    """A needed library is in the wheel or in a required package, but not where the loader looks.

    Libraries are loaded in the order of the imports, with the folders that the code has added and the libraries
    that it has loaded by then. On Windows, `PATH` is not searched. It is an error where an import needs the
    library and nothing could have loaded it first. It is a warning where the code loads something from a path that
    is not known, for a library that is loaded in some unknown way, and for a delay-loaded DLL, which Windows does
    not look for beside the module. It is only noted where a function seems to load that very library.
    """
    text_links = {
        base_name(member.name) for member in audit.distribution.contents.members if member.kind == "link-text"
    }
    for failure in audit.failures(UnreachableLibrary):
        link = failure.link
        if base_name(link.need.name) in text_links:
            continue  # binary-unreadable has the cause.
        yield load_fault(failure, _REACH[link.importer.image.format] if link.target else _reach_package(link))


def _reach_package(link: Link) -> str:
    if is_library_only(link.provider.name):
        return _REACH[link.importer.image.format]
    return f"import {link.provider.name} first, or {_REACH[link.importer.image.format]}"


@audit_rule("absolute-library-path", "error")
def absolute_library_path(audit: Audit) -> Iterator[Fault]:
    """A binary loads a library by an absolute path outside the system's folders.

    The path, often Homebrew's, exists on the build machine and not on the user's.
    """
    for failure in audit.failures(MissingLibrary):
        if failure.cause == "absolute-path":
            tool = _REPAIR_TOOLS[failure.loadable.image.format]
            yield load_fault(failure, f"bundle it with {tool}, or link it statically")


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
                remedy=f"leave it out, as with {_REPAIR_TOOLS[loadable.image.format]} --exclude",
                severity="error" if loadable.fit == "native" else "warning",
            )


@wheel_rule("build-path-leak", "warning")
def build_path_leak(wheel: Distribution) -> Iterator[Fault]:
    """A search path points into the build machine, or is relative to the working folder.

    Whoever can write to that folder on a user's machine decides which library is loaded. The usual places of
    installed software, such as `/usr/local` and `/opt/rocm`, are only noted.
    """
    for loadable in wheel.loadables:
        for entry in loadable.image.rpath:
            if not entry.startswith(_RELOCATABLE) and not _SYSTEM_FOLDER.fullmatch(entry):
                yield from _search_path_faults(wheel, loadable, entry)


def _search_path_faults(wheel: Distribution, loadable: Loadable, entry: str) -> Iterator[Fault]:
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
    how = advice(
        wheel, cmake="INSTALL_RPATH", meson="install_rpath", setuptools="runtime_library_dirs, and LDFLAGS"
    )
    yield binary_fault(
        loadable,
        message=f"searches {where}",
        remedy=f"make the search path relative to the library{how}, or remove it with {tool}",
        detail=entry or "an empty entry",
        severity=severity,
    )
