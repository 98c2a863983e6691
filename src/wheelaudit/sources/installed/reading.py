"""Read installed environments: all their files, on one pool, and then what surrounds them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelaudit.errors import AuditError
from wheelaudit.sources.installed.discovery import discover
from wheelaudit.sources.installed.distribution_scan import DistributionScan
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.installed.model import EnvironmentContents
from wheelaudit.sources.installed.platform_profile import platform_profile
from wheelaudit.sources.installed.python_profile import python_profile
from wheelaudit.sources.installed.site_folder import SiteFolder
from wheelaudit.sources.installed.surroundings import read_surroundings
from wheelaudit.sources.installed.venv_python import other_python
from wheelaudit.sources.member import FullPass
from wheelaudit.sources.model import Contents
from wheelaudit.sources.pool import Pool, Progress


class _Site:
    def __init__(self, layout: Layout, path: str, pass_for: Callable[[DistributionScan], FullPass]) -> None:
        self.folder = SiteFolder(layout, path)
        self._scans: list[DistributionScan] = []
        for scan in self.folder.scans():
            scan.start(pass_for(scan))
            self._scans.append(scan)

    def finish(self) -> list[Contents]:
        if self.folder.failure:
            return [self.folder.failure]
        return sorted((scan.finish() for scan in self._scans), key=lambda contents: contents.name.lower())


def read_environments(
    paths: Sequence[Path],
    *,
    wants_device_code: Callable[[Iterable[str]], bool],
    library_path: Sequence[str] = (),
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[EnvironmentContents]:
    """Those with nothing installed are left out, but each path must give one.

    `wants_device_code` is asked with the names of each distribution's files. `meanwhile` runs as the pool works.
    """
    discoveries = {path: discover(path) for path in paths}
    layouts: dict[Path, Layout] = {}  # Two paths may lead to one environment.
    for discovery in discoveries.values():
        for layout in discovery:
            layouts.setdefault(_identity(layout), layout)

    sites: dict[Path, _Site] = {}
    with Pool(workers, progress) as pool:
        with_device_code = FullPass(pool)
        without_device_code = FullPass(pool, device_code=False)

        def pass_for(scan: DistributionScan) -> FullPass:
            return with_device_code if wants_device_code(scan.file_names) else without_device_code

        for layout in layouts.values():
            for site in layout.sites:
                sites[layout.tree.host_path(site)] = _Site(layout, site, pass_for)
        meanwhile()

    found = {
        identity: environment
        for identity, layout in layouts.items()
        if (environment := _environment(layout, sites, library_path, workers))
    }
    for path, discovery in discoveries.items():
        if not any(_identity(layout) in found for layout in discovery):
            raise AuditError(f"nothing to check: no distribution is installed in {path}")
    return list(found.values())


def _identity(layout: Layout) -> Path:
    return layout.tree.host_path(layout.sites[0])


def _environment(
    layout: Layout, sites: Mapping[Path, _Site], library_path: Sequence[str], workers: int | None
) -> EnvironmentContents | None:
    own_sites = [sites[layout.tree.host_path(site)] for site in layout.sites]
    base_sites = [sites[path] for path in map(layout.tree.host_path, layout.inherited_sites) if path in sites]
    projects: set[str] = set()
    distributions, shadowed = _first_on_path(own_sites, projects)
    if not distributions:
        return None
    inherited, _ = _first_on_path(base_sites, projects)

    visible = [*distributions, *inherited]
    surroundings = read_surroundings(layout, visible, library_path, workers)
    return EnvironmentContents(
        label=layout.label,
        kind=layout.kind,
        distributions=distributions,
        inherited=inherited,
        shadowed=shadowed,
        leftovers=[name for site in own_sites for name in site.folder.leftovers],
        unsearched=layout.unsearched,
        may_see_more=layout.may_see_more or any(site.folder.adds_other_sites for site in own_sites),
        python=python_profile(layout, visible),
        other_python=other_python(layout, has_system=bool(surroundings.c_libraries)),
        platform=platform_profile(layout, visible, surroundings),
        surroundings=surroundings,
    )


def _first_on_path(sites: Iterable[_Site], projects: set[str]) -> tuple[list[Contents], list[Contents]]:
    """The distributions that Python finds, and those hidden by one in an earlier folder. Adds to `projects`."""
    visible: list[Contents] = []
    shadowed = []
    for site in sites:
        for contents in site.finish():
            if contents.parts and canonicalize_name(contents.parts.project) in projects:
                shadowed.append(contents)
            else:
                visible.append(contents)
        projects.update(canonicalize_name(contents.parts.project) for contents in visible if contents.parts)
    return visible, shadowed
