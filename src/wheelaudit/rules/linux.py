"""The promises of manylinux and musllinux tags."""

from collections.abc import Iterator

from wheelaudit.binary.model import VersionNeed
from wheelaudit.distribution import Distribution
from wheelaudit.linking import floors
from wheelaudit.linking.placement import Loadable, has_libc_of
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sizes import KIB, format_size
from wheelaudit.words import join_words, sorted_unique

_PYFPE = ("PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter")
_LARGE_PAGE = 64 * KIB
_LARGE_PAGE_CPUS = ("aarch64", "ppc64le")
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686", "armv7l", "s390x")


def _linux_binaries(wheel: Distribution) -> list[Loadable]:
    return [each for each in wheel.native if each.platform.system == "linux"]


def _strictest_manylinux(loadable: Loadable) -> Platform | None:
    tags = [each for each in loadable.platforms if each.family == "manylinux" and each.arches]
    return min(tags, key=lambda each: each.version, default=None)


@wheel_rule("symbol-version-too-new", "error")
def symbol_version_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a newer glibc or C++ runtime than the manylinux tag promises.

    pip installs the wheel on older systems, where loading it fails with "version `GLIBC_2.34' not found".
    Versions that a bundled library supplies do not count.
    """
    by_tag: dict[Platform, dict[Loadable, list[VersionNeed]]] = {}
    for each in wheel.native:
        platform = _strictest_manylinux(each) if each.image.libc != "musl" else None
        if platform and (lacking := floors.versions_lacking(wheel.linkage, each, platform.version)):
            by_tag.setdefault(platform, {})[each] = lacking
    for platform, offenders in by_tag.items():
        newest = {each: floors.newest_of_each_family(lacking) for each, lacking in offenders.items()}
        # The other families rise with these two, and would only lengthen the sentence.
        named = {each: [v for v in found if v.startswith("GLIBC")] or found for each, found in newest.items()}
        families = sorted_unique(
            version.partition("_")[0] for versions in named.values() for version in versions
        )
        promise = join_words(sorted_unique(linux.promised(platform, family) for family in families))
        message = f"need {NAMES}, but {platform.policy_name} promises {promise}"
        honest = floors.oldest_tag(wheel.linkage, platform)
        remedy = "build on an older system" + (f", or tag the wheel {honest}" if honest else "")
        for each, lacking in offenders.items():
            evidence = (_with_symbols(version, lacking) for version in newest[each])
            yield binary_fault(each, message, remedy, ", ".join(evidence), tuple(named[each]))


def _with_symbols(version: str, needs: list[VersionNeed]) -> str:
    symbols = sorted_unique(name for need in needs if need.version == version for name in need.symbols)
    return f"{version} ({join_words(symbols)})" if symbols else version


@wheel_rule("forbidden-symbol", "error")
def forbidden_symbol(wheel: Distribution) -> Iterator[Fault]:
    """A binary imports a symbol that not every system under its tag has.

    The manylinux and musllinux policies list these, mostly newer parts of zlib. The `PyFPE` symbols exist only
    in Pythons that were built with an option that is long gone.
    """
    for each in _linux_binaries(wheel):
        forbidden = set(_PYFPE)
        from_system = [link.need.name for link in wheel.links_of[each] if link.provider.kind == "system"]
        for platform in each.platforms:
            if platform.libc:
                policy = linux.policy_for(platform.family, platform.version, each.image.arch)
                forbidden.update(
                    name for library in from_system for name in policy.forbidden.get(library, ())
                )
        if used := sorted_unique(forbidden.intersection(each.image.c_imports)):
            remedy = "bundle the library that has it, or use a newer tag"
            if set(used) <= set(_PYFPE):
                remedy = "build with a Python that was configured without --with-fpectl"
            yield binary_fault(
                each, f"import {NAMES}, which the tag does not guarantee", remedy, join_words(used), used
            )


@wheel_rule("libc-mismatch", "error")
def libc_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """A binary for glibc is in a musllinux wheel, or the reverse.

    Statically linked programs need neither, and may carry both tags.
    """
    right = {(each.module or each.file_name, each.image.libc) for each in wheel.native}
    for each in wheel.native:
        for platform in each.platforms:
            if (
                not has_libc_of(each.image, platform)
                and (each.module or each.file_name, platform.libc) not in right
            ):
                message = f"are linked to {each.image.libc}, but {platform.family} promises {platform.libc}"
                yield binary_fault(each, message, f"build it in a {platform.family} image")


@wheel_rule("executable-stack", "error")
def executable_stack(wheel: Distribution) -> Iterator[Fault]:
    """A library asks for an executable stack, so glibc 2.41 and later refuse to load it.

    The usual cause is an assembly file with no `.note.GNU-stack` section. On x86, 32-bit ARM and s390x, a
    library that says nothing about its stack counts as asking. Under musl this is a warning.
    """
    for each in _linux_binaries(wheel):
        image = each.image
        only_musl = all(platform.libc == "musl" for platform in each.platforms)
        implied = image.stack == "unstated" and image.arch in _EXECUTABLE_STACK_BY_DEFAULT and not only_musl
        if not image.is_program and (image.stack == "executable" or implied):
            yield binary_fault(
                each,
                "ask for an executable stack, which glibc 2.41 and later refuse",
                "link with -Wl,-z,noexecstack, or run patchelf --clear-execstack",
                "no PT_GNU_STACK header" if implied else "",
                severity="warning" if only_musl else "error",
            )


@wheel_rule("load-alignment", "error")
def load_alignment(wheel: Distribution) -> Iterator[Fault]:
    """A binary's segments cannot be mapped on every system.

    It is an error when a segment's offset and address disagree, as old versions of patchelf and strip leave
    them. It is a warning when an aarch64 or ppc64le binary is aligned to less than the 64 KiB pages that some
    kernels use.
    """
    for each in _linux_binaries(wheel):
        segments = each.image.segments
        if any((segment.offset - segment.address) % max(segment.alignment, 1) for segment in segments):
            message = "have a segment whose offset and address disagree, which the loader refuses"
            yield binary_fault(each, message, "strip before running patchelf, and use a current patchelf")
        elif (
            each.image.arch in _LARGE_PAGE_CPUS
            and (least := min(s.alignment for s in segments)) < _LARGE_PAGE
        ):
            message = "are not aligned for kernels with 64 KiB pages"
            remedy = "link with -Wl,-z,max-page-size=65536, and give patchelf --page-size 65536"
            yield binary_fault(each, message, remedy, format_size(least), severity="warning")


@wheel_rule("cpu-level-too-new", "warning")
def cpu_level_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary is marked as needing x86-64-v2 or higher, but the tag covers every x86-64 CPU.

    The loader refuses it on older CPUs. That is fine for a library that is chosen at run time.
    """
    for each in _linux_binaries(wheel):
        if each.image.x86_level > 1:
            level = f"x86-64-v{each.image.x86_level}"
            yield binary_fault(each, f"need an {NAMES} CPU", "build with -march=x86-64", level, (level,))


@wheel_rule("fast-math", "warning")
def fast_math(wheel: Distribution) -> Iterator[Fault]:
    """Loading a library changes the floating-point arithmetic of the whole process.

    Linking with `-ffast-math` or `-Ofast` before GCC 13 adds a constructor that flushes tiny numbers to zero,
    for NumPy and everything else too.
    """
    for each in _linux_binaries(wheel):
        if each.image.fast_math:
            message = "flush tiny numbers to zero in the whole process once loaded"
            yield binary_fault(each, message, "leave -ffast-math and -Ofast out of the link step")
