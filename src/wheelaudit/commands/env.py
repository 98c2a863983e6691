"""Is this installed environment sound?"""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wheelaudit.commands.gate import outcome_of
from wheelaudit.commands.reading import Context
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.gpu.variants import variant_of
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.policy.platforms import system_name
from wheelaudit.release.installed import InstalledEnvironment
from wheelaudit.release.installed_files import has_reliable_record
from wheelaudit.release.installed_gpus import cuda_majors, installed_rows
from wheelaudit.release.model import Release
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.rules import engine
from wheelaudit.settings import Target
from wheelaudit.sources.inputs import PathArgument
from wheelaudit.sources.installed.model import EnvironmentContents, PlatformProfile, PythonProfile
from wheelaudit.sources.installed.reading import read_environments
from wheelaudit.words import join_words


def env(
    paths: Sequence[PathArgument], target: Target, context: Context, library_path: Sequence[str] = ()
) -> Outcome:
    """Of `target`, the GPUs and drivers count. `library_path` stands for LD_LIBRARY_PATH."""
    asks_about_gpus = bool(target.gpu or target.driver)
    found = read_environments(
        _folders(paths),
        wants_device_code=lambda names: asks_about_gpus or _has_variants(names),
        library_path=library_path,
        workers=context.workers,
        progress=context.progress,
        meanwhile=lambda: engine.require_known_rules(context.settings),
    )
    environments = [InstalledEnvironment(contents, context.settings) for contents in _named_apart(found)]
    distributions = [
        distribution for environment in environments for distribution in environment.distributions
    ]
    release = Release(
        settings=context.settings,
        files=[distribution.contents.file for distribution in distributions],
        wheels=distributions,
        matrix=_gpu_rows(environments, target) if asks_about_gpus else None,
        installed=True,
        environments=environments,
    )
    described = tuple(map(_describe, environments))
    left_out = list(_left_out(found))
    if not asks_about_gpus and any(environment.cuda_majors for environment in described):
        left_out.append("GPU code was not checked (--gpu and --driver say what it must run on).")
    outcome = outcome_of("env", release, left_out)
    return dataclasses.replace(outcome, environments=described)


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


def _named_apart(environments: Sequence[EnvironmentContents]) -> Iterator[EnvironmentContents]:
    """Findings know a distribution by its name, so one that occurs twice is also named by its place."""
    everywhere = Counter(contents.name for found in environments for contents in found.distributions)
    for found in environments:
        here = Counter(contents.name for contents in found.distributions)
        renamed = []
        for contents in found.distributions:
            name = contents.name
            if everywhere[name] > 1:
                name = f"{name} in {contents.path if here[name] > 1 else found.label}"
            renamed.append(contents._replace(name=name))
        yield found._replace(distributions=renamed)


def _gpu_rows(environments: Sequence[InstalledEnvironment], target: Target) -> list[MatrixRow]:
    rows = []
    for environment in environments:
        rows += installed_rows(
            environment.distributions,
            environment.host.python,
            environment.contents.platform.candidates[0],
            gpus=target.gpu,
            drivers=target.driver,
        )
    return rows


def _left_out(environments: Sequence[EnvironmentContents]) -> Iterator[str]:
    distributions = [
        contents for found in environments for contents in found.distributions if contents.opened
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
    if shadowed := [contents.name for found in environments for contents in found.shadowed]:
        yield f"Passed over, since another copy comes first on the path: {join_words(shadowed)}."
    if leftovers := [name for found in environments for name in found.leftovers]:
        yield f"Passed over, as left by an interrupted uninstall: {join_words(leftovers)}."


def _describe(environment: InstalledEnvironment) -> EnvironmentInfo:
    contents = environment.contents
    python, platform = contents.python, contents.platform
    assumed = [*_python_assumptions(python), *_platform_assumptions(platform)]
    if not environment.host.is_complete and any(
        distribution.native for distribution in environment.distributions
    ):
        assumed.append(
            "The system's own libraries were not read: those that every wheel may count on were assumed."
        )
    if contents.may_see_more:
        assumed.append("It may also import from folders that were not read.")
    return EnvironmentInfo(
        path=contents.label,
        python=None if python.evidence == "none" else str(python.candidates[0]),
        platform=None if platform.evidence == "none" else platform.candidates[0].tag,
        assumed=tuple(assumed),
        distributions=tuple(distribution.name for distribution in environment.distributions),
        cuda_majors=cuda_majors(environment.distributions),
    )


def _python_assumptions(profile: PythonProfile) -> Iterator[str]:
    if profile.evidence == "packages":
        yield "The Python version is the one that the installed packages were built for."
    elif profile.evidence == "none":
        yield (
            f"Nothing tells the Python version: code was read as for {profile.candidates[0]}, "
            "and requirements that depend on the version were not checked."
        )
    if profile.implementation != "cpython":
        yield f"The interpreter is {profile.implementation}, whose own tags and symbols are not known."


def _platform_assumptions(profile: PlatformProfile) -> Iterator[str]:
    if profile.evidence == "packages":
        yield "The platform is the oldest that suits the installed packages."
    elif profile.evidence == "none":
        systems = dict.fromkeys(system_name(platform.system) for platform in profile.candidates)
        yield f"It may be for {join_words(systems, last='or')} on any CPU: only requirements that hold on all count."
