"""`--write-manifest`: a manifest is there only if the last run passed."""

import contextlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import click

from wheelaudit.cli.output import require_own_file
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import read_text
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES

_MANIFEST_LINE = re.compile(r"\\?[0-9a-fA-F]{64} [ *](?P<name>.+)")


class ManifestCommand(click.Command):
    """A command that withdraws the earlier manifest even when its arguments cannot be parsed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)  # Click consumes the list.
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            inputs = [*_paths_after("--digests", given), *_paths_after("--config", given)]
            for manifest in _paths_after("--write-manifest", given):
                with contextlib.suppress(AuditError):
                    withdraw_manifest(manifest, inputs)
            raise


def _paths_after(option: str, arguments: Sequence[str]) -> list[Path]:
    """The values of `--option FILE` and `--option=FILE`."""
    paths = [Path(value) for name, value in itertools.pairwise(arguments) if name == option]
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if name == option and equals:
            paths.append(Path(value))
    return paths


def withdraw_manifest(manifest: Path, inputs: Sequence[Path]) -> None:
    """Call this first of all, so that no failure can leave an earlier manifest looking like an approval."""
    require_own_file(manifest, inputs)
    try:
        if not manifest.is_file():
            return
        if not _is_manifest(manifest):
            raise AuditError(f"will not overwrite {manifest}, which is not a manifest")
        manifest.resolve().unlink()
    except OSError as error:
        raise AuditError(f"cannot remove the earlier {manifest}: {reason_of(error)}") from None


def _is_manifest(path: Path) -> bool:
    """Whether it is `sha256sum`'s list of a release. An empty file, as `mktemp` leaves it, will do."""
    try:
        lines = read_text(path).split("\n")
    except AuditError:
        return False
    names = []
    for line in filter(str.strip, lines):
        row = _MANIFEST_LINE.fullmatch(line)
        if not row:
            return False
        names.append(row["name"].strip().lower())
    return not names or any(name.endswith(DISTRIBUTION_SUFFIXES) for name in names)
