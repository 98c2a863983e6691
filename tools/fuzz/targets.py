"""What is done with each input. Anything that a target lets escape is a fault.

Files are written to the current folder.
"""

import ast
import contextlib
import functools
import gzip
import itertools
import warnings
import zipfile
import zlib
from pathlib import Path

from programs import package_from
from seeds import CONTENTS, attestation_of

from support.wheels import binary, make_sdist, make_wheel
from wheelaudit.audit import Audit
from wheelaudit.binary.device_code.reader import Collected, Collector, read_device_code
from wheelaudit.binary.formats import FirstPass, read_binary, read_for_linking
from wheelaudit.binary.macho.symbols import ExportTrie, chained_binds, opcode_binds
from wheelaudit.binary.model import Binary
from wheelaudit.binary.view import BytesView, Section
from wheelaudit.config import load_settings
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError, Malformed, OverLimit
from wheelaudit.imports.parsing import Parsed, Source, parse_cython
from wheelaudit.inspection import inspect_wheel
from wheelaudit.provenance.attestations import read_attestation
from wheelaudit.provenance.listings import read_listings
from wheelaudit.provenance.matching import match_listing
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.release.model import Release
from wheelaudit.rules import engine
from wheelaudit.settings import Settings
from wheelaudit.sources.reading import scan_distributions

_LINUX = "cp311-abi3-manylinux_2_17_x86_64"
_HOMES = {  # The tag of the wheel that a fuzzed binary is judged in, and its name there.
    "elf": (_LINUX, "demo/demo.abi3.so"),
    "macho": ("cp311-abi3-macosx_11_0_universal2", "demo/demo.abi3.so"),
    "pe": ("cp311-abi3-win_amd64", "demo/demo.pyd"),
    "wasm": ("cp311-abi3-pyemscripten_2025_0_wasm32", "demo/demo.abi3.so"),
    "cuda": (_LINUX, "demo/libdemo_cuda126.so"),
    "rocm": (_LINUX, "demo/libdemo_rocm72.so"),
}
_MOST_QUERIES = 50
_OLDEST_PYTHON = (3, 6)
_judged = set()


def _scan(path):
    (dist,) = scan_distributions([path], workers=1)
    assert not any("its reader failed" in str(problem) for problem in dist.errors), dist.errors
    return dist


def _judge(dist, settings=None, **more):
    settings = settings or Settings()
    audit = Audit(Distribution(dist, settings))
    rows = [row for target in settings.target for row in matrix_rows([audit], target)]
    engine.judge(Release(settings, files=[dist.archive], audits=[audit], matrix=rows or None, **more))
    inspect_wheel(audit)


def _saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


@functools.cache
def _home(kind):
    tag, member = _HOMES[kind]
    return _scan(make_wheel("homes", {member: binary("cuda/sm90.so")}, tag=tag))


def _is_new(facts):
    """The rules cost more than the readers, so they see each set of facts once."""
    count = len(_judged)
    _judged.add(hash(facts))
    return len(_judged) > count


def _audit(path):
    dist = _scan(path)
    members = tuple((member.name, member.kind, member.sha256) for member in dist.members)
    if _is_new((members, repr(dist.info), dist.errors)):
        _judge(dist)


def _judge_binary(kind, found):
    if isinstance(found, Binary) and _is_new(repr(found._replace(code_ranges=()))):
        dist = _home(kind)
        _judge(dist._replace(members=(dist.members[0]._replace(binary=found), *dist.members[1:])))


def _query(exports):
    """A table that was accepted must answer every question."""
    names = list(itertools.islice(exports.starting_with(""), _MOST_QUERIES))
    for name in [*names, "", "api_added", "#7"]:
        exports.forwarded(name)
        for version in ["", *itertools.islice(exports.versions, 2)]:
            exports.defines(name, version)
    for name in names[:2]:
        assert all(found.startswith(name[:3]) for found in exports.starting_with(name[:3]))


def _binary(form, data):
    view = BytesView(data)
    with contextlib.suppress(Malformed, OverLimit):
        read_for_linking(form, view)
    first_pass = FirstPass(form, len(data))
    first_pass.feed(data)
    try:
        found = read_binary(form, view, first_pass)
    except (Malformed, OverLimit):
        return
    if isinstance(found, Binary):
        for image in found.images:
            _query(image.symbols.exports)
        _judge_binary(form, found)


def _trie(data):
    """In a whole file, few mutations would fall on this table or on the next target's."""
    _query(ExportTrie(data, dylibs=("libfirst.dylib", "libsecond.dylib")))


def _binds(data):
    for binds in (chained_binds(data), opcode_binds(data, lazy=False), opcode_binds(data, lazy=True)):
        with contextlib.suppress(Malformed, OverLimit):
            list(binds)


def _host_compiles(data):
    with warnings.catch_warnings(action="ignore"):
        try:
            return bool(compile(data, "fuzzed", "exec", dont_inherit=True))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False


