"""Which code runs on which GPU and driver, in `matrix` and in the `gpus` of an `expect` block."""

import pytest

from support import gpu
from support.gpu_libraries import PLAIN_ELF, PLAIN_PE, cuda_library, cuda_variants, rocm_library, with_cuda
from support.matrix import ask
from support.platforms import LINUX_2_28
from support.wheels import binary, make_wheel

COMPATIBILITY = {
    "sm_80": {"8.0": "yes", "8.6": "yes", "8.9": "yes", "8.7": "no", "7.5": "no", "9.0": "no"},
    "sm_86": {"8.0": "no", "8.9": "yes"},
    "sm_87": {"Jetson Orin": "yes"},
    "sm_100": {"10.3": "yes", "11.0": "no", "12.0": "no"},
    "compute_80": {"7.5": "no", "8.0": "jit", "8.7": "jit", "12.0": "jit", "sm_150": "jit"},
    "sm_90a": {"9.0": "yes", "10.0": "no"},
    "sm_100a": {"10.0": "yes", "10.3": "no"},
    "compute_90a": {"9.0": "jit", "10.0": "no"},
    "sm_100f": {"10.0": "yes", "10.3": "yes", "10.7": "yes", "11.0": "no", "12.0": "no"},
    "sm_103f": {"10.0": "no", "10.3": "yes"},
    "compute_120f": {"12.0": "jit", "12.1": "jit", "sm_130": "no"},
    "sm_121f": {"12.0": "no", "12.1": "yes"},
    "sm_150": {"sm_150": "yes", "sm_152": "yes", "12.0": "no"},
    "gfx942": {"MI300X": "yes", "MI355X": "no", "MI250X": "no", "9.0": "no"},
    "gfx1030": {"gfx1030": "yes", "gfx1031": "no"},
    "gfx9-4-generic": {"MI300X": "yes", "MI355X": "yes", "MI250X": "no"},
    "gfx11-generic": {"gfx1100": "yes", "gfx1151": "yes", "gfx1200": "no"},
    "gfx1400": {"gfx1400": "yes", "gfx1401": "no"},
    "amdgcnspirv": {"MI300X": "jit"},
}


@pytest.mark.parametrize("target", COMPATIBILITY)
def test_compatibility(wheelaudit, target):
    wheel = make_wheel(
        libraries=cuda_library(target, toolkit="13.0") if "_" in target else rocm_library(target),
        platform=LINUX_2_28,
    )
    assert {
        name: ask(wheelaudit, wheel, gpu=name)["answer"] for name in COMPATIBILITY[target]
    } == COMPATIBILITY[target]


@pytest.mark.parametrize(
    ("fixture", "name", "answer"),
    [
        ("sm90.so", "H100", "yes"),
        ("sm90.so", "B200", "jit"),
        ("sm90.so", "A100", "no"),
        ("sm90-rdc.so", "B200", "jit"),
        ("rdc-linked-for-less.so", "H100", "yes"),
        ("rdc-linked-for-less.so", "B200", "no"),
        ("rdc-half-ptx.so", "A100", "yes"),
        ("rdc-half-ptx.so", "H100", "partial"),
        ("rdc-ptx-only.so", "H100", "jit"),
        ("rdc-ptx-only.so", "A100", "no"),
        ("rdc-and-gap.so", "A100", "yes"),
        ("rdc-and-gap.so", "H100", "partial"),
        ("ptx-only.so", "H100", "jit"),
        ("false-sm75.so", "T4", "no"),
        ("false-sm75.so", "H100", "yes"),
        ("lto-only.so", "H100", "no"),
        ("suffixes.so", "B300", "yes"),
        ("suffixes.so", "DGX Spark", "no"),
    ],
)
def test_nvcc_fixtures(wheelaudit, fixture, name, answer):
    wheel = make_wheel(libraries=binary(f"cuda/{fixture}"), platform="manylinux_2_36_x86_64")
    assert ask(wheelaudit, wheel, platform="manylinux_2_36_x86_64", gpu=name)["answer"] == answer


