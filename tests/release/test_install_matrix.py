"""`wheelaudit matrix`, and the `target` blocks that make its answers part of `check`."""

import pytest

from support.gpu_libraries import PLAIN_ELF, cuda_library, cuda_variants, rocm_library
from support.matrix import ask
from support.platforms import LINUX_2_28
from support.wheels import FIXTURES, binary, make_sdist, make_wheel

RELEASE = FIXTURES / "dist"


def rows(wheelaudit, *arguments):
    run = wheelaudit("matrix", *arguments, "--format", "json")
    assert run.status == 0, run.err
    return run.json["rows"]


@pytest.mark.parametrize(
    ("cuda", "variant", "exact"),
    [
        ("12.4", "cuda124", True),
        ("12.8.1", "cuda128", True),
        ("cu118", "cuda118", True),
        ("12.7", "cuda124", False),
        ("12.9", "cuda128", False),
        ("12.0", "cuda124", False),
        ("11.2", "cuda118", False),
    ],
)
def test_the_exact_variant_else_the_nearest_lower_first(wheelaudit, cuda, variant, exact):
    row = ask(
        wheelaudit,
        make_wheel("dist", libraries=cuda_variants("11.8", "12.4", "12.8"), platform=LINUX_2_28),
        gpu="A100",
        cuda=cuda,
    )
    assert (row["answer"], row["variant"], "nearest" not in row["reason"]) == ("yes", variant, exact)


@pytest.mark.parametrize(
    ("libraries", "machine"),
    [
        (cuda_variants("12.8"), {"gpu": "A100", "cuda": "13.0"}),
        (cuda_variants("12.8"), {"gpu": "A100", "cuda": "11.8"}),
        (cuda_library("sm_80", host="elf/needs-cudart12.so"), {"gpu": "A100", "cuda": "13.0"}),
        (cuda_library("sm_80", toolkit="13.0"), {"gpu": "A100", "cuda": "12.8"}),
        ({"libdemo_rocm64.so": rocm_library("gfx942")}, {"gpu": "MI300X", "rocm": "7.0"}),
        (rocm_library("gfx942", version="6.4.4"), {"gpu": "MI300X", "rocm": "7.0"}),
    ],
    ids=["newer", "older", "linked runtime", "static runtime", "ROCm variant", "ROCm library"],
)
def test_a_major_is_never_crossed(wheelaudit, libraries, machine):
    wheel = make_wheel("dist", libraries=libraries, platform=LINUX_2_28)
    assert ask(wheelaudit, wheel, gpu=machine["gpu"])["answer"] == "yes"
    assert ask(wheelaudit, wheel, **machine)["answer"] == "no"


@pytest.mark.parametrize(("rocm", "variant"), [("7.2", "rocm72"), ("7.14", "rocm714"), ("7.3", "rocm72")])
def test_rocm_variants(wheelaudit, rocm, variant):
    wheel = make_wheel(
        "dist",
        libraries={f"libdemo_rocm{digits}.so": rocm_library("gfx942") for digits in (64, 72, 714)},
        platform=LINUX_2_28,
    )
    assert ask(wheelaudit, wheel, gpu="MI300X", rocm=rocm)["variant"] == variant


