"""What PyPI refuses in a file's name, tags, size and archive."""

import gzip
import io
import random
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from twine.package import PackageFile

from support.wheels import core_metadata, make_sdist, make_wheel, write_tar, write_zip

CODE = {"demo/__init__.py": ""}
INFO = "demo-1.0.dist-info"
PKG_INFO = core_metadata("demo", "1.0")


@pytest.mark.parametrize(
    ("name", "filename", "wanted"),
    [
        ("Demo", "Demo-1.0-py3-none-any.whl", "demo-1.0-py3-none-any.whl"),
        ("my.demo", "my.demo-1.0-py3-none-any.whl", "my_demo-1.0-py3-none-any.whl"),
        ("Demo", "Demo-1.0-py3-none-any.WHL", "demo-1.0-py3-none-any.whl"),
        ("demo", "demo-1.0-py3-none-any.WHL", "demo-1.0-py3-none-any.whl"),
        ("demo", "demo-1.0-py3-none-any-gpu.whl", "variant label"),
        ("my-demo", "my-demo-1.0.tar.gz", "my_demo-1.0.tar.gz"),
        ("demo", "demo-1.0.0.tar.gz", "demo-1.0.tar.gz"),
        ("demo", "demo-01.0.tar.gz", "demo-1.0.tar.gz"),
        ("demo", "demo-1.0.TAR.GZ", "demo-1.0.tar.gz"),
    ],
)
def test_a_name_that_pypi_refuses(check, name, filename, wanted):
    make = make_wheel if filename.lower().endswith(".whl") else make_sdist
    finding = check(make("dist", CODE, name=name, filename=filename)).only("pypi-filename")
    assert (finding["severity"], finding["file"]) == ("error", filename)
    assert wanted in finding["message"]


def test_a_zip_sdist(check):
    sdist = write_zip(Path("demo-1.0.zip"), [("demo-1.0/PKG-INFO", PKG_INFO), ("demo-1.0/setup.py", "")])
    assert check(sdist).rules == {"pypi-filename": "error"}


def test_a_wheel_may_spell_its_version_and_project_otherwise_inside(check):
    text = core_metadata("My.Demo", "1.0.0")
    assert check(make_wheel("dist", CODE, name="my_demo", build="1a", metadata_text=text)).rules == {}


@pytest.mark.parametrize(
    "filename",
    ["demo-1.0-any.whl", "demo-one-py3-none-any.whl", "demo-1.0-X1-py3-none-any-a.whl", "demo.tar.gz"],
)
def test_an_invalid_name(check, filename):
    make = make_wheel if filename.endswith(".whl") else make_sdist
    assert check(make("dist", CODE, filename=filename)).rules["name-mismatch"] == "error"


@pytest.mark.skipif("sys.platform == 'win32'", reason="Windows cannot store these names")
@pytest.mark.parametrize(
    ("build", "refused"), [("1" * 220, 0), ("1" * 221, 1), ("1\x01", 1), ("1\\", 1)], ids=range(4)
)
def test_the_length_and_characters_of_a_name(check, build, refused):
    assert len(check(make_wheel(".", CODE, build=build)).findings("pypi-filename")) == refused


def test_one_sdist_for_a_release(check):
    for version in ("1.0", "1.0.0"):
        make_sdist("dist", version=version)
    assert "one sdist" in check("dist").only("pypi-filename")["message"]


ACCEPTED_TAGS = """any win32 win_amd64 win_arm64 win_ia64 linux_armv6l linux_armv7l manylinux1_i686
    manylinux2010_x86_64 manylinux2014_ppc64 manylinux2014_s390x manylinux_2_39_riscv64 manylinux_9_99_ppc64
    musllinux_1_2_riscv64 musllinux_1_1_armv7l macosx_10_9_intel macosx_10_4_fat3 macosx_11_0_arm64
    macosx_15_0_universal2 macosx_26_0_x86_64 ios_13_0_arm64_iphoneos ios_13_0_x86_64_iphonesimulator
    android_24_arm64_v8a android_21_x86 pyemscripten_2025_0_wasm32""".split()  # noqa: SIM905
REFUSED_TAGS = """linux_x86_64 linux_aarch64 win_x86 manylinux1_aarch64 manylinux2010_armv7l
    manylinux2014_riscv64 manylinux_2_36_loongarch64 manylinux_2_x86_64 musllinux_1_2_ppc64 macosx_13_1_arm64
    macosx_16_0_arm64 macosx_11_0_aarch64 ios_13_0_armv7_iphoneos android_24_aarch64 pyodide_2024_0_wasm32
    emscripten_3_1_wasm32 freebsd_14_0_amd64""".split()  # noqa: SIM905


