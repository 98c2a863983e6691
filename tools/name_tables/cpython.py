"""CPython's exports, from conda-forge. A heading lists the builds that have the names: 3.6-3.12 3.13t."""

from collections import defaultdict

from name_tables.exports import elf_exports, macho_exports, pe_exports

LINUX_BUILDS = "3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t"
MACOS_BUILDS = "3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t"
WINDOWS_BUILDS = "3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t"


def posix(packages):
    """The interpreter on Linux, in its first and its latest patch release, and on macOS.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = defaultdict(set)
    for build in LINUX_BUILDS.split():
        for patch in ("0", "*"):
            folder = packages.conda(conda_spec(build, patch))
            # A statically linked interpreter leaves out the few files that it does not use itself.
            for path in (folder / "bin" / "python", *folder.glob("lib/libpython3*.so.1.0")):
                names_by_build[build].update(elf_exports(path.resolve()))
    for build in MACOS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "osx-arm64")
        names_by_build[build].update(macho_exports((folder / "bin" / "python").resolve()))
    return _rows(names_by_build)


def windows(packages):
    """python3X.dll, in the latest patch release at hand.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = {}
    for build in WINDOWS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "win-64")
        names_by_build[build] = pe_exports(folder / f"python{build.replace('.', '')}.dll")
    return _rows(names_by_build)


def stable_dll(packages):
    """python3.dll, or python3t.dll in a free-threaded build, in the latest patch release at hand.
    [the builds that define the names; t is free-threaded]"""
    names_by_build = {}
    for build in WINDOWS_BUILDS.split():
        folder = packages.conda(conda_spec(build), "win-64")
        names_by_build[build] = pe_exports(folder / ("python3t.dll" if "t" in build else "python3.dll"))
    return _rows(names_by_build)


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


def _rows(names_by_build):
    for name in set().union(*names_by_build.values()):
        if name.lstrip("_").startswith(("Py", "PY_")):  # The rest is the C library's, or the packager's.
            builds = [build for build, names in names_by_build.items() if name in names]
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
