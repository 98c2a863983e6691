"""Variants that are missing, unexpected, mislabeled or built from other sources."""

import pytest

from support.gpu import container, fatbin, ptx_entry
from support.gpu_libraries import PLAIN_ELF, PLAIN_PE, cuda_library, cuda_variants, rocm_library, with_cuda
from support.platforms import LINUX_2_28, WINDOWS
from support.wheels import binary, make_wheel

CUDART11, CUDART12 = "elf/needs-cudart11.so", "elf/needs-cudart12.so"


def expect(*variants):
    return f'[[tool.wheelaudit.expect]]\nwheel = "*"\nvariants = {list(variants)}'


def mislabeled(check, libraries, **options):
    platform = WINDOWS if any(name.endswith(".dll") for name in libraries) else LINUX_2_28
    return check(make_wheel(libraries=libraries, platform=platform, **options)).findings("variant-mislabeled")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("libdemo_cpu.so", "cpu"),
        ("libdemo_cuda118.so", "cuda118"),
        ("libdemo_cu126.so.1", "cuda126"),
        ("libdemo_cuda118_nocublaslt.so", "cuda118_nocublaslt"),
        ("libdemo_rocm714.so", "rocm714"),
        ("libdemo_xpu2025.so", "xpu2025"),
        ("_ops_cuda126.cpython-312-x86_64-linux-gnu.so", "cuda126"),
        ("libtorch_cuda.so", None),
        ("libcuda126.so", None),
        ("libdemo_cpuinfo.so", None),
    ],
)
def test_which_names_are_variants(wheelaudit, name, label):
    shown = wheelaudit(
        "show", make_wheel(libraries={name: binary(PLAIN_ELF)}, platform=LINUX_2_28), "--format", "json"
    ).json
    assert shown["files"][0]["variants"] == ([label] if label else [])


def test_missing_variants_are_named(check, configure):
    configure(expect("cpu", "cuda118", "cuda126", "cuda128"))
    finding = check(make_wheel(libraries=cuda_variants("12.6"), platform=LINUX_2_28)).only("variant-missing")
    assert finding["severity"] == "error"
    assert "cuda118 and cuda128" in finding["message"]


def test_a_file_that_is_no_library_is_no_variant(check, configure):
    configure(expect("cpu", "cuda126"))
    wheel = make_wheel(
        libraries=cuda_variants() | {"libdemo_cuda126.txt": "placeholder"}, platform=LINUX_2_28
    )
    assert "cuda126" in check(wheel).only("variant-missing")["message"]


def test_an_expected_member_must_match(check, configure):
    configure('[[tool.wheelaudit.expect]]\nwheel = "*"\nmember = "*cuda128*"\ngpus = ["h100"]')
    assert check(make_wheel(libraries=cuda_variants("12.6"), platform=LINUX_2_28)).rules == {
        "variant-missing": "error"
    }


@pytest.mark.parametrize("spelling", ["cuda126", "cu126", "CUDA126", "cuda12.6", "_cuda126"])
def test_expected_variants_as_people_spell_them(check, configure, spelling):
    configure(expect("cpu", spelling))
    assert check(make_wheel(libraries=cuda_variants("12.6"), platform=LINUX_2_28)).rules == {}


def test_unexpected_variant(check, configure):
    configure(expect("cpu", "cuda126"))
    finding = check(make_wheel(libraries=cuda_variants("11.8", "12.6"), platform=LINUX_2_28)).only(
        "variant-unexpected"
    )
    assert (finding["severity"], finding["members"]) == ("warning", ["demo/libdemo_cuda118.so"])


def test_nothing_is_unexpected_where_no_variants_are_listed(check, configure):
    configure('[[tool.wheelaudit.expect]]\nwheel = "*"\nmax-size = "1 MiB"')
    assert check(make_wheel(libraries=cuda_variants("11.8", "12.6"), platform=LINUX_2_28)).rules == {}


