"""`bundled-license`, `sbom-invalid`, and the bundled libraries in `show` and `diff`."""

import hashlib
import json

import pytest

from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel

LIBRARY = binary("elf/x86_64-plain.so")
READLINE = "demo.libs/libreadline-1a2b3c4d.so.8.2"
SBOM = "demo-1.0.dist-info/sboms/demo.json"


def bundling(members, **options):
    return make_wheel(adding={READLINE: LIBRARY} | members, platform=LINUX, **options)


def cyclonedx(*components):
    return json.dumps({"bomFormat": "CycloneDX", "components": components})


@pytest.mark.parametrize(
    ("member", "fixture", "platform", "words"),
    [
        (READLINE, "elf/x86_64-plain.so", LINUX, "readline: GPL"),
        ("demo/lib/libcudart.so.12", "elf/x86_64-plain.so", LINUX, "NVIDIA"),
        ("demo/.dylibs/libgsl.27.dylib", "macho/arm64-min11.0.dylib", MAC, "GSL: GPL"),
        (f"demo.libs/avcodec-61-{'0a' * 16}.dll", "pe/x64-plain.dll", WINDOWS, "FFmpeg: LGPL"),
    ],
)
def test_a_library_whose_licence_is_not_mentioned(check, member, fixture, platform, words):
    members = {member: binary(fixture), "demo-1.0.dist-info/licenses/LICENSE": "MIT, by NVIDIA and others"}
    finding = check(make_wheel(adding=members, platform=platform)).only("bundled-license")
    assert (finding["severity"], finding["members"]) == ("warning", [member])
    assert words in finding["details"][0]


@pytest.mark.parametrize(
    "members",
    [
        {"demo-1.0.dist-info/licenses/LICENSE": "This wheel bundles GNU Readline."},
        {"demo-1.0.dist-info/licenses/readline.txt": "GNU General Public License"},
        {"demo/THIRD_PARTY.txt": "Files: libreadline*.so".encode("utf-16")},
        {SBOM: cyclonedx({"name": "readline"})},
    ],
)
def test_a_mention_is_enough(check, members):
    assert check(bundling(members)).findings("bundled-license") == []


def test_code_is_no_licence_file(check):
    assert check(bundling({"demo/license.py": "import readline\n"})).findings("bundled-license")


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("demo", "demo.libs/libz-1a2b3c4d.so.1"),
        ("gsl", "demo/libgsl.so.27"),
        ("nvidia-cublas-cu12", "nvidia/cublas/lib/libcublas.so.12"),
    ],
)
def test_other_libraries_and_the_projects_own(check, name, member):
    wheel = make_wheel(adding={member: LIBRARY}, platform=LINUX, name=name)
    assert check(wheel).findings("bundled-license") == []


@pytest.mark.parametrize(
    "text",
    ['{"bomFormat": "CycloneDX", ', "", '{"spdxVersion": "SPDX-2.3", "files": 1}', "[" * 100_000],
    ids=len,
)
def test_an_sbom_that_cannot_be_read(check, wheelaudit, text):
    wheel = bundling({SBOM: text})
    assert check(wheel).verdicts("sbom-invalid") == [("warning", SBOM)]
    assert "libreadline 8.2" in wheelaudit("show", wheel).out


def test_an_sbom_that_is_too_large_to_read_is_noted(check):
    wheel = bundling({SBOM: cyclonedx().ljust(9 << 20)})
    assert check(wheel).verdicts("sbom-invalid") == [("note", SBOM)]


@pytest.mark.parametrize(
    "members",
    [
        {SBOM: '{"another": "format"}'},
        {SBOM: cyclonedx(1, {"name": 2, "hashes": [3], "licenses": {}})},
        {SBOM: cyclonedx().encode("utf-16")},
        {SBOM.replace(".json", ".spdx"): "SPDXVersion: SPDX-2.3\n"},
    ],
)
def test_other_formats_and_odd_fields_are_left_alone(check, members):
    assert check(bundling(members)).findings("sbom-invalid") == []


def cyclonedx_digest(data):
    hashes = [{"alg": "SHA-256", "content": hashlib.sha256(data).hexdigest().upper()}]
    return cyclonedx({"name": "readline", "components": [{"name": READLINE.split("/")[1], "hashes": hashes}]})


def spdx_digest(data):
    checksums = [{"algorithm": "SHA1", "checksumValue": hashlib.sha1(data).hexdigest()}]
    files = [{"fileName": f"./{READLINE}", "checksums": checksums}]
    return json.dumps({"spdxVersion": "SPDX-2.3", "files": files})


@pytest.mark.parametrize("sbom_of", [cyclonedx_digest, spdx_digest])
def test_the_digest_of_a_bundled_file(check, sbom_of):
    assert check(bundling({SBOM: sbom_of(LIBRARY)})).findings("sbom-invalid") == []
    assert check(bundling({SBOM: sbom_of(b"unpatched")})).verdicts("sbom-invalid") == [("warning", READLINE)]


def test_show_lists_each_library_under_its_own_name(wheelaudit):
    zlib = {"name": "zlib", "version": "1.3.1", "licenses": [{"license": {"id": "Zlib"}}]}
    members = dict.fromkeys(
        ["demo.libs/libz-0a1b2c3d.so.1", "demo.libs/libuv-0a1b2c3d.so", "demo/libown.so"], LIBRARY
    )
    wheel = bundling(members | {SBOM: cyclonedx(zlib)})
    libraries = wheelaudit("show", wheel, "--format", "json").json["files"][0]["bundled_libraries"]
    keys = ("name", "version", "version_source", "license", "license_source")
    assert [tuple(map(library.get, keys)) for library in libraries] == [
        ("libreadline", "8.2", "file", "GPL-3.0-or-later", "table"),
        ("libuv", None, None, None, None),
        ("libz", "1.3.1", "sbom", "Zlib", "sbom"),
    ]
    for command, form in (("show", "text"), ("show", "markdown"), ("check", "html")):
        shown = wheelaudit(command, wheel, "--format", form).out
        assert ("1.3.1" in shown, "GPL-3.0-or-later" in shown) == (True, True), form


def test_diff_follows_a_library_through_its_hashes(wheelaudit, project):
    old = {"demo.libs/libreadline-99999999.so.8.1": LIBRARY, "demo.libs/libuv-0a1b2c3d.so": LIBRARY}
    make_wheel(project / "old", adding=old, platform=LINUX, version="0.9")
    bundling({"demo.libs/libz-0a1b2c3d.so.1": LIBRARY}, folder="new")
    changes = wheelaudit("diff", "old", "new", "--format", "json").json["changes"]
    assert [change["text"] for change in changes if change["topic"] == "bundled"] == [
        "bundled libraries dropped: libuv",
        "bundled libraries added: libz",
        "bundled libraries change: libreadline 8.1 to 8.2",
    ]