def _python(data):
    """Each of these takes any bytes. The rules see a file once its kinds of node or its faults are new."""
    source = Source(data)
    parsed, error, too_new = source.parse(), source.compile_error(), source.newest_syntax(_OLDEST_PYTHON)
    parse_cython(data)
    statements = parsed.body if isinstance(parsed, Parsed) else []
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            parsed.source_of(statement).parse()
    assert not (error and _host_compiles(data)), "valid code was refused"
    kinds = sorted({type(node).__name__ for statement in statements for node in ast.walk(statement)})
    if _is_new(repr((kinds, error and error.reason, too_new and too_new.description))):
        members = {
            "demo/__init__.py": data,
            "demo/cli.py": "from demo import main",
            "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main\n",
        }
        _judge(_scan(make_wheel(".", members, requires_python=">=3.6")))


def _importer(data):
    """The input only makes the choices for a valid package. Few mutations of source text would get past the parser."""
    wheel = _scan(make_wheel(".", package_from(data), requires_python=">=3.8", requires=["base"]))
    for failure in Audit(Distribution(wheel, Settings())).imports.failures:
        assert failure.message


def _device_code(backend, section_name, data):
    """What is collected in passing, in pieces of any size, may spare work but never change the answer."""

    def read(collected):
        with contextlib.suppress(Malformed, OverLimit):
            return read_device_code(BytesView(data), [Section(section_name, 0, len(data))], collected)

    collector, step = Collector(len(data)), 1 + len(data) // 64 + zlib.crc32(data) % (len(data) + 1)
    for at in range(0, len(data), step):
        collector.feed(data[at : at + step])
    code = read(Collected())
    assert code == read(collector.collected)
    if code:
        _judge_binary(backend, _home(backend).members[0].binary._replace(device_code=code))


def _zip(data):
    _audit(_saved(f"demo-1.0-{_LINUX}.whl", data))


def _sdist(data):
    """The input is the gzip file, or else the tar inside it, whose checksums are then put right."""
    if not data.startswith(b"\x1f\x8b"):
        tar = bytearray(data)
        for at in range(0, len(tar) - 511, 512):
            if tar.startswith(b"ustar", at + 257):
                tar[at + 148 : at + 156] = b" " * 8
                tar[at + 148 : at + 155] = b"%06o\0" % sum(tar[at : at + 512])
        data = gzip.compress(tar + bytes(1024), 1)
    _audit(_saved("demo-1.0.tar.gz", data))


def _distinfo(data):
    """The first byte says which file the rest is."""
    number, text = int.from_bytes(data[:1]) % 4, data[1:]
    members = {"demo.py": "", "demo-1.0.dist-info/entry_points.txt": text if number == 3 else ""}
    replaced = {("metadata_text", "wheel_text", "record_text")[number]: text} if number < 3 else {}
    _audit(make_wheel(".", members, compression=zipfile.ZIP_STORED, **replaced))


def _contents(data):
    """The first byte says which file of a release the rest is."""
    path = list(CONTENTS)[int.from_bytes(data[:1]) % len(CONTENTS)]
    files = {
        "demo/__init__.py": "",
        "demo/core.py": "A = 1\n",
        "demo.libs/libgsl.so": binary("elf/x86_64-plain.so"),
    }
    back_end = "mesonpy" if path == "meson.build" else "scikit_build_core.build"
    sources = {"pyproject.toml": f'build-system.build-backend = "{back_end}"'} | files
    if path.startswith("demo"):
        files[path] = data[1:]
    else:
        sources[path] = data[1:]
    paths = [make_wheel("release", files, tag=_LINUX), make_sdist("release", sources)]
    audits = [Audit(Distribution(_scan(each), Settings())) for each in paths]
    archives = [audit.distribution.contents.file for audit in audits]
    engine.judge(Release(Settings(), files=archives, audits=audits))
    inspect_wheel(audits[0])


def _listings(data):
    with contextlib.suppress(AuditError):
        rows, files = read_listings([_saved("listing", data)], partial=False), [_home("elf").archive]
        engine.judge(Release(Settings(), files=files, listing=match_listing(files, [], rows)))


def _settings(data):
    with contextlib.suppress(AuditError):
        settings = load_settings(_saved("wheelaudit.toml", data))
        if _is_new(repr(settings)):
            engine.require_known_rules(settings)
            _judge(_home("cuda"), settings)


def _attestation(data):
    # The statement is in base64, where no mutation could find its way.
    data = attestation_of(data) if b"subject" in data else data
    file = _home("elf").archive
    with contextlib.suppress(AuditError):
        attestation = read_attestation(_saved(f"{file.name}.publish.attestation", data), None)
        engine.judge(Release(Settings(), files=[file], attestations=[attestation]))


TARGETS = {
    "elf": functools.partial(_binary, "elf"),
    "macho": functools.partial(_binary, "macho"),
    "pe": functools.partial(_binary, "pe"),
    "wasm": functools.partial(_binary, "wasm"),
    "trie": _trie,
    "binds": _binds,
    "fatbin": functools.partial(_device_code, "cuda", ".nv_fatbin"),
    "bundle": functools.partial(_device_code, "rocm", ".hip_fatbin"),
    "zip": _zip,
    "sdist": _sdist,
    "distinfo": _distinfo,
    "contents": _contents,
    "python": _python,
    "importer": _importer,
    "listings": _listings,
    "settings": _settings,
    "attestation": _attestation,
}
