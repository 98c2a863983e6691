"""Byte counts as people write and read them."""

import re

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": KIB, "mib": MIB, "gib": GIB}
_SIZE = re.compile(r"(?P<number>\d{1,15}(?:\.\d+)?)\s*(?P<unit>[a-z]*)")


def format_size(size: float) -> str:
    """'1.5 MiB', in the largest unit that fits."""
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            number = f"{size / unit:.1f}".removesuffix(".0")
            return f"{number} {name}"
    return f"{size:.0f} B"


def parse_size(text: str) -> int | None:
    """The bytes in '70 MiB' or '1.5GB'; None for anything else."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or match["unit"] not in _UNITS:
        return None
    return round(float(match["number"]) * _UNITS[match["unit"]])
