"""CPython's exports, from conda-forge. A heading lists the builds that have the names: 3.6-3.12 3.13t."""

import re
from collections import defaultdict

import abi3info

from name_tables.exports import elf_exports, macho_exports, pe_exports

LINUX_BUILDS = "3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t"
MACOS_BUILDS = "3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t"
WINDOWS_BUILDS = "3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t"

# There is no package of these, so their names are inferred from the Python before: see `inferred`.
INFERRED_POSIX_BUILDS = "3.15t"
INFERRED_WINDOWS_BUILDS = "3.15 3.15t"

_DECLARATION = re.compile(r"PyAPI_(?:FUNC|DATA) ?\(([^;{}]*)")


def posix(packages):
    """The interpreter on Linux, in its first and its latest patch release, and on macOS. 3.15t is inferred.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = defaultdict(set)
    for build in LINUX_BUILDS.split():
        names_by_build[build].update(_on_linux(packages, build))
    for build in MACOS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "osx-arm64")
        names_by_build[build].update(macho_exports((folder / "bin" / "python").resolve()))
    for build in INFERRED_POSIX_BUILDS.split():
        names_by_build[build] = inferred(packages, build, names_by_build[_previous(build)])
    return _rows(names_by_build)


def windows(packages):
    """python3X.dll, in the latest patch release at hand. 3.15 and 3.15t are inferred.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = {}
    for build in WINDOWS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "win-64")
        names_by_build[build] = pe_exports(folder / f"python{build.replace('.', '')}.dll")
    for build in INFERRED_WINDOWS_BUILDS.split():
        names_by_build[build] = inferred(packages, build, names_by_build[_previous(build)])
    return _rows(names_by_build)


def stable_dll(packages):
    """python3.dll, or python3t.dll in a free-threaded build, in the latest patch release at hand.
    3.15 and 3.15t have the names of 3.14, and those that abi3info lists as new.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = {}
    for build in WINDOWS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "win-64")
        names_by_build[build] = pe_exports(folder / ("python3t.dll" if "t" in build else "python3.dll"))
    for build in INFERRED_WINDOWS_BUILDS.split():
        names_by_build[build] = names_by_build[_previous(build)] | new_in_stable_abi(build)
    return _rows(names_by_build)


def inferred(packages, build, previous_names):
    """The names of the usual Linux build, and those that only this kind of build had a version earlier.

    Every build has the same headers. A name that they newly declare counts, under whatever condition.
    """
    version = build.removesuffix("t")
    linux, linux_before = _on_linux(packages, version), _on_linux(packages, _previous(version))
    declared, declared_before = _declared(packages, version), _declared(packages, _previous(version))

    removed = declared_before - declared - _stable_abi().keys()
    its_own = previous_names - linux_before - removed
    names = linux | its_own | (declared - declared_before)
    return {name for name in names if name in previous_names or not name.startswith("PyInit_")}


def new_in_stable_abi(build):
    return {name for name, minor in _stable_abi().items() if minor == _minor(build)}


def _stable_abi():
    """Each name, with the minor version that added it."""
    entries = {**abi3info.FUNCTIONS, **abi3info.DATAS}
    return {symbol.name: entry.added.minor for symbol, entry in entries.items()}


def _on_linux(packages, build):
    names = set()
    for patch in ("0", "*"):
        folder = packages.conda(conda_spec(build, patch))
        # A statically linked interpreter leaves out the few files that it does not use itself.
        for path in (folder / "bin" / "python", *folder.glob("lib/libpython3*.so.1.0")):
            names.update(elf_exports(path.resolve()))
    return names


def _declared(packages, version):
    """The names that the headers mark for export."""
    names = set()
    for header in packages.conda(conda_spec(version)).glob(f"include/python{version}/**/*.h"):
        for declaration in _DECLARATION.findall(header.read_text("utf-8")):
            after_type = declaration.partition(")")[2]
            words = re.findall(r"\b_*P[yY]\w+", after_type)
            names.update([word for word in words if word != "_Py_NO_RETURN"][:1])
    return names


def conda_spec(build, patch="*"):
    version = build.removesuffix("t")
    digits = version.replace(".", "")
    if build.endswith("t"):
        return f"python {version}.{patch} *_cp{digits}t"
    if _minor(build) >= 13:
        return f"python {version}.{patch} *_cp{digits}"
    return f"python {version}.{patch}"


def _minor(build):
    return int(build.removesuffix("t").partition(".")[2])


def _previous(build):
    return build.replace(f"3.{_minor(build)}", f"3.{_minor(build) - 1}")


def _rows(names_by_build):
    in_order = sorted(names_by_build, key=lambda build: (build.endswith("t"), _minor(build)))
    for name in set().union(*names_by_build.values()):
        if name.lstrip("_").startswith(("Py", "PY_")):  # The rest is the C library's, or the packager's.
            builds = [build for build in in_order if name in names_by_build[build]]
            yield _ranges(builds), name


def _ranges(builds):
    runs = []
    for build in builds:
        last = runs[-1][-1] if runs else None
        if last and last.endswith("t") == build.endswith("t") and _minor(build) == _minor(last) + 1:
            runs[-1].append(build)
        else:
            runs.append([build])
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)
