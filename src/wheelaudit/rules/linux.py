"""The promises of manylinux and musllinux tags."""

import re
from collections.abc import Iterator, Sequence

from wheelaudit.binary.model import VersionNeed
from wheelaudit.distribution import Distribution
from wheelaudit.linking import floors
from wheelaudit.linking.failures import thread_storage
from wheelaudit.linking.failures.linux import (
    PYFPE_SYMBOLS,
    ExecutableStack,
    ForbiddenSymbols,
    MisalignedSegment,
    NewerSymbolVersions,
    WrongLibc,
)
from wheelaudit.linking.mangling import demangle
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sizes import KIB, format_size
from wheelaudit.words import join_words, sorted_unique

_LARGE_PAGE = 64 * KIB
_LARGE_PAGE_CPUS = ("aarch64", "ppc64le")
_MUCH_STATIC_TLS = KIB
_AVX2_LEVEL = 3
_CPU_LEVEL_IN_NAME = re.compile(
    r"avx|(?<![a-z])(sse[34]|ssse3|fma[34]?|amx|vnni|skx|mc3|znver|zen\d)|(x86[_-]?64|x64|amd64)[_-]?v[2-4]"
    r"|haswell|broadwell|sandybridge|ivybridge|sapphirerapids|piledriver|(sky|ice|alder|cascade|cooper|cannon)lake",
    re.IGNORECASE,
)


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
    symbols = sorted_unique(
        demangle(name) for need in needs if need.version == version for name in need.symbols
    )
    return f"{version} ({join_words(symbols)})" if symbols else version


@wheel_rule("forbidden-symbol", "error")
def forbidden_symbol(wheel: Distribution) -> Iterator[Fault]:
    """A binary imports a symbol that not every system under its tag has.

    The manylinux and musllinux policies list these, mostly newer parts of zlib. The `PyFPE` symbols exist only
    in Pythons that were built with an option that is long gone.
    """
    for failure in wheel.failures(ForbiddenSymbols):
        if PYFPE_SYMBOLS.issuperset(failure.names):
            remedy = "build with a Python that was configured without --with-fpectl"
        else:
            remedy = "bundle the library that has it, or use a newer tag"
        yield binary_fault(
            failure.loadable,
            message=f"imports {NAMES}, which the tag does not guarantee",
            plural=f"import {NAMES}, which the tag does not guarantee",
            remedy=remedy,
            detail=join_words(failure.names),
            names=failure.names,
        )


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


@wheel_rule("static-tls", "error", installed=True)
def static_tls(wheel: Distribution) -> Iterator[Fault]:
    """A library keeps thread-local data in the initial-exec model, and `dlopen` has no room for it.

    The import fails with "cannot allocate memory in static TLS block". glibc keeps about 1,700 bytes for all
    the libraries that a process opens, and musl and Android keep none. It is a warning for a library that takes
    more than 1 KiB of that, or that is loaded in some unknown way. Programs and their libraries, an allocator for
    `LD_PRELOAD`, and thread-local data in the usual model are fine.
    """
    totals = {failure.loadable: failure.total for failure in wheel.failures(thread_storage.TooMuchStaticTls)}
    for loadable in wheel.native:
        size = thread_storage.static_tls_of(loadable)
        if not size or _is_loaded_at_start(wheel, loadable):
            continue

        reserve = thread_storage.smallest_reserve(loadable)
        detail = f"{size:,} bytes"
        if totals.get(loadable, size) > size:
            detail += f", and {totals[loadable]:,} with the libraries loaded beside it"

        if not reserve:
            problem = "static thread storage, which the loader refuses in a library opened at run time"
        elif loadable in totals or size > reserve:
            problem = f"more static thread storage than the {reserve:,} bytes that glibc keeps for dlopen"
        elif size > _MUCH_STATIC_TLS:
            problem = "most of the static thread storage that glibc keeps for all the libraries of a process"
        else:
            continue
        yield binary_fault(
            loadable,
            message=f"needs {problem}",
            plural=f"need {problem}",
            remedy="compile with -fPIC and without -ftls-model=initial-exec (jemalloc: --disable-initial-exec-tls)",
            detail=detail,
            severity="error" if loadable in totals else "warning",
        )


def _is_loaded_at_start(wheel: Distribution, library: Loadable) -> bool:
    """Whether only programs need it, or it is an allocator for LD_PRELOAD."""
    roots = [load.root for load in wheel.linkage.loads[library]]
    if any(root.module for root in roots):
        return False
    return all(root.image.is_program for root in roots) or library.image.symbols.exports.defines("malloc")


@wheel_rule("cpu-level-too-new", "warning")
def cpu_level_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary is built for newer x86-64 CPUs only, but the tag covers all of them.

    If its ELF note says that it needs x86-64-v2 or higher, the loader refuses it on older CPUs. If the note says
    that it uses v3 (AVX2) or v4 (AVX-512), and nothing in it asks which CPU it runs on, it dies there with
    "Illegal instruction". One of several builds that is named for its level, as in `_core_avx2`, is left alone.
    """
    binaries = _linux_binaries(wheel)
    for loadable in binaries:
        image = loadable.image
        uses_newer_level = image.x86_level_used >= _AVX2_LEVEL and not image.dispatches_by_cpu
        if image.x86_level == 1 and not uses_newer_level:
            continue
        if len(binaries) > 1 and _CPU_LEVEL_IN_NAME.search(loadable.name):
            continue

        if image.x86_level > 1:
            level = f"x86-64-v{image.x86_level}"
            message = f"needs an {NAMES} CPU"
            plural = f"need an {NAMES} CPU"
            remedy = "build with -march=x86-64"
        else:
            level = f"x86-64-v{image.x86_level_used}"
            message = f"uses {NAMES} instructions, with no sign of asking whether the CPU has them"
            plural = f"use {NAMES} instructions, with no sign of asking whether the CPU has them"
            remedy = "build without -march=native, or choose the code at run time"
        yield binary_fault(
            loadable, message=message, plural=plural, remedy=remedy, detail=level, names=(level,)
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
