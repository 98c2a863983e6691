"""The inputs that each target starts from: the fixtures, and what the tests' builders make."""

import base64
import gzip
import io
import json
import random
import tarfile
import zipfile

from elftools.elf.elffile import ELFFile
from macholib import mach_o

from support import gpu
from support.wheels import FIXTURES, binary, make_sdist, make_wheel
from wheelaudit.binary.macho.file import Slice, split_slices
from wheelaudit.binary.view import BytesView

_WHEEL = "demo-1.0-cp311-abi3-manylinux_2_17_x86_64.whl"
_DIGEST = "0123456789abcdef" * 4
_COMPONENT = {
    "name": "libgsl.so",
    "hashes": [{"alg": "MD5", "content": "0"}],
    "licenses": [{"license": {"id": "a"}}],
}
CONTENTS = {  # The files whose text the release rules read.
    "demo-1.0.dist-info/sboms/a.json": json.dumps({"bomFormat": "CycloneDX", "components": [_COMPONENT]}),
    "setup.py": "a = ['a.c']\nExtension('a', sources=a)\ncythonize('b.pyx')\nopen('c', 'r')\nPath('d').read_text()",
    "pyproject.toml": '[project]\nreadme.file = "a"\n[build-system]\nbuild-backend = "maturin"\n',
    "CMakeLists.txt": 'if(A) # a\nendif()\nadd_subdirectory(a)\nadd_library(b "b.c")\n',
    "meson.build": "if a\nendif\nsubdir('a')\npy.extension_module('b', 'b.c')\n",
    ".env": "export A_TOKEN='a' # b\nURL=https://a:$B@c\n",
    ".netrc": "machine a password changeme\n",
    "demo/core.py": "# start delvewheel patch\n# end delvewheel patch\nA: int = (1)\n",
    "demo.pth": "a\nimport demo\n",
}
_METADATA = """\
Summary: A demo
Author-email: A B <a@example.org>
Project-URL: Home, https://example.org
Classifier: Programming Language :: Python :: 3
License-Expression: MIT OR Apache-2.0
License-File: LICENSE
Provides-Extra: fast
Requires-Python: >=3.9,!=3.10.*
Requires-Dist: numpy[all]>=1.2,<3; extra == "fast" and sys_platform != "win32"
Requires-Dist: other @ https://example.org/other.whl
Dynamic: Summary
Import-Name: demo
Description-Content-Type: text/x-rst; charset=UTF-8
"""
_SETTINGS = """\
select = ["*"]
ignore = "pypi-*"
strict = true
severity = { msvc-runtime = "error" }
external-libraries = ["libtorch*"]
pypi-size-limit = "70 MiB"
pypi-project-limit = 1000
[[expect]]
wheel = "*linux*"
member = "demo/*"
variants = ["cpu", "cuda126"]
gpus = ["H100", "8.6"]
architectures = ["sm_90a", "gfx942"]
max-size = "1.5 GB"
min-size = "1 KiB"
[[target]]
python = ["3.12", "3.13t"]
platform = ["manylinux_2_28_x86_64", "win_amd64"]
gpu = ["RTX 5090", "MI300X"]
cuda = "cu126"
rocm = "7.2"
driver = "550.54"
[[waive]]
rule = "variant-*"
reason = "Known"
wheel = "demo-*"
member = "*.so"
"""


def _fixtures(folder):
    return [path.read_bytes() for path in sorted((FIXTURES / folder).iterdir())]


def _numpy_modules(system):
    return [path.read_bytes() for path in sorted((FIXTURES / "bin/numpy").glob(f"{system}-*"))]


def _with_device_code(host):
    yield gpu.with_section(host, ".nv_fatbin", gpu.fatbin("sm_80", "compute_90"))
    yield gpu.with_section(host, ".hip_fatbin", gpu.compressed_bundle(gpu.offload_bundle("gfx942")))