def test_real_needs_decide_and_siblings_do_not_count(wheelaudit):
    too_new = cuda_library("sm_80", toolkit="12.6", host="elf/x86_64-glibc2.34.so")
    wheel = make_wheel(
        "dist",
        libraries=cuda_variants("12.4") | {"libdemo_cuda126.so": too_new},
        platform="manylinux_2_24_x86_64",
    )
    refused = ask(wheelaudit, wheel, gpu="A100", cuda="12.6")
    assert (refused["answer"], refused["variant"]) == ("no", "cuda126")
    assert "GLIBC_2.34" in refused["reason"]
    assert ask(wheelaudit, wheel, gpu="A100", cuda="12.4")["answer"] == "yes"
    assert (
        ask(wheelaudit, wheel, gpu="A100", cuda="12.6", platform="manylinux_2_35_x86_64")["answer"] == "yes"
    )
    assert ask(wheelaudit, wheel, gpu="A100")["variant"] == "cuda124"
    assert ask(wheelaudit, wheel)["variant"] == "cpu"


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        (binary("elf/x86_64-glibc2.34.so"), "no"),
        (binary("elf/x86_64-musl.so"), "no"),
        (binary("elf/aarch64-plain.so"), "no"),
        (binary("elf/top-no-path.so"), "unknown"),
        (cuda_library("sm_90"), "partial"),
        (cuda_library("compute_75"), "jit"),
    ],
    ids=["glibc", "musl", "CPU", "missing library", "other GPU", "PTX"],
)
def test_the_other_libraries_count(wheelaudit, other, answer):
    row = ask(
        wheelaudit,
        make_wheel("dist", libraries=cuda_variants("12.6") | {"libother.so": other}, platform=LINUX_2_28),
        gpu="A100",
        cuda="12.6",
    )
    assert row["answer"] == answer
    assert "libother.so" in row["reason"]


@pytest.mark.parametrize(("machine", "answer"), [("macosx_12_0_arm64", "no"), ("macosx_14_0_arm64", "yes")])
def test_the_real_macos_need(wheelaudit, machine, answer):
    wheel = make_wheel(
        "dist", libraries={"libdemo.dylib": binary("macho/arm64-min14.0.dylib")}, platform="macosx_11_0_arm64"
    )
    assert ask(wheelaudit, wheel, platform=machine)["answer"] == answer


@pytest.mark.parametrize("libraries", [{}, cuda_variants(), {"libdemo_cuda126.so": binary(PLAIN_ELF)}])
@pytest.mark.parametrize("name", ["H100", "MI300X"])
def test_no_device_code_is_no_for_any_gpu(wheelaudit, libraries, name):
    wheel = make_wheel("dist", libraries=libraries, platform=LINUX_2_28)
    row = ask(wheelaudit, wheel, gpu=name)
    assert (row["answer"], row["file"]) == ("no", wheel.name)
    assert "device code" in row["reason"]
    assert ask(wheelaudit, wheel)["answer"] == "yes"


def test_requires_python(wheelaudit):
    wheel = make_wheel("dist", libraries={}, platform=LINUX_2_28, requires_python=">=3.10,<3.13")
    found = rows(wheelaudit, wheel, "--python", "3.9,3.10", "--python", "3.13")
    assert [row["answer"] for row in found] == ["no", "yes", "no"]
    assert (found[0]["file"], "Requires-Python" in found[0]["reason"]) == (None, True)


def test_an_sdist_is_mentioned_where_no_wheel_fits(wheelaudit):
    make_wheel("dist", libraries={}, platform=LINUX_2_28)
    make_sdist("dist")
    row = ask(wheelaudit, "dist", platform="win_amd64")
    assert (row["answer"], row["file"], "sdist" in row["reason"]) == ("no", None, True)


NAMES = {
    "sm_90": ["H100", "h100", "9.0", "90", "sm_90", "SM90", "sm_90a", "NVIDIA H100 80GB HBM3", "H100 NVL"],
    "sm_120": ["RTX 5090", "rtx5090", "5090", "12.0", "NVIDIA RTX PRO 6000 Blackwell Server Edition"],
    "sm_89": ["NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA RTX 6000 Ada Generation", "l40s"],
    "sm_80": ["NVIDIA A100-SXM4-80GB"],
    "sm_70": ["Tesla V100-PCIE-16GB"],
    "gfx942": ["MI300X", "AMD Instinct MI300X OAM", "gfx942", "gfx942:sramecc+:xnack-"],
    "gfx1100": ["Radeon RX 7900 XTX", "7900xtx"],
}


