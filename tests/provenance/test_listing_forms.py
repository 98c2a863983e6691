import json
import random
from pathlib import Path

import pytest

from support.digests import change_a_byte, pasted_table, sha256, shown_size
from support.wheels import write_zip


def lines(form, head=""):
    def write(paths):
        cells = (
            {
                "d": sha256(p),
                "D": sha256(p).upper(),
                "n": p.name,
                "a": p.stem,
                "s": shown_size(p.stat().st_size),
            }
            for p in paths
        )
        return head + "".join(form.format(**fields) + "\n" for fields in cells)

    return write


def page(paths, total=None):
    rows = [
        {"id": 7, "name": p.stem, "size_in_bytes": p.stat().st_size, "digest": f"sha256:{sha256(p)}"}
        for p in paths
    ]
    return {"total_count": total or len(rows), "artifacts": rows}


FORMS = {
    "gnu": lines("{d}  {n}"),
    "gnu-binary": lines("{d} *{n}"),
    "gnu-folders": lines("{D}  ./out/dist/{n}"),
    "gnu-backslashes": lines("{d}  out\\dist\\{n}"),
    "gnu-escaped": lines("\\{d}  out\\\\{n}"),
    "gnu-title": lines("{d}  {n}\n", f"Checksums of commit {'3f' * 20}\n=========\n\n# a comment\n"),
    "bsd": lines("SHA256 (dist/{n}) = {d}", "SHA256: 3 files, 12 MB\n"),
    "openssl": lines("SHA2-256({n})= {d}"),
    "powershell-csv": lines('"SHA256","{D}","C:\\a, b\\{n}"', '#TYPE FileHash\n"Algorithm","Hash","Path"\n'),
    "spreadsheet-csv": lines("{n};{D}\n;", "Release;\nPath;Hash\n"),
    "powershell-screen": lines("SHA256   {D}   D:\\{n}", "\nAlgorithm  Hash  Path\n---------  ----  ----\n"),
    "powershell-json": lambda paths: json.dumps([{"Hash": sha256(p), "Path": str(p)} for p in paths]),
    "json": lambda paths: json.dumps(page(paths), indent=2),
    "json-title": lambda paths: f"Run 12\n```json\n{json.dumps(page(paths))}\n```\n",
    "json-pages": lambda paths: "".join(json.dumps(page([p], len(paths))) for p in paths),
    "json-slurped": lambda paths: json.dumps([page([p], len(paths)) for p in paths]),
    "json-lines": lambda paths: "\n".join(map(json.dumps, page(paths)["artifacts"])),
    "table": pasted_table,
    "table-tabs": lines("{a}\t{s}\tsha256:{D}\t", "Run 12\nArtifacts\nName\tSize\tDigest\n"),
    "table-spaces": lines("{a} Expired {s} sha256:{d}", "Name Size Digest\n"),
    "table-markdown": lines(
        "| [{a}](link) | {s} | `sha256:{d}` |", "| Name | Size | Digest |\n|:--|--|--|\n"
    ),
    "table-csv": lines('"{a}","{s}","sha256:{d}"', '"Name","Size","Digest"\n'),
    "table-escaped": lambda paths: pasted_table(paths).replace("_", "\\_"),
    "table-decimal-comma": lambda paths: pasted_table(paths).replace("1.3", "1,3"),
    "table-twice": lambda paths: pasted_table(paths) * 2,
}


@pytest.fixture
def zips(project):
    sizes = {"artifacts": 200, "cuda_12.6.3": 1250, "wheel é (x64) 2": 23_400}
    noise = random.Random(1).randbytes
    return [write_zip(Path("zips", f"{name}.zip"), [("a", noise(size))]) for name, size in sizes.items()]


@pytest.fixture
def verify(wheelaudit):
    def run(listing, *options, folder="zips"):
        Path("listing").write_bytes(listing.encode() if isinstance(listing, str) else listing)
        return wheelaudit("verify", folder, "--digests", "listing", *options, "--format", "json")

    return run


@pytest.mark.parametrize("form", FORMS)
def test_each_form_confirms_and_catches(zips, verify, form):
    listing = FORMS[form](zips)
    result = verify(listing)
    assert result.status == 0, result.out + result.err
    change_a_byte(zips[1])
    zips[0].unlink()
    result = verify(listing)
    assert result.only("digest-mismatch")["file"] == zips[1].name
    (absent,) = result.only("digest-missing")["members"]
    assert absent.removesuffix(".zip").endswith("artifacts")


@pytest.mark.parametrize("form", ["gnu-title", "powershell-csv", "json", "table"])
@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        ("\ufeff", "utf-8", "\r\n"),
        ("\ufeff", "utf-16-le", "\r\n"),
        ("\ufeff", "utf-16-be", "\n"),
        ("", "utf-16-le", "\r\n"),
        ("", "cp1252", "\r\n\r\n"),
        ("", "utf-8", "\r"),
    ],
)
def test_encodings_and_line_ends(zips, verify, form, mark, encoding, newline):
    result = verify((mark + FORMS[form](zips).replace("\n", newline)).encode(encoding))
    assert (result.status, len(result.json["files"])) == (0, 3)


