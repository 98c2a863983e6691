import pytest

from support.damage import renamed
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel

RULE = "requirement-too-loose"
MODULE = "demo/demo.so"


def torch_extension(symbol="_ZN3c105firstEv", **options):
    module = renamed(binary("elf/ext-api.so"), "libapi.so", "libc10.so")
    return make_wheel(
        adding={MODULE: renamed(module, "_ZN3api5firstEv", symbol)},
        platform=LINUX,
        python="cp312-cp312",
        **options,
    )


@pytest.mark.parametrize(
    "requires",
    [
        ["torch>=2.3.0"],
        ["torch>=2.5,<=2.6"],
        ["torch~=2.5"],
        ["torch==2.*"],
        ["torch"],
        ["torch<3"],
        [],
        ['torch; extra == "train"'],
        ['torch==2.5.1; sys_platform == "win32"'],
        ["torch>=2", 'torch==2.5.1; extra == "tested"'],
    ],
)
def test_torchs_cpp_abi_with_several_minors(check, requires):
    run = check(torch_extension(requires=requires))
    assert run.verdicts(RULE) == [("warning", MODULE)]
    assert run.only(RULE)["remedy"].endswith("torch==X.Y.*")  # No version was tried.


@pytest.mark.parametrize(
    "requires",
    [
        ["torch==2.5.1"],
        ["Torch==2.5.1+cu124"],
        ["torch==2.5.*"],
        ["torch~=2.5.1"],
        ["torch>=2.10.0.dev0,<2.11"],
        ["torch>=2.5", "torch<2.6"],
        ['torch==2.5.1; python_version >= "3.12"', 'torch>=2; python_version < "3.12"'],
        ['torch==2.5.1; extra == "torch"'],
        ["torch @ file:///wheels/torch.whl"],
    ],
)
def test_one_minor_of_torch(check, requires):
    assert not check(torch_extension(requires=requires)).findings(RULE)


def test_the_version_says_which_torch(check):
    run = check(torch_extension(version="1.0+pt25cu121", requires=["torch"]))
    assert "require torch==2.5.*" in run.only(RULE)["remedy"]


def test_torchs_stable_c_abi(check):
    assert not check(torch_extension("aoti_torch_new", requires=["torch>=2.9"])).findings(RULE)


def test_a_bundled_torch_is_the_right_one(check):
    def as_c10(fixture):
        return renamed(binary(f"pe/{fixture}"), "?first@api@@YAHXZ", "?first@c10@@YAHXZ")

    members = {"demo/demo.pyd": renamed(as_c10("ext-api.pyd"), "api.dll", "c10.dll")}
    assert check(make_wheel(adding=members, platform=WINDOWS, python="cp312-cp312")).findings(RULE)
    members["demo/c10.dll"] = as_c10("api-new.dll")
    assert not check(make_wheel(adding=members, platform=WINDOWS, python="cp312-cp312")).findings(RULE)


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("elf/ext-numpy1.so", LINUX),
        ("macho/ext-numpy1.so", MAC),
        ("pe/ext-numpy1.pyd", WINDOWS),
    ],
)
def test_a_numpy_1_build_that_admits_numpy_2(check, fixture, platform):
    name = "demo/demo.pyd" if platform == WINDOWS else MODULE
    run = check(
        make_wheel(
            adding={name: binary(fixture)}, platform=platform, python="cp312-cp312", requires=["numpy>=1.21"]
        )
    )
    assert run.verdicts(RULE) == [("warning", name)]
    assert "numpy<2" in run.only(RULE)["remedy"]


@pytest.mark.parametrize(
    ("fixture", "python", "requires", "is_reported"),
    [
        ("ext-numpy1", "cp312-cp312", [], True),
        ("ext-numpy1", "cp312-cp312", ["numpy<=2"], True),
        ("ext-numpy1", "cp38-abi3", ['numpy<2; python_version < "3.12"', "numpy"], True),
        ("ext-numpy1", "cp312-cp312", ["numpy>=1.21,<2"], False),
        ("ext-numpy1", "cp312-cp312", ["numpy~=1.26"], False),
        ("ext-numpy1", "cp38-cp38", ["numpy"], False),
        ("ext-numpy2", "cp312-cp312", ["numpy"], False),
        ("ext-rust-numpy", "cp312-cp312", ["numpy"], False),
        ("ext-pybind11-2.11", "cp312-cp312", ["numpy<2"], False),
        ("ext-pybind11-2.12", "cp312-cp312", ["numpy"], False),
    ],
)
def test_which_numpy_is_admitted(check, fixture, python, requires, is_reported):
    run = check(
        make_wheel(
            adding={MODULE: binary(f"elf/{fixture}.so")}, platform=LINUX, python=python, requires=requires
        )
    )
    assert bool(run.findings(RULE)) == is_reported


def test_an_old_pybind11_is_a_note(check):
    path = make_wheel(
        adding={MODULE: binary("elf/ext-pybind11-2.11.so")},
        platform=LINUX,
        python="cp312-cp312",
        requires=["numpy"],
    )
    assert check(path).verdicts(RULE) == [("note", MODULE)]


def test_one_build_for_each_numpy(check):
    members = {f"demo/np{major}/demo.so": binary(f"elf/ext-numpy{major}.so") for major in (1, 2)}
    assert not check(
        make_wheel(adding=members, platform=LINUX, python="cp312-cp312", requires=["numpy"])
    ).findings(RULE)


@pytest.mark.parametrize(
    ("requires", "is_reported"),
    [
        (["nvidia-nvjitlink-cu12"], True),
        (["nvidia-nvjitlink-cu12>=12.8.93"], True),
        (["nvidia-cusparse-cu12"], True),
        (["cuda-toolkit[nvjitlink]==12.*"], True),
        (["nvidia-nvjitlink-cu12>=12.9"], False),
        (["nvidia-nvjitlink-cu12==12.9.86"], False),
        (["cuda-toolkit[nvjitlink]>=12.9,<13"], False),
        (["torch==2.8.0"], False),
    ],
)
def test_nvidia_names_of_one_minor(check, requires, is_reported):
    run = check(
        make_wheel(
            adding={"demo/liba.so": binary("elf/needs-nvjitlink12.9.so")}, platform=LINUX, requires=requires
        )
    )
    remedies = [finding["remedy"] for finding in run.findings(RULE)]
    assert remedies == (["require nvidia-nvjitlink-cu12>=12.9"] if is_reported else [])


def test_the_first_minor_needs_no_bound(check):
    library = renamed(
        binary("elf/needs-nvjitlink12.9.so"), "__nvJitLinkCreate_12_9", "__nvJitLinkCreate_12_0"
    )
    assert not check(
        make_wheel(adding={"demo/liba.so": library}, platform=LINUX, requires=["nvidia-nvjitlink-cu12"])
    ).findings(RULE)