@pytest.mark.parametrize("tag", ACCEPTED_TAGS + REFUSED_TAGS)
def test_platform_tags(check, tag):
    findings = check(make_wheel("dist", CODE, tag=f"py3-none-{tag}")).findings("pypi-tag")
    assert [(finding["severity"], tag in finding["message"]) for finding in findings] == [("error", True)] * (
        tag in REFUSED_TAGS
    )


def test_every_tag_of_a_set_must_be_allowed(check):
    wheel = make_wheel("dist", CODE, tag="py3-none-manylinux2014_x86_64.linux_x86_64")
    assert check(wheel).only("pypi-tag")["message"].endswith(" linux_x86_64")
    assert check(wheel, "--ignore", "pypi-*").status == 0


@pytest.mark.parametrize("make", [make_wheel, make_sdist])
@pytest.mark.parametrize(("spare", "severity"), [(-1, "error"), (0, "warning"), (200, None)])
def test_the_file_limit_itself_passes(check, configure, make, spare, severity):
    path = make("dist", CODE)
    configure(f'[tool.wheelaudit]\npypi-size-limit = "{path.stat().st_size + spare} B"')
    assert check(path).rules.get("pypi-size") == severity


@pytest.mark.parametrize(("mebibytes", "noise", "refused"), [(65, 0, 1), (63, 0, 0), (65, 1_500_000, 0)])
def test_the_compression_ratio(check, mebibytes, noise, refused):
    members = {"demo/zeros": bytes(mebibytes << 20), "demo/noise": random.Random(1).randbytes(noise)}
    findings = check(make_wheel("dist", members)).findings("pypi-archive")
    assert ["50 times" in finding["message"] for finding in findings] == [True] * refused


@pytest.mark.parametrize(
    "name", ["METADATA", "demo/METADATA", "A/METADATA.bak", "tool/METADATA", "demo/x/METADATA"]
)
@pytest.mark.parametrize(
    "text", [core_metadata("other", "2.0"), "name: other"], ids=["core metadata", "other text"]
)
def test_a_second_metadata_file_is_refused_where_twine_would_send_it(check, name, text):
    wheel = make_wheel("dist", CODE | {name: text})
    misread = PackageFile.from_filename(str(wheel), comment=None).metadata["name"] == "other"
    members = [finding["members"] for finding in check(wheel).findings("pypi-archive")]
    assert members == ([[name]] if misread else [])


def with_entry(name="demo/data", **attributes):
    info = zipfile.ZipInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return make_wheel(
        "dist", CODE | {name: "data"}, after_record={name: None}, extra_entries=[(info, "data")]
    )


def edited(edit, path=None):
    path = path or make_wheel("dist", CODE)
    path.write_bytes(edit(path.read_bytes()))
    return path


def added(data, offset, amount=1):
    changed = bytearray(data)
    changed[offset] += amount
    return bytes(changed)


def with_local_extra(extra, method=zipfile.ZIP_STORED):
    """The field is in the local header only: the directory has padding of the same length."""
    padding = struct.pack("<2H", 0xCAFE, len(extra) - 4) + bytes(len(extra) - 4)
    return edited(
        lambda data: data.replace(padding, extra, 1), with_entry(extra=padding, compress_type=method)
    )


def field(key, value):
    return struct.pack("<2H", key, len(value)) + value


def unicode_path(name):
    return field(0x7075, struct.pack("<BI", 1, zlib.crc32(b"demo/data")) + name)


def streamed():
    class Pipe(io.BytesIO):
        def seek(self, *arguments):
            raise OSError

    path, pipe = make_wheel("dist", CODE), Pipe()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(pipe, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))
    return edited(lambda _: pipe.getvalue(), path)


def without_utf8_flag(data):
    for magic, offset in ((b"PK\3\4", 7), (b"PK\1\2", 9)):
        data = added(data, data.rindex(magic) + offset, -8)
    return data


def zip64():
    return make_wheel("dist", {"demo/__init__.py": "pass"}, zip64=True)


