"""Is this installed environment sound?"""

import dataclasses
import os
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import click

from wheelaudit.audit import Audit
from wheelaudit.cli.options import (
    Common,
    axis_options,
    common_options,
    optional_paths_argument,
    rule_options,
    target_from,
)
from wheelaudit.cli.output import OUTCOME_FORMATS, exit_with_verdict, write_outcome
from wheelaudit.cli.reading import Context
from wheelaudit.environment.installed import read_environments
from wheelaudit.environment.model import Environment, PlatformProfile, PythonProfile
from wheelaudit.environment.records import has_reliable_record
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.gpu.installed import cuda_majors, installed_rows
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES
from wheelaudit.metadata.variants import variant_of
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.policy.platforms import system_name
from wheelaudit.release.model import Release
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.rules import engine
from wheelaudit.rules.verdict import outcome_of
from wheelaudit.settings import Target
from wheelaudit.sources.inputs import PathArgument
from wheelaudit.words import join_words


@click.command(short_help="Is this installed environment sound?")
@optional_paths_argument
@rule_options
@axis_options("gpu", "driver")
@click.option(
    "--library-path",
    multiple=True,
    metavar="DIR[:DIR]",
    help="Folders that LD_LIBRARY_PATH will name. In an image, give the image's own paths.",
)
@common_options(*OUTCOME_FORMATS)
def env(
    common: Common,
    paths: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool | None,
    gpu: tuple[str, ...],
    driver: tuple[str, ...],
    library_path: tuple[str, ...],
) -> None:
    """Check that installed packages are intact, have what they require, and link with each other.

    A PATH is a virtual or conda environment, a site-packages or `pip install --target` folder, or an unpacked
    image in which to find them. Nothing in it is run. With no PATH, it is the active environment, or else .venv.

    \b
    Examples:
      wheelaudit env
      wheelaudit env .venv --gpu H100 --driver 550
      wheelaudit env rootfs --library-path /opt/ucx/lib
    """
    targets = common.destinations()
    target = target_from({"gpu": gpu, "driver": driver})

    with common.context(lambda: common.settings_with(select, ignore, strict)) as context:
        outcome = check_environments(paths or [_default_environment()], target, context, library_path)
    write_outcome(outcome, targets, common.verbosity)
    exit_with_verdict(outcome)


def _default_environment() -> str:
    """Many shells activate conda's base environment unasked, so the project's own comes before that."""
    virtual, conda = os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")
    project = ".venv" if os.path.isdir(".venv") else None  # noqa: PTH112 (Path.is_dir raises in a closed folder)
    is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base"
    if found := virtual or (is_base and project) or conda or project:
        return found
    raise AuditError("nothing to check: no environment is active, there is no .venv here, and none was given")


def check_environments(
    paths: Sequence[PathArgument], target: Target, context: Context, library_path: Sequence[str] = ()
) -> Outcome:
    """Of `target`, the GPUs and drivers count. `library_path` stands for LD_LIBRARY_PATH."""
    asks_about_gpus = bool(target.gpu or target.driver)
    environments = read_environments(
        _folders(paths),
        context.settings,
        wants_device_code=lambda names: asks_about_gpus or _has_variants(names),
        library_path=library_path,
        workers=context.workers,
        progress=context.progress,
        meanwhile=lambda: engine.require_known_rules(context.settings),
    )
    audits: list[Audit] = []
    rows: list[MatrixRow] = []
    for environment in environments:
        own = [Audit(distribution, [environment]) for distribution in environment.own_distributions]
        audits += own
        if asks_about_gpus:
            python, platform = environment.machines[0].python, environment.place.platform.candidates[0]
            rows += installed_rows(own, python, platform, gpus=target.gpu, drivers=target.driver)
    release = Release(
        settings=context.settings,
        files=[audit.distribution.contents.file for audit in audits],
        audits=audits,
        matrix=rows if asks_about_gpus else None,
        environments=environments,
    )
    described = list(map(_describe, environments))
    left_out = list(_left_out(environments))
    if not asks_about_gpus and any(environment.cuda_majors for environment in described):
        left_out.append("GPU code was not checked (--gpu and --driver say what it must run on).")
    outcome = outcome_of("env", release, left_out)
    faulty = {finding.file for finding in outcome.report.findings if finding.severity != "note"}
    with_requirements = tuple(
        dataclasses.replace(info, requires=_installed_requirements(environment, faulty))
        for info, environment in zip(described, environments, strict=True)
    )
    return dataclasses.replace(outcome, environments=with_requirements)