A, B = "a" * 64, "b" * 64


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        ("", "listing lists no digests"),
        ("Only a title\n\n", "listing lists no digests"),
        ('{"total_count": 0, "artifacts": []}', "listing lists no digests"),
        (b"PK\3\4\0\0\0", "not a text file"),
        (f"{A}  a.zip\nrubbish\n", "listing:2"),
        (f"{A[:20]}  a.zip\n", "listing:1"),
        (f"{A[:63]}  a.zip\n", "listing:1: expected a SHA-256"),
        (f"{A}\n", "listing:1"),
        (f"\n{A[:32]}  a.zip\n", "listing:2: expected a SHA-256 of 64 hex digits, not an MD5"),
        (f"SHA512 (a.zip) = {A * 2}\n", "not a SHA-512"),
        (f"{A}  a.zip\n\n{B}  ./a.zip\n", "listing:3 gives a.zip another digest than listing:1"),
        (f"{A}  x/demo-1.0.tar.gz\n{B}  y/demo-1.0.tar.gz\n", "listing:2"),
        (f"Hash,Path\n{A},a.zip\n{B}\n", "listing:3"),
        ("Hash,Path\n,a.zip\n", "listing:2"),
        ('{"artifacts": [\n{"name": ', "listing:2: not valid JSON"),
        ('{"message": "Bad credentials"}', "Bad credentials"),
        ("[" * 100_000, "nested too deeply"),
        (f"a\t1 KB\tsha256:{A[:12]}\n", "listing:1"),
        (f"a\t1 KB\tsha256:{A}\nb\n", "listing:2: 'b' has no size and digest"),
        (f"a\t1 KB\tsha256:{A}\n2 KB\tsha256:{B}\n", "listing:2"),
        (f"a\t1 KB\tsha256:{A}\na\t1 KB\tsha256:{B}\n", "listing:2 gives a another digest"),
        (f"a\t1 KB\tsha256:{A}\na\t2 KB\tsha256:{A}\n", "listing:2 gives a another size"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_bad_listing_is_refused_with_its_line(zips, verify, listing, words):
    result = verify(listing)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_a_missing_page_is_refused_unless_partial(zips, verify):
    listing = json.dumps(page(zips, total=35))
    result = verify(listing)
    assert result.status == 2
    assert "3 of 35" in result.err
    assert verify(listing, "--partial").status == 0


@pytest.mark.parametrize(
    ("size", "shown", "status"),
    [
        (1024, "1 KB", 0),
        (1000, "1000 Bytes", 0),
        (110_900, "108 KB", 0),
        (108_000, "108 KB", 1),
        (1_048_576, "1 MB", 0),
        (1_100_000, "1 MB", 1),
        (512, "513 Bytes", 1),
    ],
)
def test_shown_sizes_are_rounded_and_count_in_1024s(verify, size, shown, status):
    Path("lib.zip").write_bytes(bytes(size))
    result = verify(f"lib\t{shown}\tsha256:{sha256(Path('lib.zip'))}", folder="lib.zip")
    assert (result.status, list(result.rules)) == (status, ["digest-mismatch"] * status)


def test_sizes_in_json_are_exact(zips, verify):
    listing = page(zips)
    listing["artifacts"][2]["size_in_bytes"] += 1
    assert verify(json.dumps(listing)).only("digest-mismatch")["file"] == zips[2].name


def test_an_artifact_without_a_digest_is_not_confirmed(zips, verify):
    listing = page(zips)
    listing["artifacts"][0]["digest"] = None
    result = verify(json.dumps(listing))
    assert result.status == 1
    assert "no digest" in result.only("digest-missing")["message"]


def test_an_artifact_that_was_not_zipped_has_its_own_digest(verify):
    path = write_zip(Path("raw/demo-1.0-py3-none-any.whl"), [("a", "")])
    assert verify(lines("{n}\t{s}\tsha256:{d}")([path]), folder="raw").status == 0


def test_a_listing_of_a_tree_is_compared_with_the_whole_tree(verify):
    paths = [write_zip(Path("jobs", job, "out/lib.so"), [(job, "")]) for job in ("linux", "macos")]
    listing = "".join(f"{sha256(path)}  {path}\n" for path in paths)
    assert verify(listing, folder="jobs").status == 0
    Path("jobs/macos/out/extra.so").touch()
    change_a_byte(paths[0])
    assert verify(listing, folder="jobs").rules == {"digest-mismatch": "error", "digest-missing": "error"}


def test_folders_tell_files_of_one_name_apart(verify):
    one, two = (write_zip(Path("jobs", job, "lib.zip"), [(job, "")]) for job in ("linux", "windows"))
    assert verify(f"{sha256(one)}  linux/lib.zip\n{sha256(two)}  windows/lib.zip", folder="jobs").status == 0
    swapped = verify(f"{sha256(two)}  linux/lib.zip\n{sha256(one)}  windows/lib.zip", folder="jobs")
    assert len(swapped.findings("digest-mismatch")) == 2


def test_many_changed_files_of_one_name_give_a_few_findings_each(wheelaudit):
    count = 50
    files = [Path(f"here{number}/lib.so") for number in range(count)]
    for file in files:
        file.parent.mkdir()
        file.write_text(str(file))
    Path("sums.txt").write_text("".join(f"{number:064x}  job{number}/lib.so\n" for number in range(count)))
    findings = wheelaudit("verify", *files, "--digests", "sums.txt", "--format", "json").json["findings"]
    assert {finding["rule"] for finding in findings} == {"digest-mismatch"}
    assert count <= len(findings) <= 4 * count
