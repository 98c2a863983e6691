"""Find the source file that a member was packed from, so that CI can point at its line."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from wheelaudit.findings import Finding
from wheelaudit.render.evidence import evidence_of
from wheelaudit.report import Outcome

_MEMBERS_TRIED = 20


class SourceLine(NamedTuple):
    path: Path  # Absolute, and inside the current folder.
    line: int


def source_line(finding: Finding, outcome: Outcome) -> SourceLine | None:
    """Where the first member with a line is in the checkout. None if no file, or more than one, could be it."""
    with_lines = [(member, line) for member, line, _ in evidence_of(finding) if line is not None]
    for member, line in with_lines[:_MEMBERS_TRIED]:
        paths = {_file_in_checkout(root / member) for root in _package_roots(finding, outcome)}
        candidates = [path for path in paths if path]
        if len(candidates) == 1:
            return SourceLine(candidates[0], line)
    return None


def _package_roots(finding: Finding, outcome: Outcome) -> list[Path]:
    if outcome.command == "env":
        dist_info = outcome.paths.get(finding.file or "")
        return [Path(dist_info).parent] if dist_info else []
    roots = []
    for project in (Path(), Path(outcome.settings_path).parent):
        roots += [project / "src", project]
    return roots


def _file_in_checkout(path: Path) -> Path | None:
    # A member's name may be too long for the file system, hold a NUL, or lead out of the checkout.
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        resolved = path.resolve()
        if resolved.is_relative_to(Path.cwd().resolve()) and resolved.is_file():
            return resolved
    return None
