"""`check --add-waivers`: accept today's failures, and no others."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from wheelaudit.cli.output import complain
from wheelaudit.config import OWN_FILE
from wheelaudit.config.update import with_waivers
from wheelaudit.files import write_atomically
from wheelaudit.findings import Finding, any_fails
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.names import matches
from wheelaudit.report import Outcome
from wheelaudit.settings import Waiver
from wheelaudit.words import counted, join_words

# These are about the very bytes at hand. A waiver would stay, and hide the next damaged or leaking release.
_NEVER_DRAFTED = (
    *("archive-corrupt", "dependency-unreadable", "secret-file", "version-unexpected"),
    *("digest-*", "artifact-*", "attestation-*", "index-*"),
)


def add_waivers(outcome: Outcome, reason: str) -> bool:
    """Write them to the settings in use, or else to a new file. Returns whether there were any."""
    failing = [finding for finding in outcome.report.findings if any_fails([finding], outcome.strict)]
    refused = {each.rule for each in failing if any(matches(each.rule, rule) for rule in _NEVER_DRAFTED)}
    # The cure for an unused waiver is to delete it.
    wanted = [each for each in failing if each.rule not in refused and each.rule != "unused-waiver"]
    if waivers := narrowest_waivers(wanted, reason):
        path = Path(outcome.settings_path or OWN_FILE)
        write_atomically(path, with_waivers(path, waivers))
        complain(f"added {counted(len(waivers), 'waiver')} to {path}")
    elif not failing:
        complain("nothing fails, so no waiver was added")
    if refused:
        complain(f"added no waiver for {join_words(sorted(refused))}: it would hide the same fault next time")
    return bool(waivers)


def narrowest_waivers(findings: Iterable[Finding], reason: str) -> list[Waiver]:
    """Each names its rule, files and members. Only the version is left open, so that they serve the next release."""
    members: dict[tuple[str, str | None, bool], dict[str, None]] = {}
    for finding in findings:
        found = members.setdefault((finding.rule, finding.file, bool(finding.members)), {})
        found |= dict.fromkeys(_glob_for(member, finding.file) for member in finding.members)

    # Files with the same faults share a waiver.
    files: dict[tuple[str, tuple[str, ...], bool], list[str]] = {}
    for (rule, file, _), globs in members.items():
        sharing = files.setdefault((rule, tuple(sorted(globs)), file is None), [])
        sharing += [_glob_for(file, file)] if file else []
    return [
        Waiver(rule, reason, wheel=_distinct(wheels), member=globs or None)
        for (rule, globs, _), wheels in files.items()
    ]


def _distinct(globs: Sequence[str]) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(globs)) or None


def _glob_for(name: str, file: str | None) -> str:
    """The version is in the file's own name, and in those of its .dist-info, its .data and an sdist's folder."""
    parts = split_file_name(file) if file else None
    pattern = glob.escape(name)
    if not parts:
        return pattern
    versioned = rf"\A([^/]*?-){re.escape(parts.version)}(?=[-/]|\.(?:dist-info|data|tar\.gz|zip)\b)"
    return re.sub(versioned, r"\1*", pattern)
