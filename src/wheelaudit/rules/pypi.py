"""What PyPI refuses in a file's name, tags and archive."""

import dataclasses
import re
from collections.abc import Iterator

from packaging.version import Version

from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.metadata.filenames import version_of
from wheelaudit.policy import pypi
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault, irregular_members
from wheelaudit.rules.registry import file_rule, is_opened, release_rule
from wheelaudit.sources.model import Contents, IrregularityKind
from wheelaudit.words import format_size

_UPDATE = "build it with a current version of the build back end"
_FORBIDDEN_CHARACTER = re.compile(r"[\x00-\x1f\x7f\\]")
_REFUSED_PACKING: dict[IrregularityKind, str] = {
    "unflagged-name": "has a non-ASCII name without the UTF-8 flag",
    "comment": "has a ZIP comment",
    "data-descriptor": "uses a data descriptor, as streamed archives do",
    "rare-compression": "uses a compression other than deflate",
    "extra-field-cut-off": "has a malformed extra field",
    "extra-field-repeated": "has a malformed extra field",
    "zip64-field-length": "has a malformed extra field",
    "unicode-path-unprintable": "has a malformed extra field",
    "sparse": "is stored as sparse",
}


@release_rule("pypi-filename", "error")
def pypi_filename(release: Release) -> Iterator[Fault]:
    """PyPI refuses the file's name.

    The project must be spelled in lower case with underscores, an sdist must be exactly
    `project-version.tar.gz`, and the name must fit in 246 bytes. PyPI does not take variant labels yet, or a
    second sdist for one release.
    """
    first_sdists: dict[tuple[str, Version], str] = {}
    for distribution in filter(is_opened, release.wheels):
        for fault in _name_faults(distribution):
            yield dataclasses.replace(fault, file=distribution.name)
        version = version_of(distribution.parts.version)
        if distribution.contents.is_wheel or not version:
            continue
        first = first_sdists.setdefault((distribution.project, version), distribution.name)
        if first != distribution.name:
            yield Fault(
                message=f"PyPI takes one sdist for a release, and there is also {first}",
                remedy="keep one of them",
                file=distribution.name,
            )


def _name_faults(distribution: Distribution) -> Iterator[Fault]:
    name, parts = distribution.name, distribution.parts
    if _FORBIDDEN_CHARACTER.search(name) or len(name.encode(errors="replace")) > pypi.NAME_LIMIT:
        message = f"PyPI takes names of up to {pypi.NAME_LIMIT} bytes, with no control characters"
        yield Fault(message=message, remedy=_UPDATE)
    version = version_of(parts.version)
    if not version:
        return  # name-mismatch reports it.
    normalised = _normalised_name(distribution, version)
    if name != normalised:
        yield Fault(message=f"PyPI takes it only under the name {normalised}", remedy=_UPDATE)
    if parts.variant_label:
        yield Fault(
            message=f"PyPI does not take the variant label {parts.variant_label}",
            remedy="publish it to another index",
        )


def _normalised_name(distribution: Distribution, version: Version) -> str:
    project = distribution.project.replace("-", "_")
    if distribution.contents.is_wheel:
        stem = distribution.name.rpartition(".")[0]
        version_and_tags = stem.partition("-")[2]
        return f"{project}-{version_and_tags}.whl"
    stated_version = version_of(distribution.fields.get("version", ""))
    return f"{project}-{stated_version or version}.tar.gz"


@file_rule("pypi-tag", "error", is_opened)
def pypi_tag(wheel: Distribution) -> Iterator[Fault]:
    """PyPI refuses a platform tag.

    The commonest is `linux_x86_64`, from a wheel that was not repaired. Every tag of a wheel must be allowed.
    """
    for tag in wheel.parts.platforms:
        if not pypi.accepts_platform(tag):
            remedy = "run auditwheel repair" if tag.startswith("linux_") else "retag it with `wheel tags`"
            yield Fault(message=f"PyPI refuses the platform tag {NAMES}", remedy=remedy, names=(tag,))


@file_rule("pypi-archive", "error", is_opened)
def pypi_archive(distribution: Distribution) -> Iterator[Fault]:
    """PyPI refuses how the archive is put together.

    In a wheel: data descriptors, member comments, compression other than deflate, unpacking to over 50 times its
    size, a `.dist-info` spelled differently from the file's name, or another METADATA file that twine would read
    first. In an sdist: sparse members, names that start with `./`, or anything but one top folder with PKG-INFO
    in it.
    """
    contents = distribution.contents
    for member, wording in irregular_members(distribution, _REFUSED_PACKING):
        yield Fault(
            message=f"{wording}, which PyPI refuses",
            remedy="pack it with a standard tool, writing to a file",
            member=member,
            noun="member",
        )
    if not contents.name.endswith(".tar.gz"):
        yield from _ratio_faults(contents)
    if contents.is_wheel:
        yield from _wheel_layout_faults(contents)
    else:
        yield from _sdist_layout_faults(contents)


def _ratio_faults(contents: Contents) -> Iterator[Fault]:
    unpacked = contents.unpacked_size
    if unpacked > pypi.RATIO_APPLIES_ABOVE and unpacked > pypi.RATIO_LIMIT * contents.file.size:
        allowed = f"the {pypi.RATIO_LIMIT} times its size that PyPI allows"
        yield Fault(
            message=f"it unpacks to {format_size(unpacked)}, over {allowed}",
            remedy="leave out the large, repetitive files",
        )


def _wheel_layout_faults(contents: Contents) -> Iterator[Fault]:
    folder = contents.info.folder
    if not contents.parts or not folder:
        return
    wanted = f"{contents.parts.project}-{contents.parts.version}.dist-info"
    if folder != wanted:
        yield Fault(message=f"PyPI looks for {wanted}, but the folder is {folder}", remedy=_UPDATE)
    if contents.info.shadowing_metadata:
        yield Fault(
            message=f"twine would send this file's fields in place of {folder}/METADATA",
            remedy="leave it out of the wheel, or rename it",
            member=contents.info.shadowing_metadata,
        )


def _sdist_layout_faults(contents: Contents) -> Iterator[Fault]:
    names = [member.name for member in contents.members] + list(contents.folders)
    top_folders = {name.partition("/")[0] for name in names} - {"."}
    regular_files = {member.name for member in contents.members if not member.link}
    pkg_info = f"{min(top_folders, default='')}/PKG-INFO"
    if len(top_folders) != 1 or pkg_info not in regular_files:
        yield Fault(
            message="PyPI needs an sdist to be one folder with PKG-INFO in it",
            remedy="build it with `python -m build`",
        )
    elif {".", pkg_info}.intersection(contents.members_with("dot-slash")):
        yield Fault(
            message="its members' names start with ./, so twine does not find PKG-INFO",
            remedy="build it with `python -m build`",
        )
