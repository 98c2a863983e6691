"""Find the environments that a path stands for."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.names import base_name
from wheelaudit.sources.installed.layout import Layout, layouts_of, with_base
from wheelaudit.sources.installed.tree import Tree
from wheelaudit.words import join_words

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
    sites, unsearched = _walk(image)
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


def _walk(tree: Tree) -> tuple[list[str], list[str]]:
    """The site folders, and the folders that could not be listed. No link is followed, so none can loop."""
    sites = []
    unsearched = []
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            entries = tree.scan(folder)
        except OSError:
            unsearched.append(folder)
            continue
        names = [entry.name for entry in entries]
        if _is_target_folder(tree, folder, names):
            sites.append(folder)
        for entry in entries:
            inner = f"{folder}/{entry.name}"
            if _holds_no_environment(tree, inner, siblings=names):
                continue
            if entry.name in _SITE_NAMES:
                sites.append(inner)
            elif entry.is_dir(follow_symlinks=False) and inner.count("/") < _DEEPEST_SEARCH:
                pending.append(inner)
    return sorted(sites), sorted(unsearched)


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
    prefixes = [layout.prefix for layout in layouts]
    labelled = []
    for layout in layouts:
        place = layout.prefix if prefixes.count(layout.prefix) == 1 else layout.sites[0]
        labelled.append(dataclasses.replace(layout, label=str(path / place.removeprefix(top).lstrip("/"))))
    return labelled
