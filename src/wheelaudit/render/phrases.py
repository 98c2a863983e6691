"""The sentences that every format shares."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from wheelaudit.findings import Evidence, Finding
from wheelaudit.render.evidence import evidence_lines
from wheelaudit.render.terminal import clipped
from wheelaudit.report import Change, Inspection, MatrixRow, Outcome, OutsideLibraries, stack_words
from wheelaudit.words import counted, format_size, join_words, printable

BACKEND_NAMES = {"cuda": "CUDA", "rocm": "ROCm", "xpu": "XPU"}
MATRIX_CAVEAT = "The answers come from the vendors' compatibility rules, not from running code."

_LONGEST_SENTENCE = 800
_LONGEST_LINE = 200
_LONGEST_PART = 130
_PYTHONS_NAMED = 12
_PROVIDERS = {
    "missing": "no provider",
    "absolute": "absolute path",
    "debug-runtime": "debug runtime",
    "msvc": "Visual C++",
    "external": "the user",
    "python": "Python",
}
_SIGNATURES = {
    "verified": "signature verified",
    "not checked": "signature NOT checked",
    "failed": "signature FAILED",
}
_FORMAT_NAMES = {"elf": "ELF", "macho": "Mach-O", "pe": "PE", "wasm": "WebAssembly"}
_VARIANT_VERSION = re.compile(r"[\d_-].*")

_IMPORT_RULES = (
    *("module-missing", "name-missing", "import-fails", "data-missing", "import-undeclared"),
    *("syntax-invalid", "syntax-too-new", "entry-point-broken"),
)


def by_file(findings: Iterable[Finding]) -> dict[str | None, list[Finding]]:
    grouped: dict[str | None, list[Finding]] = {}
    for finding in findings:
        grouped.setdefault(finding.file, []).append(finding)
    return grouped


def reported(outcome: Outcome, with_notes: bool) -> list[Finding]:
    """The findings that are not waived."""
    return [finding for finding in outcome.report.findings if with_notes or finding.severity != "note"]


def level_of(finding: Finding) -> str:
    """Its severity, or 'waived'."""
    return finding.severity if finding.reason is None else "waived"


def tally(outcome: Outcome) -> str:
    """Such as '2 files: 1 error, 1 warning'."""
    report = outcome.report
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(counts["error"], "error") if counts["error"] else "no errors"]
    if counts["warning"]:
        warnings = counted(counts["warning"], "warning")
        parts.append(f"{warnings} (strict)" if outcome.strict else warnings)
    if report.waived:
        parts.append(f"{len(report.waived)} waived")
    noun = "distribution" if outcome.command == "env" else "file"
    return f"{counted(len(report.files), noun)}: {', '.join(parts)}"


def verdict(outcome: Outcome) -> str:
    """The result in a few words. `Outcome.left_out` must stand beside it."""
    passed = outcome.report.passed
    if outcome.command == "env":
        return _verdict_on_environment(outcome)
    if outcome.command == "verify":
        if not passed:
            return "Not verified"
        return "Passed, but the digests were not confirmed" if outcome.unconfirmed else "The digests match"
    if not passed:
        return "Not ready to publish"
    if outcome.partial:
        return "This part of the release passes"
    return "Ready to publish"


def _verdict_on_environment(outcome: Outcome) -> str:
    if not outcome.report.passed:
        return "The environment has faults"
    severities = {finding.severity for finding in outcome.report.findings if finding.rule in _IMPORT_RULES}
    if severities - {"note"}:
        return "The environment has no errors, but some imports fail"
    return (
        "The environment has no errors, but some optional imports may fail"
        if severities
        else "The environment is sound"
    )


def tone(outcome: Outcome) -> Literal["ok", "warning", "error"]:
    """A pass is not drawn in green if a comparison that was asked for went unconfirmed."""
    if not outcome.report.passed:
        return "error"
    return "warning" if outcome.unconfirmed else "ok"


def subject_of(finding: Finding, outcome: Outcome) -> str:
    """Its file, or else the whole."""
    if finding.file:
        return finding.file
    return "the environment" if outcome.command == "env" else "the release"


def signature_remark(outcome: Outcome) -> str:
    """A matching digest must never read as a verified signature."""
    counts = Counter(attestation.signature for attestation in outcome.attestations)
    remarks = [f"{counted(count, 'attestation')}: {_SIGNATURES[state]}" for state, count in counts.items()]
    return "; ".join(remarks)


def contents(inspection: Inspection) -> str:
    """What a file holds, such as 'cpu + 10 CUDA variants' or '3 binaries'."""
    if inspection.variants:
        return _variant_summary(inspection.variants)
    if not inspection.binaries:
        return ""
    parts = [counted(len(inspection.binaries), "binary")]
    backends = Counter(binary.gpu.backend for binary in inspection.binaries if binary.gpu)
    for backend, count in backends.items():
        parts.append(f"{count} with {BACKEND_NAMES[backend]} code")
    return ", ".join(parts)


def _variant_summary(labels: Sequence[str]) -> str:
    parts = ["cpu"] if "cpu" in labels else []
    backends = Counter(_VARIANT_VERSION.sub("", label) for label in labels if label != "cpu")
    for backend, count in backends.items():
        parts.append(f"{count} {BACKEND_NAMES[backend]}")
    noun = "variants" if backends.total() > 1 else "variant"
    return f"{' + '.join(parts)} {noun}"


def lone_binary(inspection: Inspection) -> str:
    """Such as 'ELF for x86_64, with CUDA code; 2 MiB'."""
    size = format_size(inspection.size)
    if not inspection.binaries:
        return size
    binary = inspection.binaries[0]
    description = f"{_FORMAT_NAMES[binary.format]} for {join_words(binary.architectures)}"
    if binary.gpu:
        description += f", with {BACKEND_NAMES[binary.gpu.backend]} code"
    return f"{description}; {size}"


def provider_name(group: OutsideLibraries) -> str:
    return group.provider or _PROVIDERS.get(group.kind, group.kind)


class KindSize(NamedTuple):
    kind: str
    stored: int
    unpacked: int


def bytes_by_kind(inspection: Inspection) -> list[KindSize]:
    """The members' sizes added up for each kind, largest first."""
    stored: Counter[str] = Counter()
    unpacked: Counter[str] = Counter()
    for member in inspection.members:
        stored[member.kind] += member.stored_size
        unpacked[member.kind] += member.size
    sizes = [KindSize(kind, stored[kind], unpacked[kind]) for kind in unpacked]
    return sorted(sizes, key=lambda size: (size.stored, size.unpacked), reverse=True)


