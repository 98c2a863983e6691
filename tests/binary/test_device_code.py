"""What `show` reads from CUDA, ROCm and SYCL libraries."""

import pytest

from support import gpu
from support.damage import patched
from support.gpu_libraries import PLAIN_ELF, PLAIN_PE, cuda_library, rocm_library, with_cuda, with_rocm
from support.platforms import LINUX_2_28
from support.wheels import FIXTURES, binary, make_wheel

SM90 = {"toolkits": ["13.0"], "sass": ["sm_90"], "ptx": ["compute_90"], "partial": []}
NVCC = {
    "sm90.so": SM90,
    "sm90-uncompressed.so": SM90,
    "sm90-lz4-ptx.so": SM90,
    "sm90-lz4-cubins.so": SM90,
    "sm90-zstd-cubins.so": SM90,
    "sm90-rdc.so": SM90,
    "static-cudart.so": SM90,
    "debug.so": SM90,
    "lineinfo.so": SM90,
    "rdc-linked-for-less.so": {"sass": ["sm_80"], "ptx": []},
    "rdc-half-ptx.so": {"sass": ["sm_80"], "ptx": ["compute_80"], "partial": ["compute_80"]},
    "rdc-ptx-only.so": {"sass": [], "ptx": ["compute_90"], "partial": []},
    "rdc-and-gap.so": {"sass": ["sm_80", "sm_90"], "partial": ["sm_90"]},
    "suffixes.so": {"toolkits": ["13.0"], "sass": ["sm_90a", "sm_100f", "sm_103f", "sm_120a"], "ptx": []},
    "ptx-only.so": {"sass": [], "ptx": ["compute_90"], "partial": []},
    "gap.so": {"sass": ["sm_80", "sm_90"], "partial": ["sm_90"], "containers": {"sm_80": 2, "sm_90": 1}},
    "false-sm75.so": {"sass": ["sm_80", "sm_90"], "partial": []},
    "lto-only.so": {"sass": [], "ptx": [], "other": ["lto_90"]},
}
HOSTS = pytest.mark.parametrize("host", [PLAIN_ELF, PLAIN_PE])


def wheel_of(library):
    return (
        make_wheel(libraries=library, platform="win_amd64")
        if library.startswith(b"MZ")
        else make_wheel(libraries=library, platform=LINUX_2_28)
    )


@pytest.fixture
def read(wheelaudit):
    def facts(library):
        run = wheelaudit("show", wheel_of(library), "--format", "json")
        assert run.status == 0, run.out
        (found,) = run.json["files"][0]["binaries"]
        return found["gpu"]

    return facts


def test_every_nvcc_fixture_is_described():
    assert {path.name for path in (FIXTURES / "bin" / "cuda").iterdir()} == set(NVCC)


@pytest.mark.parametrize("name", NVCC)
def test_nvcc_fixture(read, name):
    facts = read(binary(f"cuda/{name}"))
    assert facts["backend"] == "cuda"
    assert {key: facts[key] for key in NVCC[name]} == NVCC[name]


@HOSTS
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize(
    ("toolkit", "target"), [("11.0", "sm_70"), ("12.6", "sm_90a"), ("12.8", "sm_100"), ("13.2", "sm_75")]
)
def test_toolkit_in_both_cubin_abis(read, host, compression, toolkit, target):
    facts = read(cuda_library(target, "compute_70", toolkit=toolkit, compression=compression, host=host))
    assert (facts["toolkits"], facts["sass"], facts["ptx"]) == ([toolkit], [target], ["compute_70"])


def test_several_toolkits_are_all_reported(read):
    library = with_cuda(gpu.fatbin("sm_80", toolkit="12.8"), bytes(248), gpu.fatbin("sm_80", toolkit="12.3"))
    assert read(library)["toolkits"] == ["12.3", "12.8"]


def test_ptx_keeps_its_suffix(read):
    assert read(cuda_library("compute_90a", "compute_100f"))["ptx"] == ["compute_90a", "compute_100f"]


@HOSTS
def test_relocatable_containers_add_ptx_but_no_machine_code(read, host):
    library = gpu.with_section(
        cuda_library("sm_80", host=host), "__nv_relfatbin", gpu.fatbin("sm_90", "compute_80")
    )
    facts = read(library)
    assert (facts["sass"], facts["ptx"]) == (["sm_80"], ["compute_80"])


def test_containers_outside_the_cuda_sections_do_not_count(read):
    library = gpu.with_section(cuda_library("sm_80"), ".cask_resource", gpu.fatbin("sm_100"))
    assert read(library)["sass"] == ["sm_80"]


