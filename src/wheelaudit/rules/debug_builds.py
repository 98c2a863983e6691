"""Builds that were meant for a developer's machine."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import device_code
from wheelaudit.linking.failures.debug_builds import NeedsDebugRuntime, NeedsSanitizer
from wheelaudit.rules.faults import NAMES, Fault, binary_fault, error_if_native
from wheelaudit.rules.registry import wheel_rule


@wheel_rule("debug-runtime", "error", installed=True)
def debug_runtime(wheel: Distribution) -> Iterator[Fault]:
    """A binary is a debug build: it needs a debug C runtime or a sanitizer, or has device code built with `-G`.

    Only machines with Visual Studio have the debug runtime, and Microsoft does not allow bundling it. A library
    built with `-fsanitize` aborts a Python that did not start with the sanitizer, even if the wheel has its
    runtime. A runtime that nothing in the wheel needs, as a fuzzer ships, is fine. `-G` is a warning: the kernels
    run, but unoptimised. `-lineinfo` is fine.
    """
    for runtime in wheel.failures(NeedsDebugRuntime):
        yield binary_fault(
            runtime.loadable,
            message=f"imports {NAMES}, from a debug build",
            plural=f"import {NAMES}, from a debug build",
            remedy="build the Release configuration",
            names=(runtime.library,),
            severity=error_if_native(runtime.loadable),
        )

    for sanitizer in wheel.failures(NeedsSanitizer):
        yield binary_fault(
            sanitizer.loadable,
            message=f"was built with a sanitizer, and needs {NAMES}",
            plural=f"were built with a sanitizer, and need {NAMES}",
            remedy="build without -fsanitize",
            names=(sanitizer.evidence,),
            severity=error_if_native(sanitizer.loadable),
        )

    for member in wheel.own_binaries:
        code = device_code(member, "cuda")
        if code and code.debug:
            yield Fault(
                message="has device code built with -G, which turns optimisation off",
                plural="have device code built with -G, which turns optimisation off",
                remedy="leave -G out; -lineinfo keeps line numbers at full speed",
                member=member.name,
                noun="library",
                severity="warning",
            )
