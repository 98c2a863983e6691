"""Answer each machine that a target names: which wheel it installs, and whether that runs there."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.gpu.coverage import device_code, toolkits
from wheelaudit.gpu.verdict import (
    BEST_FIRST,
    STACK_NAMES,
    Build,
    Verdict,
    best_of,
    builds_to_try,
    default_gpus,
    judge_gpu,
    matrix_row,
    nearest_version,
    offered_versions,
)
from wheelaudit.linking.extensions import NeedsPythonLibrary, importable, modules
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.floors import macos_version, oldest_tag
from wheelaudit.placement import Loadable, built_for
from wheelaudit.policy.gpus import GPU_BACKENDS, Gpu
from wheelaudit.policy.platforms import Platform, parse_platform, system_name
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.release.selection import pick
from wheelaudit.report import MatrixRow
from wheelaudit.settings import Target
from wheelaudit.words import VersionTuple, format_version, join_words, parse_version

_OLDEST_DEFAULT_PYTHON = (3, 9)
_UNSTATED: VersionTuple = ()


def _reasons_to_fail(audit: Audit, build: Build, used: list[Loadable], machine: Machine) -> Iterator[Verdict]:
    """What stops it on one machine, whatever its tags say. `used` leaves out what is for other machines."""
    python, platform = machine.python, machine.platform
    yield from _built_for_other_machines(audit.distribution, build.loadables, used, platform)
    loaded = set(used)
    for copies in modules(audit.linkage, used) if platform.has_known_suffixes else ():
        picked = _picked_copies(audit, copies, python, platform)
        if not picked:
            yield Verdict("no", f"Python {python} does not import a file named {copies[0].file_name}")
        loaded -= set(copies) - set(picked)
    for failure in audit.failures(LoadFailure):
        is_loaded = failure.loadable in loaded or (
            failure.owner and built_for(failure.loadable.image, platform)
        )
        if is_loaded and failure.occurs_on(python, platform):
            is_sure = failure.confidence == "certain" and not failure.depends_on_machine
            yield Verdict("no" if is_sure else "unknown", failure.sentence)
    for stop in audit.package_failures_on(python, platform):
        if stop.confidence == "certain":
            yield Verdict("no", stop.sentence)


def _built_for_other_machines(
    wheel: Distribution, chosen: list[Loadable], used: list[Loadable], machine: Platform
) -> Iterator[Verdict]:
    has_nothing_to_load = bool(machine.format) and not used and not wheel.native
    for loadable in chosen:
        image = loadable.image
        is_foreign_library = loadable.fit in ("unbound", "other-system") and not image.is_program
        lacks_this_cpu = any(arch in loadable.lacks for arch in machine.arches)
        if lacks_this_cpu or (is_foreign_library and has_nothing_to_load):
            yield Verdict(
                "no", f"{loadable.file_name} is built for {system_name(image.system)} on {image.arch}"
            )


def _picked_copies(audit: Audit, copies: list[Loadable], python: Python, machine: Platform) -> list[Loadable]:
    """Of several copies of a module, the package picks one that suits its Python."""
    found = importable(copies, python, machine)
    if len(found) < 2:
        return found
    failures = audit.failures(NeedsPythonLibrary)
    for_other_pythons = {failure.loadable for failure in failures if failure.occurs_on(python, machine)}
    return [copy for copy in found if copy not in for_other_pythons] or found


def _judge(audit: Audit, machine: Machine) -> Verdict:
    """The answer for this machine, with the variant that the wheel would load there."""
    wheel = audit.distribution
    for error in wheel.contents.errors:
        if error.hides_content:
            return Verdict("unknown", f"the wheel cannot be read in full: {error}")
    backend = machine.gpu.backend if machine.gpu else None
    offered = offered_versions(wheel, backend)
    verdicts = [_judge_build(audit, machine, build) for build in builds_to_try(wheel, backend, machine.stack)]
    if not backend or not offered:
        return verdicts[0]
    if not machine.stack:
        best = best_of(verdicts)
        if best.answer == "no" and len(verdicts) > 1:
            return best._replace(reason=f"none of its {len(verdicts)} variants runs there; {best.reason}")
        return best

    nearest = nearest_version(machine.stack, offered)
    if nearest is None:
        known = join_words(map(format_version, offered), at_most=12)
        return Verdict(
            "no", f"it has no variant for {STACK_NAMES[backend]} {machine.stack[0]}, only for {known}"
        )
    (verdict,) = verdicts
    if nearest[: len(machine.stack)] == machine.stack[: len(nearest)]:
        return verdict
    stack = f"{STACK_NAMES[backend]} {format_version(machine.stack)}"
    return verdict._replace(reason=f"{verdict.variant} is the nearest variant to {stack}; {verdict.reason}")


def _judge_build(audit: Audit, machine: Machine, build: Build) -> Verdict:
    used = [loadable for loadable in build.loadables if _is_used_on(machine.platform, loadable)]
    doubts = []
    for verdict in _reasons_to_fail(audit, build, used, machine):
        if verdict.answer == "no":
            return verdict._replace(variant=build.label)
        doubts.append(verdict)
    if machine.gpu:
        verdict = judge_gpu(audit.linkage, used, machine, machine.gpu)
    else:
        verdict = Verdict("yes", _why_it_loads(audit, used))
    if doubts and verdict.answer != "no":
        verdict = doubts[0]
    return verdict._replace(variant=build.label)


def _is_used_on(machine: Platform, loadable: Loadable) -> bool:
    return loadable.fit in ("native", "unbound") and built_for(loadable.image, machine)


def _why_it_loads(audit: Audit, used: list[Loadable]) -> str:
    if not used and audit.distribution.variants:
        return "it has no variant for a CPU alone, but installs"
    if not used:
        return "it has no binary to load"
    subject = f"{used[0].file_name} loads" if len(used) == 1 else f"its {len(used):,} binaries load"
    links = [link for loadable in used for link in audit.linkage.links_of[loadable]]
    if any(link.provider.kind == "driver" and not link.need.optional for link in links):
        return f"{subject} there, given a GPU driver"
    return f"{subject} there"


class _Setup(NamedTuple):
    """One line of the grid: GPUs, with the software that they are asked about."""

    gpus: Sequence[Gpu | None]
    stack: VersionTuple = _UNSTATED  # The CUDA or ROCm version.
    driver: VersionTuple = _UNSTATED


def matrix_rows(audits: Sequence[Audit], target: Target, explore: bool = False) -> list[MatrixRow]:
    """`explore` fills in what the target leaves open. Without it, a toolkit need only run on some GPU."""
    by_project: dict[str, dict[Distribution, Audit]] = {}
    for audit in audits:
        by_project.setdefault(audit.distribution.project, {})[audit.distribution] = audit
    rows: list[MatrixRow] = []
    for files in by_project.values():
        rows.extend(_project_rows(files, target, explore))
    return list(dict.fromkeys(rows))


def _project_rows(audits: Mapping[Distribution, Audit], target: Target, explore: bool) -> Iterator[MatrixRow]:
    files = list(audits)
    project = files[0].project
    platforms = target.platform or _platforms_of(audits.values(), explore)
    pythons = target.python or _pythons_of(files)
    for platform, python in itertools.product(platforms, pythons):
        wheel, why_none = pick(files, python, platform, "uv")
        by_pip = pick(files, python, platform, "pip").wheel
        for setup in _setups(target, wheel, explore):
            rows = []
            for gpu in setup.gpus:
                machine = Machine(python, platform, gpu=gpu, stack=setup.stack, driver=setup.driver)
                verdict = _judge(audits[wheel], machine) if wheel else Verdict("no", why_none)
                row = matrix_row(machine, verdict, file=wheel.name if wheel else None, project=project)
                if by_pip and by_pip is not wheel:
                    verdict = _judge(audits[by_pip], machine)
                    row = _worse_of(row, matrix_row(machine, verdict, file=by_pip.name, project=project))
                rows.append(row)
            if explore or target.gpu:
                yield from rows
            elif rows:
                yield min(rows, key=lambda row: BEST_FIRST.index(row.answer))


def _worse_of(by_uv: MatrixRow, by_pip: MatrixRow) -> MatrixRow:
    """Where the installers pick different wheels, the users of both must be served."""
    if BEST_FIRST.index(by_pip.answer) > BEST_FIRST.index(by_uv.answer):
        row, remark = by_pip, f"pip picks this wheel from 26.3 on, but uv and older pip pick {by_uv.file}"
    else:
        row, remark = by_uv, f"uv and older pip pick this wheel, but pip from 26.3 on picks {by_pip.file}"
    return row._replace(reason=f"{row.reason}; {remark}")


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


def _platforms_of(audits: Iterable[Audit], explore: bool) -> list[Platform]:
    platforms = []
    for audit in audits:
        for platform in _oldest_that_install(audit.distribution):
            platforms.append(platform)
            if explore and (newer := _oldest_that_loads(audit, platform)):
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


def _oldest_that_loads(audit: Audit, tagged: Platform) -> Platform | None:
    """The oldest Linux that loads it, where its tag's does not and so would say nothing about GPUs."""
    wheel = audit.distribution
    if tagged.family != "manylinux" or not wheel.pythons:
        return None
    tag = oldest_tag(audit.linkage, tagged)
    if tag and _judge(audit, Machine(wheel.pythons[0], tagged)).answer == "no":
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


def _stacks_of(wheel: Distribution, backend: str) -> list[VersionTuple]:
    """The versions that its variants are named for, or else the newest that built any of its code."""
    if named := offered_versions(wheel, backend):
        return named
    built_by: list[VersionTuple] = []
    for member in wheel.own_binaries:
        if code := device_code(member, backend):
            built_by.extend(filter(None, map(parse_version, toolkits(code))))
    if not built_by:
        return []
    major_and_minor = max(built_by)[:2]
    return [major_and_minor]
