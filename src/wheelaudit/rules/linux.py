"""The promises of manylinux and musllinux tags."""

from collections.abc import Iterator, Sequence

from wheelaudit.binary.model import VersionNeed
from wheelaudit.distribution import Distribution
from wheelaudit.linking import floors
from wheelaudit.linking.failures import ExecutableStack, MisalignedSegment, NewerSymbolVersions, WrongLibc
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sizes import KIB, format_size
from wheelaudit.words import join_words, sorted_unique

_PYFPE = ("PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter")
_LARGE_PAGE = 64 * KIB
_LARGE_PAGE_CPUS = ("aarch64", "ppc64le")


def _linux_binaries(wheel: Distribution) -> list[Loadable]:
    return [loadable for loadable in wheel.native if loadable.platform.system == "linux"]


@wheel_rule("symbol-version-too-new", "error")
def symbol_version_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a newer glibc or C++ runtime than the manylinux tag promises.

    pip installs the wheel on older systems, where loading it fails with "version `GLIBC_2.34' not found".
    Versions that a bundled library supplies do not count.
    """
    by_tag: dict[Platform, list[NewerSymbolVersions]] = {}
    for failure in wheel.failures(NewerSymbolVersions):
        if failure.platform:
            by_tag.setdefault(failure.platform, []).append(failure)
    for platform, failures in by_tag.items():
        families = {version.partition("_")[0] for failure in failures for version in _headline(failure)}
        promise = join_words(sorted_unique(linux.promised(platform, family) for family in families))
        remedy = "build on an older system"
        if honest_tag := floors.oldest_tag(wheel.linkage, platform):
            remedy += f", or tag the wheel {honest_tag}"
        for failure in failures:
            newest = floors.newest_of_each_family(failure.needs)
            yield binary_fault(
                failure.loadable,
                message=f"needs {NAMES}, but {platform.policy_name} promises {promise}",
                plural=f"need {NAMES}, but {platform.policy_name} promises {promise}",
                remedy=remedy,
                detail=", ".join(_with_symbols(version, failure.needs) for version in newest),
                names=_headline(failure),
            )


def _headline(failure: NewerSymbolVersions) -> tuple[str, ...]:
    """The other families rise with GLIBC and GLIBCXX, and would only lengthen the sentence."""
    newest = floors.newest_of_each_family(failure.needs)
    return tuple([version for version in newest if version.startswith("GLIBC")] or newest)


def _with_symbols(version: str, needs: Sequence[VersionNeed]) -> str:
    symbols = sorted_unique(name for need in needs if need.version == version for name in need.symbols)
    return f"{version} ({join_words(symbols)})" if symbols else version


@wheel_rule("forbidden-symbol", "error")
def forbidden_symbol(wheel: Distribution) -> Iterator[Fault]:
    """A binary imports a symbol that not every system under its tag has.

    The manylinux and musllinux policies list these, mostly newer parts of zlib. The `PyFPE` symbols exist only
    in Pythons that were built with an option that is long gone.
    """
    for loadable in _linux_binaries(wheel):
        used = sorted_unique(_forbidden_names(wheel, loadable).intersection(loadable.image.c_imports))
        if not used:
            continue
        if set(used) <= set(_PYFPE):
            remedy = "build with a Python that was configured without --with-fpectl"
        else:
            remedy = "bundle the library that has it, or use a newer tag"
        yield binary_fault(
            loadable,
            message=f"imports {NAMES}, which the tag does not guarantee",
            plural=f"import {NAMES}, which the tag does not guarantee",
            remedy=remedy,
            detail=join_words(used),
            names=used,
        )


def _forbidden_names(wheel: Distribution, loadable: Loadable) -> set[str]:
    forbidden = set(_PYFPE)
    from_system = [link.need.name for link in wheel.links_of[loadable] if link.provider.kind == "system"]
    for platform in loadable.platforms:
        if not platform.libc:
            continue
        policy = linux.policy_for(platform.family, platform.version, loadable.image.arch)
        for library in from_system:
            forbidden.update(policy.forbidden.get(library, ()))
    return forbidden


@wheel_rule("libc-mismatch", "error")
def libc_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """A binary for glibc is in a musllinux wheel, or the reverse.

    Statically linked programs need neither, and may carry both tags.
    """
    builds = {(loadable.module or loadable.file_name, loadable.image.libc) for loadable in wheel.native}
    for failure in wheel.failures(WrongLibc):
        loadable, platform = failure.loadable, failure.platform
        if (loadable.module or loadable.file_name, platform.libc) in builds:
            continue  # Each tag has a build of its own.
        promise = f"{platform.family} promises {platform.libc}"
        yield binary_fault(
            loadable,
            message=f"is linked to {loadable.image.libc}, but {promise}",
            plural=f"are linked to {loadable.image.libc}, but {promise}",
            remedy=f"build it in a {platform.family} image",
        )


@wheel_rule("executable-stack", "error")
def executable_stack(wheel: Distribution) -> Iterator[Fault]:
    """A library asks for an executable stack, so glibc 2.41 and later refuse to load it.

    The usual cause is an assembly file with no `.note.GNU-stack` section. On x86, 32-bit ARM and s390x, a
    library that says nothing about its stack counts as asking. Under musl this is a warning.
    """
    for failure in wheel.failures(ExecutableStack):
        only_musl = all(platform.libc == "musl" for platform in failure.loadable.platforms)
        yield binary_fault(
            failure.loadable,
            message="asks for an executable stack, which glibc 2.41 and later refuse",
            plural="ask for an executable stack, which glibc 2.41 and later refuse",
            remedy="link with -Wl,-z,noexecstack, or run patchelf --clear-execstack",
            detail="no PT_GNU_STACK header" if failure.is_implied else "",
            severity="warning" if only_musl else "error",
        )


@wheel_rule("load-alignment", "error")
def load_alignment(wheel: Distribution) -> Iterator[Fault]:
    """A binary's segments cannot be mapped on every system.

    It is an error when a segment's offset and address disagree, as old versions of patchelf and strip leave
    them. It is a warning when an aarch64 or ppc64le binary is aligned to less than the 64 KiB pages that some
    kernels use.
    """
    misaligned = {failure.loadable for failure in wheel.failures(MisalignedSegment)}
    for loadable in _linux_binaries(wheel):
        alignment = min(segment.alignment for segment in loadable.image.segments)
        if loadable in misaligned:
            yield binary_fault(
                loadable,
                message="has a segment whose offset and address disagree, which the loader refuses",
                plural="have a segment whose offset and address disagree, which the loader refuses",
                remedy="strip before running patchelf, and use a current patchelf",
            )
        elif loadable.image.arch in _LARGE_PAGE_CPUS and alignment < _LARGE_PAGE:
            yield binary_fault(
                loadable,
                message="is not aligned for kernels with 64 KiB pages",
                plural="are not aligned for kernels with 64 KiB pages",
                remedy="link with -Wl,-z,max-page-size=65536, and give patchelf --page-size 65536",
                detail=format_size(alignment),
                severity="warning",
            )


@wheel_rule("cpu-level-too-new", "warning")
def cpu_level_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary is marked as needing x86-64-v2 or higher, but the tag covers every x86-64 CPU.

    The loader refuses it on older CPUs. That is fine for a library that is chosen at run time.
    """
    for loadable in _linux_binaries(wheel):
        if loadable.image.x86_level > 1:
            level = f"x86-64-v{loadable.image.x86_level}"
            yield binary_fault(
                loadable,
                message=f"needs an {NAMES} CPU",
                plural=f"need an {NAMES} CPU",
                remedy="build with -march=x86-64",
                detail=level,
                names=(level,),
            )


@wheel_rule("fast-math", "warning")
def fast_math(wheel: Distribution) -> Iterator[Fault]:
    """Loading a library changes the floating-point arithmetic of the whole process.

    Linking with `-ffast-math` or `-Ofast` before GCC 13 adds a constructor that flushes tiny numbers to zero,
    for NumPy and everything else too.
    """
    for loadable in _linux_binaries(wheel):
        if loadable.image.fast_math:
            yield binary_fault(
                loadable,
                message="flushes tiny numbers to zero in the whole process once loaded",
                plural="flush tiny numbers to zero in the whole process once loaded",
                remedy="leave -ffast-math and -Ofast out of the link step",
            )