def has_stored_sizes(inspection: Inspection) -> bool:
    """An sdist is compressed as a whole, so its members have none."""
    return any(member.stored_size for member in inspection.members)


def stack_of(row: MatrixRow) -> str:
    """Such as 'CUDA 12.6, driver 550'."""
    return ", ".join(stack_words(row))


def machine_of(row: MatrixRow) -> str:
    """Such as 'H100, CUDA 12.6, driver 550'."""
    return ", ".join(filter(None, (row.gpu, stack_of(row))))


def python_range(pythons: Sequence[str]) -> str:
    """'3.10 to 3.13' for a run without gaps, and otherwise a list."""
    if len(pythons) > 2 and _are_consecutive(pythons):
        return f"{pythons[0]} to {pythons[-1]}"
    return join_words(pythons, at_most=_PYTHONS_NAMED)


def _are_consecutive(pythons: Sequence[str]) -> bool:
    minors = [python.partition(".")[2] for python in pythons]
    if not all(minor.isdecimal() for minor in minors):
        return False
    numbers = [int(minor) for minor in minors]
    return numbers == list(range(numbers[0], numbers[-1] + 1))


def change_tally(changes: Sequence[Change]) -> str:
    if not changes:
        return "Nothing changes for users."
    counts = Counter(change.effect for change in changes)
    losses = "1 loss" if counts["loss"] == 1 else f"{counts['loss']} losses"
    return f"{losses}, {counted(counts['gain'], 'gain')}, {counted(counts['change'], 'other change')}."


def in_full(finding: Finding, most_members: int) -> str:
    """A finding as a few lines of plain text, short enough to leave room for the remedy."""
    subject = f"{finding.file}: " if finding.file else ""
    lines = [clipped(printable(subject + finding.message), _LONGEST_SENTENCE)]
    members = finding.evidence[:most_members]
    for evidence in members:
        lines += _evidence_lines(evidence, most_parts=most_members // len(members))
    if hidden := len(finding.members) - len(members):
        lines.append(f"  and {hidden:,} more")
    advice = f"Fix: {finding.remedy}" if finding.reason is None else f"Waived: {finding.reason}"
    lines.append(clipped(printable(advice), _LONGEST_SENTENCE))
    return "\n".join(lines)


def _evidence_lines(evidence: Evidence, most_parts: int) -> list[str]:
    """The fewer members there are, the more of its names each one has room for."""
    parts = evidence_lines(evidence, width=_LONGEST_PART)
    if len(parts) > most_parts:
        parts = parts[:most_parts]
        parts[-1] += "; ..."
    if len(parts) > 1:
        lines = [f"  {evidence.place}", *(f"    {part}" for part in parts)]
    else:
        lines = ["  " + "  ".join([evidence.place, *parts])]
    return [clipped(printable(line), _LONGEST_LINE) for line in lines]
