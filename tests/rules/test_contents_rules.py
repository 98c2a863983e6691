import pytest

from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel

JAVA_CLASS = bytes.fromhex("cafebabe00000034001d0a0006000f") + bytes(200)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5])
@pytest.mark.parametrize(
    ("fixture", "member", "platform"),
    [
        ("elf/x86_64-plain.so", "demo/libdemo.so.1", LINUX),
        ("elf/s390x-plain.so", "demo/libdemo.so", "manylinux_2_17_s390x"),
        ("macho/arm64-min11.0.dylib", "demo/libdemo.dylib", MAC),
        ("macho/universal2.dylib", "demo/libdemo.dylib", "macosx_11_0_universal2"),
        ("pe/x64-plain.dll", "demo/demo.dll", WINDOWS),
        ("pe/ext-abi3.pyd", "demo/demo.pyd", WINDOWS),
    ],
)
def test_truncated_or_empty_binary(check, fixture, member, platform, kept):
    data = binary(fixture)
    run = check(make_wheel(adding={member: data[: int(len(data) * kept)]}, platform=platform))
    assert run.verdicts("binary-unreadable") == [("error", member)]


def test_binaries_are_found_by_their_bytes(check):
    run = check(make_wheel(adding={"demo/model.dat": binary("elf/x86_64-plain.so")[:100]}, platform=LINUX))
    assert run.verdicts("binary-unreadable") == [("error", "demo/model.dat")]


def test_one_bad_binary_hides_no_other_finding(check):
    run = check(
        make_wheel(
            adding={"demo/a.so": b"\x7fELF", "demo/b.so": binary("elf/x86_64-execstack.so")}, platform=LINUX
        )
    )
    assert run.rules == {"binary-unreadable": "error", "executable-stack": "error"}


@pytest.mark.parametrize("platform", [LINUX, WINDOWS, MAC, "any"])
def test_files_that_only_resemble_libraries(check, platform):
    members = {
        "demo/libdemo.a": binary("elf/x86_64-archive.a"),
        "demo/helper.lib": binary("pe/helper.lib"),
        "demo/demo.o": binary("elf/x86_64-object.o"),
        "demo/libdemo.so.debug": binary("elf/x86_64-debug-only.debug"),
        "demo/libscript.so": "/* GNU ld script */\nINPUT(libdemo.so.1)\n",
        "demo/libdemo.la": "# libdemo.la - a libtool library file\ndlname='libdemo.so.1'\n",
        "demo/countries.txt": "MZ Mozambique\n" * 20,
        "demo/Demo.class": JAVA_CLASS,
    }
    assert check(make_wheel(adding=members, platform=platform)).rules == {}


@pytest.mark.parametrize(("linked", "severity"), [(True, "error"), (False, "warning")])
def test_symbolic_link_packed_as_text(check, linked, severity):
    members = {"demo/libmid.so.1": "libmid.so.1.2"}
    if linked:
        members["demo/top.so"] = binary("elf/top-rpath-origin.so")
    assert check(make_wheel(adding=members, platform=LINUX)).verdicts("binary-unreadable") == [
        (severity, "demo/libmid.so.1")
    ]


def test_empty_wheel(check, project):
    assert check(make_wheel(project, {})).rules == {"empty-wheel": "warning"}


@pytest.mark.parametrize("requires", [[], ["numpy"]])
def test_a_wheel_with_only_traces_of_its_package(check, project, requires):
    run = check(make_wheel(project, {"demo/py.typed": "", "pyproject.toml": ""}, requires=requires))
    assert "only demo/py.typed and pyproject.toml" in run.only("empty-wheel")["message"]


@pytest.mark.parametrize(
    "member",
    ["demo-stubs/__init__.pyi", "demo/table.json", "demo-1.0.data/scripts/tool", "demo.pth", "license.py"],
)
def test_stubs_data_and_scripts_are_content(check, project, member):
    assert check(make_wheel(project, {member: "", "demo/py.typed": ""})).rules == {}


def test_a_readme_is_content_only_of_a_meta_package(check, project):
    assert check(make_wheel(project, {"README.md": ""})).rules == {"empty-wheel": "warning"}
    assert check(make_wheel(project, {"README.md": ""}, requires=["demo-core"])).rules == {}


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("elf/x86_64-program-dynamic", LINUX),
        ("elf/x86_64-program-static-pie", LINUX),
        ("macho/arm64-program", MAC),
    ],
)
@pytest.mark.parametrize("member", ["demo/bin/tool", "demo-1.0.data/scripts/tool"])
def test_a_program_needs_its_execute_bit(check, fixture, platform, member):
    members = {member: binary(fixture)}
    assert check(make_wheel(adding=members, platform=platform)).verdicts("not-executable") == [
        ("warning", member)
    ]
    assert (
        check(make_wheel(adding=members, platform=platform, executable=[member])).verdicts("not-executable")
        == []
    )


@pytest.mark.parametrize(
    ("member", "fixture", "platform"),
    [
        ("demo/libdemo.so", "elf/x86_64-with-interpreter.so", LINUX),
        ("demo/tool.exe", "pe/x64-program.exe", WINDOWS),
        ("demo/mac/tool", "macho/arm64-program", LINUX),
        ("demo/tests/sample", "elf/x86_64-program-dynamic", LINUX),
    ],
)
def test_what_needs_no_execute_bit(check, member, fixture, platform):
    assert (
        check(make_wheel(adding={member: binary(fixture)}, platform=platform)).verdicts("not-executable")
        == []
    )


def test_a_wheel_may_set_the_execute_bit_itself(check):
    members = {"demo/tool": binary("elf/x86_64-program-dynamic"), "demo/run.py": "os.chmod(tool, 0o755)\n"}
    assert check(make_wheel(adding=members, platform=LINUX)).verdicts("not-executable") == [
        ("note", "demo/tool")
    ]


@pytest.mark.parametrize(
    "member",
    [
        "demo/__pycache__/a.cpython-312.pyc",
        ".git/config",
        "demo/.git/HEAD",
        ".env",
        "other-1.0-py3-none-any.whl",
        "tests/test_demo.py",
        "build/lib/demo/a.py",
        "docs/conf.py",
        "examples/first.txt",
        "demo/.pypirc",
    ],
)
def test_stray_file(check, member):
    assert check(make_wheel(adding={member: "text"})).verdicts("stray-file") == [("warning", member)]


@pytest.mark.parametrize(
    "member",
    [
        "demo.libs/notes.txt",
        "demo/.dylibs/notes.txt",
        "demo/tests/test_a.py",
        "demo/build/a.py",
        "demo/seeds/pip-1.0-py3-none-any.whl",
        "demo/template/.gitignore",
        "testing_tools/a.py",
        "demo/examples/a.py",
        "demo-1.0.data/scripts/tool",
    ],
)
def test_not_stray(check, member):
    assert check(make_wheel(adding={member: "text"})).rules == {}


def test_project_named_build_may_install_build(check, project):
    assert check(make_wheel(project, {"build/__init__.py": ""}, name="build")).rules == {}
