"""A release passes with what `init` prints for it, and fails once anything is taken away."""

import random
import tomllib

import pytest

from support.gpu_libraries import PLAIN_ELF, PLAIN_PE, cuda_library, cuda_variants, rocm_library
from support.platforms import LINUX_2_28
from support.wheels import FIXTURES, binary, make_sdist, make_wheel

OLD, NEW = ("sm_70", "sm_80", "sm_86", "compute_86"), ("sm_80", "sm_90a", "sm_100f")
VARIANTS = (
    cuda_variants("11.8", "12.4", targets=OLD)
    | cuda_variants("12.9", targets=NEW)
    | {"libdemo_rocm72.so": rocm_library("gfx90a:xnack-", "gfx942")}
)
DLL = {"kernels.dll": cuda_library(*OLD, host=PLAIN_PE)}


def release(folder, linux=VARIANTS, windows=DLL, version="1.0"):
    make_wheel(libraries=linux, platform=LINUX_2_28, folder=folder, version=version)
    for python in ("cp312-cp312", "cp313-cp313") if windows else ("cp312-cp312",):
        make_wheel(
            libraries=windows or DLL, folder=folder, version=version, platform="win_amd64", python=python
        )
    make_sdist(folder, version=version)
    return folder


def without(name):
    return {other: data for other, data in VARIANTS.items() if other != name}


@pytest.fixture
def initialised(wheelaudit, configure):
    def run(path):
        printed = wheelaudit("init", path)
        assert printed.status == 0, printed.err
        configure(printed.out)
        return printed.out

    return run


def test_the_sample_release_passes_strictly(initialised, check):
    text = initialised(FIXTURES / "dist")
    assert check(FIXTURES / "dist", "--strict").status == 0
    assert text.startswith("#")
    assert max(map(len, text.splitlines())) <= 100


def test_the_next_version_passes(initialised, check):
    initialised(release("good"))
    assert check(release("next", version="2.0"), "--strict").rules == {}


