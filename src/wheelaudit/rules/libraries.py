"""Whether each library that a binary needs will be there."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.failures import UnprovidedLibrary
from wheelaudit.linking.linkage import Link
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import cuda, providers
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule

_RELOCATABLE = ("$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path", "@rpath")
_SYSTEM_FOLDER = re.compile(r"/(usr/)?lib(32|64)?(/.*)?|/System/Library/.*")
_USUAL_PREFIX = re.compile(r"/(usr/local|opt/(rocm[^/]*|intel|cuda[^/]*|nvidia|homebrew|local))(/.*)?")
_REPAIR_TOOLS = {"elf": "auditwheel repair", "macho": "delocate-wheel", "pe": "delvewheel repair"}


def _capped(loadable: Loadable) -> Severity | None:
    """What the wheel's own platform never loads is at most a warning."""
    return None if loadable.fit == "native" else "warning"


def _link_fault(
    link: Link, *, message: str, plural: str, remedy: str, severity: Severity | None = None
) -> Fault:
    name = link.need.name
    return binary_fault(
        link.importer,
        message=message,
        plural=plural,
        remedy=remedy,
        detail=name,
        names=(base_name(name),),
        severity=severity,
    )


@wheel_rule("library-missing", "error")
def library_missing(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a library that nothing provides.

    It is not in the wheel, not part of every system that the tag covers, and not known to come with a driver, a
    package or a vendor's stack. List libraries that your users install themselves in `external-libraries`.
    It is a warning for weak and delay-loaded imports, for a library that seems to come from another package,
    and under a plain `linux_*` tag, which promises nothing.
    """
    for link in wheel.links:
        importer, provider = link.importer, link.provider
        bundle = f"bundle it with {_REPAIR_TOOLS[importer.image.format]}, or list it in external-libraries"
        if provider.kind == "sibling":
            yield _link_fault(
                link,
                message=f"needs {NAMES}, which nothing provides unless {provider.name} does",
                plural=f"need {NAMES}, which nothing provides unless {provider.name} does",
                remedy="make sure that it does, and list the library in external-libraries",
                severity="warning",
            )
        elif provider.kind == "missing" and link.need.optional:
            yield _link_fault(
                link,
                message=f"loads {NAMES} on demand, which nothing provides",
                plural=f"load {NAMES} on demand, which nothing provides",
                remedy=bundle,
                severity="warning",
            )
        elif provider.kind == "missing":
            yield _link_fault(
                link,
                message=f"needs {NAMES}, which nothing provides",
                plural=f"need {NAMES}, which nothing provides",
                remedy=bundle,
                severity="warning" if importer.platform.family == "linux" else _capped(importer),
            )


def _package_name(link: Link) -> str:
    """Up to CUDA 12, NVIDIA's packages carry the major in their name."""
    name, major = link.provider.name, cuda.runtime_major(link.need.name)
    return f"{name}-cu{major}" if name.startswith("nvidia-") and major in (11, 12) else name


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


@wheel_rule("library-unreachable", "warning")
def library_unreachable(wheel: Distribution) -> Iterator[Fault]:
    """A needed library is in the wheel, but not where the loader looks.

    Loading works only if something else has loaded that library first. Search paths that are inherited from the
    loading file are followed, as the loader does.
    """
    for link in wheel.links:
        if link.provider.kind == "unreachable":
            anchor = "$ORIGIN" if link.importer.image.format == "elf" else "@loader_path"
            yield _link_fault(
                link,
                message=f"needs {NAMES}, in the wheel but not on the loader's path",
                plural=f"need {NAMES}, in the wheel but not on the loader's path",
                remedy=f"add a search path that starts with {anchor}, or load it first",
            )


@wheel_rule("absolute-library-path", "error")
def absolute_library_path(wheel: Distribution) -> Iterator[Fault]:
    """A binary loads a library by an absolute path outside the system's folders.

    The path, often Homebrew's, exists on the build machine and not on the user's.
    """
    for failure in wheel.failures(UnprovidedLibrary):
        link = failure.link
        if link.provider.kind == "absolute":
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
