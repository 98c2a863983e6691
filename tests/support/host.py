"""Short ways to pack the compiled fixtures, vary them, and read a verdict."""

import struct
from pathlib import Path

from support.wheels import binary, make_wheel

LINUX, MUSL = "manylinux_2_17_x86_64", "musllinux_1_2_x86_64"
MAC, WINDOWS = "macosx_11_0_arm64", "win_amd64"
PT_LOAD, PT_GNU_STACK = 1, 0x6474E551


def wheel(members=None, platform="any", python="py3-none", **options):
    """Write a wheel of the package `demo` into the test's project folder."""
    return make_wheel(
        Path.cwd(), {"demo/__init__.py": "", **(members or {})}, tag=f"{python}-{platform}", **options
    )


def holding(fixture, platform, **options):
    """A wheel with one fixture in it, under the fixture's own file name."""
    return wheel({member_of(fixture): binary(fixture)}, platform, executable=[member_of(fixture)], **options)


def member_of(fixture):
    return f"demo/{Path(fixture).name}"


def verdicts(run, rule):
    return [(finding["severity"], *finding["members"]) for finding in run.findings(rule)]


def renamed(data, old, new):
    """Change a name in a binary's string tables. The new one must not be longer."""
    assert old.encode() + b"\0" in data
    assert len(new) <= len(old)
    return data.replace(old.encode() + b"\0", new.encode().ljust(len(old) + 1, b"\0"))


def patched(data, offset, layout, *values):
    edited = bytearray(data)
    struct.pack_into(layout, edited, offset, *values)
    return bytes(edited)


def flipped(data, offset):
    return patched(data, offset, "B", data[offset] ^ 0xFF)


def program_header(elf, kind):
    """The offset of the last program header of this kind, in a 64-bit little-endian file."""
    start, size, count = struct.unpack_from("<Q14x2H", elf, 32)
    offsets = range(start, start + size * count, size)
    return max(at for at in offsets if struct.unpack_from("<I", elf, at) == (kind,))


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path
