"""One distribution, linked against one version of each of its dependencies."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property

from wheelaudit.linking.absences import missing_libraries
from wheelaudit.linking.environment import Installation
from wheelaudit.linking.failures import LoadFailure
from wheelaudit.linking.failures.missing import MissingLibrary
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
        failures = [
            *self._with_alternatives([*missing_libraries(linkage), *undefined_symbols(linkage)]),
            *unreachable_libraries(linkage),
            *missing_init_functions(linkage),
        ]
        return [failure for failure in failures if not linkage.is_left_to_other_trial(failure.loadable)]

    def failures_with(self, dependency: Installation) -> list[LoadFailure]:
        """The certain failures that are laid at this dependency's door."""
        return [failure for failure in self.failures if failure.is_certain and _blamed(failure) is dependency]

    def _with_alternatives(self, failures: list[LoadFailure]) -> Iterator[LoadFailure]:
        """A wheel may hold one build for each version or back end of a dependency, and load the one that suits."""
        failing = {failure.loadable for failure in failures if _blamed(failure)}
        if not failing:
            yield from failures
            return

        users = {link.importer for link in self.linkage.links if link.supplied}
        linking_families = {_family(loadable) for loadable in users - failing}
        loading_families = {_family(loadable) for loadable in set(self.linkage.native) - failing}
        for failure in failures:
            # A torch without CUDA's libraries is served by a build that needs no dependency at all.
            is_carried = isinstance(failure, MissingLibrary) and failure.is_only_carried
            has_alternative = _family(failure.loadable) in (
                loading_families if is_carried else linking_families
            )
            if not _blamed(failure) or not has_alternative or self._is_no_choice(failure.loadable):
                yield failure
            elif isinstance(failure, MissingLibrary):
                yield dataclasses.replace(failure, has_alternative=True)

    def _is_no_choice(self, loadable: Loadable) -> bool:
        return any(
            self.linkage.code.package_always_imports(load.root) for load in self.linkage.imports_of(loadable)
        )


def _blamed(failure: LoadFailure) -> Installation | None:
    if isinstance(failure, UndefinedSymbols):
        return failure.diagnosis.dependency
    return failure.dependency if isinstance(failure, MissingLibrary) else None


def _family(loadable: Loadable) -> tuple[str, str]:
    """Equal for addon_torch24_cpu.so and addon_torch29_cuda.so."""
    return loadable.image.arch, _BUILD_WORDS.sub("", loadable.path)
