"""GPU models, and which device code runs on which of them."""

import functools
import re
from typing import Any, Literal, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.policy import load_table
from wheelaudit.words import parse_version, suggestion

GpuBackend = Literal["cuda", "rocm"]
GPU_BACKENDS: tuple[GpuBackend, ...] = ("cuda", "rocm")

DEFAULT_GPUS = {
    "cuda": ("V100", "T4", "A100", "A10", "L4", "H100", "B200", "RTX 5090"),
    "rocm": ("MI250X", "MI300X", "MI355X", "RX 7900 XTX", "RX 9070 XT"),
}

_AMD_SPIRV = "amdgcnspirv"
_CUDA_TARGET = re.compile(r"(?P<kind>sm|compute)_(?P<capability>\d+)(?P<suffix>[af]?)")

# How people and tools spell a GPU.
_CAPABILITY = re.compile(r"(?:sm|compute|cc)?[ _-]?(?P<major>[1-9]\d?)\.?(?P<minor>\d)[af]?")
_AMD_PROCESSOR = re.compile(r"gfx\d{1,3}[0-9a-f]{2}")
_BRAND_WORDS = re.compile(r"\b(nvidia|amd|geforce|tesla|radeon|instinct)\b")
_BOARD_WORDS = re.compile(
    r"[ -](sxm\d?|pcie|nvl|oam|hbm\de?|\d+ ?gb|laptop|gpu|graphics|generation|max-q|\w+ edition)\b"
)
_SERIES_PREFIX = re.compile(r"^(rtx|gtx|rx)(?=\d)")


class Gpu(NamedTuple):
    name: str
    backend: GpuBackend
    arch: str  # sm_90 or gfx942

    def __str__(self) -> str:
        return self.name if self.name == self.arch else f"{self.name} ({self.arch})"


def find_gpu(text: str) -> Gpu:
    """A GPU from its model name or architecture, including architectures newer than the table."""
    if gpu := _models().get(_model_key(text)):
        return gpu
    spelled = text.strip().lower().partition(":")[0]  # As rocminfo prints it: gfx90a:xnack-
    if match := _CAPABILITY.fullmatch(spelled):
        arch = f"sm_{match['major']}{match['minor']}"
        return Gpu(name=arch, backend="cuda", arch=arch)
    if _AMD_PROCESSOR.fullmatch(spelled):
        return Gpu(name=spelled, backend="rocm", arch=spelled)
    near = suggestion(text, (gpu.name for gpu in _models().values()), 3)
    raise AuditError(f"unknown GPU {text!r}{near}; an architecture such as sm_90, 9.0 or gfx942 also works")


def _model_key(name: str) -> str:
    """rtx4090 for "NVIDIA GeForce RTX 4090 Laptop GPU"."""
    without_brand = _BRAND_WORDS.sub("", name.lower())
    without_board = _BOARD_WORDS.sub("", without_brand)
    return re.sub(r"[^a-z0-9]", "", without_board)


@functools.cache
def _models() -> dict[str, Gpu]:
    """By `_model_key`, and also by number alone: 4090."""
    by_key = {}
    for arch, row in _architectures().items():
        for model in row["models"]:
            by_key[_model_key(model)] = Gpu(name=model, backend=backend_of(arch), arch=arch)
    by_number = {_SERIES_PREFIX.sub("", key): gpu for key, gpu in by_key.items()}
    return by_number | by_key


@functools.cache
def _architectures() -> dict[str, dict[str, Any]]:
    """The rows of the table, by sm_90 or gfx942."""
    table = load_table("gpus")
    nvidia = {f"sm_{capability}": row for capability, row in table["cuda"].items()}
    return {**nvidia, **table["rocm"]}


def known_architectures() -> list[str]:
    return list(_architectures())


def backend_of(target: str) -> GpuBackend:
    return "rocm" if target.startswith(("gfx", "amdgcn")) else "cuda"


def architecture_of(target: str) -> str:
    """sm_90 for sm_90a and compute_90, and gfx90a for gfx90a:xnack-."""
    if match := _CUDA_TARGET.fullmatch(target):
        return f"sm_{match['capability']}"
    return target.partition(":")[0]


def is_embedded(arch: str) -> bool:
    """Whether it is a Jetson module, which comes only with an Arm CPU."""
    row = _architectures().get(arch, {})
    return bool(row.get("embedded"))


def model_of(target: str) -> str:
    """The best-known GPU of a target's architecture, as a label: empty if the table has none."""
    row = _architectures().get(architecture_of(target))
    return str(row["models"][0]) if row else ""


def first_toolkit(gpu: Gpu) -> str | None:
    """The first CUDA toolkit that could build for it, if the table knows."""
    row = _architectures().get(gpu.arch, {})
    return row.get("first-toolkit")


def builds_for(toolkit: str, gpu: Gpu) -> bool:
    """Whether this CUDA toolkit can make machine code for it."""
    row, version = _architectures()[gpu.arch], parse_version(toolkit) or ()
    first, last = (parse_version(row.get(key, "")) for key in ("first-toolkit", "last-toolkit"))
    return bool(first and first <= version) and (last is None or version[:2] <= last)


def needs_jit(target: str) -> bool:
    """Whether the driver has to compile it first."""
    return target.startswith("compute_") or target == _AMD_SPIRV


@functools.lru_cache(maxsize=65536)
def runs_on(target: str, arch: str) -> bool:
    """Whether code for `target` runs on a GPU of `arch`, directly or after the driver compiles it."""
    if arch.startswith("gfx"):
        return _runs_on_amd(target, arch)
    return _runs_on_nvidia(target, arch)


def _runs_on_amd(target: str, arch: str) -> bool:
    processor = target.partition(":")[0]
    if processor in (arch, _AMD_SPIRV):
        return True
    return arch in load_table("gpus")["rocm-generic"].get(processor, ())


def _runs_on_nvidia(target: str, arch: str) -> bool:
    match = _CUDA_TARGET.fullmatch(target)
    if not match:
        return False
    built = int(match["capability"])
    device = int(arch.removeprefix("sm_"))
    if built == device:
        return True
    if built > device or match["suffix"] == "a":
        return False

    same_major = built // 10 == device // 10
    if match["suffix"] == "f":
        family = load_table("gpus")["cuda-families"].get(str(built))
        if family and arch in _architectures():
            return device in family
        return same_major
    if match["kind"] == "compute":
        return True
    return same_major and not is_embedded(arch)