WHEELS = {
    "pypi-archive": {
        "bzip2": lambda: with_entry(compress_type=zipfile.ZIP_BZIP2),
        "lzma": lambda: with_entry(compress_type=zipfile.ZIP_LZMA),
        "data descriptor": streamed,
        "member comment": lambda: with_entry(comment=b"note"),
        "no UTF-8 flag": lambda: edited(without_utf8_flag, with_entry("demo/é")),
        "cut-off field": lambda: with_local_extra(b"\x99\x99\x09\0abc"),
        "cut-off field header": lambda: with_local_extra(field(0x9999, b"") + b"\1\0"),
        "repeated ZIP64 field": lambda: with_local_extra(field(1, bytes(16)) * 2),
        "repeated Unicode path": lambda: with_local_extra(unicode_path(b"demo/data") * 2),
        "Unicode path with a control character": lambda: with_local_extra(unicode_path(b"demo/\ndata")),
        "Unicode path that is not UTF-8": lambda: with_local_extra(unicode_path(b"demo/\xff")),
        "ZIP64 field of 12": lambda: with_local_extra(field(1, bytes(12))),
        "ZIP64 field of 8, deflated": lambda: with_local_extra(field(1, bytes(8)), zipfile.ZIP_DEFLATED),
        "folder spelled otherwise": lambda: make_wheel("dist", CODE, dist_info="Demo-1.0.dist-info"),
    },
    "archive-ambiguous": {
        "bytes before": lambda: edited(lambda data: b"#!" + data),
        "bytes after": lambda: edited(lambda data: data + b"\0"),
        "duplicate": lambda: make_wheel("dist", CODE, extra_entries=CODE.items()),
        "local name": lambda: edited(lambda data: data.replace(b"__init__", b"__main__", 1)),
        "local size": lambda: edited(lambda data: added(data, 22)),
        "entry count": lambda: edited(lambda data: added(added(data, -12), -14)),
        "two entry counts": lambda: edited(lambda data: added(data, -14)),
    },
    "archive-corrupt": {
        "directory offset": lambda: edited(lambda data: added(data, -4)),
        "directory size": lambda: edited(lambda data: added(data, -8)),
        "unknown record": lambda: edited(lambda data: data.replace(b"PK\1\2", b"PK\1\3", 1)),
        "name that is not UTF-8": lambda: edited(
            lambda data: data.replace("demo/é".encode(), b"demo/\xff\xff"), with_entry("demo/é")
        ),
        "ZIP64 end size": lambda: edited(lambda data: added(data, data.rindex(b"PK\6\6") + 4), zip64()),
        "no ZIP64 locator": lambda: edited(lambda data: data[:-42] + data[-22:], zip64()),
    },
    "unsafe-path": {"control character": lambda: with_entry("demo/\x7f")},
    "dist-info-invalid": {
        **{
            f"no {name}": lambda name=name: make_wheel("dist", CODE, after_record={f"{INFO}/{name}": None})
            for name in ("WHEEL", "METADATA", "RECORD")
        },
        "RECORD not UTF-8": lambda: make_wheel("dist", CODE, record_text=b"\xff,,\n"),
    },
    "record-malformed": {"blank row": lambda: make_wheel("dist", CODE, record_text=lambda text: text + "\n")},
    "record-mismatch": {"unlisted member": lambda: make_wheel("dist", CODE, after_record={"demo/late": ""})},
    None: {
        "archive comment": lambda: edited(lambda data: data[:-2] + b"\4\0note"),
        "folders, spaces and accents": lambda: make_wheel("dist", {"demo/": "", "demo/é b.txt": ""}),
        "small ZIP64": zip64,
        "stored": lambda: make_wheel("dist", CODE, compression=zipfile.ZIP_STORED),
        "unknown fields": lambda: with_local_extra(field(0x9999, b"abc") * 2),
        "Unicode path": lambda: with_local_extra(unicode_path(b"demo/data")),
        "signatures": lambda: make_wheel("dist", CODE, after_record={f"{INFO}/RECORD.jws": "{}"}),
    },
}


def with_tar_entry(name="demo-1.0/entry", omit=(), **attributes):
    info = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return make_sdist("dist", CODE, omit=omit, extra_entries=[(info, "")])


def link(target, kind=tarfile.SYMTYPE, **more):
    return with_tar_entry(type=kind, linkname=target, **more)


def edited_sdist(edit):
    return edited(edit, make_sdist("dist", CODE))


def edited_tar(edit):
    return edited_sdist(lambda data: gzip.compress(edit(gzip.decompress(data))))


