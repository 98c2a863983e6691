"""The command that downloads what a check needs."""

from collections.abc import Sequence
from pathlib import Path

import click

from wheelaudit.cli.options import FILE, PATH_OR_GLOB
from wheelaudit.cli.output import Destination, progress_bar, write
from wheelaudit.cli.reading import Context, read_files
from wheelaudit.config.installers import index_settings
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.provenance.downloads import Downloads
from wheelaudit.provenance.index import Indexes
from wheelaudit.release.fetching import Plan, plan_releases
from wheelaudit.render import terminal
from wheelaudit.resolving.fetching import plan_dependencies
from wheelaudit.settings import Settings
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.words import counted, with_total_size


@click.command(short_help="Download a release, or the dependencies to check against.")
@click.argument("names", metavar="[NAME[==VERSION]]...", nargs=-1)
@click.option("--dest", required=True, type=FILE, metavar="DIR", help="Put the files in this folder.")
@click.option(
    "--requirements-of",
    "paths",
    multiple=True,
    type=PATH_OR_GLOB,
    metavar="PATH",
    help="Fetch the oldest and newest of what these wheels require.",
)
@click.option(
    "--only", multiple=True, metavar="NAME", help="Only this dependency, required or not. Takes a range."
)
@click.option("--index-url", metavar="URL", help="Ask this index (its /simple/ address), not uv's or pip's.")
@click.option("--prune", is_flag=True, help="Remove these projects' other published files from DIR.")
@click.option("-q", "--quiet", is_flag=True, help="Show only notes and errors.")
def fetch(
    names: tuple[str, ...],
    dest: Path,
    paths: tuple[str, ...],
    only: tuple[str, ...],
    index_url: str | None,
    prune: bool,
    quiet: bool,
) -> None:
    """Download every file of a release, or the wheels that `check --with` needs. Each digest is checked.

    \b
    Examples:
      wheelaudit fetch mypackage --dest previous
      wheelaudit fetch mypackage==1.2 --dest previous
      wheelaudit fetch --requirements-of dist --dest deps
      wheelaudit fetch --requirements-of dist --only 'torch>=2.6' --dest deps
    """
    if bool(names) == bool(paths):
        raise click.UsageError("give either a project's NAME or --requirements-of PATH")
    if only and not paths:
        raise click.UsageError("--only goes with --requirements-of")

    plan = Plan(Indexes(index_settings(index_url, "--index-url")))
    if names:
        plan_releases(names, plan)
    else:
        with progress_bar(wanted=not quiet) as progress:
            wheels = _read_wheels(paths, dest, Context(Settings, progress=progress))
        plan_dependencies(wheels, only, plan)
    for note in plan.notes:
        _say(f"note: {note}")

    downloads = Downloads(dest)
    _store_files(plan, downloads, quiet)
    _tidy(plan, downloads, prune, quiet)
    if not quiet:
        _say(f"{counted(len(plan.files), 'file')} ready in {dest}." if plan.files else "Nothing to fetch.")


def _store_files(plan: Plan, downloads: Downloads, quiet: bool) -> None:
    absent = [file.size for name, file in plan.files.items() if name not in downloads.names_at_start]
    if len(absent) > 1 and not quiet:
        _say(f"Downloading {with_total_size(absent, 'file')}.")
    for file in plan.files.values():
        with progress_bar(wanted=not quiet) as progress:
            stored = downloads.store(file, plan.indexes, progress)
        if not quiet:
            _say(f"{stored:<10}  {file.name}")
        if not file.digests:
            _say(f"note: the index gives no digest for {file.name}, so none was checked")


def _tidy(plan: Plan, downloads: Downloads, prune: bool, quiet: bool) -> None:
    """A folder that a CI cache restored still has the releases of earlier runs."""
    stale = plan.other_files(downloads.names_at_start)
    if stale and not prune:
        others = counted(len(stale), "file")
        _say(
            f"note: {downloads.folder} also has {others} that this run did not ask for, which --prune removes"
        )
        return
    for file in stale:
        if not downloads.remove_copy_of(file):
            _say(f"note: {file.name} stays, since it is not known to be the index's file")
        elif not quiet:
            _say(f"{'removed':<10}  {file.name}")


def _say(line: str) -> None:
    write(terminal.joined([terminal.paint(line)]), Destination("text", None))


def _read_wheels(paths: Sequence[PathArgument], dest: Path, context: Context) -> list[Distribution]:
    files = [path for path in find_inputs(paths).main if is_wheel_name(path.name)]
    if any(path.parent.resolve() == dest.resolve() for path in files):
        raise AuditError(f"{dest} holds the wheels themselves: give --dest a folder of its own")
    wheels = read_files(files, context)
    for wheel in wheels:
        if not wheel.contents.info.metadata:
            raise AuditError(f"cannot read the requirements of {wheel.name}: `wheelaudit check` says why")
    return wheels
