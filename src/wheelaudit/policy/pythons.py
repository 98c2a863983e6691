"""Which Pythons a tag admits, what each of them comes with, and which extension modules it imports."""

import re
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.policy.platforms import Platform
from wheelaudit.words import VersionTuple, format_version

NEWEST_KNOWN = (3, 15)  # Bounds only the defaults of `matrix`; newer tags are taken as they are.
OLDEST_SUPPORTED = (3, 11)  # By CPython itself.
_OLDEST_DEFAULT = (3, 10)

# The Python that brought each change.
_STABLE_ABI = (3, 2)
_NO_PYMALLOC_FLAG = (3, 8)
_FREE_THREADING = (3, 13)
FREE_THREADED_STABLE_ABI = (3, 15)

_STABLE_ABIS = ("abi3", "abi3t")

_PYTHON_TAG = re.compile(
    r"(?P<interpreter>py|cp|pp|ip|jy|graalpy|pyston|rustpython)_?(?P<major>[234])(?P<minor>\d*)(_\w+)?"
)
_CPYTHON_3_TAG = re.compile(r"(?P<interpreter>cp|py)3(?P<minor>\d{0,2})")
_CPYTHON_DLL = re.compile(r"python(?P<build>\d+t?)(?P<debug>_d)?\.dll")
_PYTHON_AS_TYPED = re.compile(
    r"(cp|py|python ?)?(?P<major>[23])\.?(?P<minor>\d{1,2})(\.\d+)?(?P<threading>t?)"
)

# The Python that brought each change.
_PLATFORM_IN_SUFFIX = (3, 5)
_MUSL_IN_SUFFIX = (3, 11)
_OFFICIAL_MOBILE_PORTS = (3, 13)

_LINUX_CPUS = {"i686": "i386", "armv7l": "arm", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}
_FIXED_TRIPLETS = {"macos": "darwin", "emscripten": "wasm32-emscripten", "wasi": r"wasm32-wasi[\w-]*"}


class Python(NamedTuple):
    """A CPython build."""

    version: VersionTuple
    flags: str = ""  # t: free-threaded, d: debug, m and u: before 3.8.

    @property
    def digits(self) -> str:
        """The version as tags spell it: 312."""
        return "".join(map(str, self.version))

    @property
    def threading_flag(self) -> str:
        return "t" if "t" in self.flags else ""

    def __str__(self) -> str:
        return format_version(self.version) + self.threading_flag


class Admitted(NamedTuple):
    """The CPython builds that one Python and ABI tag pair admits."""

    oldest: Python
    and_later: bool


def usual_build(version: VersionTuple, *, free_threaded: bool = False) -> Python:
    """The release build of a version, with the flags that it has by default."""
    if free_threaded:
        return Python(version, flags="t")
    if version < _NO_PYMALLOC_FLAG:
        return Python(version, flags="m")
    return Python(version)


def default_pythons(oldest: VersionTuple = _OLDEST_DEFAULT) -> list[Python]:
    """Each Python 3 from `oldest` to the newest known."""
    _, oldest_minor = oldest
    _, newest_minor = NEWEST_KNOWN
    return [usual_build((3, minor)) for minor in range(oldest_minor, newest_minor + 1)]


def find_python(text: str) -> Python:
    """The build that a user means by 3.12, 3.12.4, cp312 or 3.13t."""
    match = _PYTHON_AS_TYPED.fullmatch(text.strip().lower())
    if match is None:
        raise AuditError(f"unknown Python {text!r}: write it as 3.12, or 3.13t for a free-threaded build")
    version = (int(match["major"]), int(match["minor"]))
    return usual_build(version, free_threaded=bool(match["threading"]))


def bytecode_version(data: bytes) -> VersionTuple | None:
    """The Python that wrote a `.pyc` file, from its magic number. Since 3.11 each has 50 of them."""
    magic = int.from_bytes(data[:2], "little")
    if data[2:4] != b"\r\n" or not 3000 <= magic < 5000:
        return None
    if magic >= 3450:
        return 3, (magic - 2900) // 50
    return 3, 10 if magic >= 3430 else 9 if magic >= 3420 else 8 if magic >= 3400 else 7


def is_stable_abi(abi: str) -> bool:
    return abi in _STABLE_ABIS


def admitted_by(python: str, abi: str) -> Admitted | None:
    """The builds that a tag pair admits. None for other interpreters, Python 2 and dead tags."""
    match = _CPYTHON_3_TAG.fullmatch(python)
    if match is None or why_dead(python, abi):
        return None

    version = (3, int(match["minor"] or 0))
    if abi.startswith("cp"):
        return Admitted(oldest=Python(version, flags=abi.removeprefix(python)), and_later=False)
    return Admitted(
        oldest=usual_build(version, free_threaded=abi == "abi3t"),
        and_later=match["interpreter"] == "py" or is_stable_abi(abi),
    )


