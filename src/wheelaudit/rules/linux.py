"""The promises of manylinux and musllinux tags."""

import functools
import re
from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.linking import floors
from wheelaudit.linking.linux import (
    PYFPE_SYMBOLS,
    ExecutableStack,
    ForbiddenSymbols,
    MisalignedSegment,
    NewerSymbolVersions,
    TooMuchStaticTls,
    WrongLibc,
)
from wheelaudit.placement import Loadable
from wheelaudit.rules.faults import Fault, binary_fault, load_fault
from wheelaudit.rules.registry import audit_rule, wheel_rule
from wheelaudit.words import KIB, format_size

_LARGE_PAGE = 64 * KIB
_LARGE_PAGE_CPUS = ("aarch64", "ppc64le")
_AVX2_LEVEL = 3
_CPU_LEVEL_IN_NAME = re.compile(
    r"avx|(?<![a-z])(sse[34]|ssse3|fma[34]?|amx|vnni|skx|mc3|znver|zen\d)|(x86[_-]?64|x64|amd64)[_-]?v[2-4]"
    r"|haswell|broadwell|sandybridge|ivybridge|sapphirerapids|piledriver|(sky|ice|alder|cascade|cooper|cannon)lake",
    re.IGNORECASE,
)


def _linux_binaries(wheel: Distribution) -> list[Loadable]:
    return [loadable for loadable in wheel.native if loadable.platform.system == "linux"]


@audit_rule("symbol-version-too-new", "error")
def symbol_version_too_new(audit: Audit) -> Iterator[Fault]:
    """A binary needs a newer glibc or C++ runtime than the manylinux tag promises.

    pip installs the wheel on older systems, where loading it fails with "version `GLIBC_2.34' not found".
    Versions that a bundled library supplies do not count.
    """
    oldest_tag = functools.cache(lambda platform: floors.oldest_tag(audit.linkage, platform))
    for failure in audit.failures(NewerSymbolVersions):
        if failure.platform:
            honest_tag = oldest_tag(failure.platform)
            yield load_fault(
                failure,
                "build on an older system" + (f", or tag the wheel {honest_tag}" if honest_tag else ""),
            )


@audit_rule("forbidden-symbol", "error")
def forbidden_symbol(audit: Audit) -> Iterator[Fault]:
    """A binary imports a symbol that not every system under its tag has.

    The manylinux and musllinux policies list these, mostly newer parts of zlib. The `PyFPE` symbols exist only
    in Pythons that were built with an option that is long gone.
    """
    for failure in audit.failures(ForbiddenSymbols):
        if PYFPE_SYMBOLS.issuperset(failure.names):
            yield load_fault(failure, "build with a Python that was configured without --with-fpectl")
        else:
            yield load_fault(failure, "bundle the library that has it, or use a newer tag")


@audit_rule("libc-mismatch", "error")
def libc_mismatch(audit: Audit) -> Iterator[Fault]:
    """A binary for glibc is in a musllinux wheel, or the reverse.

    Statically linked programs need neither, and may carry both tags.
    """
    builds = {
        (loadable.module or loadable.file_name, loadable.image.libc) for loadable in audit.distribution.native
    }
    for failure in audit.failures(WrongLibc):
        loadable, platform = failure.loadable, failure.platform
        if (loadable.module or loadable.file_name, platform.libc) not in builds:  # Each tag may have its own.
            yield load_fault(failure, f"build it in a {platform.family} image")


@audit_rule("executable-stack", "error")
def executable_stack(audit: Audit) -> Iterator[Fault]:
    """A library asks for an executable stack, so glibc 2.41 and later refuse to load it.

    The usual cause is an assembly file with no `.note.GNU-stack` section. On x86, 32-bit ARM and s390x, a
    library that says nothing about its stack counts as asking. Under musl this is a warning.
    """
    for failure in audit.failures(ExecutableStack):
        yield load_fault(failure, "link with -Wl,-z,noexecstack, or run patchelf --clear-execstack")


