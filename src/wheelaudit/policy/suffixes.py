"""The file names under which each CPython looks for an extension module."""

import re

from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import FREE_THREADED_STABLE_ABI, Python

# The Python that brought each change.
_PLATFORM_IN_SUFFIX = (3, 5)
_MUSL_IN_SUFFIX = (3, 11)
_OFFICIAL_MOBILE_PORTS = (3, 13)

_LINUX_CPUS = {"i686": "i386", "armv7l": "arm", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}
_FIXED_TRIPLETS = {"macos": "darwin", "emscripten": "wasm32-emscripten", "wasi": r"wasm32-wasi[\w-]*"}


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
