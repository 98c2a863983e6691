"""Read installed environments: all their files, on one pool, and then the system around them."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution, InstalledFor
from wheelaudit.environment.discovery import Layout, discover
from wheelaudit.environment.model import Environment, Machine, Place, PlatformProfile
from wheelaudit.environment.profiles import other_python, platform_profile, python_profile
from wheelaudit.environment.references import gone_paths
from wheelaudit.environment.site import SiteFolder
from wheelaudit.environment.system import read_system
from wheelaudit.errors import AuditError
from wheelaudit.policy.linux import policy_for
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.settings import Settings
from wheelaudit.sources.model import Contents
from wheelaudit.sources.passes import FullPass
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.scan import scan


class _Site(NamedTuple):
    folder: SiteFolder
    distributions: list[Contents]


def read_environments(
    paths: Sequence[Path],
    settings: Settings,
    *,
    wants_device_code: Callable[[Iterable[str]], bool],
    library_path: Sequence[str] = (),
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Environment]:
    """Those with nothing installed are left out, but each path must give one.

    `wants_device_code` is asked with the names of each distribution's files. `meanwhile` runs as the pool works.
    """
    discoveries = {path: discover(path) for path in paths}
    layouts: dict[Path, Layout] = {}  # Two paths may lead to one environment.
    for discovery in discoveries.values():
        for layout in discovery:
            layouts.setdefault(_identity(layout), layout)
    folders = {
        layout.tree.host_path(site): SiteFolder(layout, site, wants_device_code)
        for layout in layouts.values()
        for site in layout.sites
    }
    sources = (source for folder in folders.values() for source in folder.sources)
    scanned = scan(sources, FullPass, workers, progress, meanwhile)
    sites = {}
    for path, folder in folders.items():
        found = [folder.failure] if folder.failure else [scanned[source] for source in folder.sources]
        sites[path] = _Site(folder, sorted(found, key=lambda contents: contents.name.lower()))

    own = {
        identity: _first_on_path(_sites_at(layout, layout.sites, sites))[0]
        for identity, layout in layouts.items()
    }
    for path, discovery in discoveries.items():
        if not any(own[_identity(layout)] for layout in discovery):
            raise AuditError(f"nothing to check: no distribution is installed in {path}")
    names = Counter(contents.name for distributions in own.values() for contents in distributions)
    return [
        _environment(layout, sites, names, settings, library_path, workers)
        for identity, layout in layouts.items()
        if own[identity]
    ]


def _identity(layout: Layout) -> Path:
    return layout.tree.host_path(layout.sites[0])


def _sites_at(layout: Layout, paths: Iterable[str], sites: Mapping[Path, _Site]) -> list[_Site]:
    return [sites[path] for path in map(layout.tree.host_path, paths) if path in sites]


def _environment(
    layout: Layout,
    sites: Mapping[Path, _Site],
    names: Counter[str],
    settings: Settings,
    library_path: Sequence[str],
    workers: int | None,
) -> Environment:
    own_sites = _sites_at(layout, layout.sites, sites)
    own, shadowed = _first_on_path(own_sites)
    visible, _ = _first_on_path([*own_sites, *_sites_at(layout, layout.inherited_sites, sites)])
    system = read_system(layout, visible, library_path, workers)
    python, platform = python_profile(layout, visible), platform_profile(layout, visible, system)
    machine = Machine(python.candidates[0], _most_lenient(platform))
    installed_for = InstalledFor(
        machine.python if python.implementation == "cpython" else None, machine.platform
    )

    renamed = [*_named_apart(own, names, layout.label), *visible[len(own) :]]
    distributions = tuple(Distribution(contents, settings, installed_for) for contents in renamed)
    place = Place(
        label=layout.label,
        kind=layout.kind,
        python=python,
        platform=platform,
        other_python=other_python(layout, has_system=system.is_complete),
        gone=gone_paths(layout, renamed[: len(own)], has_system=system.is_complete),
        inherited=frozenset(distributions[len(own) :]),
        shadowed=[contents.name for contents in shadowed],
        leftovers=[name for site in own_sites for name in site.folder.leftovers],
        unsearched=layout.unsearched,
        names_in=functools.cache(layout.tree.names),
        may_see_more=layout.may_see_more or any(site.folder.adds_other_sites for site in own_sites),
    )
    return Environment(distributions, (machine,), system, place)


def _first_on_path(sites: Iterable[_Site]) -> tuple[list[Contents], list[Contents]]:
    """The distributions that Python finds, and those hidden by one in an earlier folder."""
    visible: list[Contents] = []
    shadowed = []
    first_sites: dict[str, int] = {}
    for number, site in enumerate(sites):
        for contents in site.distributions:
            project = canonicalize_name(contents.parts.project) if contents.parts else None
            if project is not None and first_sites.setdefault(project, number) < number:
                shadowed.append(contents)
            else:
                visible.append(contents)
    return visible, shadowed


def _named_apart(own: Sequence[Contents], everywhere: Counter[str], label: str) -> list[Contents]:
    """Findings know a distribution by its name, so one that occurs twice is also named by its place."""
    here = Counter(contents.name for contents in own)
    return [
        contents._replace(name=f"{contents.name} in {contents.path if here[contents.name] > 1 else label}")
        if everywhere[contents.name] > 1
        else contents
        for contents in own
    ]


def _most_lenient(profile: PlatformProfile) -> Platform:
    """A Linux whose version is not known may be the newest, so nothing is too new for it."""
    platform = profile.candidates[0]
    if profile.has_exact_version or not platform.libc or not platform.arches:
        return platform
    newest = policy_for(platform.family, version=(), arch=platform.arches[0])
    major, minor = max(newest.version, platform.version)
    return parse_platform(f"{platform.family}_{major}_{minor}_{platform.cpu_label}")
