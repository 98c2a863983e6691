"""Whether the members are the ones that a wheel should have."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.names import base_name
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.problems import unreadable_binaries
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sources.model import Member

_VERSION_CONTROL_FOLDERS = frozenset({".git", ".hg", ".svn"})
_COMMON_TOP_FOLDERS = frozenset({"test", "tests", "build"})


@wheel_rule("binary-unreadable", "error", installed=True, reports_unread=True)
def binary_unreadable(wheel: Distribution) -> Iterator[Fault]:
    """A binary is cut short or malformed, or a library is empty.

    Malformed device code counts too. So does a symbolic link to a library, which a wheel can hold only as a
    text file: an error if something links to that name, otherwise a warning. Static and import libraries,
    object files, linker scripts and Java classes are left alone.
    """
    yield from unreadable_binaries(wheel)
    for member in wheel.contents.members:
        if member.kind != "link-text":
            continue
        is_linked = base_name(member.name).lower() in wheel.linked_names
        yield Fault(
            message="would be installed as a text file, since wheels have no symbolic links",
            plural="would be installed as a text file, since wheels have no symbolic links",
            remedy="pack the library itself under the name that is loaded",
            member=member.name,
            noun="library link",
            severity="error" if is_linked else "warning",
        )


@wheel_rule("empty-wheel", "warning")
def empty_wheel(wheel: Distribution) -> Iterator[Fault]:
    """The wheel installs nothing.

    It has no file outside `.dist-info`, and no requirements that would make it a meta-package.
    """
    info = wheel.contents.info
    if not info.metadata or wheel.fields.get("requires_dist"):
        return
    if all(member.name.startswith(f"{info.folder}/") for member in wheel.contents.members):
        yield Fault(
            message="it has nothing outside .dist-info",
            remedy="check which packages the build back end finds",
        )


@wheel_rule("stray-file", "warning")
def stray_file(wheel: Distribution) -> Iterator[Fault]:
    """The wheel holds something that was probably packed by accident.

    Bytecode, version control data, `.env` and `.pypirc` files, a private key or another wheel at the top level,
    or a top-level `tests` or `build` folder.
    """
    for member in wheel.contents.members:
        if leftover := _leftover_kind(member, wheel.project):
            yield Fault(
                message="looks packed by accident",
                plural="look packed by accident",
                remedy="exclude it from the build",
                member=member.name,
                detail=leftover,
                noun="member",
            )


def _leftover_kind(member: Member, project: str) -> str | None:
    """What a member is, if it is something that a wheel seldom holds on purpose."""
    *folders, file_name = member.name.split("/")
    top_folder = folders[0] if folders else None
    if top_folder == project and project in _COMMON_TOP_FOLDERS:
        return None
    if member.kind == "private-key" and not folders:
        return "a private key"
    if file_name.endswith((".pyc", ".pyo")):
        return "bytecode"
    if file_name == ".git" or not _VERSION_CONTROL_FOLDERS.isdisjoint(folders):
        return "version control data"
    if file_name == ".env":
        return "an environment file"
    if file_name == ".pypirc":
        return "upload credentials"
    if file_name.endswith(".whl") and not folders:
        return "a wheel inside the wheel"
    if top_folder in _COMMON_TOP_FOLDERS:
        return "a top-level folder that other projects also install"
    return None
