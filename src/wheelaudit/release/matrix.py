"""Spell out the combinations that a target names, and answer each."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import device_code, targets_in, toolkits
from wheelaudit.gpu.drivers import driver_name
from wheelaudit.linking.floors import macos_version, oldest_tag
from wheelaudit.policy.gpus import DEFAULT_GPUS, GPU_BACKENDS, Gpu, backend_of, find_gpu, model_of, runs_on
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.release.gpu_verdict import BEST_FIRST, Machine
from wheelaudit.release.runtime import Verdict, judge
from wheelaudit.release.selection import Selection, pick
from wheelaudit.report import MatrixRow
from wheelaudit.settings import Target
from wheelaudit.words import VersionTuple, format_version, parse_version

_OLDEST_DEFAULT_PYTHON = (3, 9)
_UNSTATED: VersionTuple = ()


class _Setup(NamedTuple):
    """One line of the grid: GPUs, with the software that they are asked about."""

    gpus: Sequence[Gpu | None]
    stack: VersionTuple = _UNSTATED  # The CUDA or ROCm version.
    driver: VersionTuple = _UNSTATED


def matrix_rows(wheels: Sequence[Distribution], target: Target, explore: bool = False) -> list[MatrixRow]:
    """`explore` fills in what the target leaves open. Without it, a toolkit need only run on some GPU."""
    by_project: dict[str, list[Distribution]] = {}
    for wheel in wheels:
        by_project.setdefault(wheel.project, []).append(wheel)
    rows: list[MatrixRow] = []
    for files in by_project.values():
        rows.extend(_project_rows(files, target, explore))
    return list(dict.fromkeys(rows))


def _project_rows(files: Sequence[Distribution], target: Target, explore: bool) -> Iterator[MatrixRow]:
    platforms = target.platform or _platforms_of(files, explore)
    pythons = target.python or _pythons_of(files)
    for platform, python in itertools.product(platforms, pythons):
        selection = pick(files, python, platform)
        for setup in _setups(target, selection.wheel, explore):
            rows = []
            for gpu in setup.gpus:
                machine = Machine(python, platform, gpu=gpu, stack=setup.stack, driver=setup.driver)
                rows.append(_answer(files[0].project, selection, machine))
            if explore or target.gpu:
                yield from rows
            elif rows:
                yield min(rows, key=lambda row: BEST_FIRST.index(row.answer))


def _answer(project: str, selection: Selection, machine: Machine) -> MatrixRow:
    wheel = selection.wheel
    verdict = judge(wheel, machine) if wheel else Verdict("no", selection.why_none)
    return matrix_row(machine, verdict, file=wheel.name if wheel else None, project=project)


def matrix_row(machine: Machine, verdict: Verdict, *, file: str | None, project: str) -> MatrixRow:
    gpu = machine.gpu
    backend = gpu.backend if gpu else None
    stack = format_version(machine.stack) or None
    return MatrixRow(
        python=str(machine.python),
        platform=machine.platform.tag,
        gpu=gpu.name if gpu else None,
        arch=gpu.arch if gpu else None,
        cuda=stack if backend == "cuda" else None,
        rocm=stack if backend == "rocm" else None,
        driver=driver_name(machine.driver) or None,
        file=file,
        variant=verdict.variant,
        answer=verdict.answer,
        reason=verdict.reason,
        project=project,
    )


def _pythons_of(wheels: Sequence[Distribution]) -> list[Python]:
    """Those that the tags name one by one, and the current ones that an open-ended tag admits."""
    current = default_pythons(oldest=_OLDEST_DEFAULT_PYTHON)
    pythons = set()
    for wheel in wheels:
        named_count = len(wheel.parts.pythons) * len(wheel.parts.abis)
        if len(wheel.pythons) <= named_count:
            pythons.update(wheel.pythons)
        else:
            admitted = [python for python in wheel.pythons if python in current]
            pythons.update(admitted or wheel.pythons[:1])
    return sorted(pythons) or default_pythons()


def _platforms_of(wheels: Sequence[Distribution], explore: bool) -> list[Platform]:
    platforms = []
    for wheel in wheels:
        for platform in _oldest_that_install(wheel):
            platforms.append(platform)
            if explore and (newer := _oldest_that_loads(wheel, platform)):
                platforms.append(newer)
    return list(dict.fromkeys(platforms)) or [parse_platform("any")]


def _oldest_that_install(wheel: Distribution) -> list[Platform]:
    """For each family of systems and each CPU, the oldest machine that the wheel's tags admit."""
    oldest: dict[tuple[str, str], Platform] = {}
    for platform in sorted(wheel.platforms, key=lambda platform: platform.version):
        for arch in platform.arches or [""]:
            machine = platform
            if platform.family == "macos":
                major, minor = macos_version(platform.version, arch)
                machine = parse_platform(f"macosx_{major}_{minor}_{arch}")
            oldest.setdefault((platform.family, arch), machine)
    return list(oldest.values())


