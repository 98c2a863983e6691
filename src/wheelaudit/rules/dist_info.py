"""Whether the .dist-info folder, and its RECORD, describe the file."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.dist_info import DistInfo, RecordRow, RowDefect
from wheelaudit.metadata.filenames import version_of
from wheelaudit.rules.faults import Fault, read_error_faults, read_errors_in
from wheelaudit.rules.registry import file_rule, wheel_rule
from wheelaudit.sources.model import Contents, Member

_WHEEL_FORM = "project-version[-build]-python-abi-platform.whl"
_SDIST_FORM = "project-version.tar.gz"
_WHEEL_NAME_CHARACTERS = re.compile(r"[\w.+!-]+", re.ASCII)
_SCHEME_KEYS = ("purelib", "platlib", "headers", "scripts", "data")
_MOST_FOLDERS_NAMED = 5
_BUILD_CLEAN = "build in a clean folder"
_REPACK = "make changes before packing, or pack again with `wheel pack`, which rewrites RECORD"
_ROW_DEFECTS: dict[RowDefect, str] = {
    "size-not-a-number": "a size that is not a number",
    "unknown-algorithm": "an unknown hash algorithm",
    "weak-algorithm": "{algorithm}, which is too weak",
    "hex-digest": "a hex digest",
    "padded-digest": "a padded digest",
    "not-url-safe": "base64 that is not URL-safe",
    "unreadable-digest": "an unreadable digest",
}


@file_rule("dist-info-invalid", "error")
def dist_info_invalid(wheel: Distribution) -> Iterator[Fault]:
    """The metadata that installers need is absent, unreadable or there twice.

    A wheel has exactly one `.dist-info` folder at the top, holding METADATA, WHEEL and RECORD, and its `.data`
    folder has only the five folders that installers know. An sdist's PKG-INFO must be readable. A WHEEL that
    does not give Root-Is-Purelib as true or false is a warning: the format requires it, but pip takes false.
    """
    contents = wheel.contents
    if contents.is_wheel and contents.opened and len(contents.info.all_folders) != 1:
        yield Fault(message=_describe_folders(contents), remedy=_BUILD_CLEAN)
    problems = read_errors_in(wheel, "metadata")
    yield from read_error_faults(
        problems, message="cannot be used", remedy=_BUILD_CLEAN, noun="metadata file"
    )
    if contents.is_wheel:
        yield from _misplaced_data(contents)
        yield from _unstated_root(contents.info)


def _describe_folders(contents: Contents) -> str:
    if folders := contents.info.all_folders:
        return f"it has {len(folders)} .dist-info folders: {', '.join(folders[:_MOST_FOLDERS_NAMED])}"
    for member in contents.members:
        if member.name.endswith(".whl"):
            return f"it has no .dist-info folder; it is a zip around {member.name}"
    return "it has no .dist-info folder"


def _unstated_root(info: DistInfo) -> Iterator[Fault]:
    if info.wheel_fields is None:
        return
    value, *_ = info.wheel_fields.get("root-is-purelib", [""])
    if value.lower() not in ("true", "false"):
        stated = f"gives Root-Is-Purelib as {value!r}" if value else "has no Root-Is-Purelib"
        yield Fault(
            message=f"WHEEL {stated}, so installers can only guess between purelib and platlib",
            remedy="write `Root-Is-Purelib: true` for pure Python, and otherwise `false`",
            member=f"{info.folder}/WHEEL",
            severity="warning",
        )


def _misplaced_data(contents: Contents) -> Iterator[Fault]:
    for member in contents.members:
        top_folder, _, inside = member.name.partition("/")
        if not inside or not top_folder.endswith(".data"):
            continue
        key, _, path = inside.partition("/")
        if key not in _SCHEME_KEYS or not path:
            yield Fault(
                message="has no place to go from the .data folder",
                remedy=f"move it into one of {', '.join(_SCHEME_KEYS)}",
                member=member.name,
                noun="member",
            )


@file_rule("name-mismatch", "error")
def name_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """The file's name is invalid, or gives another project or version than its metadata.

    Differences of letter case, of `-`, `_` and `.`, and of version spelling (1.0 and 1.0.0) do not count.
    """
    if not wheel.contents.opened:
        return
    if not _has_valid_name(wheel):
        form = _WHEEL_FORM if wheel.contents.is_wheel else _SDIST_FORM
        yield Fault(
            message=f"the name is not of the form {form}", remedy="keep the name that the build gave it"
        )
        return

    parts = wheel.parts
    for member, project, version in _stated_names(wheel.contents.info):
        same_project = canonicalize_name(project.strip()) == wheel.project
        if not same_project or version_of(version) != version_of(parts.version):
            yield Fault(
                message=(
                    f"the file is named {parts.project} {parts.version}, but its metadata says {project} {version}"
                ),
                remedy="set the name and version in the build, and do not rename the file",
                member=member,
            )


def _has_valid_name(wheel: Distribution) -> bool:
    try:
        canonicalize_name(wheel.parts.project, validate=True)
    except ValueError:
        return False
    if not version_of(wheel.parts.version):
        return False
    if not wheel.contents.is_wheel:
        return True
    return "__" not in wheel.parts.project and bool(_WHEEL_NAME_CHARACTERS.fullmatch(wheel.name))


def _stated_names(info: DistInfo) -> Iterator[tuple[str, str, str]]:
    """Each member that states a project and a version, with those two."""
    if info.folder:
        project, _, version = info.folder.removesuffix(".dist-info").rpartition("-")
        yield info.folder, project, version
    if info.metadata:
        yield info.metadata.member, info.metadata.fields["name"], info.metadata.fields["version"]


@wheel_rule("record-mismatch", "error")
def record_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """RECORD does not describe the members.

    A digest or size is wrong, a member has no row or no digest, or a row has no member. Something changed the
    wheel after it was built.
    """
    info = wheel.contents.info
    if info.record is None:
        return
    exempt = {f"{info.folder}/RECORD{suffix}" for suffix in ("", ".jws", ".p7s")}
    members = {member.name.replace("\\", "/"): member for member in wheel.contents.members}
    for row in info.record:
        member = members.get(row.name)
        if member is None and not row.name.endswith("/"):
            yield Fault(
                message="is in RECORD but not in the wheel",
                remedy=_REPACK,
                member=row.name,
                noun="file",
            )
        elif member and member.sha256 and row.name not in exempt and (fault := _row_fault(row, member)):
            yield fault

    listed = {row.name for row in info.record}
    for name in members.keys() - exempt - listed:
        yield Fault(
            message="is not in RECORD",
            remedy=_REPACK,
            member=members[name].name,
            noun="member",
        )


def _row_fault(row: RecordRow, member: Member) -> Fault | None:
    if not row.algorithm:
        return Fault(
            message="has no digest in RECORD",
            remedy=_REPACK,
            member=member.name,
            noun="member",
        )
    if difference := difference_from_row(row, member):
        return Fault(
            message="differs from RECORD",
            remedy=_REPACK,
            member=member.name,
            detail=difference,
            noun="member",
        )
    return None


def difference_from_row(row: RecordRow, member: Member) -> str | None:
    """How a member that was read differs from its row in RECORD, if it does."""
    if row.size not in (None, member.size):
        return f"{member.size:,} bytes, not {row.size:,}"
    actual = member.sha256 if row.algorithm == "sha256" else member.record_digest
    if row.digest and row.digest != actual:
        return f"another {row.algorithm}"
    return None


@wheel_rule("record-malformed", "error")
def record_malformed(wheel: Distribution) -> Iterator[Fault]:
    """RECORD breaks the wheel format.

    Each row has a path, a digest and a size. The digest is SHA-256 or stronger, in URL-safe base64 with no
    padding. A blank row makes PyPI's reader fail.
    """
    for member, detail in sorted(_record_defects(wheel.contents.info)):
        yield Fault(
            message="has a malformed entry in RECORD",
            remedy="pack the wheel with a standard tool, such as `wheel pack`",
            member=member,
            detail=detail,
            noun="member",
        )


def _record_defects(info: DistInfo) -> Iterator[tuple[str, str]]:
    """Each member, with the words for what is wrong with its row."""
    lines = []
    for line, is_blank in info.misshapen_record_lines:
        lines.append(f"line {line} is blank" if is_blank else f"line {line} lacks three fields")
    if lines:
        yield f"{info.folder}/RECORD", ", ".join(lines)
    for row in info.record or ():
        for defect in row.defects:
            yield row.name, _ROW_DEFECTS[defect].format(algorithm=row.algorithm)
