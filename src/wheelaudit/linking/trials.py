"""One distribution, linked against one version of each of its dependencies."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property

from wheelaudit.linking.environment import Installation
from wheelaudit.linking.failures import LoadFailure
from wheelaudit.linking.failures.missing import MissingLibrary, missing_libraries
from wheelaudit.linking.failures.module_init import missing_init_functions
from wheelaudit.linking.failures.undefined import UndefinedSymbols
from wheelaudit.linking.failures.unreachable import unreachable_libraries
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.lookup.imports import undefined_symbols
from wheelaudit.linking.placement import Loadable

_BUILD_WORDS = re.compile(r"\d+|cpu|cuda|cu(?=\d)|rocm|hip|xpu|[_.-]")


class Trial:
    def __init__(self, linkage: Linkage) -> None:
        self.linkage = linkage

    @cached_property
    def failures(self) -> list[LoadFailure]:
        """Those that depend on what else is installed."""
        linkage = self.linkage
        found: list[LoadFailure] = [*missing_libraries(linkage), *undefined_symbols(linkage)]
        return [
            *self._with_alternatives(found),
            *unreachable_libraries(linkage),
            *missing_init_functions(linkage),
        ]

    def failures_with(self, dependency: Installation) -> list[LoadFailure]:
        """The certain failures that are laid at this dependency's door."""
        return [failure for failure in self.failures if failure.is_certain and _blamed(failure) is dependency]

    def _with_alternatives(self, failures: list[LoadFailure]) -> Iterator[LoadFailure]:
        """A wheel may hold one build for each version or back end of a dependency, and load the one that suits."""
        failing = {failure.loadable for failure in failures if _blamed(failure)}
        users = {link.importer for link in self.linkage.links if link.supplied}
        working_families = {_family(loadable) for loadable in users - failing}
        for failure in failures:
            if not _blamed(failure) or _family(failure.loadable) not in working_families:
                yield failure
            elif isinstance(failure, MissingLibrary):
                yield dataclasses.replace(failure, has_alternative=True)


def _blamed(failure: LoadFailure) -> Installation | None:
    if isinstance(failure, UndefinedSymbols):
        return failure.diagnosis.dependency
    return failure.dependency if isinstance(failure, MissingLibrary) else None


def _family(loadable: Loadable) -> tuple[str, str]:
    """Equal for addon_torch24_cpu.so and addon_torch29_cuda.so."""
    return loadable.image.arch, _BUILD_WORDS.sub("", loadable.path)
