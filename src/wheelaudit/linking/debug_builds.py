"""Builds that run only on a developer's machine: with a debug C runtime, or with a sanitizer."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.failures import NAMES
from wheelaudit.linking.failure import LoadFailure, stakes_of
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import providers

# Instrumented code calls one of these. Clang links no runtime into a library, so nothing else may tell.
_SANITIZER_ENTRY_POINTS = ("__asan_init", "__tsan_init", "__msan_init", "__hwasan_init")
_SANITIZER_IMPORTS = (*_SANITIZER_ENTRY_POINTS, "__ubsan_handle_")


@dataclass(frozen=True)
class NeedsDebugRuntime(LoadFailure):
    library: str

    @property
    def message(self) -> str:
        return f"imports {NAMES}, from a debug build"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.library,)

    @property
    def depends_on_machine(self) -> bool:
        return True  # Those with Visual Studio have it.


@dataclass(frozen=True)
class NeedsSanitizer(LoadFailure):
    """Most sanitizers abort a process that they did not start with."""

    evidence: str  # The runtime library that it needs, or else a name that it imports from one.

    @property
    def message(self) -> str:
        return f"needs {NAMES}, from being built with a sanitizer"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.evidence,)

    @property
    def depends_on_machine(self) -> bool:
        return True  # The user may preload the runtime.


def debug_build_failures(loadable: Loadable) -> Iterator[LoadFailure]:
    if loadable.image.format == "pe":
        for need in loadable.image.needs:
            if providers.in_group(without_repair_hash(need.name.lower()), "debug-runtime"):
                yield NeedsDebugRuntime(loadable, library=need.name.lower(), stakes=stakes_of(loadable))

    evidence = _sanitizer_evidence(loadable)
    if evidence and not is_sanitizer_runtime(loadable):
        yield NeedsSanitizer(loadable, evidence, stakes=stakes_of(loadable))


def is_sanitizer_runtime(loadable: Loadable) -> bool:
    """Fuzzers and toolchains ship these on purpose."""
    exports = loadable.image.symbols.exports
    return _is_sanitizer_name(loadable.file_name) or any(map(exports.defines, _SANITIZER_ENTRY_POINTS))


def _is_sanitizer_name(library: str) -> bool:
    return "san" in library and providers.in_group(without_repair_hash(base_name(library)), "sanitizer")


def _sanitizer_evidence(loadable: Loadable) -> str | None:
    for need in loadable.image.needs:
        if _is_sanitizer_name(need.name):
            return base_name(need.name)

    if loadable.image.format == "elf":
        for symbol in loadable.image.symbols.imports:
            if symbol.name.startswith(_SANITIZER_IMPORTS) and not symbol.weak:
                return symbol.name
    return None
