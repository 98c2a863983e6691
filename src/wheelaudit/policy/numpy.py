"""What the releases of NumPy offer to compiled modules. The numbers are those of its headers."""

from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple

# The first release with each C API version. Headers that know later ones name the release in the module.
C_API_VERSIONS: dict[int, VersionTuple] = {
    0x09: (1, 9),
    0x0A: (1, 10),
    0x0B: (1, 13),
    0x0C: (1, 14),
    0x0D: (1, 16),
    0x0E: (1, 20),
    0x0F: (1, 22),
    0x10: (1, 23),
    0x11: (1, 25),
    0x12: (2, 0),
    0x13: (2, 1),
}
# The first release whose arrays have so many bytes, on 64-bit CPUs. Before that they had 80.
ARRAY_SIZES: dict[int, VersionTuple] = {88: (1, 20), 96: (1, 22)}
NUMPY_1_DTYPE_SIZE = 96  # NumPy 2's is smaller.

# The first release with wheels for a Python, and for a platform that came late.
_FIRST_FOR_PYTHON: dict[VersionTuple, VersionTuple] = {
    (3, 7): (1, 14),
    (3, 8): (1, 17),
    (3, 9): (1, 19),
    (3, 10): (1, 21),
    (3, 11): (1, 23),
    (3, 12): (1, 26),
    (3, 13): (2, 1),
    (3, 14): (2, 3),
    (3, 15): (2, 5),
}
_FIRST_FOR_APPLE_SILICON = (1, 21)
_FIRST_FOR_MUSL = (1, 25)
_FIRST_FOR_WINDOWS_ON_ARM = (2, 3)


def oldest_numpy(python: Python, platform: Platform, arch: str) -> VersionTuple:
    """The oldest release that a user there can have without compiling it."""
    firsts = [first for version, first in _FIRST_FOR_PYTHON.items() if version <= python.version]
    if platform.libc == "musl":
        firsts.append(_FIRST_FOR_MUSL)
    if arch == "arm64":
        firsts.append(_FIRST_FOR_WINDOWS_ON_ARM if platform.system == "windows" else _FIRST_FOR_APPLE_SILICON)
    return max(firsts, default=(1, 0))
