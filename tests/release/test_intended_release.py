"""Whether this is the release that was meant, by its own metadata, its sdist, its dependencies and its baseline."""

import random

import pytest

import wheelaudit as api
from support.gpu_libraries import cuda_library, cuda_variants
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_sdist, make_wheel

PACKAGE = {"demo/__init__.py": "def main():\n    pass\n"}
# The second keeps small changes from moving the size.
BASE = PACKAGE | {"demo/data.bin": random.Random(0).randbytes(20_000)}
CORE = {"core/__init__.py": "A = 1\n"}


def old(members=BASE, **options):
    return make_wheel("old", members, **{"version": "0.9"} | options)


def new(members=BASE, **options):
    return make_wheel("dist", members, **options)


@pytest.fixture
def against_baseline(check):
    return lambda *arguments: check("dist", "--baseline", "old", *arguments)


def test_a_requirement_does_not_excuse_an_empty_wheel(check):
    assert check(new({}, requires=["numpy"])).rules == {"empty-wheel": "warning"}


@pytest.mark.parametrize("root", ["", "src/"])
def test_empty_although_the_sdist_has_code(check, root):
    new({}, requires=["numpy"])
    make_sdist("dist", {f"{root}demo/__init__.py": ""}, requires=["numpy"])
    assert check("dist").rules == {"empty-wheel": "error"}


def test_empty_although_the_baseline_had_code(against_baseline):
    old(), new({}, requires=["numpy"])
    run = against_baseline()
    assert (run.rules["empty-wheel"], run.findings("files-dropped")) == ("error", [])


def test_empty_although_the_metadata_promises_a_name(check):
    run = check(new({}, metadata="Import-Name: demo"), "--ignore", "pypi-*")
    assert run.rules == {"empty-wheel": "error"}


@pytest.mark.parametrize(
    "options",
    [
        {"requires": ["numpy"], "metadata": "Summary: A meta-package for arrays"},
        {"requires": ["numpy"], "metadata": "Import-Name:"},
        {"requires": ["demo-core"]},
        {"requires": ["engine==1.0"]},
    ],
)
def test_a_meta_package(check, options):
    assert check(new({}, **options)).findings("empty-wheel") == []


def test_a_meta_package_that_never_had_code(check, against_baseline):
    old({}, requires=["numpy"]), new({}, requires=["numpy"])
    assert against_baseline().rules == {}
    make_sdist("dist", {"setup.py": "", "tests/__init__.py": ""}, requires=["numpy"])
    assert check("dist").rules == {}


@pytest.mark.parametrize(
    ("field", "members", "is_there"),
    [
        ("Import-Name: demo", {}, True),
        ("Import-Name: other", {}, False),
        ("Import-Name: _other ; private", {"_other.py": ""}, True),
        ("Import-Name: Demo", {}, False),
        ("Import-Name: space.part", {"space/part/__init__.py": ""}, True),
        ("Import-Name: space.part", {"space/other.py": ""}, False),
        ("Import-Namespace: space", {"space/part.py": ""}, True),
        ("Import-Namespace: space", {}, False),
        ("Import-Name: other", {"other.pyi": ""}, True),
        ("Import-Name: other", {"other.txt": ""}, False),
        ("Import-Name: other.part", {"other.py": ""}, False),
        ("Import-Name: other.part", {"other.abi3.so": binary("elf/x86_64-plain.so")}, True),
        ("Import-Name: other", {"other-stubs/__init__.pyi": ""}, True),
        ("Import-Name: other", {"demo-1.0.data/purelib/other.py": ""}, True),
        ("Import-Name: other", {"demo.pth": "hidden\n", "hidden/other.py": ""}, True),
    ],
)
def test_a_name_that_the_metadata_promises(check, field, members, is_there):
    run = check(new(BASE | members, metadata=field))
    assert run.rules.get("import-name-mismatch") == (None if is_there else "error")


def test_a_promised_name_may_be_for_one_platform(check):
    new(platform=LINUX, metadata="Import-Name: other")
    new(BASE | {"other.py": ""}, platform=WINDOWS, metadata="Import-Name: other")
    assert check("dist").findings("import-name-mismatch") == []


def test_files_that_move_into_a_dependency(against_baseline):
    old(BASE | CORE), new(requires=["base"])
    make_wheel("deps", CORE, name="base")
    run = against_baseline("--with", "deps")
    assert run.rules == {"upgrade-deletes-files": "error"}
    assert run.only("upgrade-deletes-files")["members"] == ["core/__init__.py"]


def test_files_that_move_into_a_wheel_of_the_same_release(against_baseline):
    old(BASE | CORE), new(requires=["base"]), new(CORE, name="base")
    assert against_baseline().rules == {"upgrade-deletes-files": "error"}


