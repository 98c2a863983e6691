"""Why a wheel's binaries would not load on one machine, whatever its tags say."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.linking import floors
from wheelaudit.linking.extensions import importable, modules
from wheelaudit.linking.placement import Loadable, has_libc_of
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.words import format_version, join_words

_REFUSES_EXECUTABLE_STACK = (2, 41)


def obstacles(
    wheel: Distribution, meant: list[Loadable], used: list[Loadable], python: Python, platform: Platform
) -> Iterator[str]:
    """`meant` leaves out the variants that were not chosen, and `used` also what is for other machines."""
    for each in meant:
        stranded = each.fit in ("unbound", "other-system") and not each.image.is_program and not wheel.native
        if (stranded and platform.format and not used) or set(each.lacks) & set(platform.arches):
            yield f"{each.file_name} is built for {system_name(each.image.system)} on {each.image.arch}"
    passed_over = set()
    judged_modules = modules(wheel.linkage, used) if platform.has_known_suffixes else ()
    for copies in judged_modules:
        found = importable(copies, python, platform)
        if not found:
            yield f"Python {python} does not import a file named {copies[0].file_name}"
        # Of several copies, the package picks one that suits its Python.
        found = [each for each in found if not _other_python(wheel, each, python)] or found
        passed_over.update(set(copies) - set(found))
    for each in used:
        if each in passed_over:
            continue
        if why := _system_obstacle(wheel, each, platform):
            yield f"{each.file_name} {why}"
        if each.module and (library := _other_python(wheel, each, python)):
            yield f"{each.file_name} needs {library}, which Python {python} lacks"


def _other_python(wheel: Distribution, loadable: Loadable, python: Python) -> str:
    for link in wheel.links_of[loadable]:
        version = re.search(r"(\d)\.?(\d+)", link.need.name) if link.provider.kind == "python" else None
        if version and tuple(map(int, version.groups())) != python.version and not link.need.optional:
            return base_name(link.need.name)
    return ""


def _system_obstacle(wheel: Distribution, loadable: Loadable, platform: Platform) -> str:
    image = loadable.image
    if not has_libc_of(image, platform):
        return f"is built for {image.libc}"
    if platform.family == "manylinux":
        glibc = f"glibc {format_version(platform.version)}"
        if lacking := floors.versions_lacking(wheel.linkage, loadable, platform.version):
            return f"needs {join_words(floors.newest_of_each_family(lacking))}, which a system with {glibc} lacks"
        if (
            image.stack == "executable"
            and not image.is_program
            and platform.version >= _REFUSES_EXECUTABLE_STACK
        ):
            return f"asks for an executable stack, which {glibc} refuses"
    if platform.family == "macos":
        if image.system != "macos":
            return f"is built for {system_name(image.system)}"
        if floors.macos_need(image) > floors.macos_version(platform.version, image.arch):
            return f"needs macOS {format_version(image.minimum_os)}"
        if image.arch == "arm64" and (image.signature_fault or not image.signed):
            return "has no valid signature"
    return ""