def relinkable(loadable, relocatable):
    return make_wheel(
        libraries=gpu.with_section(with_cuda(*loadable), "__nv_relfatbin", b"".join(relocatable)),
        platform=LINUX_2_28,
    )


def test_relocatable_code_stands_in_only_for_the_linked_container(wheelaudit):
    linked, ordinary = gpu.fatbin("sm_80", "sm_86"), gpu.fatbin("sm_80")
    relocatable = [gpu.fatbin("sm_80", "sm_86", "compute_86")]
    assert ask(wheelaudit, relinkable([linked], relocatable), gpu="H100")["answer"] == "jit"
    row = ask(wheelaudit, relinkable([ordinary, linked], relocatable), gpu="H100")
    assert (row["answer"], "1 of 2 containers" in row["reason"]) == ("partial", True)


def test_relocatable_ptx_asks_for_its_driver_only_where_it_is_compiled(wheelaudit):
    relocatable = [gpu.fatbin("sm_80", "sm_90", "compute_90", toolkit="12.8")]
    wheel = relinkable([gpu.fatbin("sm_80", toolkit="12.8")], relocatable)
    assert ask(wheelaudit, wheel, gpu="H100", driver="535")["answer"] == "yes"
    wheel = relinkable(
        [gpu.fatbin("sm_80", toolkit="12.8")], [gpu.fatbin("sm_80", "compute_80", toolkit="12.8")]
    )
    assert "compiling PTX 8.7 needs driver 570" in ask(wheelaudit, wheel, gpu="H100", driver="535")["reason"]


def test_nvidias_device_runtime_is_none_of_the_librarys_kernels(wheelaudit):
    def relocatable(kernel):
        cubin = bytearray(gpu.with_section(gpu.cubin(80), f".text.{kernel}", b"code"))
        cubin[16] = 1  # ET_REL
        return [gpu.fatbin("compute_90"), gpu.container(gpu.entry(gpu.KIND_CUBIN, 80, bytes(cubin)))]

    wheel = relinkable([gpu.container()], relocatable("__nv_static_22_cuda_device_runtime_cu_memset"))
    assert [ask(wheelaudit, wheel, gpu=name)["answer"] for name in ("A100", "H100")] == ["no", "jit"]
    wheel = relinkable([gpu.container()], relocatable("memset"))
    assert [ask(wheelaudit, wheel, gpu=name)["answer"] for name in ("A100", "H100")] == ["partial"] * 2


def containers(counts):
    """A library with this many containers for each list of targets."""
    return with_cuda(*(gpu.fatbin(*targets.split()) * count for targets, count in counts.items()))


GENERAL = "sm_75 sm_80 sm_90 sm_100"


@pytest.mark.parametrize(
    ("counts", "name", "answer"),
    [
        ({"sm_80": 3, "sm_90a": 3}, "H100", "yes"),
        ({GENERAL: 9, "sm_80": 4, "sm_90a": 5}, "A100", "yes"),
        ({GENERAL: 9, "sm_80": 4, "sm_90a": 5, "sm_75 compute_75": 1}, "H100", "yes"),
        ({GENERAL: 9, "sm_80": 4, "sm_90a": 5}, "B200", "partial"),
        ({"sm_80": 3, "sm_90a": 3}, "T4", "no"),
        ({"sm_80": 1, "sm_90": 1}, "H100", "partial"),
        ({"sm_80": 2, "sm_90": 30}, "H100", "partial"),
        ({"sm_80": 30, "sm_90": 2}, "H100", "partial"),
        ({GENERAL: 30, "sm_80": 10}, "H100", "partial"),
        ({"sm_75 sm_80": 10, "sm_80 sm_90": 10}, "H100", "partial"),
    ],
    ids=[
        "a set for each GPU",
        "beside general kernels",
        "PTX that is not needed",
        "a GPU with no set of its own",
        "a GPU with nothing",
        "two files that disagree",
        "two stray files",
        "two files that got the new target",
        "ten files that missed the list",
        "two lists that overlap",
    ],
)
def test_choosing_at_run_time_is_told_from_a_missed_architecture(wheelaudit, counts, name, answer):
    row = ask(wheelaudit, make_wheel(libraries=containers(counts), platform=LINUX_2_28), gpu=name)
    assert (row["answer"], "at run time" in row["reason"]) == (answer, answer == "yes")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("libcudnn_cnn.so.9", "yes"),
        ("libcublasLt-0a1b2c3d.so.13", "yes"),
        ("libcublas_helpers.so", "partial"),
    ],
)
def test_nvidias_libraries_are_known_to_choose(wheelaudit, name, answer):
    wheel = make_wheel(
        libraries={name: containers({GENERAL: 7, "sm_75": 2, "sm_120": 1})}, platform=LINUX_2_28
    )
    assert ask(wheelaudit, wheel, gpu="H100")["answer"] == answer
    assert ask(wheelaudit, wheel, gpu="RTX 5090")["answer"] == "partial"
    assert ask(wheelaudit, wheel, gpu="V100")["answer"] == "no"


