"""`wheelaudit env --gpu --driver`, and the CUDA majors of an environment."""

import zipfile

import pytest

from support import gpu
from support.gpu_libraries import PLAIN_ELF, PLAIN_PE, cuda_library, cuda_variants, rocm_library, with_cuda
from support.platforms import LINUX_2_28
from support.wheels import binary, make_wheel

GPU_RULES = ("gpu-not-covered", "gpu-partly-covered")


def install(name, libraries, *, version="1.0", platform=LINUX_2_28):
    if isinstance(libraries, bytes):
        libraries = {"kernels.dll" if platform.startswith("win") else "libkernels.so": libraries}
    members = {f"{name}/{file}": data for file, data in {"__init__.py": "", **libraries}.items()}
    wheel = make_wheel("wheels", members, name=name, version=version, tag=f"py3-none-{platform}")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site-packages")


def install_runtime(version):
    library = {f"libcudart.so.{version.partition('.')[0]}": binary(PLAIN_ELF)}
    install("nvidia_cuda_runtime", library, version=version)


@pytest.fixture
def env(wheelaudit):
    def run(*options):
        result = wheelaudit("env", "site-packages", *options, "--format", "json")
        assert result.status in (0, 1), result.err
        return result

    return run


def gpu_findings(run):
    """By project: the severity and the message."""
    findings = [finding for rule in GPU_RULES for finding in run.findings(rule)]
    return {
        finding["file"].rpartition("-")[0]: (finding["severity"], finding["message"]) for finding in findings
    }


def test_each_distribution_gets_its_own_answer(env):
    install("fine", cuda_library("sm_80", "sm_90"))
    install("older", cuda_library("sm_80"))
    install("gapped", with_cuda(gpu.fatbin("sm_80", "sm_90"), gpu.fatbin("sm_80")))
    install("compiled", cuda_library("compute_80"))
    install("amd", rocm_library("gfx942"))
    install("host", binary(PLAIN_ELF))
    run = env("--gpu", "H100")
    found = gpu_findings(run)
    assert {name: severity for name, (severity, _) in found.items()} == {
        "older": "error",
        "amd": "error",
        "gapped": "warning",
        "compiled": "note",
    }
    assert "no code for sm_90, only sm_80" in found["older"][1]
    assert run.status == 1


def test_nothing_is_judged_unless_asked(env):
    install("older", cuda_library("sm_50"))
    run = env()
    assert (run.status, gpu_findings(run)) == (0, {})


@pytest.mark.parametrize("options", [("--gpu", "H100"), ()], ids=["with a GPU", "alone"])
def test_a_driver_that_is_too_old(env, options):
    install("new", cuda_library("sm_90", toolkit="13.0"))
    install("old", cuda_library("sm_90", toolkit="12.6"))
    install_runtime("13.0.96")
    found = gpu_findings(env(*options, "--driver", "550"))
    assert set(found) == {"new", "nvidia_cuda_runtime"}
    assert all("needs driver 580" in message for _, message in found.values())
    assert gpu_findings(env(*options, "--driver", "580")) == {}


def test_windows_has_its_own_driver_numbers(env):
    install("demo", cuda_library("sm_80", toolkit="12.8", host=PLAIN_PE), platform="win_amd64")
    assert "528.33" in gpu_findings(env("--gpu", "A100", "--driver", "527.41"))["demo"][1]


def test_a_driver_is_nothing_to_an_amd_gpu(env):
    install("amd", rocm_library("gfx942"))
    assert gpu_findings(env("--gpu", "MI300X", "--driver", "470")) == {}


@pytest.mark.parametrize(("runtime", "runs"), [(None, True), ("12.8.90", True), ("12.6.77", False)])
def test_the_installed_runtime_chooses_the_variant(env, runtime, runs):
    install("demo", cuda_variants("12.6") | cuda_variants("12.8", targets=["sm_80", "sm_120"]))
    if runtime:
        install_runtime(runtime)
    assert ("demo" not in gpu_findings(env("--gpu", "RTX 5090"))) == runs


def test_a_distribution_can_be_waived(env, configure):
    install("older", cuda_library("sm_80"))
    configure('[[tool.wheelaudit.waive]]\nrule = "gpu-not-covered"\nwheel = "older-*"\nreason = "CPU only"')
    assert env("--gpu", "H100").status == 0


def test_mixed_cuda_majors_are_shown(wheelaudit):
    eleven, twelve = binary("elf/needs-cudart11.so"), binary("elf/needs-cudart12.so")
    install("current", twelve)
    install("either", {"libops_cuda118.so": eleven, "libops_cuda126.so": twelve})
    assert "mixed" not in wheelaudit("env", "site-packages").out

    install("earlier", eleven)
    install("labelled_cu13", binary(PLAIN_ELF))
    mixed = " ".join(line for line in wheelaudit("env", "site-packages").out.splitlines() if "mixed" in line)
    assert [name in mixed for name in ("current", "earlier", "labelled_cu13", "either")] == [True] * 3 + [
        False
    ]


def test_an_installed_variant_is_held_to_its_name(env):
    install("demo", {"libdemo_cuda126.so": cuda_library("sm_80", toolkit="11.8")})
    assert env().rules == {"variant-mislabeled": "error"}