def test_future_targets_toolkits_and_entry_kinds_are_reported_as_read(read):
    entries = (
        gpu.cubin_entry("150f", toolkit="15.1"),
        gpu.ptx_entry(150, toolkit="15.1"),
        gpu.entry(32, 150, b"new"),
    )
    facts = read(with_cuda(gpu.container(*entries)))
    assert (facts["toolkits"], facts["sass"], facts["ptx"]) == (["15.1"], ["sm_150f"], ["compute_150"])
    assert len(facts["other"]) == 1


@HOSTS
@pytest.mark.parametrize("packing", [None, (1, "zstd"), (2, "zstd"), (3, "zstd"), (1, "zlib"), (3, "zlib")])
def test_rocm_bundles(read, host, packing):
    bundles = [
        gpu.offload_bundle("gfx90a:xnack-", "gfx11-generic", "gfx1400", *extra) for extra in ([], ["gfx942"])
    ]
    if packing:
        bundles = [gpu.compressed_bundle(each, version=packing[0], method=packing[1]) for each in bundles]
    facts = read(with_rocm(*bundles, host=host))
    assert facts["backend"] == "rocm"
    assert set(facts["gfx"]) == {"gfx90a", "gfx942", "gfx11-generic", "gfx1400"}
    assert facts["partial"] == ["gfx942"]


def test_rocm_version(read):
    assert read(rocm_library("gfx942", version="7.2.4"))["toolkits"] == ["7.2.4"]


def test_rocm_code_in_separate_files(read):
    facts = read(gpu.with_section(binary(PLAIN_ELF), ".hip_fatbin", bytes(4096), elf_type=gpu.SHT_NOBITS))
    assert (facts["backend"], facts["external"], facts["gfx"]) == ("rocm", True, [])


def test_sycl_version_and_image_kinds(read):
    sections = gpu.sycl_sections(precompiled=True) | {".comment": b"oneAPI DPC++/C++ Compiler 2025.1.1 (1)\0"}
    facts = read(gpu.with_sections(binary(PLAIN_ELF).replace(b".comment\0", b".remarks\0"), sections))
    assert (facts["backend"], facts["toolkits"], facts["other"]) == (
        "xpu",
        ["2025.1.1"],
        ["spir64", "spir64_gen"],
    )


def test_sycl_in_a_dll(read):
    assert read(gpu.with_sections(binary(PLAIN_PE), gpu.sycl_sections(windows=True)))["backend"] == "xpu"


@pytest.mark.parametrize("name", [PLAIN_ELF, PLAIN_PE, "elf/needs-cudart12.so"])
def test_a_host_library_has_no_device_code(read, name):
    assert read(binary(name)) is None


FATBIN, BUNDLE = gpu.fatbin("sm_80"), gpu.offload_bundle("gfx942")
PACKED = gpu.compressed_bundle(BUNDLE)
MALFORMED = {
    "wrong magic": (".nv_fatbin", patched(FATBIN, 0, "<I", 1)),
    "container past its section": (".nv_fatbin", patched(FATBIN, 8, "<Q", 1 << 40)),
    "cut short": (".nv_fatbin", FATBIN[:-8]),
    "junk after a container": (".nv_fatbin", FATBIN + b"junkjunk" * 4),
    "entry header too small": (".nv_fatbin", patched(FATBIN, 20, "<I", 8)),
    "entry past its container": (".nv_fatbin", patched(FATBIN, 24, "<Q", 1 << 20)),
    "damaged zstd cubin": (".nv_fatbin", patched(gpu.fatbin("sm_80", compression="zstd"), 80, "<I", 0)),
    "damaged relocatable container": ("__nv_relfatbin", FATBIN[:-8]),
    "no bundle": (".hip_fatbin", b"junk" * 16),
    "endless table": (".hip_fatbin", patched(BUNDLE, 24, "<Q", 1 << 60)),
    "bundle cut short": (".hip_fatbin", BUNDLE[:-8]),
    "unknown bundle version": (".hip_fatbin", patched(PACKED, 4, "<H", 9)),
    "damaged zstd bundle": (".hip_fatbin", patched(PACKED, 32, "<I", 0)),
}


@HOSTS
@pytest.mark.parametrize("damage", MALFORMED)
def test_malformed_device_code_is_unreadable_and_never_absent(wheelaudit, check, host, damage):
    wheel = wheel_of(gpu.with_section(binary(host), *MALFORMED[damage]))
    finding = check(wheel).only("binary-unreadable")
    assert (finding["severity"], len(finding["members"])) == ("error", 1)
    shown = wheelaudit("show", wheel)
    assert shown.status == 1
    assert "UNREADABLE" in shown.out
    rows = wheelaudit("matrix", wheel, "--gpu", "a100", "--format", "json").json["rows"]
    assert {row["answer"] for row in rows} == {"unknown"}
