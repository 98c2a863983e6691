"""`wheelaudit diff`, and `check --baseline` with its `release-regression`."""

import random

import pytest

from support.gpu import fatbin
from support.gpu_libraries import PLAIN_ELF, cuda_library, cuda_variants, rocm_library, with_cuda
from support.platforms import LINUX, LINUX_2_28
from support.wheels import FIXTURES, binary, make_wheel

BALLAST = random.Random(0).randbytes(100_000)  # Keeps a small library from moving the size.


def wheel(libraries=(), platform=LINUX_2_28, **options):
    return {"libraries": {"data.bin": BALLAST, **dict(libraries)}, "platform": platform, **options}


def kernels(*targets, **options):
    return wheel({"libkernels.so": cuda_library(*targets)}, **options)


def host(fixture, **options):
    return wheel({"libhost.so": binary(f"elf/{fixture}.so")}, **options)


@pytest.fixture
def changes(wheelaudit):
    def compare(old, new):
        for folder, version, wheels in (("old", "1.0", old), ("new", "2.0", new)):
            for options in wheels:
                make_wheel(folder, **{"version": version} | options)
        run = wheelaudit("diff", "old", "new", "--format", "json")
        assert run.status == 0, run.err
        return [(each["effect"], each["topic"], each["text"]) for each in run.json["changes"]]

    return compare


SHARED = cuda_variants("12.6", targets=["sm_70", "sm_80"])
LOSSES = {
    "platform": ([wheel(), wheel(platform="win_amd64")], [wheel()], "platform", "windows"),
    "Python's wheel": (
        [wheel(python="cp311-cp311"), wheel(python="cp312-cp312")],
        [wheel(python="cp312-cp312")],
        "python",
        "3.11",
    ),
    "Requires-Python": ([wheel(requires_python=">=3.9")], [wheel(requires_python=">=3.10")], "python", "3.9"),
    "variant": ([wheel(cuda_variants("11.7", "12.6"))], [wheel(cuda_variants("12.6"))], "variant", "cuda117"),
    "labelled build": (
        [wheel(version="1+cu118"), wheel(version="1+cu126")],
        [wheel(version="2+cu126")],
        "variant",
        "cuda118",
    ),
    "GPU": ([kernels("sm_70", "sm_80")], [kernels("sm_80")], "gpu", "sm_70 (V100)"),
    "GPU of one variant": (
        [wheel(SHARED | cuda_variants("12.8", targets=["sm_70", "sm_80"]))],
        [wheel(SHARED | cuda_variants("12.8"))],
        "gpu",
        "cuda128",
    ),
    "GPU of a shared library": (
        [wheel(SHARED | {"libops.so": cuda_library("sm_70", "sm_80")})],
        [wheel(SHARED | {"libops.so": cuda_library("sm_80")})],
        "gpu",
        "in part on sm_70",
    ),
    "GPU of some kernels": (
        [kernels("sm_80", "sm_90")],
        [wheel({"libkernels.so": with_cuda(fatbin("sm_80", "sm_90"), fatbin("sm_80"))})],
        "gpu",
        "in part on sm_90",
    ),
    "machine code": (
        [kernels("sm_80", "sm_90", "compute_80")],
        [kernels("sm_80", "compute_80")],
        "gpu",
        "JIT",
    ),
    "future GPU": ([kernels("sm_80", "sm_150")], [kernels("sm_80")], "gpu", "sm_150"),
    "AMD GPU": (
        [wheel({"libk.so": rocm_library("gfx90a", "gfx942")})],
        [wheel({"libk.so": rocm_library("gfx942")})],
        "gpu",
        "gfx90a",
    ),
    "tag": (
        [host("x86_64-plain", platform=LINUX)],
        [host("x86_64-glibc2.34", platform="manylinux_2_34_x86_64")],
        "os",
        "2.17 to 2.34",
    ),
    "older of two tags": ([wheel(platform=LINUX), wheel()], [wheel()], "os", "2.17 to 2.28"),
    "real need": ([host("x86_64-glibc2.17")], [host("x86_64-glibc2.34")], "os", "to 2.34, for libhost.so"),
    "macOS": (
        [wheel(platform="macosx_11_0_arm64")],
        [wheel(platform="macosx_14_0_arm64")],
        "os",
        "11.0 to 14.0",
    ),
    "outside library": ([host("x86_64-plain")], [host("needs-libtorch")], "library", "libtorch.so"),
    "growth": ([wheel()], [wheel({"more.bin": BALLAST[:30_000]})], "size", "+30%"),
    "shrinking": ([wheel()], [wheel({"data.bin": BALLAST[:69_700]})], "size", "-30%"),
}
NEW_MAJOR = {"libdemo_cuda126.so": cuda_library("sm_80", host="elf/needs-cudart12.so")}
HARMLESS = {
    "new version": ([wheel(version="1.0")], [wheel(version="2.0")]),
    "new platform": ([wheel()], [wheel(), wheel(platform="win_amd64")]),
    "now pure": ([wheel()], [wheel(platform="any")]),
    "still pure for the other Pythons": (
        [wheel(platform="any")],
        [wheel(platform="any"), wheel(python="cp312-cp312")],
    ),
    "now abi3": ([wheel(python="cp311-cp311"), wheel(python="cp312-cp312")], [wheel(python="cp311-abi3")]),
    "tag alias": ([wheel(platform="manylinux2014_x86_64")], [wheel(platform=LINUX)]),
    "two tags kept": ([wheel(platform=LINUX), wheel()], [wheel(platform=LINUX), wheel()]),
    "need within the tag": ([host("x86_64-plain")], [host("x86_64-glibc2.17")]),
    "compatible code remains": ([kernels("sm_80", "sm_86")], [kernels("sm_80")]),
    "Jetson on x86": ([kernels("sm_80", "sm_87")], [kernels("sm_80")]),
    "new variant and its runtime": (
        [wheel(cuda_variants("11.8"))],
        [wheel(cuda_variants("11.8") | NEW_MAJOR)],
    ),
    "labelled builds kept": (
        [kernels("sm_70", version="1+cu12"), wheel(version="1+cpu")],
        [kernels("sm_70", version="2+cu12"), wheel(version="2+cpu")],
    ),
    "some growth": ([wheel()], [wheel({"more.bin": BALLAST[:20_000]})]),
}


