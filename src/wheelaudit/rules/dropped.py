"""Whether users keep the files that the last release had, and get those that the sdist has."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.release.model import Release
from wheelaudit.release.packages import is_empty, successor
from wheelaudit.release.sdists import modules_left_out, own_package_left_out
from wheelaudit.rules.faults import Fault, packing_remedy
from wheelaudit.rules.registry import release_rule
from wheelaudit.rules.release import losses


@release_rule("files-dropped", "warning", serves="baseline")
def files_dropped(release: Release) -> Iterator[Fault]:
    """A wheel lacks files that the baseline had, or modules that the sdist beside it has.

    Losing the project's own top-level package is an error. All else that went since `--baseline` is one warning:
    a subpackage, all extension modules, or all data files of a folder or of a kind. Against the sdist, it is the
    modules of the wheel's own packages. Renames and moves, tests, examples and single private modules do not
    count. `wheelaudit diff` lists every change.
    """
    # `empty-wheel` speaks for the others.
    wheels = {wheel.name: wheel for wheel in release.wheels if not is_empty(wheel)}
    changes = [change for change in release.changes or () if change.file in wheels]
    if changes:
        remedy = f"{packing_remedy(wheels[changes[0].file or ''])}, or waive what is meant"
        for loss in losses(release, changes):
            if loss.change.topic == "package":
                yield loss.fault(remedy, "error")
            elif loss.change.topic in ("module", "data"):
                yield loss.fault(remedy)

    audits = {audit.distribution: audit for audit in release.audits}
    lost_since_baseline = any(change.topic == "package" for change in changes)
    for sdist in release.sdists:
        for wheel in sdist.wheels:
            package = own_package_left_out(sdist, wheel) if wheel.name in wheels else None
            if package and not lost_since_baseline and not successor(audits[wheel], {package}):
                yield _left_out(sdist.file, wheel, package, is_own_package=True)
        for wheel, path in modules_left_out(sdist):
            yield _left_out(sdist.file, wheel, path, is_own_package=False)


def _left_out(sdist: Distribution, wheel: Distribution, path: str, is_own_package: bool) -> Fault:
    return Fault(
        message=f"is in {sdist.name}, but in no wheel",
        remedy=f"{packing_remedy(wheel)}, or waive what is only for building",
        member=path,
        noun="top-level package" if is_own_package else "module",
        severity="error" if is_own_package else None,
        file=wheel.name,
        of_release=True,
    )


@release_rule("upgrade-deletes-files", "error", needs="baseline")
def upgrade_deletes_files(release: Release) -> Iterator[Fault]:
    """Files of the baseline now belong to a dependency, so that `pip install --upgrade` deletes them.

    pip installs the dependency first, and then removes every file of the old version, those included. It needs
    `--baseline`, and the dependency among the checked files or in `--with`. Without the dependency it is a warning,
    where the project's own package has gone and a requirement looks like its new home.
    """
    remedy = "give the files other paths in the dependency, or tell users to uninstall the old version first"
    for loss in losses(release, release.changes or ()):
        if loss.change.topic == "upgrade":
            yield loss.fault(remedy)
        elif loss.change.topic == "successor":
            yield loss.fault(f"pass --with to settle it; if so, {remedy}", "warning")
