"""The ways in which users begin with a distribution, and how much it matters if one of them fails."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.failures import Stakes
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.layout import (
    DEVELOPMENT_SCRIPTS,
    STRAY_TOP_FOLDERS,
    is_auxiliary,
    is_development_only,
    is_private,
    is_vendored,
)
from wheelaudit.imports.supply import is_in_project_name
from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.modules import parent_of, top_of
from wheelaudit.policy import stdlib

_DEEPEST_NAMESPACE = 3  # As in google.cloud.storage.
# Modules that the package chooses among, by the system, the Python or what else is installed.
_OPTIONAL_PART = re.compile(
    r"(?:^|[._])(?:back_?ends?|plugins?|contrib|ext|extras?|extensions?|integrations?|drivers?|adapters?|hooks?|compat"
    r"|experimental|platforms?|win(?:32|64|dows)?|nt|posix|unix|linux|darwin|macos|osx|android|ios|emscripten|pyodide"
    r"|jython|pypy|setup|build|(?:py|python|cp)_?[23]\d*|3_?\d\d?|pep_?\d{3})(?:$|[._])|^win"
)


class Start(NamedTuple):
    kind: Literal[
        "package",  # The project's own top-level package.
        "side-package",  # Another one beside it.
        "script",
        "plugin",  # Any other entry point.
        "module",  # A public one that none of those imports.
        "start-up",  # A `.pth` or `.start` file.
    ]
    module: str
    entry_point: EntryPoint | None = None
    is_required: bool = False  # In an installed environment: whether another distribution requires this one.

    def stakes(self, distribution: Distribution, cause: Cause | None = None) -> Stakes:
        """With no `cause`, those of an ordinary failure in its own code."""
        cause = cause or Cause("invalid", self.module, distribution=distribution)
        is_whole_package = cause.is_whole_package
        is_optional = cause.kind == "extra" or (is_whole_package and cause.is_explained)
        is_target = cause.distribution is None
        if self.kind == "package":
            return "secondary" if self.is_required or cause.is_lazy else "essential"
        if self.kind == "plugin":
            return "secondary" if is_target and not is_optional else "incidental"
        if self.kind == "module":
            is_deliberate = cause.kind == "raise" or cause.is_explained
            if is_whole_package or is_deliberate or is_optional_part(self.module):
                return "incidental"
            return "secondary"
        if is_optional or (is_whole_package and self.entry_point and "[" in self.entry_point.target):
            return "incidental"
        if self.kind == "script" and is_target:
            return "essential"
        if self.kind == "side-package" and cause.kind == "raise":
            return "incidental"
        is_secondary = (
            is_whole_package or cause.is_lazy or distribution.is_installed or self.kind == "start-up"
        )
        return "secondary" if is_secondary else "essential"


def is_optional_part(module: str) -> bool:
    return _OPTIONAL_PART.search(module.partition(".")[2].lower()) is not None


def packages_of(distribution: Distribution) -> list[Start]:
    """In a namespace such as `google`, those are the outermost packages. The project's own come first."""
    modules, names = distribution.modules, []
    for name in modules.paths:
        if name.count(".") > _DEEPEST_NAMESPACE:
            break
        is_outermost = "." not in name or modules.is_shared_namespace(parent_of(name))
        if is_outermost and _is_meant_for_import(distribution, name):
            names.append(name)
    # Its namespace may have an `__init__`, as with pkgutil.
    if (dotted := distribution.project.replace("-", ".")) in modules.paths and dotted not in names:
        names.append(dotted)

    own = [name for name in names if is_in_project_name(distribution, name) and not name.startswith("_")]
    others = [name for name in names if name not in own and not name.startswith("_")]
    if not own and len(others) <= 1:
        return [Start("package", name) for name in others]
    return [*(Start("package", name) for name in own), *(Start("side-package", name) for name in others)]


def _is_meant_for_import(distribution: Distribution, name: str) -> bool:
    if not all(part.isidentifier() for part in name.split(".")):
        return False
    top = top_of(name)
    if _is_backport(distribution, top):
        return False
    if is_in_project_name(distribution, name) and top not in STRAY_TOP_FOLDERS - {distribution.project}:
        return True
    path = distribution.modules.paths[name]
    if name in DEVELOPMENT_SCRIPTS or is_auxiliary(path):
        return False
    if "." in name:
        # Only the project's name tells a namespace from a folder that was packed by accident.
        return "/__init__." in path and any(
            is_in_project_name(distribution, part) for part in name.split(".")
        )
    # A library beside the packages may be there for ctypes.
    return path.endswith(".py") or path.count(".") > 1


def _is_backport(distribution: Distribution, top: str) -> bool:
    """Whether it is named like a standard module that the newest admitted Python still has."""
    if not stdlib.is_standard(top):
        return False
    pythons = distribution.pythons
    return not pythons or bool(stdlib.has_module(top, pythons[-1].version, "linux"))


def scripts_of(distribution: Distribution) -> Iterator[Start]:
    for entry_point, module in _entry_points(distribution):
        if entry_point.is_script and not _is_beside_the_scripts(top_of(module), distribution):
            yield Start("script", module, entry_point)


def plugins_of(distribution: Distribution) -> Iterator[Start]:
    for entry_point, module in _entry_points(distribution):
        if not entry_point.is_script and not is_development_only(module.replace(".", "/")):
            yield Start("plugin", module, entry_point)


def _entry_points(distribution: Distribution) -> Iterator[tuple[EntryPoint, str]]:
    for entry_point in distribution.contents.info.entry_points.entries:
        if entry_point.module and all(part.isidentifier() for part in entry_point.module.split(".")):
            yield entry_point, entry_point.module


def _is_beside_the_scripts(name: str, distribution: Distribution) -> bool:
    """A script's own folder comes first on its search path."""
    if name in distribution.modules.tops:
        return False
    endings = tuple(f"{folder}/{name}.py" for folder in (".data/scripts", "../bin", "../Scripts"))
    return any(member.name.endswith(endings) for member in distribution.contents.members)


def inner_modules(distribution: Distribution) -> Iterator[tuple[str, str]]:
    """The names and paths of its packages' own source files, those nearest the top first. Tests are left out."""
    paths = distribution.modules.paths
    packages = {start.module for start in packages_of(distribution)}
    for name, path in paths.items():
        # Inside a package, a folder with no `__init__` usually holds data.
        if parent_of(name) in packages and path.endswith(".py") and name.rpartition(".")[2].isidentifier():
            if is_auxiliary(path) or is_vendored(path) or name.endswith((".__main__", ".setup")):
                continue
            if path.endswith("/__init__.py"):
                packages.add(name)
            yield name, path


def public_modules(distribution: Distribution) -> Iterator[Start]:
    for name, path in inner_modules(distribution):
        if not is_private(path) and not any(part.startswith("__") for part in name.split(".")):
            yield Start("module", name)