def test_a_library_that_chooses_loses_no_gpu_by_growing(wheelaudit):
    make_wheel(libraries=containers({"sm_80 sm_90": 1}), platform=LINUX_2_28, folder="old")
    make_wheel(libraries=containers({"sm_80": 40, "sm_90": 40}), platform=LINUX_2_28, folder="new")
    changes = wheelaudit("diff", "old", "new", "--format", "json").json["changes"]
    assert [change for change in changes if change["topic"] == "gpu"] == []


def test_nvidias_libraries_are_known_on_windows(wheelaudit):
    library = with_cuda(gpu.fatbin("sm_80", "sm_90") * 3, gpu.fatbin("sm_80"), host=PLAIN_PE)
    wheel = make_wheel(libraries={"cublasLt64_13.dll": library}, platform="win_amd64")
    assert ask(wheelaudit, wheel, platform="win_amd64", gpu="H100")["answer"] == "yes"


@pytest.mark.parametrize(("modes", "conditional"), [(["xnack+"], True), (["xnack+", "xnack-"], False)])
def test_an_amd_feature_is_a_condition(wheelaudit, modes, conditional):
    row = ask(
        wheelaudit,
        make_wheel(libraries=rocm_library(*(f"gfx90a:{mode}" for mode in modes)), platform=LINUX_2_28),
        gpu="MI250X",
    )
    assert (row["answer"], "xnack" in row["reason"]) == ("yes", conditional)


def test_external_code_is_unknown(wheelaudit):
    wheel = make_wheel(
        libraries=gpu.with_section(binary(PLAIN_ELF), ".hip_fatbin", bytes(64), elf_type=gpu.SHT_NOBITS),
        platform=LINUX_2_28,
    )
    assert ask(wheelaudit, wheel, gpu="MI300X")["answer"] == "unknown"


@pytest.mark.parametrize(
    ("target", "options", "name", "too_old", "enough", "answer"),
    [
        ("sm_70", {"toolkit": "11.8"}, "V100", "450.51.05", "450.80.02", "yes"),
        ("sm_80", {"toolkit": "12.8"}, "A100", "520", "525", "yes"),
        ("sm_80", {"toolkit": "12.8"}, "A100", "525.60.11", "525.60.13", "yes"),
        ("sm_80", {"toolkit": "12.8", "host": PLAIN_PE}, "A100", "527.41", "528.33", "yes"),
        ("sm_80", {"toolkit": "13.2"}, "A100", "575.57.08", "580.65.06", "yes"),
        ("sm_80", {"toolkit": "13.9"}, "A100", "575", "580", "yes"),
        ("sm_60", {"toolkit": "10.2"}, "P100", "418", "440.33", "yes"),
        ("sm_80", {"toolkit": "12.6", "compression": "zstd"}, "A100", "535", "550", "yes"),
        ("sm_80", {"toolkit": "12.6", "compression": "lz4"}, "A100", "520", "525", "yes"),
        ("sm_80", {"toolkit": "11.0"}, "L4", "470", "520", "yes"),
        ("compute_80", {"toolkit": "12.8"}, "A100", "565", "570.26", "jit"),
        ("compute_80", {"toolkit": "12.6"}, "A100", "550", "555", "jit"),
        ("compute_80", {"toolkit": "13.1", "host": PLAIN_PE}, "A100", "581.15", "591.44", "jit"),
        ("compute_80", {"toolkit": "13.5"}, "A100", "615.71", "620.70", "jit"),
    ],
)
def test_driver_floors(wheelaudit, target, options, name, too_old, enough, answer):
    platform = "win_amd64" if "host" in options else LINUX_2_28
    wheel = make_wheel(libraries=cuda_library(target, **options), platform=platform)
    refused = ask(wheelaudit, wheel, platform=platform, gpu=name, driver=too_old)
    assert refused["answer"] == "no"
    assert f"driver {enough[:2]}" in refused["reason"]
    assert ask(wheelaudit, wheel, platform=platform, gpu=name, driver=enough)["answer"] == answer


