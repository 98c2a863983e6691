"""The back-end labels in the names of libraries and wheels."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.metadata.filenames import FileName
from wheelaudit.names import base_name, folder_of, without_repair_hash
from wheelaudit.policy import cuda
from wheelaudit.words import VersionTuple

_IN_LIBRARY_NAME = re.compile(
    r"""
    (?P<family>.*?) [_-]
    (?:
        # cuda118, cu126_nocublaslt, cuda_126, rocm72
        (?P<backend>cuda|cu|rocm|xpu) (?:_(?=1\d\d\b))? (?P<digits>\d{1,6}) (?P<flavour>(?:[_-]\w+)?)
        # cpu, cpu_avx2, xpu
      | (?P<unversioned>cpu|xpu) (?P<instructions>(?:[_-](?:avx|sse|neon|sve|amx)\w*)?)
    )
    """,
    re.VERBOSE,
)
# +cu126, +rocm6.4, +cpu
_IN_LOCAL_VERSION = re.compile(
    r"(?<![a-z])(?:(?P<backend>cuda|cu|rocm)\.?(?P<digits>\d{1,2}\.\d{1,2}(?!\d)|\d{1,4})|cpu)"
)
# -cu12, -cuda12x, -cpu
_IN_PROJECT_NAME = re.compile(r"-(?:(?P<backend>cuda|cu|rocm)-?(?P<digits>\d{1,4})x?|cpu)(?=-|$)")


class Variant(NamedTuple):
    """The parts of a label such as cuda118_nocublaslt."""

    backend: str
    digits: str = ""
    flavour: str = ""
    family: str = ""  # Shared by the libraries of which only one is loaded.

    @property
    def label(self) -> str:
        return self.backend + self.digits + self.flavour

    @property
    def version(self) -> VersionTuple:
        """For ROCm a guess: 714 could also be 7.1.4."""
        if self.backend == "cuda":
            return cuda.version_of_digits(self.digits)
        if self.backend == "rocm":
            return _rocm_version(self.digits)
        return ()


def _rocm_version(digits: str) -> VersionTuple:
    major_width = 2 if digits.startswith(("1", "2")) else 1
    major, minor = digits[:major_width], digits[major_width:]
    if not minor:
        return (int(major),)
    return int(major), int(minor)


def library_stem(member: str) -> str:
    """libfoo_cuda126 for pkg/libFoo_cuda126-0a1b2c3d.so.1."""
    return without_repair_hash(base_name(member).lower()).partition(".")[0]


def variant_of(member: str) -> Variant | None:
    """The label that a library's name ends in."""
    match = _IN_LIBRARY_NAME.fullmatch(library_stem(member))
    if not match:
        return None
    family = f"{folder_of(member)}/{match['family']}"
    if match["unversioned"]:
        return Variant(match["unversioned"], flavour=match["instructions"], family=family)
    return Variant(_backend(match["backend"]), match["digits"], flavour=match["flavour"], family=family)


def label_of_wheel(parts: FileName) -> Variant | None:
    """The label in a wheel's local version, or else in its project's name."""
    local_version = parts.version.lower().partition("+")[2]
    project = canonicalize_name(parts.project)
    match = _IN_LOCAL_VERSION.search(local_version) or _IN_PROJECT_NAME.search(project)
    if not match:
        return None
    if not match["backend"]:
        return Variant("cpu")
    return Variant(_backend(match["backend"]), match["digits"].replace(".", ""))


def normalised_label(label: str) -> str:
    """cuda126 for _cu126 and CUDA12.6, as settings may spell it."""
    spelled_out = re.sub(r"^_?cu(?=\d)", "cuda", label.lower())
    return spelled_out.lstrip("_").replace(".", "")


def _backend(spelled: str) -> str:
    return "cuda" if spelled == "cu" else spelled
