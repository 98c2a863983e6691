"""The libraries that every macOS process may have loaded."""

import re

from name_tables.exports import elf_exports, macho_exports
from name_tables.linux import NEWEST_SUITE

_DARWIN = "ziglang/lib/libc/darwin/"


def system_libraries(packages):
    """libSystem, from the stub that Zig ships, and LLVM's libc++ from conda-forge and its libc++abi from Debian.
    [library]"""
    stub = (packages.pypi("ziglang", _DARWIN) / _DARWIN / "libSystem.tbd").read_text()
    for listing in re.findall(r"symbols:\s*\[(.*?)\]", stub, re.DOTALL):
        for symbol in re.findall(r"[^\s,']+", listing):
            if not symbol.startswith("$ld$"):  # An instruction to the linker.
                yield "libSystem", symbol.removeprefix("_")

    # Newer releases hide names that Apple's copy, and so older headers, still have.
    for spec in ("libcxx=16", "libcxx=22"):
        for path in (packages.conda(spec, "osx-arm64") / "lib").glob("libc++*.dylib"):
            if not path.is_symlink():
                yield from (("libc++", name) for name in macho_exports(path))

    for path in packages.debian("libc++abi1-19:arm64", NEWEST_SUITE).rglob("libc++abi.so.1.0"):
        yield from (("libc++abi", name) for name in elf_exports(path))
