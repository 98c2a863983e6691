"""List the distributions in one site-packages folder."""

import posixpath
import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelaudit.errors import reason_of
from wheelaudit.problems import Problem
from wheelaudit.sources.installed.distribution_scan import DistributionScan
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.model import Contents

_OTHER_SITE = re.compile(r"(site|dist)-packages[/\\]?([\"']|\s*$)", re.MULTILINE)


class SiteFolder:
    def __init__(self, layout: Layout, path: str) -> None:
        self.failure: Contents | None = None  # Stands for the whole folder, if that cannot be listed.
        self._layout = layout
        self._path = path
        try:
            self._names = [entry.name for entry in layout.tree.scan(path)]
        except OSError as error:
            self._names = []
            self.failure = self._unlisted(reason_of(error))

    @property
    def leftovers(self) -> list[str]:
        """pip renames a distribution's folders with `~` while it removes them, and may be interrupted."""
        return [name for name in self._names if name.startswith("~") and name.endswith(".dist-info")]

    @property
    def adds_other_sites(self) -> bool:
        """Whether a .pth file puts another environment's packages on the path, as pipx and `uv run --with` do."""
        texts = (
            self._layout.tree.text(f"{self._path}/{name}") for name in self._names if name.endswith(".pth")
        )
        return any(map(_OTHER_SITE.search, texts))

    def scans(self) -> Iterator[DistributionScan]:
        """Each with its members listed. Those with no RECORD come last, and get what no other claims."""
        claimed: set[str] = set()
        without_record = []
        for scan in self._find():
            if scan.info.record is None:
                without_record.append(scan)
            else:
                scan.list_members(claimed)
                claimed.update(scan.file_names)
                yield scan
        for scan in without_record:
            scan.list_members(claimed)
            claimed.update(scan.file_names)
            yield scan

    def _find(self) -> Iterator[DistributionScan]:
        projects = set()
        for name in self._names:
            if name.endswith(".dist-info") and not name.startswith(("~", ".")):
                scan = DistributionScan(self._layout, self._path, f"{self._path}/{name}")
                projects.add(canonicalize_name(scan.project))
                yield scan
        for scan in self._eggs():
            project = canonicalize_name(scan.project)
            if project not in projects:  # Debian ships both forms for some projects.
                projects.add(project)
                yield scan

    def _eggs(self) -> Iterator[DistributionScan]:
        tree = self._layout.tree
        for name in self._names:
            path = f"{self._path}/{name}"
            if name.startswith(("~", ".")):
                continue
            if name.endswith(".egg-info"):
                yield DistributionScan(self._layout, self._path, path)
            elif name.endswith(".egg") and tree.is_folder(path):
                yield DistributionScan(self._layout, self._path, f"{path}/EGG-INFO")
            elif name.endswith(".egg-link"):
                source_folder = posixpath.join(self._path, tree.text(path).partition("\n")[0].strip())
                for inner in tree.names(source_folder):
                    if inner.endswith(".egg-info"):
                        yield DistributionScan(
                            self._layout, self._path, f"{source_folder}/{inner}", is_develop=True
                        )

    def _unlisted(self, reason: str) -> Contents:
        path = self._layout.tree.host_path(self._path)
        return Contents(
            kind="installed",
            name=path.name,
            path=path,
            parts=None,
            opened=False,
            problems=(Problem("bytes", f"the folder cannot be listed: {reason}"),),
            site_packages=self._path,
        )
