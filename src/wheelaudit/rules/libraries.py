"""Whether each library that a binary needs will be there."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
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


def _naming(link: Link, message: str, remedy: str, severity: Severity | None = None) -> Fault:
    name = link.need.name
    return binary_fault(link.importer, message, remedy, name, (base_name(name),), severity)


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
        remedy = f"bundle it with {_REPAIR_TOOLS[importer.image.format]}, or list it in external-libraries"
        if provider.kind == "sibling":
            message = f"need {NAMES}, which nothing provides unless {provider.name} does"
            remedy = "make sure that it does, and list the library in external-libraries"
            yield _naming(link, message, remedy, "warning")
        elif provider.kind == "missing" and link.need.optional:
            yield _naming(link, f"load {NAMES} on demand, which nothing provides", remedy, "warning")
        elif provider.kind == "missing":
            severity = "warning" if importer.platform.family == "linux" else _capped(importer)
            yield _naming(link, f"need {NAMES}, which nothing provides", remedy, severity)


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
                f"need libraries from {NAMES}, which Requires-Dist does not name",
                "add the requirement, or list the libraries in external-libraries",
                link.need.name,
                (_package_name(link),),
            )
        elif provider.kind in ("driver", "vendor"):
            message = f"need {provider.name or 'a GPU driver'}, which users install themselves"
            remedy = "say so in the installation guide"
            yield binary_fault(link.importer, message, remedy, link.need.name, severity="note")


@wheel_rule("library-unreachable", "warning")
def library_unreachable(wheel: Distribution) -> Iterator[Fault]:
    """A needed library is in the wheel, but not where the loader looks.

    Loading works only if something else has loaded that library first. Search paths that are inherited from the
    loading file are followed, as the loader does.
    """
    for link in wheel.links:
        if link.provider.kind == "unreachable":
            anchor = "$ORIGIN" if link.importer.image.format == "elf" else "@loader_path"
            message = f"need {NAMES}, in the wheel but not on the loader's path"
            yield _naming(link, message, f"add a search path that starts with {anchor}, or load it first")


@wheel_rule("absolute-library-path", "error")
def absolute_library_path(wheel: Distribution) -> Iterator[Fault]:
    """A binary loads a library by an absolute path outside the system's folders.

    The path, often Homebrew's, exists on the build machine and not on the user's.
    """
    for link in wheel.links:
        if link.provider.kind == "absolute":
            remedy = f"bundle it with {_REPAIR_TOOLS[link.importer.image.format]}, or link it statically"
            severity = "warning" if link.need.optional else _capped(link.importer)
            yield _naming(link, f"load {NAMES} by a path from the build machine", remedy, severity)


@wheel_rule("build-path-leak", "warning")
def build_path_leak(wheel: Distribution) -> Iterator[Fault]:
    """A search path points into the build machine, or is relative to the working folder.

    Whoever can write to that folder on a user's machine decides which library is loaded. The usual places of
    installed software, such as `/usr/local` and `/opt/rocm`, are only noted.
    """
    remedy = "set the search path at install time (CMake: INSTALL_RPATH), or remove it with patchelf"
    for each in wheel.loadables:
        image = each.image
        if not any(image.rpath):  # glibc ignores a search path that is wholly empty.
            continue
        # dyld consults its search path only for @rpath names.
        consulted = image.format == "elf" or any(need.name.startswith("@rpath") for need in image.needs)
        for entry in image.rpath:
            if entry.startswith(_RELOCATABLE) or _SYSTEM_FOLDER.fullmatch(entry):
                continue
            fix = remedy if image.format == "elf" else remedy.replace("patchelf", "install_name_tool")
            if _USUAL_PREFIX.fullmatch(entry):
                yield binary_fault(each, "search a fixed installation folder", fix, entry, severity="note")
            elif entry.startswith("/"):
                yield binary_fault(each, "search a folder of the build machine", fix, entry)
            elif consulted:
                yield binary_fault(
                    each, "search relative to the working folder", fix, entry or "an empty entry"
                )


@wheel_rule("driver-bundled", "error")
def driver_bundled(wheel: Distribution) -> Iterator[Fault]:
    """The wheel holds NVIDIA's driver library, or a stub of it.

    `libcuda`, `nvcuda.dll` and `libnvidia-ml` must match the user's kernel module, so a bundled copy fails on
    every other driver. The copy is recognised after renaming too.
    """
    for each in wheel.loadables:
        names = (without_repair_hash(each.file_name.lower()), without_repair_hash(each.image.soname))
        if any(providers.in_group(name, "nvidia-driver") for name in names):
            remedy = f"leave it out, as with {_REPAIR_TOOLS[each.image.format]} --exclude"
            message = "are part of NVIDIA's driver, which must come from the user's machine"
            yield binary_fault(each, message, remedy, severity=_capped(each))
