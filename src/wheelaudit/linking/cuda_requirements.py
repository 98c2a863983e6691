"""Whether a requirement on one of NVIDIA's packages can bring a library of some CUDA major."""

import re
from collections.abc import Sequence

from packaging.requirements import Requirement

from wheelaudit.policy import providers

_TOOLKIT = "cuda-toolkit"
_MAJOR_IN_NAME = re.compile(r"-cu(\d\d)\d?$")
_FIRST_UNSUFFIXED_CUDA = 13
_VERSIONED_AS_CUDA = (
    _TOOLKIT,
    "nvidia-cuda-runtime",
    "nvidia-cuda-nvrtc",
    "nvidia-nvjitlink",
    "nvidia-cublas",
)


def requirements_with(library: str, requirements: Sequence[Requirement]) -> list[Requirement]:
    """Those whose package has this library, for one CUDA major or another."""
    packages = [_TOOLKIT, *providers.packages_with(library)]
    return [line for line in requirements if providers.any_matches(line.name, packages)]


def may_be_for_cuda(requirement: Requirement, major: int) -> bool:
    """NVIDIA's packages name their CUDA major up to 12, and from 13 on some have it as their version."""
    if suffix := _MAJOR_IN_NAME.search(requirement.name):
        return int(suffix[1]) == major
    if requirement.name not in _VERSIONED_AS_CUDA:
        return True
    if requirement.name != _TOOLKIT and major < _FIRST_UNSUFFIXED_CUDA:
        return False

    # If the bounds admit any version of that major, they admit one of these.
    candidates = [f"{major}.0", f"{major}.99"]
    for specifier in requirement.specifier:
        bound = specifier.version.removesuffix(".*")
        candidates += [bound, f"{bound}.1"]
    admitted = requirement.specifier.filter(candidates, prereleases=True)
    return any(version.partition(".")[0] == str(major) for version in admitted)
