"""glibc, GCC's runtime libraries, zlib and musl. A heading is: library, first version label, CPUs."""

import re
from collections import defaultdict
from pathlib import Path

from name_tables.exports import elf_exports

DEBIAN_CPUS = {
    "x86_64": "amd64",
    "aarch64": "arm64",
    "i686": "i386",
    "armv7l": "armhf",
    "ppc64le": "ppc64el",
    "s390x": "s390x",
    "riscv64": "riscv64",
}
# musl has no cross packages.
MUSL_CPUS = ("x86_64", "aarch64")

DEBIAN_GLIBC = {"bullseye": (2, 31), "trixie": (2, 41)}  # Keep system_symbols.NEWEST_GLIBC in step.
NEWEST_SUITE = "trixie"
SYSROOTS = {
    "x86_64": ("sysroot_linux-64", [(2, 12), (2, 17), (2, 28), (2, 34)]),
    "aarch64": ("sysroot_linux-aarch64", [(2, 17), (2, 28), (2, 34)]),
    "ppc64le": ("sysroot_linux-ppc64le", [(2, 17)]),
}
GLIBC_LIBRARIES = """libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2
libanl.so.1 libnsl.so.1 libmvec.so.1 ld.so"""
FILE_PATTERNS = {"ld.so": "ld*.so.[0-9]"}  # The loader has another name on each CPU.
GCC_LIBRARIES = {
    "libstdc++.so.6": "libstdc++6",
    "libgcc_s.so.1": "libgcc-s1",
    "libatomic.so.1": "libatomic1",
}
ALWAYS = "-"  # In place of a label: every system that a tag can name has it.


def glibc(packages):
    """glibc 2.12 to 2.41, from conda-forge's sysroots and Debian's cross packages.
    [library, the version that brought the names to that library, CPUs]"""
    cpus_by_entry = defaultdict(list)
    for cpu in DEBIAN_CPUS:
        releases = _glibc_releases(packages, cpu)
        oldest_tag = (2, 5) if cpu in ("x86_64", "i686") else (2, 17)
        for library in GLIBC_LIBRARIES.split():
            for name, since in _arrivals(releases, FILE_PATTERNS.get(library, library)).items():
                label = ALWAYS if since <= oldest_tag else "GLIBC_" + ".".join(map(str, since))
                cpus_by_entry[library, label, name].append(cpu)
    return _rows(cpus_by_entry)


def gcc(packages):
    """The runtime libraries of GCC 14, from Debian's cross packages.
    [library, the first version label of the names, CPUs]"""
    cpus_by_entry = defaultdict(list)
    for cpu, port in DEBIAN_CPUS.items():
        for library, package in GCC_LIBRARIES.items():
            folder = packages.debian(f"{package}-{port}-cross", NEWEST_SUITE)
            for name, labels in elf_exports(_find(folder, library)).items():
                cpus_by_entry[library, _first_label(labels), name].append(cpu)
    return _rows(cpus_by_entry)


def zlib(packages):
    """zlib 1.3, from Debian. Its names are the same on every CPU.
    [library, the first version label of the names, CPUs]"""
    library = "libz.so.1"
    exports = elf_exports(_find(packages.debian("zlib1g:amd64", NEWEST_SUITE), library))
    return _rows({(library, _first_label(labels), name): DEBIAN_CPUS for name, labels in exports.items()})


def musl(packages):
    """musl 1.2.2 and 1.2.5, from Debian. It has no version labels.
    [library, -, CPUs]"""
    cpus_by_entry = defaultdict(list)
    for cpu in MUSL_CPUS:
        names = set()
        for suite in DEBIAN_GLIBC:
            folder = packages.debian(f"musl:{DEBIAN_CPUS[cpu]}", suite)
            names.update(elf_exports(_find(folder, "libc.so")))
        for name in names:
            cpus_by_entry["libc.so", ALWAYS, name].append(cpu)
    return _rows(cpus_by_entry)


def _rows(cpus_by_entry):
    for (library, label, name), cpus in cpus_by_entry.items():
        yield f"{library} {label} {' '.join(cpus)}", name


def _glibc_releases(packages, cpu):
    """The folder of each glibc release at hand, oldest first."""
    releases = {}
    package, versions = SYSROOTS.get(cpu, ("", []))
    for major, minor in versions:
        releases[major, minor] = packages.conda(f"{package}={major}.{minor}")
    for suite, version in DEBIAN_GLIBC.items():
        releases[version] = packages.debian(f"libc6-{DEBIAN_CPUS[cpu]}-cross", suite)
    return dict(sorted(releases.items()))


def _arrivals(releases, pattern):
    """The glibc version in which each name came to one library.

    A name that moves keeps its old label: shm_open is libc's since 2.34, and still has GLIBC_2.2.5 there.
    So a label counts only if it is newer than the last release in which the library lacked the name.
    """
    arrivals = {}
    previous = ()
    for release, folder in releases.items():
        path = _find(folder, pattern)
        exports = elf_exports(path) if path else {}
        for name, labels in exports.items():
            if name in arrivals:
                continue
            newer = [version for version in map(_number, labels) if version > previous]
            # A private or unlabelled name came at some time after the previous release.
            earliest = (previous[0], previous[1] + 1) if previous else ()
            arrivals[name] = min(newer, default=earliest)
        previous = release
    return arrivals


def _number(label):
    return tuple(int(part) for part in re.findall(r"\d+", label.rpartition("_")[2]))


def _first_label(labels):
    return min(sorted(labels), key=_number, default=ALWAYS)


def _find(folder: Path, pattern: str) -> Path | None:
    """The library itself, and not a linker script or a link that leads out of the package."""
    for path in sorted(folder.rglob(pattern), key=lambda path: (len(path.parts), path)):
        if path.is_file() and path.resolve().is_relative_to(folder):
            with path.open("rb") as stream:
                if stream.read(4) == b"\x7fELF":
                    return path
    return None
