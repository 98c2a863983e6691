"""What is done with each input. Anything that a target lets escape is a fault.

Files are written to the current folder.
"""

import contextlib
import functools
import gzip
import zipfile
import zlib
from pathlib import Path

from seeds import attestation_of

from support.wheels import binary, make_wheel
from wheelaudit.binary.device_code.collector import Collected, Collector
from wheelaudit.binary.device_code.reader import read_device_code
from wheelaudit.binary.formats import FirstPass, read_binary
from wheelaudit.binary.model import Binary
from wheelaudit.binary.sections import Section
from wheelaudit.binary.view import BytesView
from wheelaudit.config import load_settings
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError, Malformed, OverLimit
from wheelaudit.provenance.attestation_files import read_attestation
from wheelaudit.provenance.listings import read_listings
from wheelaudit.provenance.matching import match_listing
from wheelaudit.release.inspection import inspect_wheel
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.release.model import Release
from wheelaudit.rules import engine
from wheelaudit.settings import Settings
from wheelaudit.sources.distributions import scan_distributions

_LINUX = "cp311-abi3-manylinux_2_17_x86_64"
_HOMES = {  # The tag of the wheel that a fuzzed binary is judged in, and its name there.
    "elf": (_LINUX, "demo/demo.abi3.so"),
    "macho": ("cp311-abi3-macosx_11_0_universal2", "demo/demo.abi3.so"),
    "pe": ("cp311-abi3-win_amd64", "demo/demo.pyd"),
    "cuda": (_LINUX, "demo/libdemo_cuda126.so"),
    "rocm": (_LINUX, "demo/libdemo_rocm72.so"),
}
_judged = set()


def _scan(path):
    (dist,) = scan_distributions([path], workers=1)
    assert not any("its reader failed" in str(problem) for problem in dist.problems), dist.problems
    return dist


def _judge(dist, settings=None, **more):
    settings = settings or Settings()
    wheel = Distribution(dist, settings)
    rows = [row for target in settings.target for row in matrix_rows([wheel], target)]
    engine.judge(Release(settings, files=[dist.file], wheels=[wheel], matrix=rows or None, **more))
    inspect_wheel(wheel)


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
    _judged.add(hash(repr(facts)))
    return len(_judged) > count


def _audit(path):
    dist = _scan(path)
    if _is_new(dist._replace(archive=None)):
        _judge(dist)


def _judge_binary(kind, found):
    if isinstance(found, Binary) and _is_new(found._replace(code_ranges=())):
        dist = _home(kind)
        _judge(dist._replace(members=(dist.members[0]._replace(binary=found), *dist.members[1:])))


def _binary(form, data):
    first_pass = FirstPass(form, len(data))
    first_pass.feed(data)
    try:
        found = read_binary(form, BytesView(data), first_pass)
    except (Malformed, OverLimit):
        return
    _judge_binary(form, found)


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


def _listings(data):
    with contextlib.suppress(AuditError):
        rows, files = read_listings([_saved("listing", data)], partial=False), [_home("elf").file]
        engine.judge(Release(Settings(), files=files, listing=match_listing(files, [], rows)))


def _settings(data):
    with contextlib.suppress(AuditError):
        settings = load_settings(_saved("wheelaudit.toml", data))
        if _is_new(settings):
            engine.require_known_rules(settings)
            _judge(_home("cuda"), settings)


def _attestation(data):
    # The statement is in base64, where no mutation could find its way.
    data = attestation_of(data) if b"subject" in data else data
    file = _home("elf").file
    with contextlib.suppress(AuditError):
        attestation = read_attestation(_saved(f"{file.name}.publish.attestation", data), None)
        engine.judge(Release(Settings(), files=[file], attestations=[attestation]))


TARGETS = {
    "elf": functools.partial(_binary, "elf"),
    "macho": functools.partial(_binary, "macho"),
    "pe": functools.partial(_binary, "pe"),
    "fatbin": functools.partial(_device_code, "cuda", ".nv_fatbin"),
    "bundle": functools.partial(_device_code, "rocm", ".hip_fatbin"),
    "zip": _zip,
    "sdist": _sdist,
    "distinfo": _distinfo,
    "listings": _listings,
    "settings": _settings,
    "attestation": _attestation,
}
