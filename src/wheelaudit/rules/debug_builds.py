"""Builds that were meant for a developer's machine."""

from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.gpu.coverage import device_code
from wheelaudit.linking.debug_builds import NeedsDebugRuntime, NeedsSanitizer
from wheelaudit.rules.faults import Fault, load_fault
from wheelaudit.rules.registry import audit_rule


@audit_rule("debug-runtime", "error", installed=True)
def debug_runtime(audit: Audit) -> Iterator[Fault]:
    """A binary is a debug build: it needs a debug C runtime or a sanitizer, or has device code built with `-G`.

    Only machines with Visual Studio have the debug runtime, and Microsoft does not allow bundling it. A library
    built with `-fsanitize` aborts a Python that did not start with the sanitizer, even if the wheel has its
    runtime. A runtime that nothing in the wheel needs, as a fuzzer ships, is fine. `-G` is a warning: the kernels
    run, but unoptimised. `-lineinfo` is fine.
    """
    for runtime in audit.failures(NeedsDebugRuntime):
        yield load_fault(runtime, "build the Release configuration")

    for sanitizer in audit.failures(NeedsSanitizer):
        yield load_fault(sanitizer, "build without -fsanitize")

    for member in audit.distribution.own_binaries:
        code = device_code(member, "cuda")
        if code and code.debug:
            yield Fault(
                message="has device code built with -G, which turns optimisation off",
                remedy="leave -G out; -lineinfo keeps line numbers at full speed",
                member=member.name,
                noun="library",
                severity="warning",
            )