WRONG = {
    "older toolkit": ("libdemo_cuda126.so", cuda_library("sm_80", toolkit="12.5")),
    "older toolkit in a DLL": ("demo_cuda126.dll", cuda_library("sm_80", toolkit="12.5", host=PLAIN_PE)),
    "LZ4 cubins": ("libdemo_cuda126.so", cuda_library("sm_80", toolkit="12.5", compression="lz4")),
    "zstd cubins": ("libdemo_cuda132.so", binary("cuda/sm90-zstd-cubins.so")),
    "static runtime": ("libdemo_cuda128.so", binary("cuda/static-cudart.so")),
    "runtime major": ("libdemo_cuda118.so", binary(CUDART12)),
    "runtime major in a DLL": ("demo_cuda118.dll", binary("pe/needs-cudart12.dll")),
    "newer PTX": ("libdemo_cuda124.so", cuda_library("compute_80", toolkit="12.8")),
    "cpu needs the runtime": ("libdemo_cpu.so", binary(CUDART12)),
    "cpu needs the driver": ("demo_cpu.dll", binary("pe/needs-nvcuda.dll")),
    "named by its label alone": ("_cuda126.so", cuda_library("sm_80", toolkit="12.5")),
    "static runtime as cpu": ("libdemo_cpu_avx2.so", cuda_library("sm_80")),
    "ROCm as CUDA": ("libdemo_cuda126.so", rocm_library("gfx942")),
    "CUDA as ROCm": ("libdemo_rocm72.so", cuda_library("sm_80", host=CUDART12)),
}
RIGHT = {
    "nvcc": ("libdemo_cuda130.so", binary("cuda/sm90.so")),
    "one soname for all of 11.x": (
        "libdemo_cuda118.so",
        cuda_library("sm_80", toolkit="11.8", host=CUDART11),
    ),
    "DLL without cudart": ("demo_cuda130.dll", cuda_library("sm_80", toolkit="13.0", host=PLAIN_PE)),
    "major only": ("libdemo_cuda12.so", cuda_library("sm_80", toolkit="12.9", host=CUDART12)),
    "PTX shared by 12.5 and 12.6": ("libdemo_cuda126.so", cuda_library("compute_80", toolkit="12.6")),
    "hand-written PTX": ("libdemo_cuda126.so", with_cuda(container(ptx_entry(80, isa="7.0")))),
    "future toolkit": ("libdemo_cuda151.so", cuda_library("sm_150", toolkit="15.1")),
    "two-digit minor": ("libdemo_cuda1310.so", cuda_library("sm_90", toolkit="13.10")),
    "NVIDIA's soname": ("libcudart.so.12", binary("elf/soname-libcudart12.so")),
    "ROCm": ("libdemo_rocm72.so", rocm_library("gfx942", version="7.2.4")),
}


@pytest.mark.parametrize("case", WRONG)
def test_mislabeled_with_no_settings(check, case):
    name, library = WRONG[case]
    (finding,) = mislabeled(check, {name: library})
    assert (finding["severity"], finding["members"]) == ("error", [f"demo/{name}"])


@pytest.mark.parametrize("case", RIGHT)
def test_honest_labels(check, case):
    assert mislabeled(check, dict([RIGHT[case]])) == []


def test_cpu_build_among_the_cuda_variants(check):
    (finding,) = mislabeled(check, cuda_variants("12.6") | {"libdemo_cuda128.so": binary(PLAIN_ELF)})
    assert (finding["severity"], finding["members"]) == ("error", ["demo/libdemo_cuda128.so"])


def test_nvidias_own_library_may_hold_older_code(check):
    assert (
        mislabeled(check, {"libcufile.so.0": cuda_library("sm_80", toolkit="11.1")}, name="demo-cu12") == []
    )


def test_expected_label_that_is_no_back_end(check, configure):
    configure(expect("mps"))
    assert check(make_wheel(libraries={"libdemo_mps.so": binary(PLAIN_ELF)}, platform=LINUX_2_28)).rules == {}


def test_the_real_toolkit_is_named(wheelaudit):
    assert (
        "CUDA 12.5"
        in wheelaudit("check", make_wheel(libraries=dict([WRONG["older toolkit"]]), platform=LINUX_2_28)).out
    )