@pytest.mark.parametrize("arch", NAMES)
def test_names_as_people_type_them(wheelaudit, arch):
    wheel = make_wheel("dist", libraries={}, platform=LINUX_2_28)
    assert {name: ask(wheelaudit, wheel, gpu=name)["arch"] for name in NAMES[arch]} == dict.fromkeys(
        NAMES[arch], arch
    )


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("--gpu=H1000", "H100"),
        ("--gpu=rtx 5091", "RTX 5090"),
        ("--gpu=MI300", "MI300X"),
        ("--gpu=zzz", "sm_90"),
        ("--platform=win64", "win_amd64"),
        ("--python=three", "3.12"),
        ("--cuda=latest", "12.6"),
        ("--driver=new", "550"),
    ],
)
def test_unknown_names_are_refused_with_a_hint(wheelaudit, option, hint):
    run = wheelaudit("matrix", RELEASE, option)
    assert (run.status, run.out) == (2, "")
    assert hint in run.err


def test_every_combination_is_answered(wheelaudit):
    axes = {
        "python": "3.11,3.12",
        "platform": f"{LINUX_2_28},win_amd64",
        "gpu": "t4,h100",
        "cuda": "11.8,12.6",
    }
    found = rows(
        wheelaudit, RELEASE, *(f"--{axis}={values}" for axis, values in axes.items()), "--driver=470,570"
    )
    assert len({tuple(row[axis] for axis in (*axes, "driver")) for row in found}) == len(found) == 32
    assert all(row["reason"] for row in found)


def test_the_default_grid_has_every_wheel_and_toolkit(wheelaudit):
    found = rows(wheelaudit, RELEASE)
    assert {row["file"] for row in found} == {path.name for path in RELEASE.iterdir()}
    answers = {(row["cuda"], row["gpu"]): row["answer"] for row in found if row["platform"] == "win_amd64"}
    assert {cuda for cuda, _ in answers} == {None, "11.8", "12.6", "13.0"}
    assert [answers["13.0", "V100"], answers["12.6", "B200"], answers["13.0", "B200"]] == ["no", "jit", "yes"]
    assert not any(row["gpu"] for row in found if "macosx" in row["platform"])


def test_the_default_grid_adds_a_gpu_where_no_common_one_fits(wheelaudit):
    found = rows(
        wheelaudit, make_wheel("dist", libraries=cuda_library("sm_121", toolkit="13.0"), platform=LINUX_2_28)
    )
    assert {row["gpu"] for row in found if row["answer"] == "yes"} == {None, "GB10"}


def test_a_pure_wheel_by_default(wheelaudit):
    found = rows(wheelaudit, make_wheel("dist", {"demo.py": ""}, requires_python=">=3.12"))
    assert (found[0]["python"], {row["answer"] for row in found}) == ("3.12", {"yes"})


@pytest.mark.parametrize(("admitted", "oldest"), [(">=3.9", "3.9"), (">=3.7", "3.9"), (">=3.10", "3.10")])
def test_the_default_grid_starts_at_the_oldest_current_python_admitted(wheelaudit, admitted, oldest):
    found = rows(wheelaudit, make_wheel("dist", {"demo.py": ""}, requires_python=admitted))
    assert found[0]["python"] == oldest


def test_a_project_with_no_wheel_is_named(wheelaudit):
    make_wheel("dist", {"demo.py": ""})
    make_wheel("dist", {"other.py": ""}, name="other", tag="py3-none-win_amd64")
    machine = ("--python", "3.12", "--platform", LINUX_2_28)
    answers = {row["project"]: row["answer"] for row in rows(wheelaudit, "dist", *machine)}
    assert answers == {"demo": "yes", "other": "no"}
    assert "other" in wheelaudit("matrix", "dist", *machine).out


@pytest.fixture
def targeting(check, configure):
    def run(*options, **axes):
        axes = {"python": ["3.10", "3.13"], "platform": [LINUX_2_28, "win_amd64"], **axes}
        configure(
            "[[tool.wheelaudit.target]]\n" + "".join(f"{key} = {value!r}\n" for key, value in axes.items())
        )
        return check(RELEASE, *options)

    return run


