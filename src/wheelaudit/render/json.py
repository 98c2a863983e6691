"""JSON reports. Their keys are a contract, so each is spelled out here and in the published schema."""

import json
from collections.abc import Mapping, Sequence

from wheelaudit.findings import Finding
from wheelaudit.render.phrases import KindSize, bytes_by_kind
from wheelaudit.report import (
    AttestationStatus,
    BinaryInfo,
    Bisection,
    BundledLibrary,
    Change,
    EnvironmentInfo,
    FileDigest,
    GpuCode,
    Inspection,
    LinkTrial,
    MatrixRow,
    Outcome,
    OutsideLibraries,
    ResolvedEnvironment,
    TrailStep,
)

SCHEMA_VERSION = 1

Json = dict[str, object]


def dump(document: Mapping[str, object]) -> str:
    # CI runners obey `##[` anywhere in a log line. A JSON reader sees no difference.
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    report = outcome.report
    document: Json = {
        "schema": SCHEMA_VERSION,
        "passed": report.passed,
        "files": [_file(file) for file in report.files],
        "findings": [_finding(finding) for finding in report.findings],
        "waived": [_finding(finding) for finding in report.waived],
        "left_out": outcome.left_out,
    }
    if outcome.unconfirmed:
        document["unconfirmed"] = outcome.unconfirmed
    if outcome.environments:
        document["environments"] = [_environment(environment) for environment in outcome.environments]
    if outcome.resolved:
        document["resolved"] = [_resolved(environment) for environment in outcome.resolved]
    if outcome.bisections:
        document["bisections"] = [_bisection(bisection) for bisection in outcome.bisections]
    if outcome.link_trials:
        document["link_trials"] = [_link_trial(trial) for trial in outcome.link_trials]
    if outcome.matrix is not None:
        document["matrix"] = [_row(row) for row in outcome.matrix]
    if outcome.changes is not None:
        document["changes"] = [_change(change) for change in outcome.changes]
    if outcome.trail is not None:
        document["trail"] = [_trail_step(step) for step in outcome.trail]
    if outcome.attestations:
        document["attestations"] = [_attestation(attestation) for attestation in outcome.attestations]
    return dump(document)


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    return dump({"schema": SCHEMA_VERSION, "files": [_inspection(inspection) for inspection in inspections]})


def render_matrix(rows: Sequence[MatrixRow], verbosity: int) -> str:
    return dump({"schema": SCHEMA_VERSION, "rows": [_row(row) for row in rows]})


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    return dump({"schema": SCHEMA_VERSION, "changes": [_change(change) for change in changes]})


def _file(file: FileDigest) -> Json:
    return {"name": file.name, "size": file.size, "sha256": file.sha256 or None}


def _finding(finding: Finding) -> Json:
    document: Json = {
        "rule": finding.rule,
        "severity": finding.severity,
        "file": finding.file,
        "members": finding.members,
        "details": finding.details,
        "message": finding.message,
        "remedy": finding.remedy,
    }
    if any(finding.lines):
        document["lines"] = finding.lines
    if finding.reason is not None:
        document["reason"] = finding.reason
    return document


def _environment(environment: EnvironmentInfo) -> Json:
    majors = sorted(environment.cuda_majors.items())
    return {
        "path": environment.path,
        "python": environment.python,
        "python_version": environment.python_version,
        "platform": environment.platform,
        "system": environment.system,
        "assumed": environment.assumed,
        "distributions": environment.distributions,
        "cuda_majors": [{"major": major, "distributions": names} for major, names in majors],
        "requires": [
            {"distribution": name, "installed": names} for name, names in environment.requires.items()
        ],
    }


def _resolved(environment: ResolvedEnvironment) -> Json:
    return {
        "file": environment.file,
        "end": environment.end,
        "python": environment.python,
        "platform": environment.platform,
        "versions": environment.versions,
        "direct": environment.direct,
        "unread": environment.unread,
    }


def _bisection(bisection: Bisection) -> Json:
    return {
        "file": bisection.file,
        "project": bisection.project,
        "working": bisection.working,
        "failing": bisection.failing,
    }


def _link_trial(trial: LinkTrial) -> Json:
    return {
        "file": trial.file,
        "dependency": trial.dependency,
        "version": trial.version,
        "dependency_file": trial.dependency_file,
        "links": trial.links,
        "missing_symbols": trial.missing_symbols,
        "missing_libraries": trial.missing_libraries,
    }


def _row(row: MatrixRow) -> Json:
    return {
        "python": row.python,
        "platform": row.platform,
        "gpu": row.gpu,
        "arch": row.arch,
        "cuda": row.cuda,
        "rocm": row.rocm,
        "driver": row.driver,
        "file": row.file,
        "variant": row.variant,
        "answer": row.answer,
        "reason": row.reason,
        "project": row.project,
    }


def _change(change: Change) -> Json:
    return {
        "effect": change.effect,
        "topic": change.topic,
        "platform": change.platform,
        "file": change.file,
        "text": change.text,
    }


def _trail_step(step: TrailStep) -> Json:
    return {
        "file": step.file,
        "member": step.member,
        "status": step.status,
        "artifact": step.artifact,
        "detail": step.detail,
    }


def _attestation(attestation: AttestationStatus) -> Json:
    return {
        "name": attestation.name,
        "file": attestation.file,
        "digest": attestation.digest,
        "signature": attestation.signature,
        "repository": attestation.repository,
    }


def _inspection(inspection: Inspection) -> Json:
    return {
        "name": inspection.name,
        "kind": inspection.kind,
        "size": inspection.size,
        "sha256": inspection.sha256,
        "unpacked_size": inspection.unpacked_size,
        "platforms": inspection.platforms,
        "oldest_tags": inspection.oldest_tags,
        "variants": inspection.variants,
        "problems": inspection.problems,
        "binaries": [_binary(binary) for binary in inspection.binaries],
        "outside_libraries": [_outside_libraries(group) for group in inspection.outside_libraries],
        "bundled_libraries": [_bundled_library(library) for library in inspection.bundled_libraries],
        "bytes": [_kind_size(size) for size in bytes_by_kind(inspection)],
    }


def _binary(binary: BinaryInfo) -> Json:
    return {
        "member": binary.member,
        "size": binary.size,
        "format": binary.format,
        "architectures": binary.architectures,
        "variant": binary.variant,
        "gpu": _gpu_code(binary.gpu) if binary.gpu else None,
    }


def _gpu_code(code: GpuCode) -> Json:
    return {
        "backend": code.backend,
        "toolkits": code.toolkits,
        "sass": code.sass,
        "ptx": code.ptx,
        "gfx": code.gfx,
        "other": code.other,
        "partial": code.partial,
        "containers": code.containers,
        "external": code.external,
    }


def _outside_libraries(group: OutsideLibraries) -> Json:
    return {"kind": group.kind, "provider": group.provider, "libraries": group.libraries}


def _bundled_library(library: BundledLibrary) -> Json:
    return {
        "name": library.name,
        "members": library.members,
        "version": library.version,
        "version_source": library.version_source,
        "license": library.license,
        "license_source": library.license_source,
    }


def _kind_size(size: KindSize) -> Json:
    return {"kind": size.kind, "stored": size.stored, "unpacked": size.unpacked}
