import gzip
import hashlib
import tarfile
import zipfile

import pytest

from support.damage import flipped, patched, rewrite
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import make_sdist, make_wheel, record_digest, write_zip

INFO = "demo-1.0.dist-info"
CODE = b"answer = 42\n"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


def with_row(row):
    """A wheel in which demo/a.py has this row in RECORD."""
    valid = f"demo/a.py,{record_digest(CODE)},{len(CODE)}"
    return make_wheel(adding={"demo/a.py": CODE}, record_text=lambda text: text.replace(valid, row))


def link(target, kind=tarfile.SYMTYPE):
    info = tarfile.TarInfo("demo-1.0/docs/link")
    info.type, info.linkname = kind, target
    return info, b""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:100] + data[150:], "missing"),
        (lambda data: b"<!DOCTYPE html><title>Not found</title>", "HTML page"),
        (lambda data: LFS_POINTER, "Git LFS pointer"),
        (gzip.compress, "gzip"),
    ],
)
def test_a_file_that_is_no_archive_is_named_for_what_it_is(check, change, words):
    run = check(rewrite(make_wheel(adding={"demo/a.py": CODE * 50}), change))
    assert run.rules == {"archive-corrupt": "error"}
    assert words in run.only("archive-corrupt")["message"]


@pytest.mark.parametrize("size", [100, 3_000_000], ids=["held in memory", "streamed"])
def test_bad_crc(check, size):
    path = make_wheel(adding={"demo/blob": b"MARK" + bytes(size)}, compression=zipfile.ZIP_STORED)
    run = check(rewrite(path, lambda data: flipped(data, data.index(b"MARK"))))
    assert run.verdicts("archive-corrupt") == [("error", "demo/blob")]
    assert not run.findings("record-mismatch")


@pytest.mark.parametrize(
    "options",
    [
        {"zip64": True},
        {"compression": zipfile.ZIP_STORED},
        {"extra_entries": [("demo/", ""), ("demo/e/", "")]},
    ],
    ids=["zip64", "stored", "folder entries"],
)
def test_other_forms_of_zip_pass(check, project, options):
    assert check(make_wheel(project, {"demo/a.py": CODE}, **options)).rules == {}


def test_duplicate_names(check):
    run = check(make_wheel(adding={"demo/a.py": CODE}, extra_entries=[("demo/a.py", CODE)]))
    assert run.verdicts("archive-ambiguous") == [("error", "demo/a.py")]


def test_two_members_installed_to_one_place(check):
    twin = "demo-1.0.data/purelib/demo/a.py"
    run = check(make_wheel(adding={"demo/a.py": CODE, twin: ""}))
    assert run.verdicts("archive-ambiguous") == [("error", twin, "demo/a.py")]


def test_a_file_with_a_folders_name(check):
    run = check(make_wheel(adding={"demo/a": "", "demo/a/b/c.py": ""}))
    assert run.verdicts("archive-ambiguous") == [("error", "demo/a")]


@pytest.mark.parametrize("offset", [14, 22, 30], ids=["crc", "size", "name"])
def test_local_header_differs_from_the_directory(check, offset):
    run = check(rewrite(make_wheel(), lambda data: flipped(data, offset)))
    assert run.verdicts("archive-ambiguous") == [("error", "demo/__init__.py")]


def test_overlapping_members(check):
    def share_one_stream(data):
        entry = data.rindex(b"PK\1\2", 0, data.rindex(b"demo/b.py"))
        return patched(data, entry + 42, "<I", data.index(b"demo/a.py") - 30)

    run = check(rewrite(make_wheel(adding={"demo/a.py": CODE, "demo/b.py": CODE}), share_one_stream))
    assert ("error", True) in [
        (f["severity"], "overlap" in f["message"]) for f in run.findings("archive-ambiguous")
    ]


@pytest.mark.parametrize(("before", "after", "word"), [(b"junk", b"", "before"), (b"", b"junk", "after")])
def test_bytes_outside_the_archive(check, before, after, word):
    finding = check(rewrite(make_wheel(), lambda data: before + data + after)).only("archive-ambiguous")
    assert finding["severity"] == "error"
    assert f"4 bytes {word}" in finding["message"]