@pytest.mark.parametrize(
    "axes",
    [
        {},
        {"gpu": ["a100", "h100"], "cuda": ["12.6"]},
        {"gpu": ["v100"]},
        {"cuda": ["13.0"]},
        {"gpu": ["b200"], "cuda": ["12.6"]},
    ],
    ids=["no GPU", "covered", "any toolkit", "any GPU", "JIT"],
)
def test_targets_that_are_met(targeting, axes):
    assert targeting(**axes).rules == {}


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ({"gpu": ["v100"], "cuda": ["13.0"]}, "V100"),
        ({"platform": ["musllinux_1_2_x86_64"]}, "no wheel"),
        ({"cuda": ["14.0"]}, "CUDA 14"),
        ({"gpu": ["t4"], "cuda": ["13.0"], "driver": ["550"]}, "driver 580"),
        ({"gpu": ["mi300x"], "rocm": ["7.2"]}, "ROCm"),
    ],
)
def test_targets_that_are_not(targeting, axes, words):
    run = targeting(**axes)
    assert run.rules == {"target-not-covered": "error"}
    findings = run.findings("target-not-covered")
    assert len(findings) == (1 if "platform" in axes else 2)  # One for each platform, whatever the Python.
    assert all(words in finding["message"] for finding in findings)
    assert targeting("--partial", **axes).rules == {}


def test_the_default_grid_adds_the_oldest_system_that_loads_a_mistagged_wheel(wheelaudit):
    wheel = make_wheel(
        "dist", libraries=cuda_library("sm_90", host="elf/x86_64-glibc2.34.so"), platform=LINUX_2_28
    )
    answers = {row["platform"]: row["answer"] for row in rows(wheelaudit, wheel) if row["gpu"] == "H100"}
    assert answers == {LINUX_2_28: "no", "manylinux_2_34_x86_64": "yes"}
    assert wheelaudit("matrix", wheel).out.count("GLIBC_2.34") == 1


@pytest.mark.parametrize(
    ("member", "fixture", "tag", "machine", "cause"),
    [
        (
            "a/demo.cpython-310-x86_64-linux-gnu.so",
            "elf/ext-abi3-3.8.so",
            "cp310-abi3-manylinux_2_17_x86_64",
            "manylinux_2_17_x86_64",
            "does not import",
        ),
        ("a/demo.pyd", "pe/ext-python311.pyd", "cp311-abi3-win_amd64", "win_amd64", "python311.dll"),
        (
            "a/a.dylib",
            "macho/arm64-unsigned.dylib",
            "py3-none-macosx_14_0_arm64",
            "macosx_14_0_arm64",
            "signature",
        ),
        (
            "a/liba.so",
            "elf/x86_64-execstack.so",
            "py3-none-manylinux_2_17_x86_64",
            "manylinux_2_41_x86_64",
            "stack",
        ),
        (
            "a/a.dylib",
            "macho/x86_64-min11.0.dylib",
            "py3-none-manylinux_2_17_x86_64",
            "manylinux_2_17_x86_64",
            "built for macOS",
        ),
    ],
)
def test_matrix_says_no_to_what_cannot_load(wheelaudit, member, fixture, tag, machine, cause):
    path = make_wheel("dist", {member: binary(fixture)}, tag=tag)
    (row,) = wheelaudit("matrix", path, "--python", "3.12", "--platform", machine, "--format", "json").json[
        "rows"
    ]
    assert (row["answer"], cause in row["reason"]) == ("no", True)


def test_matrix_refuses_a_file_that_is_no_wheel(wheelaudit, project):
    (project / "demo-1.0-py3-none-any.whl").touch()
    run = wheelaudit("matrix", project)
    assert (run.status, "it is empty" in run.err) == (2, True)