@pytest.mark.parametrize("case", LOSSES)
def test_a_loss_is_told_once_and_warned_of(changes, check, case):
    old, new, topic, words = LOSSES[case]
    ((found, text),) = [change[1:] for change in changes(old, new) if change[0] == "loss"]
    assert (found, words in text) == (topic, True), text
    finding = check("new", "--baseline", "old").only("release-regression")
    assert (finding["severity"], words in f"{finding['message']} {finding['details']}") == ("warning", True)


@pytest.mark.parametrize("case", HARMLESS)
def test_no_loss(changes, check, case):
    assert [change for change in changes(*HARMLESS[case]) if change[0] == "loss"] == []
    assert check("new", "--baseline", "old").findings("release-regression") == []


@pytest.mark.parametrize("case", ["platform", "variant", "GPU", "real need", "outside library"])
def test_the_reverse_of_a_loss_is_a_gain(changes, case):
    old, new, topic, _ = LOSSES[case]
    assert [change[:2] for change in changes(new, old) if change[0] != "change"] == [("gain", topic)]


def test_requirements_are_paired(changes):
    old = wheel(requires=["torch>=2.0", "six", 'ruff==1; extra == "dev"'])
    new = wheel(requires=["Torch >=2.2", "numpy", 'ruff==2; extra == "dev"'])
    assert {text for _, _, text in changes([old], [new])} == {
        "Requires-Dist goes from torch>=2.0 to torch>=2.2",
        "Requires-Dist gains numpy",
        "Requires-Dist loses six",
        "extras change in ruff",
    }


@pytest.mark.parametrize(
    ("case", "warns"),
    [
        ("platform", False),
        ("Python's wheel", False),
        ("labelled build", False),
        ("older of two tags", False),
        ("variant", True),
    ],
)
def test_partial_skips_only_what_another_job_may_have(changes, check, case, warns):
    changes(*LOSSES[case][:2])
    assert bool(check("new", "--baseline", "old", "--partial").findings("release-regression")) == warns


def test_strict_makes_a_regression_fail(changes, check):
    changes(*LOSSES["variant"][:2])
    assert [check("new", "--baseline", "old", *strict).status for strict in ([], ["--strict"])] == [0, 1]


def test_a_release_against_itself(wheelaudit):
    run = wheelaudit("diff", FIXTURES / "dist", FIXTURES / "dist")
    assert (run.status, run.out) == (0, "Nothing changes for users.\n")


def test_a_damaged_or_absent_side_is_refused(wheelaudit):
    good, cut = (
        make_wheel("dist", libraries=binary(PLAIN_ELF), platform=LINUX_2_28),
        make_wheel(libraries=binary(PLAIN_ELF), platform=LINUX_2_28, folder="cut"),
    )
    cut.write_bytes(cut.read_bytes()[:300])
    for arguments in (("diff", cut, good), ("diff", good, "absent"), ("check", good, "--baseline", cut)):
        assert wheelaudit(*arguments).status == 2
