"""What may have loaded a library before one of a distribution's extension modules."""

from wheelaudit.linking.companions import is_part_of
from wheelaudit.linking.environment import Installation
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import providers


def may_preload(installation: Installation, binary: Loadable) -> bool:
    """Whether code that is not followed could load a library, or widen the search, before this binary."""
    code = installation.modules
    if code.preloads_libraries or (binary.image.format == "pe" and code.adds_dll_folders):
        return True
    # A project that is split into wheels often loads all their libraries from one of them.
    return any(is_part_of(line, installation.project) for line in installation.requirements)


def frameworks(installation: Installation) -> list[str]:
    """The packages that it requires or imports, and that are known to load libraries for others."""
    names = {requirement.name for requirement in installation.requirements}
    names.update(installation.modules.outside_imports)
    return sorted(name for name in names if providers.is_known_package(name) and not is_library_only(name))


def is_library_only(project: str) -> bool:
    """NVIDIA's wheels hold libraries and no code that would load them."""
    return project.startswith(("nvidia-", "cuda-toolkit"))
