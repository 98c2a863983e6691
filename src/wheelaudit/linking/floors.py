"""The oldest system on which a wheel's binaries really load."""

from wheelaudit.binary.model import Image, VersionNeed
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import FIRST_ARM64_MACOS, Platform
from wheelaudit.words import VersionTuple, sorted_unique


def system_versions(linkage: Linkage, loadable: Loadable) -> list[VersionNeed]:
    """The symbol versions that it takes from the system, and not from a bundled library."""
    bundled = {link.need.name for link in linkage.links_of[loadable] if link.target}
    return [need for need in loadable.image.version_needs if need.library not in bundled]


def versions_lacking(linkage: Linkage, loadable: Loadable, glibc: VersionTuple) -> list[VersionNeed]:
    arch = loadable.image.arch
    return [
        need for need in system_versions(linkage, loadable) if not linux.provides(glibc, arch, need.version)
    ]


def newest_of_each_family(needs: list[VersionNeed]) -> list[str]:
    """GLIBC first, since it is the one that the tag names."""
    newest = {version.partition("_")[0]: version for version in sorted_unique(need.version for need in needs)}
    return [
        newest[family] for family in sorted(newest, key=lambda each: (not each.startswith("GLIBC"), each))
    ]


def macos_version(version: VersionTuple, arch: str) -> VersionTuple:
    """10.16 is another name for 11.0, which is also the first macOS on arm64."""
    return max(version, FIRST_ARM64_MACOS) if arch == "arm64" or version == (10, 16) else version


def macos_need(image: Image) -> VersionTuple:
    return macos_version(image.minimum_os, image.arch)


def real_floor(linkage: Linkage, platform: Platform) -> VersionTuple | None:
    """The oldest glibc or macOS that its binaries allow. None where that has no meaning."""
    loadables = [each for each in linkage.native if platform in each.platforms]
    if not loadables:
        return None
    if platform.family == "macos":
        arch_floors = (
            each.image.minimum_os for each in loadables if macos_need(each.image) > FIRST_ARM64_MACOS
        )
        oldest_cpu = "x86_64" if "x86_64" in platform.arches else platform.arches[0]
        own = (macos_need(each.image) for each in loadables if each.image.arch == oldest_cpu)
        return max((*arch_floors, *own), default=()) or None
    if platform.family in ("manylinux", "linux") and all(each.image.libc != "musl" for each in loadables):
        versions = {need.version for each in loadables for need in system_versions(linkage, each)}
        return linux.oldest_glibc(loadables[0].image.arch, versions)
    return None


def oldest_tag(linkage: Linkage, platform: Platform) -> str | None:
    floor = real_floor(linkage, platform)
    if not floor:
        return None
    if platform.family != "macos":
        return f"manylinux_{floor[0]}_{floor[1]}_{platform.cpu_label}"
    if floor[0] >= 11 and floor[1]:  # Tags name only whole releases, and 26 followed 15.
        floor = (26 if floor[0] == 15 else floor[0] + 1, 0)
    return f"macosx_{floor[0]}_{floor[1]}_{platform.cpu_label}"