@pytest.mark.parametrize(
    ("libraries", "severity"),
    [
        (
            {
                "libdemo_cuda128.so": with_cuda(
                    fatbin("sm_80", toolkit="12.8"), fatbin("sm_80", toolkit="12.3")
                )
            },
            "warning",
        ),
        (cuda_variants("12.6") | {"libdemo_cuda128.so": binary(CUDART12)}, "warning"),
        ({"libdemo_rocm715.so": rocm_library("gfx942", version="10.0.0")}, "note"),
    ],
    ids=["mixed toolkits", "no device code", "ROCm"],
)
def test_doubt_is_no_error(check, libraries, severity):
    (finding,) = mislabeled(check, libraries)
    assert (finding["severity"], finding["members"]) == (severity, [f"demo/{max(libraries)}"])


@pytest.mark.parametrize(
    ("name", "version", "honest"),
    [
        ("demo", "1.0+cu126", True),
        ("demo", "1.0+cu126.20250101", True),
        ("demo", "1.0+cuda12.6", True),
        ("demo", "1.0+cu12torch2.4", True),
        ("demo-cu12", "1.0", True),
        ("demo-cuda12x", "1.0", True),
        ("demo-cute", "1.0+g11cafe", True),
        ("demo", "1.0+cu124", False),
        ("demo", "1.0+pt25cu124", False),
        ("demo", "1.0+cpu", False),
        ("demo-cu11", "1.0", False),
        ("demo-cpu", "1.0", False),
    ],
)
def test_wheel_labels(check, name, version, honest):
    libraries = {"libkernels.so": cuda_library("sm_80", toolkit="12.6", host=CUDART12)}
    found = mislabeled(check, libraries, name=name, version=version)
    assert {finding["severity"] for finding in found} == (set() if honest else {"error"})


def test_a_wheel_label_does_not_speak_for_bundled_vendor_code(check):
    libraries = {
        "libhost.so": binary(CUDART12),
        "libcudnn-0a1b2c3d.so.9": cuda_library("sm_80", toolkit="12.2"),
    }
    assert mislabeled(check, libraries, version="1.0+cu126") == []


def exports(**fixtures):
    return make_wheel(
        libraries={
            f"libdemo_{label}.so": binary(f"elf/exports-{name}.so") for label, name in fixtures.items()
        },
        platform=LINUX_2_28,
    )


def test_a_variant_that_lacks_an_entry_point(wheelaudit, check):
    wheel = exports(cuda118="three", cuda126="two", cuda128="three-rebuilt")
    finding = check(wheel).only("variant-exports-differ")
    assert (finding["severity"], finding["members"]) == ("warning", ["demo/libdemo_cuda126.so"])
    assert "sample_scale" in wheelaudit("check", wheel).out


@pytest.mark.parametrize("other", ["cpu", "rocm72", "cuda118_nocublaslt"])
def test_other_back_ends_and_flavours_may_export_less(check, other):
    assert check(exports(cuda118="three", cuda126="three-rebuilt", **{other: "two"})).rules == {}


@pytest.mark.parametrize("symbol", [b"_Z8scaleOnev", b"__cudaStub_1", b"hostRefArray"])
def test_generated_names_are_not_compared(check, symbol):
    libraries = {
        "libdemo_cuda118.so": binary("elf/exports-three.so").replace(b"sample_scale", symbol),
        "libdemo_cuda126.so": binary("elf/exports-two.so"),
    }
    assert check(make_wheel(libraries=libraries, platform=LINUX_2_28)).rules == {}


@pytest.mark.parametrize(
    ("absent", "noun"), [(["cuda118"], "variant "), (["cuda118", "cuda128"], "variants ")]
)
def test_missing_variants_are_counted(check, configure, absent, noun):
    configure(expect("cpu", "cuda126", *absent))
    run = check(make_wheel(libraries=cuda_variants("12.6"), platform=LINUX_2_28))
    assert noun in run.only("variant-missing")["message"]
