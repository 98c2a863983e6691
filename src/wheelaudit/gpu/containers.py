"""Which of a library's containers the driver takes its kernels from."""

from wheelaudit.binary.device_code.model import Container, DeviceCode
from wheelaudit.policy.gpus import runs_on


def has_code_for(container: Container, arch: str) -> bool:
    """Whether it has machine code for the GPU, or code that the driver can compile for it."""
    return any(runs_on(target, arch) for target in container.targets)


def counted_containers(code: DeviceCode, *, relocatable: bool) -> list[Container]:
    """Those with kernels of the library's own. Link stubs are left out only where the containers differ."""
    containers = [
        container
        for container in code.containers
        if container.targets and container.relocatable == relocatable and not container.device_runtime
    ]
    if len({container.targets for container in containers}) <= 1:
        return containers
    return [container for container in containers if container.has_code] or containers


def tried_containers(code: DeviceCode, arch: str) -> list[Container]:
    """Where the result of the device link has no code for the GPU, the relocatable containers stand in for it.

    The driver then links them at load time, and the kernels of each run or fail on their own.
    """
    loadable = counted_containers(code, relocatable=False)
    relocatable = counted_containers(code, relocatable=True)
    if not any(has_code_for(container, arch) for container in relocatable):
        return loadable
    if not loadable:
        return relocatable
    linked = _linked_container(code, relocatable)
    if linked is None or has_code_for(linked, arch):
        return loadable
    if linked in loadable:
        loadable.remove(linked)
    return loadable + relocatable


def _linked_container(code: DeviceCode, relocatable: list[Container]) -> Container | None:
    """The result of the device link, which no field marks.

    It holds machine code alone, and as a rule just the machine code that went into it. With PTX alone going in,
    it is empty.
    """
    candidates = [
        container
        for container in code.containers
        if not container.relocatable
        and (container.has_code or not container.targets)
        and container.targets == _machine_targets(container)
    ]
    went_in = {_machine_targets(container) for container in relocatable}
    return max(candidates, key=lambda container: container.targets in went_in, default=None)


def _machine_targets(container: Container) -> frozenset[str]:
    return frozenset(target for target in container.targets if target.startswith("sm_"))
