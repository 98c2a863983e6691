"""Whether a search path leads out of the installation."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.placement import Loadable
from wheelaudit.rules.faults import Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule

_RELOCATABLE = ("$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path", "@rpath")
_SYSTEM_FOLDER = re.compile(r"/(usr/)?lib(32|64)?(/.*)?|/System/Library/.*")
_USUAL_PREFIX = re.compile(r"/(usr/local|opt/(rocm[^/]*|intel|cuda[^/]*|nvidia|homebrew|local))(/.*)?")


@wheel_rule("build-path-leak", "warning")
def build_path_leak(wheel: Distribution) -> Iterator[Fault]:
    """A search path points into the build machine, or is relative to the working folder.

    Whoever can write to that folder on a user's machine decides which library is loaded. The usual places of
    installed software, such as `/usr/local` and `/opt/rocm`, are only noted.
    """
    for loadable in wheel.loadables:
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
