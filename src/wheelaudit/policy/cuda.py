"""CUDA toolkits, their runtime libraries and the drivers that they need."""

import re

from wheelaudit.names import base_name, matches, without_repair_hash
from wheelaudit.policy import load_table
from wheelaudit.words import VersionTuple, format_version, parse_version

_LINUX_LIBRARY = re.compile(r"lib(?P<name>\w+)\.so\.(?P<version>[\d.]+)")
_WINDOWS_LIBRARY = re.compile(r"(?P<name>[a-z]+)(?:64)?_(?P<version>\d+)(?:_\d+)?\.dll")
_WINDOWS_SUFFIX = re.compile(r"64_\d+$")
_OLDEST_DOTLESS_VERSION = 70  # CUDA 7.0. A smaller number is a major alone.
_MOST_VERSION_DIGITS = 4


def runtime_major(library: str) -> int | None:
    """The CUDA major that a runtime library's name gives away."""
    file_name = without_repair_hash(base_name(library)).lower()
    match = _LINUX_LIBRARY.fullmatch(file_name) or _WINDOWS_LIBRARY.fullmatch(file_name)
    if not match:
        return None
    majors = _majors_by_version(match["name"])
    if majors is None:
        return None
    if match["version"] in majors:
        return majors[match["version"]]
    # Older and newer toolkits start the version with their major: 10.2, 92, 14, 140.
    digits = match["version"].partition(".")[0][:_MOST_VERSION_DIGITS]
    if not digits:
        return None
    return version_of_digits(digits)[0] or None


def _majors_by_version(library: str) -> dict[str, int] | None:
    runtime_libraries: dict[str, dict[str, int]] = load_table("cuda")["runtime-libraries"]
    for name, majors in runtime_libraries.items():
        if name.lower() == library:
            return majors
    return None


def chooses_at_run_time(stem: str) -> bool:
    """Whether it names one of NVIDIA's libraries that pick among kernels for single architectures."""
    name = _WINDOWS_SUFFIX.sub("", stem).removeprefix("lib")
    return any(matches(name, glob) for glob in load_table("cuda")["choose-at-run-time"])


def version_of_digits(digits: str) -> VersionTuple:
    """A version spelled without its dot: 12, 92, 126 or 1210."""
    if int(digits) < _OLDEST_DOTLESS_VERSION:
        return (int(digits),)
    major_width = min(len(digits) - 1, 2)
    return int(digits[:major_width]), int(digits[major_width:])


def toolkit_of_ptx(isa: VersionTuple) -> str | None:
    """The first toolkit that has this PTX ISA, if the table knows it."""
    for toolkit, row in load_table("cuda")["toolkits"].items():
        if row["ptx"] == format_version(isa):
            return str(toolkit)
    return None


def zstd_toolkit() -> str:
    """The first toolkit whose driver reads zstd-compressed device code."""
    return str(load_table("cuda")["zstd-since"])


def driver_of(toolkit: str | None, system: str) -> VersionTuple | None:
    """The driver that shipped with a toolkit, on "linux" or "windows"."""
    row = load_table("cuda")["toolkits"].get(toolkit)
    return parse_version(row[system]) if row else None


def driver_floor(toolkit: str, system: str) -> VersionTuple | None:
    """The oldest driver that runs a toolkit's machine code."""
    major = toolkit.partition(".")[0]
    floors = load_table("cuda")["major-floors"].get(major)
    if floors:
        return parse_version(floors[system])
    return driver_of(toolkit, system)