@audit_rule("load-alignment", "error")
def load_alignment(audit: Audit) -> Iterator[Fault]:
    """A binary's segments cannot be mapped on every system.

    It is an error when a segment's offset and address disagree, as old versions of patchelf and strip leave
    them. It is a warning when an aarch64 or ppc64le binary is aligned to less than the 64 KiB pages that some
    kernels use.
    """
    misaligned = {failure.loadable: failure for failure in audit.failures(MisalignedSegment)}
    for loadable in _linux_binaries(audit.distribution):
        alignment = min(segment.alignment for segment in loadable.image.segments)
        if loadable in misaligned:
            yield load_fault(
                misaligned[loadable], "strip before running patchelf, and use a current patchelf"
            )
        elif loadable.image.arch in _LARGE_PAGE_CPUS and alignment < _LARGE_PAGE:
            yield binary_fault(
                loadable,
                message="is not aligned for kernels with 64 KiB pages",
                remedy="link with -Wl,-z,max-page-size=65536, and give patchelf --page-size 65536",
                detail=format_size(alignment),
                severity="warning",
            )


@audit_rule("static-tls", "error", installed=True)
def static_tls(audit: Audit) -> Iterator[Fault]:
    """A library keeps thread-local data in the initial-exec model, and `dlopen` has no room for it.

    The import fails with "cannot allocate memory in static TLS block". glibc keeps about 1,700 bytes for all
    the libraries that a process opens, and musl and Android keep none. It is a warning for a library that takes
    more than 1 KiB of that, or that is loaded in some unknown way. Programs and their libraries, an allocator for
    `LD_PRELOAD`, and thread-local data in the usual model are fine.
    """
    remedy = "compile with -fPIC and without -ftls-model=initial-exec (jemalloc: --disable-initial-exec-tls)"
    return (load_fault(failure, remedy) for failure in audit.failures(TooMuchStaticTls))


@wheel_rule("cpu-level-too-new", "warning")
def cpu_level_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary is built for newer x86-64 CPUs only, but the tag covers all of them.

    If its ELF note says that it needs x86-64-v2 or higher, the loader refuses it on older CPUs. If it has AVX-512
    instructions (v4), or its note says that it uses AVX2 (v3), and nothing in it asks which CPU it runs on, it dies
    there with "Illegal instruction". That is what `-march=native` leaves. One of several builds that is named for
    its level, as in `_core_avx2`, is left alone.
    """
    binaries = _linux_binaries(wheel)
    for loadable in binaries:
        image = loadable.image
        uses_newer_level = image.x86_level_used >= _AVX2_LEVEL or image.may_use_avx512
        if image.x86_level == 1 and (not uses_newer_level or image.dispatches_by_cpu):
            continue
        if len(binaries) == 1 or not _CPU_LEVEL_IN_NAME.search(loadable.name):
            yield _cpu_level_fault(loadable)


def _cpu_level_fault(loadable: Loadable) -> Fault:
    image = loadable.image
    if image.x86_level > 1:
        level = f"x86-64-v{image.x86_level}"
        message = f"needs an {NAMES} CPU"
        remedy = "build with -march=x86-64"
    elif image.x86_level_used >= _AVX2_LEVEL:
        level = f"x86-64-v{image.x86_level_used}"
        message = f"uses {NAMES} instructions, with no sign of asking whether the CPU has them"
        remedy = "build without -march=native, or choose the code at run time"
    else:
        return binary_fault(
            loadable,
            message="may use AVX-512, which was not checked, since capstone is not installed",
            remedy="check the wheel on another host: capstone has no build for Windows on Arm",
            severity="note",
        )
    return binary_fault(loadable, message=message, remedy=remedy, detail=level, names=(level,))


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
                remedy="leave -ffast-math and -Ofast out of the link step",
            )
