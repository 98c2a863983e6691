"""The C and C++ runtimes that Windows binaries need."""

from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.failures import NAMES
from wheelaudit.names import without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import providers
from wheelaudit.rules.faults import Fault, binary_fault
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import format_version

_BUNDLE_RUNTIME = "run delvewheel repair with a current redistributable, or link the runtime statically"


@audit_rule("msvc-runtime", "warning")
def msvc_runtime(audit: Audit) -> Iterator[Fault]:
    """The Visual C++ runtime is absent, or bundled in a way that can crash.

    Python brings vcruntime140 but not msvcp140, vcomp140 or concrt140. A copy under its plain name is shared
    with every other package in the process, and whichever loads first wins. A copy older than the linker of its
    importer lacks behaviour that the importer relies on.
    """
    for link in audit.linkage.links:
        importer, name = link.importer, link.need.name.lower()
        if importer.fit != "native" or importer.image.format != "pe":
            continue
        if link.provider.kind == "msvc":
            yield binary_fault(
                importer,
                message=f"needs {NAMES}, which neither Windows nor Python has",
                remedy=_BUNDLE_RUNTIME,
                names=(name,),
            )
        elif link.target and providers.in_group(without_repair_hash(name), "msvc"):
            yield from _bundled_runtime_faults(importer, link.target, name)


def _bundled_runtime_faults(importer: Loadable, runtime: Loadable, name: str) -> Iterator[Fault]:
    if name == without_repair_hash(name):
        yield Fault(
            message="keeps the runtime's plain name, so another package's older copy may be loaded instead",
            remedy=_BUNDLE_RUNTIME,
            member=runtime.name,
            noun="library",
        )
    version = max(runtime.image.linker_version, runtime.image.file_version)
    linker = importer.image.linker_version
    if version[0] == linker[0] and version < linker:
        yield binary_fault(
            importer,
            message=f"was linked by a newer toolset than the bundled runtime, {format_version(version)}",
            remedy=_BUNDLE_RUNTIME,
            detail=format_version(linker),
        )