def _oldest_that_loads(wheel: Distribution, tagged: Platform) -> Platform | None:
    """The oldest Linux that loads it, where its tag's does not and so would say nothing about GPUs."""
    if tagged.family != "manylinux" or not wheel.pythons:
        return None
    tag = oldest_tag(wheel.linkage, tagged)
    if tag and judge(wheel, Machine(wheel.pythons[0], tagged)).answer == "no":
        return parse_platform(tag)
    return None


def _setups(target: Target, wheel: Distribution | None, explore: bool) -> Iterator[_Setup]:
    if target.gpu or target.cuda or target.rocm or target.driver:
        yield from _named_setups(target, wheel)
        return
    yield _Setup(gpus=[None])
    names_one_machine = target.python and target.platform
    if explore and wheel and not names_one_machine:
        yield from _own_setups(wheel)


def _named_setups(target: Target, wheel: Distribution | None) -> Iterator[_Setup]:
    nvidia = [gpu for gpu in target.gpu if gpu.backend == "cuda"]
    if not target.gpu and (target.cuda or target.driver):
        nvidia = default_gpus(wheel, "cuda")
    for stack, driver in itertools.product(target.cuda or [_UNSTATED], target.driver or [_UNSTATED]):
        yield _Setup(nvidia, stack=stack, driver=driver)

    amd = [gpu for gpu in target.gpu if gpu.backend == "rocm"]
    if not target.gpu and target.rocm:
        amd = default_gpus(wheel, "rocm")
    for stack in target.rocm or [_UNSTATED]:
        yield _Setup(amd, stack=stack)


def _own_setups(wheel: Distribution) -> Iterator[_Setup]:
    """The common GPUs of each vendor that it has code for, with each toolkit that it is built for."""
    for backend in GPU_BACKENDS:
        if any(device_code(member, backend) for member in wheel.own_binaries):
            gpus = default_gpus(wheel, backend)
            for stack in _stacks_of(wheel, backend) or [_UNSTATED]:
                yield _Setup(gpus, stack=stack)


def default_gpus(wheel: Distribution | None, backend: str) -> list[Gpu]:
    """The common ones, and those that the wheel is built for where it runs on none of them."""
    common = [find_gpu(name) for name in DEFAULT_GPUS[backend]]
    if not wheel:
        return common
    built: list[str] = []
    for member in wheel.own_binaries:
        built.extend(target for target in targets_in(member) if backend_of(target) == backend)
    if any(runs_on(target, gpu.arch) for target in built for gpu in common):
        return common
    models = dict.fromkeys(model_of(target) for target in built)
    return common + [find_gpu(model) for model in models if model]


def _stacks_of(wheel: Distribution, backend: str) -> list[VersionTuple]:
    """The versions that its variants are named for, or else the newest that built any of its code."""
    named = {variant.version for variant in wheel.variants.values() if variant.backend == backend}
    if named:
        return sorted(named)
    built_by: list[VersionTuple] = []
    for member in wheel.own_binaries:
        if code := device_code(member, backend):
            built_by.extend(filter(None, map(parse_version, toolkits(code))))
    if not built_by:
        return []
    major_and_minor = max(built_by)[:2]
    return [major_and_minor]