def test_unused_ptx_asks_nothing_of_the_driver(wheelaudit):
    wheel = make_wheel(libraries=cuda_library("sm_80", "compute_80", toolkit="12.8"), platform=LINUX_2_28)
    answers = [ask(wheelaudit, wheel, gpu=name, driver="535")["answer"] for name in ("A100", "H100")]
    assert answers == ["yes", "no"]


def test_a_driver_too_old_for_some_ptx_still_runs_the_machine_code(wheelaudit):
    wheel = make_wheel(
        libraries=with_cuda(gpu.fatbin("sm_90", toolkit="12.8"), gpu.fatbin("compute_80", toolkit="12.8")),
        platform=LINUX_2_28,
    )
    rows = [ask(wheelaudit, wheel, gpu="H100", driver=driver) for driver in ("520", "550", "570")]
    assert [row["answer"] for row in rows] == ["no", "partial", "jit"]
    assert "needs driver 570" in rows[1]["reason"]
    assert rows[2]["reason"].endswith("in part, but the driver can compile its compute_80")


def test_without_a_driver_the_reason_names_the_floor(wheelaudit):
    assert (
        "driver 580"
        in ask(
            wheelaudit,
            make_wheel(libraries=cuda_library("sm_80", toolkit="13.0"), platform=LINUX_2_28),
            gpu="A100",
        )["reason"]
    )


@pytest.mark.parametrize(
    ("target", "toolkit", "name"),
    [("compute_80", "13.9", "A100"), ("sm_80", "15.0", "A100"), ("compute_80", "12.8", "sm_150")],
)
def test_floors_beyond_the_tables_are_unknown(wheelaudit, target, toolkit, name):
    wheel = make_wheel(libraries=cuda_library(target, toolkit=toolkit), platform=LINUX_2_28)
    assert ask(wheelaudit, wheel, gpu=name, driver="700")["answer"] == "unknown"
    assert "a driver new enough" in ask(wheelaudit, wheel, gpu=name)["reason"]


@pytest.fixture
def expecting(check, configure):
    def run(libraries, **keys):
        lines = "".join(f"{key} = {value!r}\n" for key, value in keys.items())
        configure(f'[[tool.wheelaudit.expect]]\nwheel = "*"\n{lines}')
        return check(make_wheel(libraries=libraries, platform=LINUX_2_28))

    return run


def test_gpus_without_code_are_one_finding(expecting):
    finding = expecting(cuda_library("sm_80", "sm_90"), gpus=["t4", "a10", "rtx5090"]).only("gpu-not-covered")
    assert (finding["severity"], finding["members"]) == ("error", ["demo/libkernels.so"])
    assert [name in finding["message"] for name in ("T4", "RTX 5090", "A10")] == [True, True, False]


