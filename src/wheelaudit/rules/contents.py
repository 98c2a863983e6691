"""Whether the members are the ones that a wheel should have."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.names import base_name
from wheelaudit.rules.faults import Fault, problems_as_faults
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sources.model import Member

_LEFTOVERS = {
    "bytecode": r"\.py[co]$",
    "version control data": r"(?:^|/)\.(?:git|hg|svn)/|(?:^|/)\.git$",
    "an environment file": r"(?:^|/)\.env$",
    "upload credentials": r"(?:^|/)\.pypirc$",
    "a wheel inside the wheel": r"^[^/]*\.whl$",
    "a top-level folder that other projects also install": r"^(?:tests?|build)/",
}
_MAY_BE_LEFTOVER = ("pyc", "pyo", ".whl", ".env", ".pypirc", ".git")


@wheel_rule("binary-unreadable", "error")
def binary_unreadable(wheel: Distribution) -> Iterator[Fault]:
    """A binary is cut short or malformed, or a library is empty.

    Malformed device code counts too. So does a symbolic link to a library, which a wheel can hold only as a
    text file: an error if something links to that name, otherwise a warning. Static and import libraries,
    object files, linker scripts and Java classes are left alone.
    """
    remedy = "build it again, and check the step that copies it"
    yield from problems_as_faults(wheel, "binary", remedy, "cannot be read as a binary")
    for member in wheel.contents.members:
        if member.kind == "link-text":
            yield Fault(
                "would be installed as a text file, since wheels have no symbolic links",
                "pack the library itself under the name that is loaded",
                member.name,
                noun="library link",
                severity="error" if base_name(member.name).lower() in wheel.linked_names else "warning",
            )


@wheel_rule("empty-wheel", "warning")
def empty_wheel(wheel: Distribution) -> Iterator[Fault]:
    """The wheel installs nothing.

    It has no file outside `.dist-info`, and no requirements that would make it a meta-package.
    """
    info = wheel.contents.info
    only_metadata = all(member.name.startswith(info.folder + "/") for member in wheel.contents.members)
    if info.metadata and only_metadata and not wheel.fields.get("requires_dist"):
        yield Fault("it has nothing outside .dist-info", "check which packages the build back end finds")


@wheel_rule("stray-file", "warning")
def stray_file(wheel: Distribution) -> Iterator[Fault]:
    """The wheel holds something that was probably packed by accident.

    Bytecode, version control data, `.env` and `.pypirc` files, a private key or another wheel at the top level,
    or a top-level `tests` or `build` folder.
    """
    for member in wheel.contents.members:
        if what := _leftover(member, wheel.project):
            yield Fault("look packed by accident", "exclude it from the build", member.name, what, "member")


def _leftover(member: Member, project: str) -> str:
    name = member.name
    if member.kind == "private-key" and "/" not in name:
        return "a private key"
    suspect = name.endswith(_MAY_BE_LEFTOVER) or name.startswith((".", "test", "build/")) or "/." in name
    if not suspect or (name.startswith(project + "/") and project in ("build", "test", "tests")):
        return ""
    return next((what for what, pattern in _LEFTOVERS.items() if re.search(pattern, name)), "")
