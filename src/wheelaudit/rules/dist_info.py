"""Whether the .dist-info folder, and its RECORD, describe the file."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.rules.faults import Fault, problems_as_faults
from wheelaudit.rules.registry import file_rule, wheel_rule

_WHEEL_FORM = "project-version[-build]-python-abi-platform.whl"
_SCHEME_KEYS = ("purelib", "platlib", "headers", "scripts", "data")


@file_rule("dist-info-invalid", "error")
def dist_info_invalid(wheel: Distribution) -> Iterator[Fault]:
    """The metadata that installers need is absent, unreadable or there twice.

    A wheel has exactly one `.dist-info` folder at the top, holding METADATA, WHEEL and RECORD, and its `.data`
    folder has only the five folders that installers know. An sdist's PKG-INFO must be readable.
    """
    for fault in problems_as_faults(wheel, "dist-info", "build in a clean folder", "cannot be used"):
        yield fault._replace(noun=fault.noun and "metadata file")
    if not wheel.contents.is_wheel:
        return
    for member in wheel.contents.members:
        top, _, rest = member.name.partition("/")
        key, _, inner = rest.partition("/")
        if rest and top.endswith(".data") and (key not in _SCHEME_KEYS or not inner):
            remedy = f"move it into one of {', '.join(_SCHEME_KEYS)}"
            yield Fault("have no place to go from the .data folder", remedy, member.name, noun="member")


@file_rule("name-mismatch", "error")
def name_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """The file's name is invalid, or gives another project or version than its metadata.

    Differences of letter case, of `-`, `_` and `.`, and of version spelling (1.0 and 1.0.0) do not count.
    """
    contents, parts = wheel.contents, wheel.parts
    if not contents.opened:
        return
    valid_project = re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", parts.project, re.ASCII)
    valid_wheel = "__" not in parts.project and re.fullmatch(r"[\w.+!-]+", wheel.name, re.ASCII)
    if not valid_project or not version_of(parts.version) or (contents.is_wheel and not valid_wheel):
        form = _WHEEL_FORM if contents.is_wheel else "project-version.tar.gz"
        yield Fault(f"the name is not of the form {form}", "keep the name that the build gave it")
        return
    claims = []
    if contents.info.folder:
        project, _, version = contents.info.folder.removesuffix(".dist-info").rpartition("-")
        claims.append((contents.info.folder, project, version))
    if contents.info.metadata:
        claims.append((contents.info.metadata.member, wheel.fields["name"], wheel.fields["version"]))
    for member, project, version in claims:
        if (canonicalize_name(project.strip()), version_of(version)) != (
            wheel.project,
            version_of(parts.version),
        ):
            message = f"the file is named {parts.project} {parts.version}, but its metadata says {project} {version}"
            yield Fault(message, "set the name and version in the build, and do not rename the file", member)


@wheel_rule("record-mismatch", "error")
def record_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """RECORD does not describe the members.

    A digest or size is wrong, a member has no row or no digest, or a row has no member. Something changed the
    wheel after it was built.
    """
    info = wheel.contents.info
    if info.record is None:
        return
    remedy = "make changes before packing, or pack again with `wheel pack`, which rewrites RECORD"
    exempt = {f"{info.folder}/RECORD{suffix}" for suffix in ("", ".jws", ".p7s")}
    members = {member.name.replace("\\", "/"): member for member in wheel.contents.members}
    for row in info.record:
        member = members.get(row.name)
        if not member:
            if not row.name.endswith("/"):
                yield Fault("are in RECORD but not in the wheel", remedy, row.name, noun="file")
        elif row.name in exempt or not member.sha256:
            continue
        elif not row.algorithm:
            yield Fault("have no digest in RECORD", remedy, member.name, noun="member")
        elif row.size not in (None, member.size):
            detail = f"{member.size:,} bytes, not {row.size:,}"
            yield Fault("differ from RECORD", remedy, member.name, detail, "member")
        elif row.digest:
            actual = member.sha256 if row.algorithm == "sha256" else member.record_digest
            if row.digest != actual:
                yield Fault("differ from RECORD", remedy, member.name, f"another {row.algorithm}", "member")
    for name in members.keys() - exempt - {row.name for row in info.record}:
        yield Fault("are not in RECORD", remedy, members[name].name, noun="member")


@wheel_rule("record-malformed", "error")
def record_malformed(wheel: Distribution) -> Iterator[Fault]:
    """RECORD breaks the wheel format.

    Each row has a path, a digest and a size. The digest is SHA-256 or stronger, in URL-safe base64 with no
    padding. A blank row makes PyPI's reader fail.
    """
    remedy = "pack the wheel with a standard tool, such as `wheel pack`"
    return problems_as_faults(wheel, "record", remedy, "have a malformed entry in RECORD")