def why_dead(python: str, abi: str) -> str | None:
    """Why no installer picks this pair. None if one may."""
    match = _PYTHON_TAG.fullmatch(python)
    if match is None:
        return f"no interpreter is called {python}"

    if match["interpreter"] == "py":
        if abi != "none":
            return f"{python} goes only with the ABI tag none"
    elif match["interpreter"] != "cp":
        if re.match(r"abi3|cp\d", abi):
            return f"{abi} is an ABI of CPython only"
    elif not match["minor"]:
        return f"{python} lacks a minor version"
    elif not _cpython_has_abi(python, (int(match["major"]), int(match["minor"])), abi):
        return f"no {python} has the ABI {abi}"
    return None


def _cpython_has_abi(python: str, version: VersionTuple, abi: str) -> bool:
    if abi == "none":
        return True
    if is_stable_abi(abi):
        return version >= _STABLE_ABI

    if version < _NO_PYMALLOC_FLAG:
        flags = "d?m?u?"
    elif version < _FREE_THREADING:
        flags = "d?"
    else:
        flags = "t?d?"
    return bool(re.fullmatch(python + flags, abi))


def has_dll(python: Python, dll: str) -> bool:
    """Whether this Python for Windows comes with an interpreter's DLL, such as python3.dll."""
    match = _CPYTHON_DLL.fullmatch(dll.lower())
    if match is None or (match["debug"] and "d" not in python.flags):
        return False
    if match["build"] == "3":
        return not python.threading_flag
    if match["build"] == "3t":
        return bool(python.threading_flag) or python.version >= FREE_THREADED_STABLE_ABI
    return match["build"] == python.digits + python.threading_flag


def stable_since(symbol: str) -> VersionTuple | None:
    """The Python that added a symbol to the stable ABI."""
    # Slow to import, and only abi3 wheels need it.
    from abi3info import DATAS, FUNCTIONS
    from abi3info.models import Symbol

    entry = FUNCTIONS.get(Symbol(symbol)) or DATAS.get(Symbol(symbol))
    if entry is None:
        return None
    return entry.added.major, entry.added.minor


def can_import(python: Python, platform: Platform, suffix: str) -> bool:
    """Whether this Python imports a module file that ends in `suffix`, such as '.abi3.so'."""
    if platform.family == "windows":
        own_suffix = f".cp{python.digits}{python.threading_flag}-{platform.tag}.pyd"
        return suffix.lower() in (".pyd", own_suffix)

    # For iOS, the tool that builds the app turns either kind of file into a framework.
    extension = "(so|dylib)" if platform.family == "ios" else "so"
    abi = "|".join(_abi_patterns(python, platform))
    return bool(re.fullmatch(rf"(\.({abi}))?\.{extension}", suffix))


def _abi_patterns(python: Python, platform: Platform) -> list[str]:
    """Regular expressions for what may stand between a module's name and its .so."""
    triplet = f"(-({_triplet_pattern(python, platform)}))"

    own_abi = f"cpython-{python.digits}{python.flags}"
    if platform.family in ("android", "ios") and python.version < _OFFICIAL_MOBILE_PORTS:
        own_abi += r"(-[\w-]+)?"  # Each unofficial port chose a name of its own.
    elif python.version >= _PLATFORM_IN_SUFFIX:
        own_abi += triplet

    if python.version < FREE_THREADED_STABLE_ABI:
        return [own_abi, "abi3"]
    # From here on the stable ABI's suffixes may name the platform too.
    stable_abi = "abi3t" if python.threading_flag else "abi3t?"
    return [own_abi, f"{stable_abi}{triplet}?"]


def _triplet_pattern(python: Python, platform: Platform) -> str:
    if platform.family in _FIXED_TRIPLETS:
        return _FIXED_TRIPLETS[platform.family]
    if platform.family == "ios":
        return platform.tag.rpartition("_")[2]  # iphoneos or iphonesimulator
    if platform.family == "android":
        [arch] = platform.arches
        return "arm-linux-androideabi" if arch == "armv7l" else f"{arch}-linux-android"

    libc = _libc_pattern(python, platform)
    if not platform.arches:
        return rf"\w+-linux-{libc}\w*"  # With any ending for its ABI: arm-linux-gnueabi.
    [arch] = platform.arches
    float_abi = "eabihf" if arch == "armv7l" else ""
    return f"{_LINUX_CPUS.get(arch, arch)}-linux-{libc}{float_abi}"


def _libc_pattern(python: Python, platform: Platform) -> str:
    if platform.family == "manylinux":
        return "gnu"
    # At first CPython called musl "gnu", unless a distribution patched it.
    if platform.family == "musllinux" and python.version >= _MUSL_IN_SUFFIX:
        return "musl"
    return "(gnu|musl)"