def _installed_requirements(
    environment: Environment, faulty: Container[str | None]
) -> dict[str, tuple[str, ...]]:
    machine, found = environment.machines[0], {}
    for distribution in environment.own_distributions:
        if distribution.name in faulty and distribution.contents.opened:
            projects = {line.name for line in distribution.requirements_on(machine.python, machine.platform)}
            if installed := list(filter(None, map(environment.find, sorted(projects)))):
                found[distribution.name] = tuple(f"{each.project} {each.parts.version}" for each in installed)
    return found


def _folders(arguments: Sequence[PathArgument]) -> list[Path]:
    folders = [Path(argument) for argument in arguments]
    if not arguments or "" in arguments:
        raise AuditError("nothing to check: no environment was given")
    for path in folders:
        try:
            exists = path.exists()
        except OSError as error:
            raise AuditError(f"cannot read {path}: {reason_of(error)}") from None
        if not exists:
            raise AuditError(f"no such folder: {path}")
        if path.name.lower().endswith(DISTRIBUTION_SUFFIXES) and path.is_file():
            raise AuditError(f"{path} is not installed: use `wheelaudit check` for wheels and sdists")
        if path.is_file():
            raise AuditError(f"{path} is a file: give an environment's folder, or an unpacked image")
    return folders


def _has_variants(names: Iterable[str]) -> bool:
    """Libraries such as libfoo_cuda126.so, which are held to their names even when no GPU is asked about."""
    variants = map(variant_of, filter(LIBRARY_NAME.search, names))
    return any(variant and variant.digits for variant in variants)


def _left_out(environments: Sequence[Environment]) -> Iterator[str]:
    distributions = [
        each.contents for found in environments for each in found.own_distributions if each.contents.opened
    ]
    editable = [contents.name for contents in distributions if contents.install.is_editable]
    unrecorded = [
        contents.name
        for contents in distributions
        if not has_reliable_record(contents) and not contents.install.is_editable
    ]
    if editable:
        yield f"The sources of editable installs were not read: {join_words(editable)}."
    if unrecorded:
        yield f"Files were not compared where there is no reliable RECORD: {join_words(unrecorded)}."
    if shadowed := [name for found in environments for name in found.place.shadowed]:
        yield f"Passed over, since another copy comes first on the path: {join_words(shadowed)}."
    if leftovers := [name for found in environments for name in found.place.leftovers]:
        yield f"Passed over, as left by an interrupted uninstall: {join_words(leftovers)}."


def _describe(environment: Environment) -> EnvironmentInfo:
    place = environment.place
    python, platform = place.python, place.platform
    assumed = [*_python_assumptions(python), *_platform_assumptions(platform)]
    if not environment.system.is_complete and any(
        distribution.native for distribution in environment.own_distributions
    ):
        assumed.append(
            "The system's own libraries were not read: those that every wheel may count on were assumed."
        )
    if place.may_see_more:
        assumed.append("It may also import from folders that were not read.")
    return EnvironmentInfo(
        path=place.label,
        python=None if python.basis == "none" else str(python.candidates[0]),
        python_version=python.full_version,
        platform=_platform_tag(environment),
        system=platform.description,
        assumed=tuple(assumed),
        distributions=tuple(distribution.name for distribution in environment.own_distributions),
        cuda_majors=cuda_majors(environment.own_distributions),
    )


def _platform_tag(environment: Environment) -> str | None:
    """A Linux has a version only if its C library was read, or if an installed wheel asks for one."""
    profile = environment.place.platform
    platform = profile.candidates[0]
    if profile.basis == "none":
        return None
    families = {
        tag.family for each in environment.distributions if each.contents.opened for tag in each.platforms
    }
    if platform.libc and not profile.has_exact_version and platform.family not in families:
        return f"linux_{platform.cpu_label}"
    return platform.tag


def _python_assumptions(profile: PythonProfile) -> Iterator[str]:
    if profile.basis == "packages":
        yield "The Python version is the one that the installed packages were built for."
    elif profile.basis == "none":
        yield (
            f"Nothing tells the Python version: code was read as for {profile.candidates[0]}, "
            "and requirements that depend on the version were not checked."
        )
    if profile.implementation != "cpython":
        yield f"The interpreter is {profile.implementation}, whose own tags and symbols are not known."


def _platform_assumptions(profile: PlatformProfile) -> Iterator[str]:
    if profile.basis == "packages":
        yield "The platform is the one that the installed packages were built for."
    elif profile.basis == "none":
        systems = dict.fromkeys(system_name(platform.system) for platform in profile.candidates)
        yield f"It may be for {join_words(systems, last='or')} on any CPU: only requirements that hold on all count."