LOSSES = {
    "wheel": ({"windows": None}, "release-incomplete"),
    "variant": ({"linux": without("libdemo_cuda124.so")}, "variant-missing"),
    "cpu variant": ({"linux": without("libdemo_cpu.so")}, "variant-missing"),
    "compatible architecture": (
        {"linux": VARIANTS | cuda_variants("12.4", targets=OLD[:2] + OLD[3:])},
        "gpu-not-covered",
    ),
    "PTX": ({"linux": VARIANTS | cuda_variants("12.4", targets=OLD[:3])}, "gpu-not-covered"),
    "suffix": (
        {"linux": VARIANTS | cuda_variants("12.9", targets=("sm_80", "sm_90", "sm_100f"))},
        "gpu-not-covered",
    ),
    "gfx": ({"linux": VARIANTS | {"libdemo_rocm72.so": rocm_library("gfx942")}}, "gpu-not-covered"),
    "a variant's code": ({"linux": VARIANTS | {"libdemo_cuda124.so": binary(PLAIN_ELF)}}, "gpu-not-covered"),
    "DLL's architecture": (
        {"windows": {"kernels.dll": cuda_library(*OLD[1:], host=PLAIN_PE)}},
        "gpu-not-covered",
    ),
    "DLL's code": ({"windows": {"kernels.dll": binary(PLAIN_PE)}}, "gpu-not-covered"),
    "headroom": ({"linux": VARIANTS | {"data.bin": random.Random(0).randbytes(20_000)}}, "size-limit"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_taking_one_thing_away_fails(initialised, check, loss):
    initialised(release("good"))
    changes, rule = LOSSES[loss]
    assert check(release("next", **changes)).rules[rule] == "error"


def test_each_of_several_alike_libraries_is_held(initialised, check):
    libraries = {"libfirst.so": cuda_library("sm_80"), "libsecond.so": cuda_library("sm_80")}
    initialised(make_wheel("dist", libraries=libraries, platform=LINUX_2_28))
    wheel = make_wheel(
        libraries=libraries | {"libsecond.so": cuda_library("sm_90")}, platform=LINUX_2_28, folder="next"
    )
    assert check(wheel).only("gpu-not-covered")["members"] == ["demo/libsecond.so"]


def test_libraries_that_agree_need_one_block(initialised):
    text = initialised(make_wheel("dist", libraries=cuda_variants("11.8", "12.6"), platform=LINUX_2_28))
    whole, libraries = tomllib.loads(text)["tool"]["wheelaudit"]["expect"]
    assert (whole["wheel"], whole["variants"]) == (f"*-{LINUX_2_28}.whl", ["cpu", "cuda118", "cuda126"])
    assert (libraries["member"], libraries["architectures"]) == (["*cuda118.*", "*cuda126.*"], ["sm_80"])


def test_one_of_two_like_libraries_is_missed_when_it_goes(initialised, check):
    library = cuda_library("sm_80", toolkit="12.6")
    initialised(
        make_wheel(
            "dist", libraries={"liba_cuda126.so": library, "libb_cuda126.so": library}, platform=LINUX_2_28
        )
    )
    assert check(make_wheel("dist", libraries={"liba_cuda126.so": library}, platform=LINUX_2_28)).rules == {
        "variant-missing": "error"
    }


def test_builds_with_local_versions_are_told_apart(initialised, check):
    for toolkit, label in (("11.8", "cu118"), ("12.6", "cu126")):
        last = make_wheel(
            "dist",
            libraries=cuda_library("sm_80", toolkit=toolkit),
            platform=LINUX_2_28,
            version=f"1.0+{label}",
        )
    initialised("dist")
    assert check("dist").status == 0
    assert check(last).rules == {"release-incomplete": "error"}


@pytest.mark.parametrize("name", ["lib[a].so", 'libé "b".so', "libdemo-0a1b2c3d.so.1", "lib😀\u200d😀.so"])
def test_awkward_member_names(initialised, check, name):
    wheel = make_wheel(
        "dist",
        libraries={name: cuda_library("sm_80"), "libother.so": cuda_library("sm_90")},
        platform=LINUX_2_28,
    )
    initialised(wheel)
    assert check(wheel).status == 0


def test_it_can_be_saved_as_a_file_of_its_own(wheelaudit, check):
    assert wheelaudit("init", release("good"), "--output", "wheelaudit.toml").status == 0
    assert check(release("next", windows=None)).rules == {"release-incomplete": "error"}


def test_a_damaged_release_is_refused(wheelaudit):
    wheel = make_wheel("dist", libraries=VARIANTS, platform=LINUX_2_28)
    wheel.write_bytes(wheel.read_bytes()[:500])
    run = wheelaudit("init", wheel)
    assert (run.status, run.out, wheel.name in run.err) == (2, "", True)


@pytest.mark.parametrize(
    "builds",
    [
        [{"build": "1"}, {"build": "2"}],
        [{}, {"build": "2"}],
        [{"version": "{}"}, {"version": "{}+cu126"}],
        [{"version": "{}+small.g{}"}, {"version": "{}+large.g{}"}],
        [{"version": "{}"}, {"version": "{}.post1"}],
    ],
    ids=str,
)
def test_no_version_is_pinned(initialised, check, builds):
    for version, repair_hash in (("1.0", "0a1b2c3d"), ("1.1", "4e5f6a7b")):
        names = [f"libdemo-{version}.so", f"a/libk-{repair_hash}.so", f"b/libk-{repair_hash}.so"]
        for build, target in zip(builds, ("sm_80", "sm_90"), strict=True):
            options = build | {"version": build.get("version", "{}").format(version, repair_hash)}
            make_wheel(
                libraries=dict.fromkeys(names, cuda_library(target)),
                platform=LINUX_2_28,
                folder=version,
                **options,
            )
    initialised("1.0")
    assert check("1.0").status == check("1.1").status == 0
