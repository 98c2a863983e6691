import re
from unittest import mock

import pytest
from email_validator import validate_email
from hypothesis import given
from hypothesis import strategies as st
from twine.package import PackageFile

from support.wheels import make_sdist, make_wheel
from wheelaudit.rules import pypi_metadata

CODE = {"demo/__init__.py": ""}
BROKEN_RST = "Title\n=====\n\nAn `unclosed link\n"


def at(version, lines=""):
    return {"metadata": lines, "metadata_text": lambda text: text.replace("2.4", version, 1)}


@pytest.fixture
def both(check):
    """Check a wheel and an sdist with this metadata, and return the findings, which must agree."""

    def run(case, *options):
        arguments = {"metadata": case} if isinstance(case, str) else case
        files = make_wheel("dist", CODE, **arguments), make_sdist("dist", **arguments)
        findings = check("dist", *options).json["findings"]
        wheel, sdist = (
            [
                (finding["rule"], finding["severity"], finding["message"])
                for finding in findings
                if finding["file"] == file.name
            ]
            for file in files
        )
        assert wheel == sdist
        return wheel

    return run


REFUSED = [
    (at("2.0"), "Metadata-Version 2.0"),
    (at("2.6"), "Metadata-Version 2.6"),
    ({"metadata_text": "Name: demo\nVersion: 1.0\n"}, "metadata-version"),
    (at("1.0", "Classifier: Typing :: Typed"), "classifier"),
    (at("1.0", "Download-URL: https://example.org"), "download-url"),
    (at("1.1", "Requires-Python: >=3"), "requires-python"),
    (at("1.1", "Maintainer: Someone"), "maintainer"),
    (at("1.2", "Provides-Extra: gpu"), "provides-extra"),
    (at("2.1", "Dynamic: Summary"), "dynamic"),
    (at("2.3", "License-Expression: MIT"), "license-expression"),
    ("Import-Name: demo", "import-name"),
    ("Summary: one\nSummary: two", "summary"),
    ("Favourite-Colour: blue", "favourite-colour"),
    ("Provides-Extra: -gpu", "provides-extra"),
    ({"version": "1.0+cu128"}, "local version +cu128"),
    (f"Summary: {'x' * 513}", "512"),
    ("Summary: one\n two", "summary"),
    ("Description-Content-Type: text/html", "'text/markdown', 'text/plain' or 'text/x-rst'"),
    ("Description-Content-Type: text/plain; charset=latin-1", "UTF-8"),
    ("Description-Content-Type: text/markdown; variant=Other", "variant"),
    ({"description": BROKEN_RST}, "line 4"),
    ({"description": BROKEN_RST, "metadata": "Description-Content-Type: text/x-rst"}, "does not render"),
    ({"description": "Text\n\n.. include:: pyproject.toml\n"}, "does not render"),
    ("Description: Title\n        =====\n        \n        Text", "does not render"),
    ("Classifier: Typing :: Typd", "Typing :: Typed"),
    ("Classifier: Private :: Do Not Upload", "Private :: Do Not Upload"),
    ("Classifier: Natural Language :: Ukranian", "deprecated"),
    ("Classifier: Typing :: Typed\nClassifier: ", "classifier ''"),
    ("Classifier: UNKNOWN\nClassifier: Typing :: Typed", "classifier 'UNKNOWN'"),
    ("Provides-Extra: ", "provides-extra"),
    ("Dynamic: ", "dynamic"),
    ("Description-Content-Type: UNKNOWN", "'UNKNOWN' is not a valid content type"),
    ("Description-Content-Type: ", "description-content-type"),
    ("Requires-Python: UNKNOWN", "requires-python"),
    (at("1.0", "Download-URL: UNKNOWN"), "download-url"),
    ({"name": "UNKNOWN"}, "no name"),
    ({"description": "\n"}, "blank"),
    ({"description": " \n", "metadata": "Description-Content-Type: text/markdown"}, "blank"),
    ({"description": "\n", "metadata": "Description-Content-Type: text/x-rst"}, "blank"),
    ("Project-URL: Bugs, https://example.org/i?label[]=bug", "http or https"),
    ("Project-URL: Bugs, https://example.org/a[1]", "http or https"),
    ("Project-URL: Bugs, ", "http or https"),
    ("Requires-Dist: lib @ https://example.org/lib.whl", "by URL"),
    ("Requires-Dist: lib @ git+https://example.org/lib ; extra == 'dev'", "by URL"),
    ("Provides-Dist: lib @ https://example.org/lib.whl", "by URL"),
    ("Obsoletes-Dist: two words", "not a valid requirement"),
    ("Requires-Python: 3.9+", "requires-python"),
    ("Author-email: nobody", "e-mail"),
    ("Maintainer-email: Team <team@localhost>", "e-mail"),
    ("Home-page: example.org", "http or https"),
    ("Download-URL: ftp://example.org/demo", "http or https"),
    ("Project-URL: Source, git@example.org:demo", "http or https"),
    (f"Project-URL: {'x' * 33}, https://example.org", "32"),
    ("Project-URL: , https://example.org", "32"),
    ("Project-URL: A, https://example.org\nProject-URL: A, https://example.org/a", "project-url"),
    ("License: MIT\nLicense-Expression: MIT", "both"),
    ("License-Expression: MIT-ish", "license-expression"),
    ("License-File: LICENSE", "absent"),
    *(
        (f"Dynamic: {field}", "dynamic")
        for field in ("Name", "Version", "Metadata-Version", "Dynamic", "Hue")
    ),
    *(
        (at("2.5", f"Import-Name: {name}"), "import-name")
        for name in ("my-lib", "demo.class", "demo; public")
    ),
    (at("2.5", "Import-Namespace: 1st"), "import-namespace"),
]
ACCEPTED = [
    *(at(version) for version in ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.5")),
    "Home-page: UNKNOWN\nAuthor-email: UNKNOWN\nClassifier: UNKNOWN\nDownload-URL: \nPlatform: UNKNOWN",
    "Classifier: \nLicense: \nLicense-Expression: MIT",
    {"description": "UNKNOWN\n\n"},
    {"description": "\n", "metadata": "Description-Content-Type: text/plain"},
    "Project-URL: Source, https://example.org:user/demo.git",
    "Project-URL: Docs, HTTPS://example.org/a page/é?q=is:open#[1]",
    at("2.5", "Import-Name: demo; private"),
    {"version": "1!2.0rc1.post2.dev3"},
    f"Summary: {'x' * 512}",
    {"description": "Title\n=====\n\nText\n\n.. code-block:: python\n\n    pass\n"},
    {"description": BROKEN_RST, "metadata": "Description-Content-Type: text/markdown; variant=CommonMark"},
    {"description": BROKEN_RST, "metadata": "Description-Content-Type: text/plain; charset=UTF-8"},
    "Classifier: Typing :: Typed\nProvides-Extra: My.gpu_2\nRequires-Python: >=3.9,!=3.10.*",
    "Requires-Dist: lib[a] (>=1) ; platform_version == 'a@b'",
    "Provides-Dist: other\nObsoletes-Dist: older<2",
    "Author-email: Zoë <zoe@example.org>\nMaintainer-email: a@example.org, b@example.org",
    f"Home-page: http://example.org\nProject-URL: {'x' * 32}, https://example.org:8443/a,b?c#d",
    "License-Expression: (MIT OR Apache-2.0) AND LicenseRef-Own\nDynamic: license-file",
]


@pytest.mark.parametrize(("case", "words"), REFUSED, ids=[words for _, words in REFUSED])
def test_refused(both, case, words):
    ((rule, severity, message),) = both(case)
    assert (rule, severity) == ("pypi-metadata", "error")
    assert words.lower() in message.lower()


@pytest.mark.parametrize("case", ACCEPTED, ids=range(len(ACCEPTED)))
def test_accepted(both, case):
    assert both(case) == []


@pytest.mark.parametrize("case", ACCEPTED, ids=range(len(ACCEPTED)))
def test_twine_sends_what_is_accepted(case):
    arguments = {"metadata": case} if isinstance(case, str) else case
    wheel = make_wheel("dist", CODE, **arguments)
    assert PackageFile.from_filename(str(wheel), comment=None).safe_name == "demo"


@given(st.from_regex(pypi_metadata._PLAIN_URL, fullmatch=True))
def test_an_address_that_looks_plain_is_valid_by_pypis_library(url):
    with mock.patch.object(pypi_metadata, "_PLAIN_URL", re.compile("")):
        assert pypi_metadata._is_web_address(url)


@given(st.from_regex(pypi_metadata._PLAIN_EMAIL, fullmatch=True))
def test_an_email_address_that_looks_plain_is_valid_by_pypis_library(address):
    assert validate_email(address, check_deliverability=False).original == address


def test_a_private_index_takes_local_versions(both):
    assert both({"version": "1.0+local"}, "--ignore", "pypi-*") == []


def test_a_description_too_long_to_render_is_not_passed_in_silence(both):
    ((_, severity, message),) = both({"description": "word " * 200_001})
    assert severity == "warning"
    assert "not rendered" in message


def test_license_file_below_2_4_is_a_note(both):
    ((rule, severity, message),) = both(at("2.1", "License-File: ../absent"))
    assert (rule, severity) == ("pypi-metadata", "note")
    assert "twine drops" in message


@pytest.mark.parametrize("path", ["../LICENSE", "/LICENSE", "LICEN*", "docs\\LICENSE", "./LICENSE"])
def test_license_paths_are_plain(both, path):
    assert any("license-file" in message for _, _, message in both(f"License-File: {path}"))


@pytest.mark.parametrize(("folder", "status"), [("licenses/docs", 0), ("docs", 1), ("licenses", 1)])
def test_where_a_wheel_keeps_its_licences(check, folder, status):
    members = CODE | {f"demo-1.0.dist-info/{folder}/COPYING": "text"}
    assert check(make_wheel("dist", members, metadata="License-File: docs/COPYING")).status == status


@pytest.mark.parametrize(("folder", "status"), [("docs", 0), ("licenses/docs", 1)])
def test_where_an_sdist_keeps_its_licences(check, folder, status):
    sdist = make_sdist("dist", {f"{folder}/COPYING": "text"}, metadata="License-File: docs/COPYING")
    assert check(sdist).status == status


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        (b"[console_scripts]\nmy-tool.2 = not checked %\nMy-Tool.2 = a:b\n[plugins]\nany name: x = a:b\n", 0),
        (b"", 0),
        (b"[console_scripts]\nmy tool = a:b\n", 1),
        (b"[gui_scripts]\n../tool = a:b\n", 1),
        (b"[console_scripts]\ntool: a\n", 1),
        (b"[a]\nx = 1\nx = 2\n", 1),
        (b"[a]\n[a]\n", 1),
        (b"tool = a:b\n", 1),
        (b"[a]\nx = \xff\n", 1),
    ],
)
def test_entry_points(check, text, refused):
    name = "demo-1.0.dist-info/entry_points.txt"
    findings = check(make_wheel("dist", CODE | {name: text}), "--ignore", "entry-point-broken").json[
        "findings"
    ]
    assert [(finding["rule"], finding["members"]) for finding in findings] == [
        ("pypi-metadata", [name])
    ] * refused
