"""Write one of the inputs of scale.py into the working folder, and print the arguments that check it."""

import base64
import gzip
import hashlib
import sys
import tarfile
import zipfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from support import compiler
from support.environments import plain_venv
from support.wheels import binary, make_wheel
from wheelaudit import limits

LINUX = "py3-none-manylinux_2_17_x86_64"
MIB = 1 << 20


def many_members(count):
    members = {f"demo/part{n // 100}/module{n}.py": f"VALUE = {n}\n" * 40 for n in range(count)}
    return "check", make_wheel(".", members)


def linked_libraries(count):
    """One ring, in which every library is found only through the search path of the file that loads the first."""

    def renamed(content, old, number):
        return content.replace(old, f"l{number % count}.so".encode().ljust(len(old), b"\0"))

    middle = binary("elf/libmid.so.1").replace(b"leaf_value", b"mid_value\0")
    members = {"demo/top.so": renamed(binary("elf/top-rpath.so"), b"libmid.so.1", 0)}
    for n in reversed(range(count)):
        members[f"demo.libs/l{n}.so"] = renamed(renamed(middle, b"libmid.so.1", n), b"libleaf.so.1", n + 1)
    return "check", "--strict", make_wheel(".", members, tag=LINUX)


def many_symbols(count):
    """A module that imports every seventh C++ function of its library. It needs gcc."""
    names = [f"_ZN4demo{len(f'function{n}')}function{n}ERKSs" for n in range(count)]
    definitions = "".join(f".globl {name}\\n.type {name}, %function\\n{name}: ret\\n" for name in names)
    references = "".join(f".quad {name}\\n" for name in names[::7])
    library = compiler.library(f'__asm__("{definitions}");')
    module = compiler.module(
        f'__asm__(".data\\n{references}.text");', links={"libdemo.so": library}, rpath="$ORIGIN"
    )
    members = {
        "demo/__init__.py": "from . import _core\n",
        "demo/_core.so": module,
        "demo/libdemo.so": library,
    }
    return "check", "--strict", make_wheel(".", members, tag=compiler.HOST_TAG)


def many_modules(count):
    """Each module imports two others. A single chain would stop at the limit on imports within one another."""
    body = "".join(f"def function{k}(value):\n    return value + {k}\n" for k in range(20))
    members = {}
    for n in range(count):
        children = range(2 * n + 1, min(2 * n + 3, count))
        imports = "".join(f"from . import module{child}\n" for child in children)
        members[f"demo/module{n}.py"] = f"NUMBER = {n}\n{imports}{body}"
    members["demo/__init__.py"] = "from . import module0\n"
    return "check", "--strict", make_wheel(".", members, requires_python=">=3.9")


def many_distributions(count):
    """Each requires and imports the one before, and has fifty modules and a library."""
    wheels = []
    for n in range(count):
        members = {f"package{n}/module{k}.py": f"VALUE = {n}, {k}\n" * 100 for k in range(50)}
        members[f"package{n}/__init__.py"] = f"import package{n - 1}\n" if n else ""
        members[f"package{n}/libdemo.so"] = binary("elf/x86_64-plain.so") + str(n).encode()
        requires = [f"package{n - 1}"] if n else []
        wheels.append(make_wheel("wheels", members, name=f"package{n}", tag=LINUX, requires=requires))
    plain_venv("venv", *wheels)
    return "env", "--strict", "venv"


def many_wheels(count):
    for n in range(count):
        members = {f"demo/module{k}.py": f"VALUE = {n}, {k}\n" * 400 for k in range(100)}
        members["demo/libdemo.so"] = binary("elf/x86_64-plain.so") + str(n).encode()
        make_wheel("dist", members, tag=LINUX, build=n + 1)
    return "check", "dist"


def huge_member(mebibytes):
    """A real library with a long tail, so that it is parsed through snapshots too."""
    library, digest = binary("elf/x86_64-plain.so"), hashlib.sha256()
    pieces = [library, *[b"".join(hashlib.sha256(b"%d" % n).digest() * 16 for n in range(2048))] * mebibytes]
    for piece in pieces:
        digest.update(piece)
    encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
    row = f"demo/libdemo.so,sha256={encoded},{sum(map(len, pieces))}\n"
    path = make_wheel(".", {}, tag=LINUX, record_text=lambda text: row + text)
    archive = zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("demo/libdemo.so", "w", force_zip64=True) as member:
        member.writelines(pieces)
    return "check", "--ignore", "pypi-size", path


def long_listing(count):
    Path("dist").mkdir()
    lines = []
    for n in range(count):
        name, content = f"demo-1.{n}-py3-none-any.whl", b"%d" % n
        Path("dist", name).write_bytes(content)
        lines.append(f"{hashlib.sha256(content).hexdigest()}  {name}\n")
    Path("listing.txt").write_text("".join(lines))
    return "verify", "dist", "--digests", "listing.txt"


def wheel_of_too_many_members(_):
    return "check", make_wheel(".", {}, extra_entries=((f"m{n}", b"") for n in range(limits.MEMBERS.maximum)))


def wheel_that_unpacks_too_far(_):
    path = make_wheel(".", {})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("demo/zeros", b"")
        archive.getinfo("demo/zeros").file_size = limits.UNPACKED_SIZE.maximum
    return "check", path


def wheel_with_too_much(which):
    return lambda _: (
        "check",
        make_wheel(".", {"demo.py": ""}, **{which: lambda text: text + "\n" * 256 * MIB}),
    )


def sdist_of(headers):
    path = Path("demo-1.0.tar.gz")
    with gzip.open(path, "wb", compresslevel=1) as file:
        for name, size, kind in headers:
            header = tarfile.TarInfo(f"demo-1.0/{name}")
            header.size, header.type = size, kind
            file.write(header.tobuf(tarfile.GNU_FORMAT))
        file.write(bytes(MIB))
    return "check", path


def sdist_with(name, size, kind=tarfile.REGTYPE):
    return lambda _: sdist_of([(name, size, kind)])


def sdist_of_too_many_members(_):
    return sdist_of((n, 0, tarfile.REGTYPE) for n in range(limits.MEMBERS.maximum + 1))


GROWING = {
    "Members": (many_members, 12_000),
    "Linked libraries in a cycle": (linked_libraries, 500),
    "Symbols": (many_symbols, 70_000),
    "Imported modules": (many_modules, 2_000),
    "Installed distributions": (many_distributions, 200),
    "Wheels": (many_wheels, 20),
    "MiB in one ZIP64 member": (huge_member, 450),
    "Lines in a listing": (long_listing, 1_000),
}
PAST_LIMITS = {
    "Wheel: members": wheel_of_too_many_members,
    "Wheel: unpacked size": wheel_that_unpacks_too_far,
    "Wheel: METADATA": wheel_with_too_much("metadata_text"),
    "Wheel: RECORD": wheel_with_too_much("record_text"),
    "Sdist: members": sdist_of_too_many_members,
    "Sdist: unpacked size": sdist_with("zeros", limits.UNPACKED_SIZE.maximum + 1),
    "Sdist: PKG-INFO": sdist_with("PKG-INFO", 4096 * MIB),
    "Sdist: pax header": sdist_with("header", 4096 * MIB, tarfile.XHDTYPE),
}

if __name__ == "__main__":
    table, title, size = sys.argv[1:]
    print(*(GROWING[title][0] if table == "growing" else PAST_LIMITS[title])(int(size)))