def test_a_script_that_moves_into_a_dependency(against_baseline):
    old(entry_points="[console_scripts]\ntool = demo:main\n"), new(requires=["base"])
    make_wheel("deps", CORE, name="base", entry_points="[console_scripts]\ntool = core:A\n")
    run = against_baseline("--with", "deps")
    assert (run.rules, run.only("upgrade-deletes-files")["members"]) == (
        {"upgrade-deletes-files": "error"},
        ["tool"],
    )


@pytest.mark.parametrize(("members", "requires"), [({"base/__init__.py": "A = 1\n"}, ["base"]), (CORE, [])])
def test_other_paths_or_no_requirement(against_baseline, members, requires):
    old(BASE | CORE), new(requires=requires)
    make_wheel("deps", members, name="base")
    assert against_baseline("--with", "deps").findings("upgrade-deletes-files") == []


def test_code_that_seems_to_move_to_a_dependency_that_was_not_given(against_baseline):
    old(), new({}, requires=["demo-core==1.0"])
    run = against_baseline()
    assert (run.rules["upgrade-deletes-files"], run.findings("empty-wheel")) == ("warning", [])


@pytest.mark.parametrize(
    ("path", "ours", "theirs", "severity"),
    [
        ("common/util.py", "A = 1\n", "A = 2\n", "error"),
        ("README.md", "ours", "theirs", "warning"),
        ("common/util.py", "A = 1\n", "A = 1\n", None),
        ("common/__init__.py", "# A namespace.\n", "", None),
    ],
)
def test_a_file_that_a_dependency_installs_too(check, path, ours, theirs, severity):
    new(BASE | {path: ours}, requires=["base"])
    make_wheel("deps", CORE | {path: theirs}, name="base")
    assert check("dist", "--with", "deps").rules.get("file-clobbered") == severity


def test_wheels_that_do_not_require_each_other_may_share_files(check):
    new(), new({"demo/__init__.py": ""}, name="demo-headless")
    assert check("dist").findings("file-clobbered") == []


@pytest.mark.parametrize(
    ("member", "code"),
    [
        ("demo.pth", "# A comment.\nimport demo\n"),
        ("demo.start", "\ndemo:main\n"),
        ("demo-1.0.data/purelib/demo.pth", "\ufefflib\r\nimport\tdemo\r\n"),
        ("sitecustomize.py", "import demo\n"),
    ],
)
def test_code_that_runs_at_every_start(check, against_baseline, wheelaudit, member, code):
    old(), new(BASE | {member: code})
    assert check("dist").verdicts("startup-code") == [("note", member)]
    assert against_baseline().verdicts("startup-code") == [("warning", member)]
    assert "now runs code whenever Python starts" in wheelaudit("diff", "old", "dist").out


@pytest.mark.parametrize(
    ("before", "after", "severities"),
    [
        ({}, {"demo.pth": "important\n"}, []),
        ({}, {"demo/model.pth": "import demo\n"}, []),
        ({"demo-0.9-nspkg.pth": "import demo\n"}, {"demo-1.0-nspkg.pth": "import demo\n"}, []),
        ({"demo.pth": "import demo\n"}, {"demo.pth": "import os\n"}, ["note"]),
    ],
)
def test_no_new_code_at_the_start(against_baseline, before, after, severities):
    old(BASE | before), new(BASE | after)
    assert [finding["severity"] for finding in against_baseline().findings("startup-code")] == severities


@pytest.mark.parametrize("tag", ["1", "1.0", "v1.0.0", "refs/tags/v1.0", "demo-1.0", "demo/v1.0"])
def test_the_expected_version(check, tag):
    new(), new(version="1.0+cpu", platform=LINUX), make_sdist("dist", PACKAGE)
    assert check("dist", "--expect-version", tag).findings("version-unexpected") == []


@pytest.mark.parametrize("version", ["1.1", "1.0rc1", "1.0.dev3+g1a2b3c", "1.0.post1"])
def test_another_version_is_stated_once(check, version):
    new(version=version), make_sdist("dist", PACKAGE, version=version)
    assert check("dist", "--expect-version", "v1.0").only("version-unexpected")["severity"] == "error"
    assert not api.check("dist", expect_version="v1.0", select="version-unexpected")


@pytest.mark.parametrize("tag", ["main", ""])
def test_a_tag_without_a_version_is_refused(wheelaudit, tag):
    run = wheelaudit("check", new(), "--expect-version", tag)
    assert (run.status, repr(tag) in run.err) == (2, True)


