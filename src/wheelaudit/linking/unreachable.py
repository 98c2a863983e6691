"""Libraries that are installed, but not where the loader looks."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import LookupKey, lookup_key
from wheelaudit.failures import CONFIDENCES, NAMES, Confidence
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.process import TracedLoad
from wheelaudit.linking.providers import is_library_only
from wheelaudit.linking.unseen import imports_modules, loads_libraries, steps_that_may_load, unread_imports
from wheelaudit.names import base_name, folder_of, without_repair_hash
from wheelaudit.placement import Loadable, expand
from wheelaudit.policy import providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

_SUREST_FIRST: tuple[Confidence | None, ...] = (*CONFIDENCES, None)


@dataclass(frozen=True)
class UnreachableLibrary(LoadFailure):
    link: Link

    @property
    def message(self) -> str:
        home = "the wheel" if self.link.target else self.link.package_name
        if self.link.need.optional and self.loadable.image.format == "pe":
            return f"loads {NAMES} on demand, in {home} but not where delay loading looks"
        return f"needs {NAMES}, in {home} but not on the loader's path"

    @property
    def names(self) -> tuple[str, ...]:
        return (base_name(self.link.need.name),)

    @property
    def detail(self) -> str:
        return self.link.need.name

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.confidence == "certain"


def unreachable_libraries(linkage: Linkage) -> Iterator[UnreachableLibrary]:
    judge = _Judge(linkage)
    verdicts: dict[Link, Confidence | None] = {}
    for link in linkage.links:
        if link.provider.kind == "unreachable":
            verdicts[link] = judge.own_library(link)
        elif link.provider.kind == "package" and link.declared and not link.is_found:
            verdicts[link] = judge.required_library(link)

    # Where the package's own import fails for a library, its later modules have the same fault.
    fatal = {
        link.need.name
        for link, verdict in verdicts.items()
        if verdict == "certain" and linkage.is_loaded_by_package(link.importer)
    }
    for link, verdict in verdicts.items():
        if verdict and link.need.name in fatal and judge.failing_imports(link):
            yield UnreachableLibrary(link.importer, link)
        elif verdict:
            confidence = linkage.doubt if verdict == "likely" else verdict
            yield UnreachableLibrary(link.importer, link, confidence=confidence)


def _meets(load: Load, link: Link) -> bool:
    return link.need in load.resolved.get(link.importer, ())


class _Judge:
    """Says how sure it is that nothing loads a library before it is needed. None where there is nothing to report."""

    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self._distribution = linkage.distribution
        self._words = linkage.words
        self._searches_outside = functools.cache(self._has_path_outside)

    def failing_imports(self, link: Link) -> list[TracedLoad]:
        if link.need.optional or link.importer.fit != "native":
            return []
        imports = self._linkage.imports_of(link.importer)
        return [
            load for load in imports if load.comes_to(link.importer, link.need) and not _meets(load, link)
        ]

    def own_library(self, link: Link) -> Confidence | None:
        importer = link.importer
        if failing := self.failing_imports(link):
            return min((self._own_library_in(load, link) for load in failing), key=_SUREST_FIRST.index)
        if importer.image.format == "pe":
            is_delayed_by_import = link.need.optional and self._linkage.imports_of(importer)
            # Whatever loads any other DLL chooses where Windows searches.
            return self._delay_loaded(link) if is_delayed_by_import else "possible"
        if importer.image.is_program or importer.libc == "musl":  # musl forgets a preloaded name.
            return "likely"
        return "possible" if self._is_left_loaded(link) or self._is_loaded_by_name(link) else "likely"

    def _delay_loaded(self, link: Link) -> Confidence | None:
        """It need only be loaded by the time of the first call."""
        if self._is_left_loaded(link):
            return None
        return "possible" if self._is_loaded_by_name(link) or self._words.use_path else "likely"

    def _own_library_in(self, load: TracedLoad, link: Link) -> Confidence:
        if not load.is_by_package and self._is_loaded_by_name(link):
            return "possible"
        outside = self._linkage.outside.provider_of(link.need.name, link.importer.platform)
        if outside.provider.kind != "missing":
            return "likely"  # A driver or a package has one too.
        if self._may_be_loaded_by_own_code(load, link) or self._may_be_loaded_by_another_part(load):
            return "likely"
        return "certain"

    def required_library(self, link: Link) -> Confidence | None:
        verdicts = [self._required_library_in(load, link) for load in self.failing_imports(link)]
        return min(verdicts, key=_SUREST_FIRST.index, default=None)

    def _required_library_in(self, load: TracedLoad, link: Link) -> Confidence | None:
        if not link.supplied and any(map(self._searches_outside, [load, *self._earlier_users(load, link)])):
            return None  # Only the package itself could show whether that is the right folder.
        if self._has_its_package_run(load, link):
            return None
        if not load.is_by_package:
            # Users know to import torch before its extension. Only a package's own import can come too early.
            if self._linkage.frameworks or not is_library_only(link.provider.name):
                return None
            if self._is_left_loaded(link) or self._is_loaded_by_name(link):
                return "possible"

        # What was not followed may import the package.
        own_binaries = self._linkage.binaries_before(load, [self._distribution])
        is_open = unread_imports(load) or steps_that_may_load(load, link.need.name)
        if is_open or any(map(imports_modules, own_binaries)) or self._may_be_loaded_by_own_code(load, link):
            return "likely"
        return "certain"

    def _earlier_users(self, load: TracedLoad, link: Link) -> Iterator[TracedLoad]:
        for earlier in load.earlier:
            if any(link.need in binary.image.needs for binary in earlier.resolved):
                yield earlier

    def _has_its_package_run(self, load: TracedLoad, link: Link) -> bool:
        """Whether a package that brings the library has done more than was followed. It is trusted to load its own."""
        library = without_repair_hash(base_name(link.need.name))
        environment = self._linkage.environment
        globs = providers.packages_with(library)
        homes = {link.provider.name}
        for line in self._linkage.dependencies.lines:
            if providers.any_matches(line.name, globs) or providers.brought_along(library, line.name):
                homes.add(line.name)
        for name in map(canonicalize_name, unread_imports(load)):
            is_home = any(f"-{name}-" in f"-{home}-" and not is_library_only(home) for home in homes)
            if is_home or providers.brought_along(library, name):
                return True

        active = {step.by for step in steps_that_may_load(load, library)}
        active.update(environment.owner(earlier.root) for earlier in load.earlier)
        if any(other and other.project in homes and other is not self._distribution for other in active):
            return True
        return any(
            home.project in homes and self._linkage.words_of(home).load_at_startup
            for home in self._linkage.dependencies.present.values()
        )

    def _may_be_loaded_by_own_code(self, load: TracedLoad, link: Link) -> bool:
        words, is_windows = self._words, link.importer.image.format == "pe"
        owners = (self._distribution, self._linkage.environment.owner(load.root))
        actions = {step.action for step in steps_that_may_load(load, link.need.name) if step.by in owners}
        if "open" in actions or (actions and self._may_be_in_unknown_folder(link)):
            return True
        if words.load_at_startup or (is_windows and words.put_on_path(load)):
            return True
        if not load.is_by_package:
            return self._is_left_loaded(link) or words.load_libraries or (is_windows and words.add_folders)
        earlier = self._linkage.binaries_before(load, [self._distribution])
        if any(map(loads_libraries, earlier)):
            return True
        return self._is_left_loaded(link) and any(map(imports_modules, earlier))

    def _may_be_in_unknown_folder(self, link: Link) -> bool:
        """No other folder has a DLL that a repair tool renamed, so the code would have to name the wheel's."""
        if not link.target or not link.was_bundled:
            return True
        folder = base_name(folder_of(link.target.path))
        return self._words.mention(".libs" if folder.endswith(".libs") else folder)

    def _may_be_loaded_by_another_part(self, load: TracedLoad) -> bool:
        """A wheel that was not read may hold the package's `__init__`, or be imported to load what all share."""
        distribution = self._distribution
        top = _top_folder(load.root, distribution)
        if top and self._linkage.dependencies.unread and distribution.modules.is_shared_namespace(top):
            return True
        return bool(self._linkage.unread_parts and (unread_imports(load) or not load.is_by_package))

    def _is_left_loaded(self, link: Link) -> bool:
        """Whether another import, at some time, loads the library and does not fail for it."""
        loads = self._imports_by_loaded_name.get(lookup_key(link.importer, link.need.name), ())
        return any(
            link.need.optional or link.importer not in load.resolved or _meets(load, link) for load in loads
        )

    @functools.cached_property
    def _imports_by_loaded_name(self) -> dict[LookupKey, list[TracedLoad]]:
        by_name: dict[LookupKey, list[TracedLoad]] = {}
        for load in self._linkage.all_loads:
            if load.root.module or load.start:
                for name in load.loaded_by_name:
                    by_name.setdefault(name, []).append(load)
        return by_name

    def _is_loaded_by_name(self, link: Link) -> bool:
        """Whether a function, which no import calls, seems to load that very library or to add its folder."""
        words = self._words
        if words.load_libraries and words.name_library(link.need.name):
            return True
        if link.importer.image.format != "pe" or not link.library or link.need.optional:
            return False
        return words.add_folders and words.mention(base_name(folder_of(link.library.path)))

    def _has_path_outside(self, load: Load) -> bool:
        """Whether some file of this load searches, or names, a folder that another package could fill."""
        for binary in load.resolved:
            for entry in (*binary.image.rpath, *(need.name for need in binary.image.needs)):
                path = None if entry.startswith("/") else expand(entry, binary)
                if not path or path in self._distribution.folders:
                    continue
                if not self._linkage.environment.library_at(path, binary):
                    return True
        return False


def _top_folder(binary: Loadable, distribution: Distribution) -> str:
    """Empty for a binary that is in no folder of site-packages."""
    top, slash, _ = binary.path.removeprefix(f"{distribution.site_packages}/").partition("/")
    return top if slash else ""
