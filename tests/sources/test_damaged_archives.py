"""Archives and metadata whose claims would cost time or memory without bound."""

import io
import struct
import tarfile
import zipfile

import pytest

from support.damage import patched, pax_header, pax_record, sdist_with, tar_entry
from support.wheels import make_sdist, make_wheel
from wheelaudit import limits
from wheelaudit.sources.model import Irregularity
from wheelaudit.sources.reading import scan_distributions

FILE = tar_entry("demo-1.0/file", b"text")


def said(finding):
    return " ".join([finding["message"], *finding.get("details", ())])


@pytest.mark.parametrize(
    ("blocks", "words"),
    [
        pytest.param(pax_header(b"1" * 1_000_000) + FILE, "damaged extended", id="only digits"),
        pytest.param(
            pax_header(b"2 " * 500_000 + b"=") + FILE, "damaged extended", id="records that overlap"
        ),
        pytest.param(pax_header(b"0 path=a\n") + FILE, "damaged extended", id="record of no length"),
        pytest.param(pax_header(pax_record("a", "b")) * 2000 + FILE, "chain", id="nested pax headers"),
        pytest.param(tar_entry("l", b"a", tarfile.GNUTYPE_LONGNAME) * 2000 + FILE, "chain", id="long names"),
        pytest.param(pax_header(pax_record("size", "-512")) + FILE, "not a number", id="negative pax size"),
        pytest.param(tar_entry("demo-1.0/a", size=-512), "backwards", id="negative size"),
        pytest.param(tar_entry("demo-1.0/a", size=1 << 20), "end of data", id="data missing"),
        pytest.param(pax_header(pax_record("a", "b")), "whole tar", id="member missing"),
        pytest.param(b"x" * 512 + FILE, "whole tar", id="damaged header"),
        pytest.param(bytes(512) + FILE, "after the end", id="member after the end"),
    ],
)
def test_damaged_tar_headers_are_refused(check, project, blocks, words):
    run = check(sdist_with(project, blocks))
    assert run.rules["archive-corrupt"] == "error"
    assert words in run.only("archive-corrupt")["message"]


@pytest.mark.parametrize(
    "blocks",
    [
        pytest.param(tar_entry("pax", kind=tarfile.XHDTYPE, size=1 << 30), id="huge header"),
        pytest.param(pax_header(pax_record("GNU.sparse.size", 1 << 50)) + FILE, id="huge sparse file"),
        pytest.param(
            pax_header(pax_record("path", "a" * (4 << 20)), tarfile.XGLTYPE) + FILE * 20,
            id="one name for all",
        ),
    ],
)
def test_tar_headers_past_a_limit_are_refused(check, project, blocks):
    assert check(sdist_with(project, blocks)).rules["limit-exceeded"] == "error"


def old_sparse_entry():
    """Four stored bytes of 9,000, with its map continued in a second block."""
    header = bytearray(tar_entry("demo-1.0/holes", kind=tarfile.GNUTYPE_SPARSE, size=4))
    header[482:495] = b"\1%011o\0" % 9000
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header) + bytes(512) + b"text".ljust(512, b"\0")


def new_sparse_entry():
    fields = {"major": 1, "minor": 0, "name": "demo-1.0/holes", "realsize": 9000}
    records = b"".join(pax_record(f"GNU.sparse.{key}", value) for key, value in fields.items())
    return pax_header(records) + tar_entry("demo-1.0/GNUSparseFile.0/holes", b"%d\n" % 10**12)


@pytest.mark.parametrize("entry", [old_sparse_entry(), new_sparse_entry()], ids=["old", "new"])
def test_a_sparse_member_is_listed_without_reading_its_map(project, entry):
    (dist,) = scan_distributions([sdist_with(project, entry + FILE)])
    assert [member[:2] for member in dist.members[1:]] == [("demo-1.0/holes", 9000), ("demo-1.0/file", 4)]
    assert dist.irregularities == {Irregularity("sparse", "demo-1.0/holes")}


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_and_links_are_read_as_tarfile_writes_them(project, form):
    name = "demo-1.0/" + "é" * 40 + "/" + "b" * 90
    link = tarfile.TarInfo("demo-1.0/link")
    link.type, link.linkname = tarfile.LNKTYPE, "demo-1.0/a" if form == tarfile.USTAR_FORMAT else name
    file = tarfile.TarInfo(name)
    file.size = 600
    path = project / "demo-1.0.tar.gz"
    with tarfile.open(path, "w:gz", format=form, encoding="utf-8", pax_headers={"comment": "abc"}) as archive:
        archive.addfile(file, io.BytesIO(bytes(600)))
        archive.addfile(link)
    (dist,) = scan_distributions([path])
    assert [(each.name, each.size, each.link) for each in dist.members] == [
        (name, 600, ""),
        (link.name, 0, link.linkname),
    ]


@pytest.mark.parametrize("make", [make_wheel, make_sdist])
@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([f"Field-{number}: a" for number in range(40_000)], id="names"),
        pytest.param(["Platform: a"] * 60_000, id="fields"),
    ],
)
def test_metadata_with_endless_fields_is_refused(check, project, make, lines):
    assert check(make(project, {}, metadata=lines)).rules["limit-exceeded"] == "error"


def test_a_description_may_look_like_any_number_of_fields(check, project):
    text = "Content-Type: message/rfc822\n" + "".join(f"Word{number}: a\n" for number in range(1000))
    wheel = make_wheel(
        project, {"demo.py": ""}, metadata="Description-Content-Type: text/plain", description=text
    )
    assert check(wheel).status == 0


def test_metadata_of_nested_messages_is_refused(check, project):
    wheel = make_wheel(
        project, {}, metadata_text=lambda text: text + "Content-Type: message/rfc822\n\n" * 3000
    )
    assert "Content-Type" in said(check(wheel).only("dist-info-invalid"))


@pytest.mark.parametrize("row", ["a,,\n", "a,,\r", ",,"])
def test_a_record_of_endless_rows_or_cells_is_refused(check, project, row):
    wheel = make_wheel(project, {}, record_text=row * (2 * limits.MEMBERS.maximum + 2))
    assert check(wheel).rules["limit-exceeded"] == "error"


def test_entries_that_share_a_local_header_do_not_each_parse_it(check, project):
    entry = zipfile.ZipInfo("demo/a")
    entry.extra = struct.pack("<2H", 0x6666, 0) * 16_000
    path = make_wheel(project, {}, extra_entries=[(entry, "")])
    data = path.read_bytes()
    last, end = data.rindex(b"PK\1\2"), data.rindex(b"PK\5\6")
    copy = patched(data[last : last + 46], 30, "<H", 0) + b"demo/a"
    count, size = struct.unpack_from("<HI", data, end + 10)
    ending = patched(data[end:], 8, "<2HI", count + 20_000, count + 20_000, size + 20_000 * len(copy))
    path.write_bytes(data[:end] + copy * 20_000 + ending)
    assert any("overlap" in finding["message"] for finding in check(path).findings("archive-ambiguous"))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_bytes_behind_a_compressed_stream_are_noticed(check, project, method):
    path = make_wheel(project, {}, compression=method)
    with zipfile.ZipFile(path) as archive:
        last, start = archive.infolist()[-1], archive.start_dir
    data = patched(path.read_bytes(), last.header_offset + 18, "<I", last.compress_size + 4)
    data = patched(data, data.rindex(b"PK\1\2") + 20, "<I", last.compress_size + 4)
    data = patched(data, len(data) - 6, "<I", start + 4)
    path.write_bytes(data[:start] + b"more" + data[start:])
    assert "extra bytes" in said(check(path).only("archive-corrupt"))