def _elf(scratch):
    for data in (*_fixtures("bin/elf"), *_numpy_modules("linux"), binary("cuda/sm90-lz4-cubins.so")):
        yield data
        if data.startswith(b"\x7fELF\x02"):
            yield data[:40] + bytes(8) + data[48:]  # Without section headers.
    yield from _with_device_code(binary("elf/x86_64-plain.so"))
    yield gpu.with_sections(binary("elf/x86_64-plain.so"), gpu.sycl_sections())


def _macho_tables(linkedit_command, *dyld_info_parts):
    """From each fixture, the data of this command, or else these parts of LC_DYLD_INFO_ONLY."""
    for data in _fixtures("bin/macho"):
        piece = Slice(split_slices(BytesView(data))[0])
        if command := piece.find(mach_o.linkedit_data_command, linkedit_command):
            yield piece.view.read(command.dataoff, command.datasize)
        elif info := piece.find(mach_o.dyld_info_command, mach_o.LC_DYLD_INFO_ONLY):
            for part in dyld_info_parts:
                yield piece.view.read(getattr(info, f"{part}_off"), getattr(info, f"{part}_size"))


def _python(scratch):
    texts = (
        "import os, demo.cli as cli\nfrom . import a\nfrom .b.c import (d as e,\n  f)\nfrom ..g import *\n",
        "try:\n\timport a\nexcept* (A, B) as e:\n\tpass\nif sys.version_info >= (3, 9): import b\nelse: import c\n",
        "# coding: latin-1\nx = f'{a!r:>{b}} {f\"{c=}\"}' rb'\\'' '''\nimport d\n'''; \\\n  y = t'{x}'\n",
        "match x:\n    case [1, *y] if (z := y): pass\ntype A[T = int] = T\nwith (a as b, c as d): x[*y]\n",
        "@a[0].b\nasync def main[T](a, /, *b: *T): return *a, b\nclass C[T]: pass\n__all__ = ['main']\n",
        "__path__.append(a)\nsys.modules['demo.a'] = b\ndef __getattr__(name): ...\nglobals().update(c)\n",
        "lazy import a\ntry: b = [*c for c in d]\nexcept E, F: pass\nfinally: del b\ncdef int g\n",
        "print 'a'\nexec 'b'\n<<<<<<< ours\n=======\n>>>>>>> theirs\n",
    )
    return [*(text.encode() for text in texts), texts[0].replace("\n", "\r\n").encode("utf-8-sig")]


def _fatbin(scratch):
    for library in _fixtures("bin/cuda"):
        if section := ELFFile(io.BytesIO(library)).get_section_by_name(".nv_fatbin"):
            yield section.data()
    for toolkit in ("11.8", "13.0"):
        for compression in (None, "lz4", "zstd"):
            one = gpu.fatbin("sm_90a", "compute_90", "lto_90", toolkit=toolkit, compression=compression)
            yield from (one, one + bytes(24) + gpu.fatbin("sm_100f"))


def _bundle(scratch):
    plain = gpu.offload_bundle("gfx90a:xnack-", "amdgcnspirv")
    yield from (plain, gpu.hip_fatbin(plain, plain))
    for version in (1, 2, 3):
        for method in ("zlib", "zstd"):
            packed = gpu.compressed_bundle(plain, version=version, method=method)
            yield from (packed, gpu.hip_fatbin(packed, packed))


def _zip(scratch):
    members = {"demo/": "", "demo/é.py": "pass\n" * 40, "demo/lib.so": binary("elf/x86_64-no-libc.so")}
    tag = _WHEEL.removeprefix("demo-1.0-").removesuffix(".whl")
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        for zip64 in (False, True):
            yield make_wheel(scratch, members, tag=tag, compression=method, zip64=zip64).read_bytes()
    yield make_wheel(scratch, {"large.so": members["demo/lib.so"] + bytes(3 << 20)}, tag=tag).read_bytes()
    yield from _fixtures("broken")


