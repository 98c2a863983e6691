"""Find the environments that a path stands for, and how each is laid out."""

import dataclasses
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheelaudit.environment.model import LayoutKind
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import walk
from wheelaudit.names import base_name, folder_of
from wheelaudit.sources.folder import Tree, is_inside
from wheelaudit.words import join_words

_POSIX_SITE = re.compile(
    r"(?P<prefix>.*)/lib(64)?/(?P<interpreter>(python|pypy|graalpy)(\d(\.\d+)?t?)?)/(site|dist)-packages"
)
_WINDOWS_SITE = re.compile(r"(?P<prefix>.*)/lib/site-packages", re.IGNORECASE)
_USER_BASE = re.compile(r"/(\.local|Library/Python/[\d.]+)$")
_DEBIAN_SHARED = "python3"  # Its folder serves whichever Python 3 is the default.

_METADATA_SUFFIXES = (".dist-info", ".egg-info", ".egg-link", ".egg")
_SITE_NAMES = ("site-packages", "dist-packages")
_PREFIX_MARKERS = ("pyvenv.cfg", "conda-meta")
_PROJECT_MARKERS = ("pyproject.toml", "setup.py", ".git", ".venv")
_ABOVE_SITE = re.compile(r"lib(64)?|(python|pypy)\d[\d.]*t?", re.IGNORECASE)
_DEEPEST_SEARCH = 12
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_HOLDS_NO_ENVIRONMENT = (".cache", ".git", "__pycache__", "node_modules")
# Programs carry trimmed copies of packages in such places, complete with their .dist-info.
_VENDORED = re.compile(r"^/usr/(lib|lib64|share)/|/_?(vendor(ed)?|third_party|extern)(/|$)")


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
    return sorted(map(_with_added_sites, by_owner.values()), key=lambda layout: layout.prefix)


def _with_added_sites(layout: Layout) -> Layout:
    """A .pth file may put another folder of installed distributions on the path."""
    tree = layout.tree
    named: list[str] = []
    for site in layout.sites:
        for name in tree.names(site):
            lines = tree.text(f"{site}/{name}").splitlines() if name.endswith(".pth") else []
            named += [posixpath.normpath(posixpath.join(site, line.strip())) for line in lines]
    added = [
        folder
        for folder in dict.fromkeys(named)
        if is_inside(folder, layout.prefix)
        and any(name.endswith(".dist-info") for name in tree.names(folder))
    ]
    return dataclasses.replace(layout, sites=tuple(dict.fromkeys([*layout.sites, *added])))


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


def discover(path: Path) -> list[Layout]:
    """`path` is a site-packages or `--target` folder, an environment's top, or a folder to search."""
    tree, top = Tree.around(path)
    try:
        names = [entry.name for entry in tree.scan(top)]
    except OSError as error:
        raise AuditError(f"cannot read {path}: {reason_of(error)}") from None

    is_prefix = any(name in _PREFIX_MARKERS for name in names)
    # An image may have a build's metadata at its top, and an environment may have data in usr and etc.
    if "usr" in names and ("proc" in names or ("etc" in names and not is_prefix)):
        return _search(path, names)
    if not is_prefix and _is_site(top, names):
        layouts = layouts_of(tree, [top], given=top)
        return [dataclasses.replace(layout, label=str(path)) for layout in layouts]
    sites = list(_sites_of_prefix(tree, top)) if is_prefix or "usr" not in names else []
    if sites:
        return _labelled(layouts_of(tree, sites, given=top), path, top)
    return _search(path, names)


def _is_site(folder: str, names: Sequence[str]) -> bool:
    # A bare .egg-info in a project's folder is a build's leftover.
    is_project = any(name in _PROJECT_MARKERS for name in names)
    suffixes = (".dist-info",) if is_project else _METADATA_SUFFIXES
    return base_name(folder) in _SITE_NAMES or any(name.endswith(suffixes) for name in names)