@pytest.mark.parametrize(
    ("platform", "severity"), [(WINDOWS, "error"), (MAC, "error"), (LINUX, "warning"), ("any", "warning")]
)
def test_names_equal_but_for_case(check, platform, severity):
    run = check(make_wheel(adding={"demo/Util.py": "", "demo/util.py": ""}, platform=platform))
    assert run.verdicts("archive-ambiguous") == [(severity, "demo/Util.py", "demo/util.py")]


def test_a_file_and_a_folder_equal_but_for_case(check):
    run = check(make_wheel(adding={"demo/LICENSE": "", "demo/license/__init__.py": ""}, platform=MAC))
    assert run.verdicts("archive-ambiguous") == [("error", "demo/LICENSE")]


@pytest.mark.parametrize(
    "name",
    [
        "../up.py",
        "demo/../../up.py",
        "/etc/demo",
        "C:/demo.py",
        "c:demo.py",
        "demo/a\x1b.py",
        "demo/a\x9b.py",
    ],
    ids=ascii,
)
def test_unsafe_path(check, name):
    assert check(make_wheel(adding={name: ""})).verdicts("unsafe-path") == [("error", name)]


@pytest.mark.parametrize(
    "name", ["demo/café.txt", "demo/two words.txt", "demo/a,b.txt", "demo/a..b", "demo/..c"]
)
def test_unusual_names_are_safe(check, name):
    assert check(make_wheel(adding={name: "text"})).rules == {}


@pytest.mark.parametrize(
    "entry",
    [
        link("../../outside"),
        link("/etc/hosts"),
        link("other/file", tarfile.LNKTYPE),
        link("", tarfile.FIFOTYPE),
    ],
)
def test_sdist_entries_that_leave_the_tree(check, project, entry):
    run = check(make_sdist(project, extra_entries=[entry]))
    assert run.verdicts("unsafe-path") == [("error", "demo-1.0/docs/link")]


@pytest.mark.parametrize("entry", [link("../pyproject.toml"), link("demo-1.0/PKG-INFO", tarfile.LNKTYPE)])
def test_sdist_links_within_the_tree(check, project, entry):
    assert not check(make_sdist(project, extra_entries=[entry])).findings("unsafe-path")


def test_no_dist_info(check, project):
    run = check(write_zip(project / "demo-1.0-py3-none-any.whl", [("demo/a.py", CODE)]))
    assert run.verdicts("dist-info-invalid") == [("error",)]
    assert "no .dist-info" in run.only("dist-info-invalid")["message"]


def test_several_dist_infos(check):
    finding = check(make_wheel(adding={"other-2.0.dist-info/METADATA": "Name: other\n"})).only(
        "dist-info-invalid"
    )
    assert finding["severity"] == "error"
    assert "other-2.0.dist-info" in finding["message"]


@pytest.mark.parametrize("content", [None, b"\xff\xfe\0\1"], ids=["absent", "not text"])
@pytest.mark.parametrize("name", ["RECORD", "WHEEL", "METADATA"])
def test_metadata_file_cannot_be_used(check, name, content):
    run = check(make_wheel(after_record={f"{INFO}/{name}": content}))
    assert run.verdicts("dist-info-invalid") == [("error", f"{INFO}/{name}")]


def test_unknown_data_folder(check):
    member = "demo-1.0.data/lib/a.txt"
    assert check(make_wheel(adding={member: ""})).verdicts("dist-info-invalid") == [("error", member)]


def test_dist_info_as_tools_write_it(check):
    def crlf(text):
        return text.replace("\n", "\r\n")

    path = make_wheel(
        adding={
            "demo/_vendor/six-1.0.dist-info/METADATA": "Name: six\n",
            "demo/_vendor/six-1.0.dist-info/RECORD": "",
        },
        platform=LINUX,
        wheel_text=lambda text: crlf(text).replace("false", "False"),
        metadata_text=crlf,
        record_text=crlf,
    )
    assert check(path).rules == {}


