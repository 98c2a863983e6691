"""The oldest system on which a wheel's binaries really load."""

from collections.abc import Iterable

from wheelaudit.binary.model import Image, VersionNeed
from wheelaudit.linking.linkage import Linkage
from wheelaudit.placement import Loadable
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import FIRST_ARM64_MACOS, Platform
from wheelaudit.words import VersionTuple, sorted_unique

_MACOS_AFTER = {15: 26}


def system_versions(linkage: Linkage, loadable: Loadable) -> list[VersionNeed]:
    """The symbol versions that it takes from the system, and not from a bundled library."""
    bundled = {link.need.name for link in linkage.links_of[loadable] if link.target}
    return [need for need in loadable.image.version_needs if need.library not in bundled]


def versions_lacking(linkage: Linkage, loadable: Loadable, glibc: VersionTuple) -> list[VersionNeed]:
    """The symbol versions that it needs and a system with this glibc does not have."""
    arch = loadable.image.arch
    needs = system_versions(linkage, loadable)
    return [need for need in needs if not linux.provides(glibc, arch, need.version)]


def newest_of_each_family(needs: Iterable[VersionNeed]) -> list[str]:
    """Such as GLIBC_2.34 and CXXABI_1.3.13. GLIBC comes first, since it is the one that the tag names."""
    newest = {}
    for version in sorted_unique(need.version for need in needs):
        newest[version.partition("_")[0]] = version
    families = sorted(newest, key=lambda family: (not family.startswith("GLIBC"), family))
    return [newest[family] for family in families]


def macos_version(version: VersionTuple, arch: str) -> VersionTuple:
    """10.16 is another name for 11.0, which is also the first macOS on arm64."""
    if arch == "arm64" or version == (10, 16):
        return max(version, FIRST_ARM64_MACOS)
    return version


def macos_need(image: Image) -> VersionTuple:
    return macos_version(image.minimum_os, image.arch)


def real_floor(linkage: Linkage, platform: Platform) -> VersionTuple | None:
    """The oldest glibc or macOS that its binaries allow. None where that has no meaning."""
    loadables = [loadable for loadable in linkage.native if platform in loadable.platforms]
    if not loadables:
        return None
    if platform.family == "macos":
        return _macos_floor([loadable.image for loadable in loadables], platform)
    needs_musl = any(loadable.image.libc == "musl" for loadable in loadables)
    if platform.family not in ("manylinux", "linux") or needs_musl:
        return None
    versions = {need.version for loadable in loadables for need in system_versions(linkage, loadable)}
    return linux.oldest_glibc(loadables[0].image.arch, versions)


def _macos_floor(images: list[Image], platform: Platform) -> VersionTuple | None:
    """An arm64 slice for 11.0 does not raise the floor of a wheel that is also for x86_64."""
    oldest_cpu = "x86_64" if "x86_64" in platform.arches else platform.arches[0]
    floor: VersionTuple = ()
    for image in images:
        if image.arch == oldest_cpu or macos_need(image) > FIRST_ARM64_MACOS:
            floor = max(floor, macos_need(image))
    return floor or None


def oldest_tag(linkage: Linkage, platform: Platform) -> str | None:
    """The oldest tag of this kind that the binaries honour."""
    floor = real_floor(linkage, platform)
    if not floor:
        return None
    major, minor = floor[:2]
    if platform.family != "macos":
        return f"manylinux_{major}_{minor}_{platform.cpu_label}"
    if major >= 11 and minor:  # Tags name only whole releases.
        major, minor = _MACOS_AFTER.get(major, major + 1), 0
    return f"macosx_{major}_{minor}_{platform.cpu_label}"