def test_version_zero(check):
    assert check(new(version="0.0.0")).rules == {"version-unexpected": "warning"}
    assert check("dist", "--expect-version", "0.0.0").rules == {}
    assert check(new(version="0.0.1")).rules == {}


def licences(version, *names):
    return BASE | {f"demo-{version}.dist-info/licenses/{name}": f"The text of {name}" for name in names}


WINDOWS_ONLY = 'base; sys_platform == "win32"'
LOSSES = {
    "tool": ({"entry_points": "[console_scripts]\ntool = demo:main\n"}, {}),
    "run.sh": ({"members": BASE | {"demo-0.9.data/scripts/run.sh": ""}}, {}),
    "pytest11:demo": ({"entry_points": "[pytest11]\ndemo = demo\n"}, {}),
    "gpu": ({"metadata": "Provides-Extra: gpu"}, {}),
    "NOTICE": ({"members": licences("0.9", "LICENSE", "NOTICE")}, {"members": licences("1.0", "LICENSE")}),
    "base": ({"requires": [WINDOWS_ONLY]}, {"requires": ["base"]}),
    "version": ({"version": "1.1"}, {}),
}
HARMLESS = {
    "extra for development": ({"metadata": "Provides-Extra: dev"}, {}),
    "extra spelt anew": ({"metadata": "Provides-Extra: a_b"}, {"metadata": "Provides-Extra: a-b"}),
    "renamed licence": ({"members": licences("0.9", "COPYING")}, {"members": licences("1.0", "LICENSE")}),
    "authors": ({"members": licences("0.9", "AUTHORS")}, {}),
    "marker that always held": ({"requires": ['base; python_version >= "3"']}, {"requires": ["base"]}),
    "extra that is now required": ({"requires": ['base; extra == "all"']}, {"requires": ["base"]}),
    "new marker": ({"requires": ["base"]}, {"requires": [WINDOWS_ONLY]}),
    "the very same files": ({"version": "1.0"}, {}),
    "script that became an entry point": (
        {"members": BASE | {"demo-0.9.data/scripts/tool": ""}},
        {"entry_points": "[console_scripts]\ntool = demo:main\n"},
    ),
}


@pytest.mark.parametrize("subject", LOSSES)
def test_a_loss_is_stated_once_for_the_release(against_baseline, wheelaudit, subject):
    before, after = LOSSES[subject]
    for platform in (LINUX, MAC, WINDOWS):
        old(platform=platform, **before), new(platform=platform, **after)
    finding = against_baseline().only("release-regression")
    assert (finding["severity"], finding["file"], finding["members"]) == ("warning", None, [subject])
    assert subject in wheelaudit("diff", "old", "dist").out


@pytest.mark.parametrize("case", HARMLESS)
def test_no_loss(against_baseline, case):
    before, after = HARMLESS[case]
    old(**before), new(**after)
    assert against_baseline().findings("release-regression") == []


def test_other_files_under_the_same_version(against_baseline):
    old(version="1.0"), new(BASE | CORE)
    assert "still 1.0" in against_baseline().only("release-regression")["message"]


def test_a_lost_sdist(against_baseline):
    old(), make_sdist("old", BASE, version="0.9"), new()
    assert against_baseline().verdicts("release-regression") == [("warning", "sdist")]
    assert against_baseline("--partial").rules == {}


def test_a_loss_on_some_platforms_names_them(against_baseline):
    for platform in (LINUX, WINDOWS):
        old(platform=platform, **LOSSES["tool"][0])
    new(platform=LINUX, **LOSSES["tool"][0]), new(platform=WINDOWS)
    assert against_baseline().only("release-regression")["details"] == ["on windows x64"]


def test_a_new_platform_has_nothing_to_lose(against_baseline):
    old(platform=LINUX, **LOSSES["tool"][0]), new(platform=LINUX), new(platform=WINDOWS)
    assert not any(against_baseline().only("release-regression")["details"])


def test_several_losses_share_one_fix_line(wheelaudit):
    old(**LOSSES["tool"][0], **LOSSES["gpu"][0]), new()
    text = wheelaudit("check", "dist", "--baseline", "old").out
    assert (text.count("warning[release-regression]"), text.count("fix:")) == (2, 1)


def test_losing_the_projects_own_package_is_an_error(against_baseline, check):
    old(BASE | CORE), new(CORE)
    assert against_baseline().verdicts("files-dropped") == [("error", "demo")]
    make_sdist("dist", PACKAGE)
    assert check("dist").verdicts("files-dropped") == [("error", "demo")]


def test_a_reorganisation_is_one_warning(against_baseline):
    parts = {f"demo/{name}/__init__.py": f"NAME = '{name}'\n" for name in "abc"} | {"demo/d/a.json": "1"}
    for platform in (LINUX, WINDOWS):
        old(BASE | parts, platform=platform), new(platform=platform)
    assert against_baseline().verdicts("files-dropped") == [
        ("warning", "demo/a", "demo/b", "demo/c", "demo/d")
    ]