def _sdist(scratch):
    extras = [("demo-1.0/" + "é" * 80, "text")]
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.CHRTYPE, tarfile.GNUTYPE_SPARSE):
        entry = tarfile.TarInfo(f"demo-1.0/entry{kind.decode()}")
        entry.type, entry.linkname = kind, "../PKG-INFO"
        extras.append((entry, ""))
    for sparse in ({"size": "9"}, {"map": "0,2"}, {"major": "1", "minor": "0", "realsize": "9"}):
        entry = tarfile.TarInfo("demo-1.0/sparse")
        entry.pax_headers = {f"GNU.sparse.{key}": value for key, value in sparse.items()} | {"size": "8"}
        extras.append((entry, "1\n0\n2\n"))
    for extra in extras:
        packed = make_sdist(scratch, omit=["pyproject.toml"], extra_entries=[extra]).read_bytes()
        yield from (packed, gzip.decompress(packed).rstrip(b"\0") + bytes(512))


def _distinfo(scratch):
    path = make_wheel(scratch, {"demo.py": ""}, metadata=_METADATA, description="A\n=\n\n`b <c>`_\n", build=1)
    with zipfile.ZipFile(path) as wheel:
        for number, name in enumerate(("METADATA", "WHEEL", "RECORD")):
            yield bytes([number]) + wheel.read(f"demo-1.0.dist-info/{name}")
    yield b"\3[console_scripts]\ndemo = demo.cli:main [fast]\n"


def _listings(scratch):
    artifact = {"id": 1, "name": "dist", "size_in_bytes": 10, "digest": f"sha256:{_DIGEST}"}
    texts = (
        f"Title\n{_DIGEST}  dist/{_WHEEL}\n\\{_DIGEST} *a\\nb\n",
        f"SHA256 ({_WHEEL}) = {_DIGEST}\r\n",
        f'#TYPE x\n"Algorithm","Hash","Path"\n"SHA256","{_DIGEST}","C:\\dist\\{_WHEEL}"\n',
        f"Algorithm Hash Path\n--- --- ---\nSHA256  {_DIGEST}  {_WHEEL}\n",
        json.dumps({"total_count": 1, "artifacts": [artifact]}) * 2,
        json.dumps([{"Path": _WHEEL, "Hash": _DIGEST}]),
        f"Artifacts\n| Name | Size | Digest |\n|\ndist\nExpired\n|\n10.8 KB |\nsha256:{_DIGEST}\n",
    )
    return [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16")]


def attestation_of(statement):
    material = {"certificate": "AAAA", "transparency_entries": [{}]}
    envelope = {"statement": base64.b64encode(statement).decode(), "signature": "AAAA"}
    return json.dumps({"version": 1, "verification_material": material, "envelope": envelope}).encode()


def _attestation(scratch):
    subject = {"name": _WHEEL, "digest": {"sha256": _DIGEST}}
    statement = {"_type": "https://in-toto.io/Statement/v1", "subject": [subject], "predicateType": "publish"}
    return [json.dumps(statement).encode(), attestation_of(json.dumps(statement).encode())]


SEEDS = {
    "elf": _elf,
    "macho": lambda scratch: [*_fixtures("bin/macho"), *_numpy_modules("macos")],
    "pe": lambda scratch: [
        *_fixtures("bin/pe"),
        *_numpy_modules("windows"),
        *_with_device_code(binary("pe/x64-plain.dll")),
    ],
    "wasm": lambda scratch: _fixtures("bin/wasm"),
    "trie": lambda scratch: _macho_tables(mach_o.LC_DYLD_EXPORTS_TRIE, "export"),
    "binds": lambda scratch: _macho_tables(mach_o.LC_DYLD_CHAINED_FIXUPS, "bind", "lazy_bind"),
    "fatbin": _fatbin,
    "bundle": _bundle,
    "zip": _zip,
    "sdist": _sdist,
    "distinfo": _distinfo,
    "contents": lambda scratch: [
        bytes([number]) + text.encode() for number, text in enumerate(CONTENTS.values())
    ],
    "python": _python,
    "importer": lambda scratch: [random.Random(number).randbytes(400) for number in range(50)],
    "listings": _listings,
    "settings": lambda scratch: [
        _SETTINGS.encode(),
        ("[tool.wheelaudit]\n" + _SETTINGS.replace("[[", "[[tool.wheelaudit.")).encode(),
    ],
    "attestation": _attestation,
}
