"""The sentences that every format shares."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from wheelaudit.findings import Finding
from wheelaudit.render.terminal import clipped
from wheelaudit.report import Change, Inspection, MatrixRow, Outcome, OutsideLibraries, stack_words
from wheelaudit.words import counted, join_words, printable

BACKEND_NAMES = {"cuda": "CUDA", "rocm": "ROCm", "xpu": "XPU"}
MATRIX_CAVEAT = "The answers come from the vendors' compatibility rules, not from running code."

_LONGEST_SENTENCE, _LONGEST_MEMBER = 900, 200
_PROVIDERS = {
    "missing": "no provider",
    "absolute": "absolute path",
    "debug-runtime": "debug runtime",
    "msvc": "Visual C++",
    "external": "the user",
    "python": "Python",
}


def by_file(findings: Iterable[Finding]) -> dict[str | None, list[Finding]]:
    grouped: dict[str | None, list[Finding]] = {}
    for finding in findings:
        grouped.setdefault(finding.file, []).append(finding)
    return grouped


def tally(outcome: Outcome) -> str:
    """'2 files: 1 error, 1 warning'."""
    report = outcome.report
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(counts["error"], "error") if counts["error"] else "no errors"]
    if counts["warning"]:
        parts.append(counted(counts["warning"], "warning") + (" (strict)" if outcome.strict else ""))
    if report.waived:
        parts.append(f"{len(report.waived)} waived")
    return f"{counted(len(report.files), 'file')}: {', '.join(parts)}"


def verdict(outcome: Outcome) -> str:
    passed = outcome.report.passed
    if outcome.command == "verify":
        return "The digests match" if passed else "Not verified"
    if not passed:
        return "Not ready to publish"
    return "This part of the release passes" if outcome.partial else "Ready to publish"


def signature_remark(outcome: Outcome) -> str:
    """A matching digest must never read as a verified signature."""
    counts = Counter(each.signature for each in outcome.attestations)
    remarks = {
        "verified": "signature verified",
        "not checked": "signature NOT checked",
        "failed": "signature FAILED",
    }
    return "; ".join(f"{counted(count, 'attestation')}: {remarks[state]}" for state, count in counts.items())


def contents(inspection: Inspection) -> str:
    """'cpu + 10 CUDA variants', or what else it holds."""
    labels = [label for label in inspection.variants if label != "cpu"]
    backends = Counter(BACKEND_NAMES[re.sub(r"[\d_-].*", "", label)] for label in labels)
    if inspection.variants:
        parts = ["cpu"] if "cpu" in inspection.variants else []
        parts += [f"{count} {name}" for name, count in backends.items()]
        return " + ".join(parts) + (" variants" if len(labels) > 1 else " variant")
    if not inspection.binaries:
        return ""
    with_gpu = Counter(BACKEND_NAMES[each.gpu.backend] for each in inspection.binaries if each.gpu)
    gpu = "".join(f", {count} with {name} code" for name, count in with_gpu.items())
    return counted(len(inspection.binaries), "binary") + gpu


def provider_name(group: OutsideLibraries) -> str:
    return group.provider or _PROVIDERS.get(group.kind, group.kind)


def bytes_by_kind(inspection: Inspection) -> list[tuple[str, int, int]]:
    """Kind, stored bytes and unpacked bytes, largest first."""
    stored: Counter[str] = Counter()
    unpacked: Counter[str] = Counter()
    for each in inspection.members:
        stored[each.kind] += each.stored_size
        unpacked[each.kind] += each.size
    return sorted(
        ((kind, stored[kind], size) for kind, size in unpacked.items()), key=lambda row: row[1:], reverse=True
    )


def stack_of(row: MatrixRow) -> str:
    return ", ".join(stack_words(row))


def python_range(pythons: Sequence[str]) -> str:
    """'3.10 to 3.13' for a run without gaps."""
    minors = [int(each[2:]) for each in pythons if each[2:].isdecimal()]
    if len(minors) == len(pythons) > 2 and minors == list(range(minors[0], minors[-1] + 1)):
        return f"{pythons[0]} to {pythons[-1]}"
    return join_words(pythons, at_most=12)


def change_tally(changes: Sequence[Change]) -> str:
    counts = Counter(change.effect for change in changes)
    if not changes:
        return "Nothing changes for users."
    losses = "1 loss" if counts["loss"] == 1 else f"{counts['loss']} losses"
    return f"{losses}, {counted(counts['gain'], 'gain')}, {counted(counts['change'], 'other change')}."


def in_full(finding: Finding, most_members: int) -> str:
    """A finding as a few lines of plain text, each short enough to leave room for the remedy."""
    members = [
        clipped(printable(f"  {member}  {detail}".rstrip()), _LONGEST_MEMBER)
        for member, detail in zip(finding.members[:most_members], finding.details, strict=False)
    ]
    if rest := len(finding.members) - len(members):
        members.append(f"  and {rest:,} more")
    subject = f"{finding.file}: " if finding.file else ""
    advice = f"Fix: {finding.remedy}" if finding.reason is None else f"Waived: {finding.reason}"
    first, last = (
        clipped(printable(each), _LONGEST_SENTENCE) for each in (subject + finding.message, advice)
    )
    return "\n".join((first, *members, last))