def link_through_link():
    """Each target looks as if it stayed inside, until the first link is followed."""
    entries = [tarfile.TarInfo(f"demo-1.0/{name}") for name in ("a/top", "out")]
    for entry, target in zip(entries, ("..", "a/top/../secret"), strict=True):
        entry.type, entry.linkname = tarfile.SYMTYPE, target
    return make_sdist("dist", extra_entries=[(entry, "") for entry in entries])


def sdist_in(folder):
    return write_tar(Path("demo-1.0.tar.gz"), [(f"{folder}PKG-INFO", PKG_INFO), (f"{folder}setup.py", "")])


SDISTS = {
    "pypi-archive": {
        "no PKG-INFO": lambda: make_sdist("dist", {"demo.egg-info/PKG-INFO": PKG_INFO}, omit=["PKG-INFO"]),
        "PKG-INFO is a link": lambda: link("pyproject.toml", name="demo-1.0/PKG-INFO", omit=["PKG-INFO"]),
        "two top folders": lambda: with_tar_entry("other/file"),
        "leading dot": lambda: sdist_in("./demo-1.0/"),
        "entry for the root": lambda: with_tar_entry(".", type=tarfile.DIRTYPE),
        "no top folder": lambda: sdist_in(""),
        "no members": lambda: write_tar(Path("demo-1.0.tar.gz"), []),
        "GNU sparse": lambda: with_tar_entry(type=tarfile.GNUTYPE_SPARSE),
        "pax sparse": lambda: with_tar_entry(pax_headers={"GNU.sparse.map": "0,0", "GNU.sparse.size": "9"}),
    },
    "archive-corrupt": {
        "empty": lambda: edited_sdist(lambda data: b""),
        "cut short": lambda: edited_sdist(lambda data: data[: len(data) // 2]),
        "no gzip trailer": lambda: edited_sdist(lambda data: data[:-4]),
        "bad CRC": lambda: edited_sdist(lambda data: data[:-8] + bytes(4) + data[-4:]),
        "damaged deflate": lambda: edited_sdist(lambda data: data[:10] + b"\xff" + data[11:]),
        "not gzipped": lambda: edited_sdist(gzip.decompress),
        "not a tar": lambda: edited_tar(lambda data: b"text"),
        "tar cut inside a member": lambda: edited_tar(lambda data: data[:1540]),
        "tar cut inside a header": lambda: edited_tar(lambda data: data[:1100]),
        "damaged second header": lambda: edited_tar(lambda data: added(data, 1024)),
    },
    "unsafe-path": {
        "parent": lambda: with_tar_entry("demo-1.0/../../file"),
        "absolute": lambda: with_tar_entry("/demo-1.0/file"),
        "link up": lambda: link("../secret"),
        "absolute link": lambda: link("/etc/passwd"),
        "hard link": lambda: link("other/secret", tarfile.LNKTYPE),
        "link through a link": link_through_link,
        "device": lambda: with_tar_entry(type=tarfile.CHRTYPE),
    },
    "dist-info-invalid": {"no name": lambda: make_sdist("dist", metadata_text="Metadata-Version: 2.4\n")},
    "name-mismatch": {"version": lambda: make_sdist("dist", metadata_text=core_metadata("demo", "2.0"))},
    None: {
        "any folder name": lambda: sdist_in("source/"),
        "leading dot on another member": lambda: with_tar_entry("./demo-1.0/file"),
        "link inside": lambda: link("demo/../pyproject.toml"),
        "hard link inside": lambda: link("demo-1.0/pyproject.toml", tarfile.LNKTYPE),
        "long name": lambda: with_tar_entry(f"demo-1.0/{'é' * 120}"),
        "folder entry": lambda: with_tar_entry("demo-1.0", type=tarfile.DIRTYPE),
    },
}


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        pytest.param(make, rule, id=f"{kind}: {name}")
        for kind, table in (("wheel", WHEELS), ("sdist", SDISTS))
        for rule, cases in table.items()
        for name, make in cases.items()
    ],
)
def test_archives(check, make, rule):
    rules = check(make()).rules
    assert rules.get(rule) == "error" if rule else rules == {}, rules


@pytest.mark.parametrize("excess", [0, 1])
def test_the_compression_ratio_applies_only_above_64_mib(check, excess):
    def with_zeros(count):
        return make_wheel(adding={"demo/zeros": bytes(count)})

    # RECORD grows by the seven more digits of the size.
    with zipfile.ZipFile(with_zeros(0)) as archive:
        rest = sum(entry.file_size for entry in archive.infolist()) + 7
    assert len(check(with_zeros((64 << 20) - rest + excess)).findings("pypi-archive")) == excess
