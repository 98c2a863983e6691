"""Where an environment lies in its tree, and what kind it is, from the paths of its site folders."""

import dataclasses
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wheelaudit.names import base_name, folder_of
from wheelaudit.sources.installed.model import LayoutKind
from wheelaudit.sources.installed.tree import Tree, is_inside

_POSIX_SITE = re.compile(
    r"(?P<prefix>.*)/lib(64)?/(?P<interpreter>(python|pypy|graalpy)(\d(\.\d+)?t?)?)/(site|dist)-packages"
)
_WINDOWS_SITE = re.compile(r"(?P<prefix>.*)/lib/site-packages", re.IGNORECASE)
_USER_BASE = re.compile(r"/(\.local|Library/Python/[\d.]+)$")
_DEBIAN_SHARED = "python3"  # Its folder serves whichever Python 3 is the default.


@dataclass(frozen=True)
class Layout:
    """Where one environment lies in its tree."""

    tree: Tree
    label: str  # Its path as the user would give it.
    kind: LayoutKind
    prefix: str  # None of its files is looked for outside this folder.
    sites: Sequence[str]  # Its site-packages folders, in the order of `sys.path`.
    readable: str  # Libraries outside this folder are the host's, and are not read.
    interpreter: str | None = None  # As the folders' names spell it: python3.12, pypy3.10.
    is_windows: bool = False
    venv_config: Mapping[str, str] = field(default_factory=dict)
    inherited_sites: Sequence[str] = ()  # Those of its base Python, which it imports from too.
    may_see_more: bool = False  # Whether it may also import from folders that are not read.
    unsearched: Sequence[str] = ()  # The folders that could not be listed in the search that found it.

    @property
    def configured_version(self) -> str:
        """The Python version in pyvenv.cfg. venv writes the first key, and virtualenv and uv the second."""
        return self.venv_config.get("version") or self.venv_config.get("version_info", "")

    @property
    def interpreter_paths(self) -> list[str]:
        """Where its Python may be, likeliest first."""
        if self.kind in ("target", "user"):
            return []
        if self.is_windows:
            return [f"{self.prefix}/python.exe", f"{self.prefix}/Scripts/python.exe"]
        return [f"{self.prefix}/bin/{name}" for name in (self.interpreter, "python", "python3") if name]


def layouts_of(tree: Tree, sites: Sequence[str], given: str) -> list[Layout]:
    """Site folders of one prefix and Python make one environment. What lies in /usr/local comes first."""
    by_owner: dict[tuple[str, str | None], Layout] = {}
    for site in sorted(_distinct(tree, sites), key=lambda site: "/local/" not in site):
        layout = _layout_of(tree, site, given)
        earlier = by_owner.setdefault((layout.prefix, layout.interpreter), layout)
        if earlier is not layout:
            by_owner[layout.prefix, layout.interpreter] = dataclasses.replace(
                earlier, sites=(*earlier.sites, site)
            )
    return sorted(by_owner.values(), key=lambda layout: layout.prefix)


def _distinct(tree: Tree, sites: Sequence[str]) -> list[str]:
    """lib64 is often a link to lib. A folder that leads nowhere stays, to be reported."""
    by_real_path: dict[str, str] = {}
    for site in sites:
        try:
            real_path = tree.resolve(site)
        except OSError:
            real_path = site.replace("/lib64/", "/lib/")
        if real_path not in by_real_path or real_path == site:
            by_real_path[real_path] = site
    return list(by_real_path.values())


def _layout_of(tree: Tree, site: str, given: str) -> Layout:
    posix = _POSIX_SITE.fullmatch(site)
    match = posix or _WINDOWS_SITE.fullmatch(site)
    if not match:
        return Layout(tree, label=site, kind="target", prefix=site, sites=(site,), readable=given)

    prefix = match["prefix"]
    interpreter = posix["interpreter"] if posix else None
    if interpreter == _DEBIAN_SHARED:
        interpreter = _default_python(tree, prefix)
    elif base_name(prefix) == "local" and _extends_parent(tree, prefix, interpreter, given):
        prefix = folder_of(prefix)

    config = _venv_config(tree, prefix)
    kind = _kind_of(tree, prefix)
    has_siblings = site == given and base_name(site) == "dist-packages"
    sees_system = config.get("include-system-site-packages", "").lower() == "true"
    return Layout(
        tree,
        label=site,
        kind=kind,
        prefix=prefix,
        sites=(site,),
        readable=prefix if kind in ("venv", "conda") and is_inside(given, prefix) else given,
        interpreter=interpreter,
        is_windows=not posix,
        venv_config=config,
        may_see_more=kind == "user" or sees_system or has_siblings,
    )


def _kind_of(tree: Tree, prefix: str) -> LayoutKind:
    if tree.is_file(f"{prefix}/pyvenv.cfg"):
        return "venv"
    if tree.is_folder(f"{prefix}/conda-meta"):
        return "conda"
    if _USER_BASE.search(prefix):
        return "user"
    return "system"


def _extends_parent(tree: Tree, prefix: str, interpreter: str | None, given: str) -> bool:
    """/usr/local belongs to the Python in /usr, unless it has a standard library of its own."""
    return is_inside(prefix, given) and not tree.is_file(f"{prefix}/lib/{interpreter}/os.py")


def _default_python(tree: Tree, prefix: str) -> str | None:
    if tree.is_file(f"{prefix}/bin/python3"):
        name = base_name(tree.resolve(f"{prefix}/bin/python3"))
        if name.startswith("python3."):
            return name
    versions = {
        name
        for lib in ("lib", "local/lib")
        for name in tree.names(f"{prefix}/{lib}")
        if name.startswith("python3.")
    }
    return versions.pop() if len(versions) == 1 else None


def _venv_config(tree: Tree, prefix: str) -> dict[str, str]:
    """As `site` reads pyvenv.cfg."""
    config = {}
    for line in tree.text(f"{prefix}/pyvenv.cfg").splitlines():
        key, equals_sign, value = line.partition("=")
        if equals_sign:
            config[key.strip().lower()] = value.strip()
    return config


def with_base(layout: Layout, layouts: Sequence[Layout]) -> Layout:
    """In an image, the packages that an environment shares with its base Python can be read too."""
    if layout.kind != "target" and not layout.may_see_more:
        return layout
    bases = [
        other
        for other in layouts
        if other.kind in ("system", "conda") and layout.interpreter in (None, other.interpreter)
    ]
    home_prefix = posixpath.dirname(layout.venv_config.get("home", ""))
    bases.sort(key=lambda base: (base.prefix != home_prefix, base.prefix != "/usr/local"))
    if not bases:
        return layout
    return dataclasses.replace(
        layout,
        interpreter=layout.interpreter or bases[0].interpreter,
        inherited_sites=bases[0].sites,
        may_see_more=layout.kind == "target",  # What else is on its program's path is not known.
    )
