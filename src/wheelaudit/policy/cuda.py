"""CUDA toolkits, their runtime libraries and the drivers that they need."""

import re

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import load_table
from wheelaudit.words import VersionTuple, format_version, parse_version

_RUNTIME = re.compile(r"lib(\w+)\.so\.([\d.]+)|([a-z]+)(?:64)?_(\d+)(?:_\d+)?\.dll")


def runtime_major(library: str) -> int | None:
    """The CUDA major that a runtime library's name gives away."""
    match = _RUNTIME.fullmatch(without_repair_hash(base_name(library)).lower())
    if not match:
        return None
    name, version = match[1] or match[3], match[2] or match[4]
    known = {key.lower(): majors for key, majors in load_table("cuda")["runtime-libraries"].items()}
    if name not in known:
        return None
    if version in known[name]:
        return int(known[name][version])
    # Older and newer toolkits start the version with their major: 10.2, 92, 14, 140.
    return version_of_digits(version.partition(".")[0][:4] or "0")[0] or None


def version_of_digits(digits: str) -> VersionTuple:
    """A version spelled without its dot: 12, 92, 126 or 1210."""
    if int(digits) < 70:
        return (int(digits),)
    split = min(len(digits) - 1, 2)
    return int(digits[:split]), int(digits[split:])


def toolkit_of_ptx(isa: VersionTuple) -> str:
    """The first toolkit that has this PTX ISA, or nothing if the table does not know it."""
    toolkits = load_table("cuda")["toolkits"]
    return next((str(name) for name, row in toolkits.items() if row["ptx"] == format_version(isa)), "")


def zstd_toolkit() -> str:
    return str(load_table("cuda")["zstd-since"])


def driver_of(toolkit: str, system: str) -> VersionTuple | None:
    """The driver that shipped with a toolkit."""
    return parse_version(load_table("cuda")["toolkits"].get(toolkit, {}).get(system, ""))


def driver_floor(toolkit: str, system: str) -> VersionTuple | None:
    """The oldest driver that runs a toolkit's machine code."""
    floor = load_table("cuda")["major-floors"].get(toolkit.partition(".")[0])
    return parse_version(floor.get(system, "")) if floor else driver_of(toolkit, system)