@pytest.mark.parametrize(
    ("library", "name", "rules"),
    [
        (cuda_library("sm_80"), "sm_86", {}),
        (with_cuda(gpu.container(gpu.cubin_entry(75, code=False)), gpu.fatbin("sm_80")), "a100", {}),
        (rocm_library("gfx942"), "mi300x", {}),
        (
            with_cuda(gpu.fatbin("sm_80", "sm_90"), gpu.fatbin("sm_80")),
            "h100",
            {"gpu-partly-covered": "warning"},
        ),
        (containers({"sm_80": 3, "sm_90a": 3}), "h100", {}),
        (cuda_library("sm_80", "compute_80"), "h100", {"gpu-partly-covered": "warning"}),
        (with_cuda(gpu.container(gpu.cubin_entry(75, code=False))), "t4", {"gpu-not-covered": "error"}),
        (binary(PLAIN_ELF), "h100", {"gpu-not-covered": "error"}),
        (cuda_library("sm_90"), "mi300x", {"gpu-not-covered": "error"}),
    ],
    ids=[
        "compatible",
        "link stub",
        "ROCm",
        "gap",
        "by design",
        "JIT",
        "only a stub",
        "no code",
        "other vendor",
    ],
)
def test_expected_gpu(expecting, library, name, rules):
    assert expecting(library, gpus=[name]).rules == rules


def test_a_source_file_that_missed_an_architecture(expecting):
    run = expecting(binary("cuda/gap.so"), gpus=["a100", "h100"])
    assert run.only("gpu-partly-covered")["details"] == ["1 of 2 containers on sm_90"]


def test_member_narrows_the_gpus(expecting):
    libraries = cuda_variants("11.8") | cuda_variants("12.8", targets=["sm_120"])
    assert expecting(libraries, member="*cuda128*", gpus=["rtx5090"]).rules == {}
    assert expecting(libraries, gpus=["rtx5090"]).only("gpu-not-covered")["members"] == [
        "demo/libdemo_cuda118.so"
    ]


def test_a_variant_without_device_code_does_not_hide_behind_its_siblings(expecting):
    run = expecting(cuda_variants("12.6") | {"libdemo_cuda128.so": binary(PLAIN_ELF)}, gpus=["a100"])
    assert run.only("gpu-not-covered")["members"] == ["demo/libdemo_cuda128.so"]


def test_architectures_take_no_compatible_code(expecting):
    finding = expecting(cuda_library("sm_80"), architectures=["sm_80", "sm_86"]).only("gpu-not-covered")
    assert "sm_86" in finding["message"]
    assert "sm_80" not in finding["message"]


def test_each_member_pattern_needs_device_code(expecting):
    libraries = {"libops.so": cuda_library("sm_80"), "libops_host.so": binary(PLAIN_ELF)}
    assert expecting(libraries, member="libops*", gpus=["a100"]).rules == {}
    run = expecting(libraries, member=["libops.*", "libops_host.*"], gpus=["a100"])
    assert run.only("gpu-not-covered")["members"] == ["demo/libops_host.so"]


def test_a_long_list_of_changes_still_names_the_common_gpus(wheelaudit):
    make_wheel(
        libraries=rocm_library("gfx9-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"),
        platform=LINUX_2_28,
        folder="old",
    )
    make_wheel(libraries=rocm_library("gfx942"), platform=LINUX_2_28, folder="new")
    changes = wheelaudit("diff", "old", "new", "--format", "json").json["changes"]
    (loss,) = [
        change["text"] for change in changes if change["effect"] == "loss" and change["topic"] == "gpu"
    ]
    assert "gfx1201 (RX 9070 XT)" in loss
    assert loss.endswith(" more")


@pytest.mark.parametrize("toolkit", ["11.0", "8.0"])
def test_machine_code_runs_under_a_driver_too_old_for_the_ptx_beside_it(wheelaudit, toolkit):
    library = with_cuda(gpu.fatbin("sm_60", toolkit=toolkit), gpu.fatbin("compute_60", toolkit="12.8"))
    wheel = make_wheel(libraries=library, platform=LINUX_2_28)
    assert "some kernels have only PTX" in ask(wheelaudit, wheel, gpu="P100", driver="470")["reason"]
