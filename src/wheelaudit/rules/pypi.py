"""What PyPI refuses in a file's name, tags and archive."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.policy import pypi
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import NAMES, Fault, problems_as_faults
from wheelaudit.rules.registry import file_rule, release_rule
from wheelaudit.sizes import format_size

_UPDATE = "build it with a current version of the build back end"


def _is_opened(wheel: Distribution) -> bool:
    return wheel.contents.opened


@release_rule("pypi-filename", "error")
def pypi_filename(release: Release) -> Iterator[Fault]:
    """PyPI refuses the file's name.

    The project must be spelled in lower case with underscores, an sdist must be exactly
    `project-version.tar.gz`, and the name must fit in 246 bytes. PyPI does not take variant labels yet, or a
    second sdist for one release.
    """
    sdists: dict[object, str] = {}
    for wheel in filter(_is_opened, release.wheels):
        yield from (fault._replace(file=wheel.name) for fault in _name_faults(wheel))
        if not wheel.contents.is_wheel and (version := version_of(wheel.parts.version)):
            first = sdists.setdefault((wheel.project, version), wheel.name)
            if first != wheel.name:
                message = f"PyPI takes one sdist for a release, and there is also {first}"
                yield Fault(message, "keep one of them", file=wheel.name)


def _name_faults(wheel: Distribution) -> Iterator[Fault]:
    name, parts = wheel.name, wheel.parts
    project, version = wheel.project.replace("-", "_"), version_of(parts.version)
    if re.search(r"[\x00-\x1f\x7f\\]", name) or len(name.encode(errors="replace")) > pypi.NAME_LIMIT:
        yield Fault(f"PyPI takes names of up to {pypi.NAME_LIMIT} bytes, with no control characters", _UPDATE)
    if not version:
        return
    if not wheel.contents.is_wheel:
        wanted = f"{project}-{version_of(wheel.fields.get('version', '')) or version}.tar.gz"
    else:
        wanted = f"{project}{name[len(parts.project) : -4]}.whl"
    if name != wanted:
        yield Fault(f"PyPI takes it only under the name {wanted}", _UPDATE)
    if parts.variant_label:
        yield Fault(
            f"PyPI does not take the variant label {parts.variant_label}", "publish it to another index"
        )


@file_rule("pypi-tag", "error", _is_opened)
def pypi_tag(wheel: Distribution) -> Iterator[Fault]:
    """PyPI refuses a platform tag.

    The commonest is `linux_x86_64`, from a wheel that was not repaired. Every tag of a wheel must be allowed.
    """
    for tag in wheel.parts.platforms:
        if not pypi.accepts_platform(tag):
            remedy = "run auditwheel repair" if tag.startswith("linux_") else "retag it with `wheel tags`"
            yield Fault(f"PyPI refuses the platform tag {NAMES}", remedy, names=(tag,))


@file_rule("pypi-archive", "error", _is_opened)
def pypi_archive(wheel: Distribution) -> Iterator[Fault]:
    """PyPI refuses how the archive is put together.

    In a wheel: data descriptors, member comments, compression other than deflate, unpacking to over 50 times its
    size, or a `.dist-info` spelled differently from the file's name. In an sdist: sparse members, or anything
    but one top folder with PKG-INFO in it.
    """
    contents = wheel.contents
    for fault in problems_as_faults(wheel, "pypi-archive", "pack it with a standard tool, writing to a file"):
        yield fault._replace(message=f"{fault.message}, which PyPI refuses")
    unpacked = contents.unpacked_size
    if not contents.name.endswith(".tar.gz") and unpacked > max(
        pypi.RATIO_APPLIES_ABOVE, pypi.RATIO_LIMIT * contents.file.size
    ):
        message = f"it unpacks to {format_size(unpacked)}, over the {pypi.RATIO_LIMIT} times its size that PyPI allows"
        yield Fault(message, "leave out the large, repetitive files")
    if contents.is_wheel:
        wanted = f"{wheel.parts.project}-{wheel.parts.version}.dist-info"
        if contents.parts and contents.info.folder and contents.info.folder != wanted:
            yield Fault(f"PyPI looks for {wanted}, but the folder is {contents.info.folder}", _UPDATE)
        return
    names = [*(member.name for member in contents.members), *contents.folders]
    tops = {name.partition("/")[0] for name in names} - {"."}
    files = {member.name for member in contents.members if not member.link}
    if len(tops) != 1 or f"{min(tops)}/PKG-INFO" not in files:
        yield Fault(
            "PyPI needs an sdist to be one folder with PKG-INFO in it", "build it with `python -m build`"
        )
