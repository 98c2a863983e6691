import pytest

from support.wheels import make_sdist, make_wheel

CODE = {"demo/__init__.py": ""}
LINUX, WINDOWS = {"tag": "py3-none-manylinux2014_x86_64"}, {"tag": "py3-none-win_amd64"}


@pytest.fixture
def release(check):
    def run(*wheels, options=()):
        for each in wheels:
            make_wheel("dist", CODE, **each)
        return check("dist", "--ignore", "pypi-*", *options)

    return run


def test_an_expected_wheel_must_be_there_unless_partial(release, configure):
    configure("""
        [[tool.wheelaudit.expect]]
        wheel = "*manylinux*"
        [[tool.wheelaudit.expect]]
        wheel = "*win_amd64*"
    """)
    finding = release(LINUX).only("release-incomplete")
    assert (finding["severity"], finding["file"]) == ("error", None)
    assert "*win_amd64*" in finding["message"]
    assert release(LINUX, options=["--partial"]).rules == {}
    assert release(LINUX, WINDOWS).rules == {}


def test_an_sdist_is_not_an_expected_wheel(check, configure):
    configure('[[tool.wheelaudit.expect]]\nwheel = "demo-*"')
    assert check(make_sdist("dist")).rules == {"release-incomplete": "error"}


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (WINDOWS | {"version": "0.9"}, "0.9 and 1.0"),
        ({"tag": "py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64"}, "share a tag"),
        (LINUX | {"version": "1.0.0"}, "share a tag"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--partial"]])
def test_a_mixed_release(release, other, words, options):
    result = release(LINUX, other, options=options)
    assert result.rules == {"release-mixed": "warning"}
    assert words in result.only("release-mixed")["message"]


def test_an_sdist_of_another_version(release):
    make_sdist("dist", version="0.9")
    assert release(LINUX).rules == {"release-mixed": "warning"}


@pytest.mark.parametrize(
    "other",
    [
        WINDOWS | {"version": "1.0.0"},
        LINUX | {"build": "2"},
        LINUX | {"version": "1.0+local"},
        LINUX | {"name": "plugin", "version": "3.0", "requires": ["demo"]},
    ],
)
def test_files_that_belong_together(release, other):
    assert release(LINUX, other).rules == {}


@pytest.mark.parametrize(("content", "rules"), [("", {}), ("changed = 1", {"release-mixed": "error"})])
def test_one_name_from_two_jobs(check, content, rules):
    make_wheel("jobs/one", CODE)
    make_wheel("jobs/two", {"demo/__init__.py": content})
    assert check("jobs").rules == rules


@pytest.mark.parametrize(
    ("declared", "line"),
    [
        ({"requires": ["numpy>=2"]}, "Requires-Dist: numpy>=2"),
        ({"requires_python": ">=3.10"}, "Requires-Python: >=3.10"),
        ({"metadata": "Provides-Extra: cuda"}, "Provides-Extra: cuda"),
    ],
)
def test_metadata_that_differs(release, declared, line):
    finding = release(LINUX | declared, WINDOWS).only("release-metadata-differs")
    details = dict(zip(finding["members"], finding["details"], strict=True))
    assert finding["severity"] == "warning"
    assert line in details["demo-1.0-py3-none-manylinux2014_x86_64.whl"]
    assert line not in details["demo-1.0-py3-none-win_amd64.whl"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"requires": ["a", "b"]}, {"requires": ["b", "a"]}),
        ({"requires": ["My_Lib[B,a] (<2,>=1)"]}, {"requires": ["my-lib[a,b]>=1,<2"]}),
        ({"requires": ["a ; os_name=='nt'"]}, {"requires": ['a; os_name == "nt"']}),
        ({"requires_python": ">=3.9, <4"}, {"requires_python": "<4,>=3.9"}),
        ({"metadata": "Provides-Extra: My_Extra"}, {"metadata": "Provides-Extra: my-extra"}),
        ({"metadata": "Summary: one"}, {"metadata": "Summary: another"}),
    ],
)
def test_spelling_is_no_difference(release, one, other):
    assert release(LINUX | one, WINDOWS | other).rules == {}