def _sites_of_prefix(tree: Tree, prefix: str) -> Iterator[str]:
    for base in (f"{prefix}/local", prefix):
        for lib in tree.names(base):
            if lib.lower() not in ("lib", "lib64"):
                continue
            for inner in tree.names(f"{base}/{lib}"):
                folder = f"{base}/{lib}/{inner}"
                if inner == "site-packages":
                    yield folder
                elif inner.startswith(("python", "pypy", "graalpy")):
                    yield from (f"{folder}/{name}" for name in tree.names(folder) if name in _SITE_NAMES)


def _search(path: Path, names: Sequence[str]) -> list[Layout]:
    image = Tree(str(path.resolve()), is_image=True)
    sites, unsearched = _find_sites(image)
    if _merely_holds_environments(path, names):
        tree, top = Tree.around(path)
        layouts = _labelled(layouts_of(tree, [top + site for site in sites], given=top), path, top)
    else:
        layouts = layouts_of(image, sites, given="")
        layouts = _labelled([with_base(layout, layouts) for layout in layouts], path, "")
    shown = [str(path / folder.lstrip("/")) for folder in unsearched]
    if shown and not layouts:
        raise AuditError(f"no environment was found in {path}, but {join_words(shown)} could not be searched")
    return [dataclasses.replace(layout, unsearched=shown) for layout in layouts]


def _merely_holds_environments(path: Path, names: Sequence[str]) -> bool:
    """As a project, ~/.virtualenvs or venv/lib does. Any other is taken for an image, which no link leaves."""
    if "usr" in names:
        return False
    own_name = path.resolve().name
    if own_name.startswith(".") or _ABOVE_SITE.fullmatch(own_name):
        return True
    return any(name in _PROJECT_MARKERS + _PREFIX_MARKERS for name in names)


def _find_sites(tree: Tree) -> tuple[list[str], list[str]]:
    """The site folders, and the folders that could not be listed."""
    sites = []
    errors: list[OSError] = []
    for parent, subfolders, files in walk(str(tree.host_path("")), errors.append):
        folder, names = tree.path_of(parent), [*subfolders, *files]
        if _is_target_folder(tree, folder, names):
            sites.append(folder)
        sites += [f"{folder}/{name}" for name in names if name in _SITE_NAMES]
        if folder.count("/") + 1 >= _DEEPEST_SEARCH:
            subfolders.clear()
        subfolders[:] = [
            name
            for name in subfolders
            if name not in _SITE_NAMES and not _holds_no_environment(tree, f"{folder}/{name}", siblings=names)
        ]
    return sorted(sites), sorted(tree.path_of(error.filename) for error in errors)


def _holds_no_environment(tree: Tree, folder: str, siblings: Sequence[str]) -> bool:
    name = base_name(folder)
    if name == "pkgs":  # conda's cache of unpacked packages.
        return "conda-meta" in siblings or tree.is_file(f"{folder}/urls")
    return name in _HOLDS_NO_ENVIRONMENT or folder in _KERNEL_FOLDERS


def _is_target_folder(tree: Tree, folder: str, names: Sequence[str]) -> bool:
    """INSTALLER tells an installed distribution from a wheel that was only unpacked."""
    candidates = (name for name in names if name.endswith(".dist-info"))
    has_installed = any(tree.is_file(f"{folder}/{name}/INSTALLER") for name in candidates)
    return has_installed and not _VENDORED.search(folder)


def _labelled(layouts: Sequence[Layout], path: Path, top: str) -> list[Layout]:
    """Each is named by its top, or by its site folder where two Pythons share a top."""
    prefixes = Counter(layout.prefix for layout in layouts)
    labelled = []
    for layout in layouts:
        place = layout.prefix if prefixes[layout.prefix] == 1 else layout.sites[0]
        labelled.append(dataclasses.replace(layout, label=str(path / place.removeprefix(top).lstrip("/"))))
    return labelled
