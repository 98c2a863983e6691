"""Which Pythons a tag admits, and which extension suffixes each of them imports."""

import re
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.policy.platforms import Platform
from wheelaudit.words import VersionTuple

NEWEST_KNOWN = (3, 15)  # Bounds only the defaults of `matrix`; newer tags are taken as they are.
_OLDEST_DEFAULT = (3, 10)
_STABLE_ABIS = ("abi3", "abi3t")
_MULTIARCH = {"i686": "i386", "armv7l": "arm", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}


class Python(NamedTuple):
    """A CPython build."""

    version: VersionTuple
    flags: str = ""  # t: free-threaded, d: debug, m and u: before 3.8.

    @property
    def digits(self) -> str:
        return "".join(map(str, self.version))

    @property
    def threading_flag(self) -> str:
        return "t" if "t" in self.flags else ""

    def __str__(self) -> str:
        return f"{self.version[0]}.{self.version[1]}{self.threading_flag}"


class Admitted(NamedTuple):
    """The CPython builds that one Python and ABI tag pair admits."""

    oldest: Python
    and_later: bool


def _build(version: VersionTuple, free_threaded: bool = False) -> Python:
    if free_threaded:
        return Python(version, "t")
    return Python(version, "m" if version < (3, 8) else "")


def default_pythons() -> list[Python]:
    return [Python((3, minor)) for minor in range(_OLDEST_DEFAULT[1], NEWEST_KNOWN[1] + 1)]


def find_python(text: str) -> Python:
    match = re.fullmatch(r"(?:cp|py|python ?)?([23])\.?(\d{1,2})(?:\.\d+)?(t?)", text.strip().lower())
    if not match:
        raise AuditError(f"unknown Python {text!r}: write it as 3.12, or 3.13t for a free-threaded build")
    return _build((int(match[1]), int(match[2])), bool(match[3]))


def is_stable_abi(abi: str) -> bool:
    return abi in _STABLE_ABIS


def admitted_by(python: str, abi: str) -> Admitted | None:
    """None for other interpreters, Python 2 and dead tags."""
    match = re.fullmatch(r"(cp|py)3(\d{0,2})", python)
    if not match or why_dead(python, abi):
        return None
    version = (3, int(match[2] or 0))
    if abi.startswith("cp"):
        return Admitted(Python(version, abi.lstrip("cp0123456789")), and_later=False)
    return Admitted(_build(version, abi == "abi3t"), and_later=match[1] == "py" or is_stable_abi(abi))


def why_dead(python: str, abi: str) -> str:
    """Why no installer picks this pair, or nothing if one may."""
    match = re.fullmatch(r"(py|cp|pp|ip|jy|graalpy|pyston|rustpython)_?(\d)(\d*)(_\w+)?", python)
    if not match or match[2] not in "234":
        return f"no interpreter is called {python}"
    if match[1] == "py":
        return "" if abi == "none" else f"{python} goes only with the ABI tag none"
    if match[1] != "cp":
        return f"{abi} is an ABI of CPython only" if re.match(r"abi3|cp\d", abi) else ""
    if not match[3]:
        return f"{python} lacks a minor version"
    version = (int(match[2]), int(match[3]))
    if abi == "none" or (is_stable_abi(abi) and version >= (3, 2)):
        return ""
    if version < (3, 8):
        flags = "d?m?u?"
    elif version < (3, 13):
        flags = "d?"
    else:
        flags = "t?d?"
    return "" if re.fullmatch(python + flags, abi) else f"no {python} has the ABI {abi}"


def can_import(python: Python, platform: Platform, suffix: str) -> bool:
    """Whether this Python imports a module file that ends in `suffix`, such as '.abi3.so'."""
    if platform.family == "windows":
        own = f".cp{python.digits}{python.threading_flag}-{platform.tag}.pyd"
        return suffix.lower() in (".pyd", own)
    triplets = "|".join(_triplets(python, platform))
    # Python 3.15 adds suffixes of the stable ABI that name the platform.
    named = f"(-({triplets}))?" if python.version >= (3, 15) else ""
    stable = ["abi3t"] if python.version >= (3, 15) else []
    if "t" not in python.flags or python.version < (3, 15):
        stable.append("abi3")
    own = f"cpython-{python.digits}{python.flags}" + (f"-({triplets})" if python.version >= (3, 5) else "")
    return bool(re.fullmatch(rf"(\.({own}|({'|'.join(stable)}){named}))?\.so", suffix))


def _triplets(python: Python, platform: Platform) -> list[str]:
    if platform.family == "macos":
        return ["darwin"]
    libcs = {"manylinux": ["gnu"], "musllinux": ["musl"]}.get(platform.family, ["gnu", "musl"])
    if python.version < (3, 11):  # Until then CPython called musl "gnu", unless a distribution patched it.
        libcs.append("gnu")
    cpus = [_MULTIARCH.get(arch, arch) for arch in platform.arches] or [r"\w+"]
    return [f"{cpu}-linux-{libc}{'eabihf' if cpu == 'arm' else ''}" for cpu in cpus for libc in libcs]


def stable_since(symbol: str) -> VersionTuple | None:
    """The Python that added a symbol to the stable ABI."""
    from abi3info import DATAS, FUNCTIONS
    from abi3info.models import Symbol

    entry = FUNCTIONS.get(Symbol(symbol)) or DATAS.get(Symbol(symbol))
    return (entry.added.major, entry.added.minor) if entry else None