@pytest.mark.parametrize(
    "options",
    [
        {"filename": "demo.whl"},
        {"filename": "demo-one-py3-none-any.whl"},
        {"filename": "demo-1.0-py3-none-any (1).whl"},
        {"filename": "other-1.0-py3-none-any.whl"},
        {"filename": "demo-1.1-py3-none-any.whl"},
        {"dist_info": "other-1.0.dist-info"},
        {"dist_info": "demo-1.1.dist-info"},
        {"metadata_text": lambda text: text.replace("demo", "other")},
        {"metadata_text": lambda text: text.replace("1.0", "1.0+cpu")},
    ],
)
def test_name_mismatch(check, options):
    assert check(make_wheel(**options)).rules.get("name-mismatch") == "error"


@pytest.mark.parametrize(
    "options",
    [
        {"name": "My.Demo-Lib"},
        {"name": "my-demo", "dist_info": "My.Demo-1.0.dist-info"},
        {"dist_info": "demo-1.0.0.dist-info"},
        {"version": "1.0rc1", "metadata_text": lambda text: text.replace("1.0rc1", "1.0-RC.1")},
    ],
)
def test_differences_that_normalise_away(check, options):
    assert not check(make_wheel(**options)).findings("name-mismatch")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"demo/a.py": CODE.upper()}, "differs from RECORD"),
        ({"demo/a.py": CODE * 2}, "differs from RECORD"),
        ({"demo/new.py": ""}, "not in RECORD"),
        ({"demo/a.py": None}, "not in the wheel"),
    ],
)
def test_changes_after_record(check, changes, words):
    run = check(make_wheel(adding={"demo/a.py": CODE}, after_record=changes))
    assert run.verdicts("record-mismatch") == [("error", *changes)]
    assert words in run.only("record-mismatch")["message"]


@pytest.mark.parametrize(
    "row",
    [
        f"demo/a.py,{record_digest(CODE)},1",
        f"demo/a.py,{record_digest(b'', 'sha512')},{len(CODE)}",
        "demo/a.py,,",
    ],
)
def test_wrong_row(check, row):
    assert check(with_row(row)).verdicts("record-mismatch") == [("error", "demo/a.py")]


@pytest.mark.parametrize("name", ["RECORD.jws", "RECORD.p7s"])
def test_signatures_of_record_need_no_row(check, name):
    assert check(make_wheel(after_record={f"{INFO}/{name}": "signature"})).rules == {}


@pytest.mark.parametrize(
    "digest",
    [
        record_digest(CODE, "md5"),
        record_digest(CODE, "sha1"),
        record_digest(CODE) + "=",
        "sha256=" + hashlib.sha256(CODE).hexdigest(),
    ],
)
def test_malformed_digest(check, digest):
    run = check(with_row(f"demo/a.py,{digest},{len(CODE)}"))
    assert run.verdicts("record-malformed") == [("error", "demo/a.py")]
    assert not run.findings("record-mismatch")


@pytest.mark.parametrize("row", ["\n", "demo/b.py,12\n"], ids=["blank", "short"])
def test_misshapen_row(check, row):
    run = check(make_wheel(record_text=lambda text: row + text))
    assert run.verdicts("record-malformed") == [("error", f"{INFO}/RECORD")]


@pytest.mark.parametrize("algorithm", ["sha384", "sha512"])
def test_stronger_digests_pass(check, algorithm):
    assert check(with_row(f"demo/a.py,{record_digest(CODE, algorithm)},{len(CODE)}")).rules == {}


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("Root-Is-Purelib: True\n", {}),
        ("", {"dist-info-invalid": "warning"}),
        ("Root-Is-Purelib: yes\n", {"dist-info-invalid": "warning"}),
    ],
)
def test_root_is_purelib(check, line, rules):
    assert (
        check(make_wheel(wheel_text=lambda text: text.replace("Root-Is-Purelib: true\n", line))).rules
        == rules
    )


def test_a_repeated_path_in_an_sdist_is_a_warning(check):
    sdist = make_sdist(".", {"a.py": ""}, extra_entries=[("demo-1.0/a.py", "")])
    (finding,) = [finding for finding in check(sdist).json["findings"] if "same path" in finding["message"]]
    assert finding["severity"] == "warning"