def with_variants(make, *toolkits):
    libraries = cuda_variants(*toolkits)
    if "11.7" in toolkits:
        libraries |= cuda_variants("11.7", targets=["sm_50", "sm_80"])
    return make(
        libraries=libraries, platform=LINUX, adding={"demo/big.bin": random.Random(1).randbytes(99_000)}
    )


def test_one_intended_change_is_waived_alone(against_baseline, configure):
    configure(
        '[[tool.wheelaudit.waive]]\nrule = "release-regression"\nmember = "cuda117"\nreason = "too old"\n'
    )
    with_variants(old, "11.7", "11.8", "12.6"), with_variants(new, "11.8", "12.6")
    assert against_baseline().rules == {}
    with_variants(new, "12.6")
    assert against_baseline().verdicts("release-regression") == [("warning", "cuda118")]


def test_one_lost_variant_is_one_finding(against_baseline, wheelaudit, configure):
    with_variants(old, "11.7", "12.6"), with_variants(new, "12.6")
    configure(wheelaudit("init", "old").out)
    (finding,) = [each for each in against_baseline().json["findings"] if each["severity"] != "note"]
    assert (finding["rule"], finding["members"]) == ("variant-missing", ["cuda117"])
    assert "wheelaudit init" in finding["remedy"]


def test_init_records_the_sdist(check, wheelaudit, configure):
    old(), make_sdist("old", BASE, version="0.9"), new()
    configure(wheelaudit("init", "old").out)
    assert "no sdist matches" in check("dist").only("release-incomplete")["message"]
    assert check("dist", "--partial").rules == {}
    make_sdist("dist", BASE)
    assert check("dist").rules == {}
    make_sdist("dist", BASE | {"film.bin": random.Random(2).randbytes(2_000_000)})
    assert check("dist").rules == {"size-limit": "error"}


def test_init_refreshes_its_sdist_block(wheelaudit, project):
    new(), make_sdist("dist", BASE)
    for _ in range(2):
        assert wheelaudit("init", "dist", "--output", "pyproject.toml").status == 0
    assert (project / "pyproject.toml").read_text().count('sdist = "*.tar.gz"') == 1


def gpu_notes(check, *targets, toolkit, name="libkernels.so"):
    wheel = new(libraries={name: cuda_library(*targets, toolkit=toolkit)}, platform=LINUX)
    findings = check(wheel).findings("gpu-partly-covered")
    assert {finding["severity"] for finding in findings} <= {"note"}
    return [" ".join([finding["message"], *finding["details"]]) for finding in findings]


def test_a_common_gpu_that_the_toolkit_could_build_for(check):
    (note,) = gpu_notes(check, "sm_75", "sm_80", "compute_80", toolkit="12.4")
    assert ("nothing for sm_70" in note, "only PTX for sm_90" in note, "B200" in note) == (True, True, False)
    assert gpu_notes(check, "sm_70", "sm_80", "sm_90", toolkit="12.4") == []
    assert gpu_notes(check, "sm_75", "sm_80", "sm_90", "sm_100", "sm_120", toolkit="13.0") == []


def test_a_toolkit_that_is_too_old_for_most_gpus(check):
    (note,) = gpu_notes(check, "sm_70", "compute_70", toolkit="10.2")
    assert "CUDA 10.2, which is too old for" in note
    assert gpu_notes(check, "sm_70", toolkit="10.2", name="libdemo_cuda102.so") == []


def test_settings_that_name_gpus_replace_the_common_ones(check, configure):
    configure('[[tool.wheelaudit.expect]]\ngpus = ["a100"]\n')
    assert gpu_notes(check, "sm_80", toolkit="12.4") == []


@pytest.mark.parametrize(
    ("generator", "advice"),
    [
        ("setuptools (80.1.0)", "(setuptools: "),
        ("bdist_wheel (0.41.2)", "(setuptools: "),
        ("scikit-build-core 0.11.1", "(CMake: INSTALL_RPATH)"),
        ("delocate 0.13.0\nGenerator: meson", "(meson: install_rpath)"),
        ("unheard-of 1.0", "relative to the library, or"),
    ],
)
def test_a_fix_speaks_of_the_wheels_back_end(check, generator, advice):
    wheel = new(
        libraries=binary("elf/top-runpath-build.so"),
        platform=LINUX,
        wheel_text=lambda text: text.replace("wheelaudit-tests", generator),
    )
    assert advice in check(wheel).only("build-path-leak")["remedy"]
