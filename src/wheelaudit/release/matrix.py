"""Spell out the combinations that a target names, and answer each."""

from collections.abc import Iterator, Sequence

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import device_code, targets_in, toolkits
from wheelaudit.gpu.drivers import driver_name
from wheelaudit.linking.floors import macos_version, oldest_tag
from wheelaudit.policy.gpus import DEFAULT_GPUS, Gpu, backend_of, find_gpu, model_of, runs_on
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.release.gpu_verdict import BEST_FIRST, Machine
from wheelaudit.release.runtime import Verdict, judge
from wheelaudit.release.selection import pick
from wheelaudit.report import MatrixRow
from wheelaudit.settings import Target
from wheelaudit.words import VersionTuple, format_version, parse_version

Setup = tuple[
    Sequence[Gpu | None], VersionTuple, VersionTuple
]  # GPUs, with a CUDA or ROCm version and a driver.


def matrix_rows(wheels: Sequence[Distribution], target: Target, explore: bool = False) -> list[MatrixRow]:
    """`explore` fills in what the target leaves open. Without it, a toolkit need only run on some GPU."""
    rows = []
    for project in dict.fromkeys(wheel.project for wheel in wheels):
        own = [wheel for wheel in wheels if wheel.project == project]
        pythons = target.python or _pythons_of(own)
        for platform in target.platform or _machines_of(own, explore):
            for python in pythons:
                picked = pick(own, python, platform)
                wheel = picked if isinstance(picked, Distribution) else None
                for gpus, stack, driver in _setups(target, wheel, explore):
                    machines = (Machine(python, platform, gpu, stack, driver) for gpu in gpus)
                    line = [
                        _row(each, wheel, judge(wheel, each) if wheel else Verdict("no", str(picked)))
                        for each in machines
                    ]
                    if not explore and not target.gpu:
                        line = sorted(line, key=lambda row: BEST_FIRST.index(row.answer))[:1]
                    rows += line
    return list(dict.fromkeys(rows))


def _row(machine: Machine, wheel: Distribution | None, verdict: Verdict) -> MatrixRow:
    gpu, stack = machine.gpu, format_version(machine.stack) or None
    return MatrixRow(
        python=str(machine.python),
        platform=machine.platform.tag,
        gpu=gpu.name if gpu else None,
        arch=gpu.arch if gpu else None,
        cuda=stack if gpu and gpu.backend == "cuda" else None,
        rocm=stack if gpu and gpu.backend == "rocm" else None,
        driver=driver_name(machine.driver) or None,
        file=wheel.name if wheel else None,
        variant=verdict.variant,
        answer=verdict.answer,
        reason=verdict.reason,
    )


def _pythons_of(wheels: Sequence[Distribution]) -> list[Python]:
    """Those that the tags name one by one, and the current ones that an open-ended tag admits."""
    current = default_pythons()
    found = set()
    for wheel in wheels:
        open_ended = len(wheel.pythons) > len(wheel.parts.pythons) * len(wheel.parts.abis)
        found.update(
            [each for each in wheel.pythons if each in current or not open_ended] or wheel.pythons[:1]
        )
    return sorted(found) or current


def _machines_of(wheels: Sequence[Distribution], explore: bool) -> list[Platform]:
    """For each wheel and CPU, the oldest machine that installs it."""
    machines: dict[Platform, None] = {}
    for wheel in wheels:
        oldest: dict[tuple[str, str], Platform] = {}
        for platform in sorted(wheel.platforms, key=lambda each: each.version):
            for arch in platform.arches or [""]:
                machine = platform
                if platform.family == "macos":
                    major, minor = macos_version(platform.version, arch)
                    machine = parse_platform(f"macosx_{major}_{minor}_{arch}")
                oldest.setdefault((platform.family, arch), machine)
        for machine in oldest.values():
            machines[machine] = None
            if explore and (honest := _honest_machine(wheel, machine)):
                machines[honest] = None
    return list(machines) or [parse_platform("any")]


def _honest_machine(wheel: Distribution, machine: Platform) -> Platform | None:
    """The oldest Linux that loads it, where its tag's does not and so would say nothing about GPUs."""
    if machine.family != "manylinux" or not wheel.pythons:
        return None
    tag = oldest_tag(wheel.linkage, machine)
    fails = tag and judge(wheel, Machine(wheel.pythons[0], machine)).answer == "no"
    return parse_platform(tag) if tag and fails else None


def _setups(target: Target, wheel: Distribution | None, explore: bool) -> Iterator[Setup]:
    stacks = {"cuda": target.cuda, "rocm": target.rocm}
    backends = [name for name in stacks if stacks[name] or (name == "cuda" and target.driver)]
    if not target.gpu and not backends:
        yield [None], (), ()
        # Naming both a Python and a platform asks about just that machine.
        if explore and wheel and not (target.python and target.platform):
            stacks = {name: _stacks_of(wheel, name) for name in stacks}
            backends = [
                name for name in stacks if any(device_code(each, name) for each in wheel.own_binaries)
            ]
    gpus = target.gpu or [gpu for backend in backends for gpu in _default_gpus(wheel, backend)]
    for backend, versions in stacks.items():
        drivers = target.driver if backend == "cuda" else ()
        for version in versions or [()]:
            for driver in drivers or [()]:
                yield [gpu for gpu in gpus if gpu.backend == backend], version, driver


def _default_gpus(wheel: Distribution | None, backend: str) -> list[Gpu]:
    """The common ones, and those that the wheel is built for where it runs on none of them."""
    gpus = [find_gpu(name) for name in DEFAULT_GPUS[backend]]
    members = wheel.own_binaries if wheel else ()
    built = [target for each in members for target in targets_in(each) if backend_of(target) == backend]
    if any(runs_on(target, gpu.arch) for target in built for gpu in gpus):
        return gpus
    return gpus + [find_gpu(model) for model in dict.fromkeys(map(model_of, built)) if model]


def _stacks_of(wheel: Distribution, backend: str) -> tuple[VersionTuple, ...]:
    if named := {variant.version for variant in wheel.variants.values() if variant.backend == backend}:
        return tuple(sorted(named))
    codes = filter(None, (device_code(member, backend) for member in wheel.own_binaries))
    built = filter(None, (parse_version(toolkit) for code in codes for toolkit in toolkits(code)))
    return tuple(sorted(version[:2] for version in built)[-1:])
