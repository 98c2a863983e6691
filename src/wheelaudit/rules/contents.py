"""Whether the members are the ones that a wheel should have."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.imports.layout import STRAY_TOP_FOLDERS, is_development_only
from wheelaudit.names import LIBRARY_NAME, base_name
from wheelaudit.placement import Loadable
from wheelaudit.rules.faults import Fault, unreadable_binaries
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sources.model import Member
from wheelaudit.words import join_words

_BYTECODE = (".pyc", ".pyo")
_VERSION_CONTROL_FOLDERS = frozenset({".git", ".hg", ".svn"})
# What a build back end may pack although it found no package.
_PROJECT_FILES = frozenset(
    {"py.typed", "pyproject.toml", "setup.cfg", "setup.py", "manifest.in", ".gitignore"}
)
_DOCUMENTS = ("readme", "license", "licence", "copying", "notice", "authors", "changelog")
_DOCUMENT_SUFFIXES = (".md", ".rst", ".txt")
# A `src` folder is what a build back end packs when it is not told of that layout.
_SHARED_TOP_FOLDERS = STRAY_TOP_FOLDERS | {"src"}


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
            remedy="pack the library itself under the name that is loaded",
            member=member.name,
            noun="library link",
            severity="error" if is_linked else "warning",
        )


@wheel_rule("empty-wheel", "warning")
def empty_wheel(wheel: Distribution) -> Iterator[Fault]:
    """The wheel installs nothing.

    It has no module, binary, stub or data: nothing outside `.dist-info` but files such as `py.typed`,
    `pyproject.toml` and a README. A meta-package, which has requirements and no trace of a package, is fine.
    """
    info = wheel.contents.info
    if not info.metadata:
        return
    names = []
    for member in wheel.contents.members:
        if not member.name.startswith(f"{info.folder}/"):
            if not _is_about_the_project(member):
                return
            names.append(member.name)

    has_trace_of_package = any(base_name(name) == "py.typed" for name in names)
    if wheel.fields.get("requires_dist") and not has_trace_of_package:
        return
    message = f"it has no module, only {join_words(names)}" if names else "it has nothing outside .dist-info"
    yield Fault(message=message, remedy="check which packages the build back end finds")


def _is_about_the_project(member: Member) -> bool:
    file_name = base_name(member.name).lower()
    if member.binary or (file_name.endswith(".py") and member.name != "setup.py"):
        return False
    if file_name.startswith(_DOCUMENTS):
        return "." not in file_name or file_name.endswith(_DOCUMENT_SUFFIXES)
    return file_name in _PROJECT_FILES


@wheel_rule("not-executable", "warning", installed=True)
def not_executable(wheel: Distribution) -> Iterator[Fault]:
    """A program for the wheel's own Linux or macOS has no execute bit.

    Installers keep the bit that the archive gives, so starting the program fails with "Permission denied". Some
    artifact stores drop it. It is only noted where the wheel's own code calls `chmod`.
    """
    programs = {loadable.name: loadable for loadable in wheel.native if _needs_execute_bit(loadable)}
    for name in programs:
        yield Fault(
            message="has no execute bit, so it cannot be started",
            plural="have no execute bit, so they cannot be started",
            remedy="run `chmod +x` on it before the wheel is packed",
            member=name,
            noun="program",
            severity="note" if wheel.modules.changes_file_modes else "warning",
        )


def _needs_execute_bit(loadable: Loadable) -> bool:
    image = loadable.image
    if not image.is_program or image.format == "pe" or loadable.member.executable:
        return False
    # A library may have an interpreter entry, as libc and libcap do.
    is_library = image.soname or LIBRARY_NAME.search(loadable.file_name)
    return not is_library and not is_development_only(loadable.name)


@wheel_rule("stray-file", "warning")
def stray_file(wheel: Distribution) -> Iterator[Fault]:
    """The wheel holds something that was probably packed by accident.

    Bytecode, version control data, `.env` and `.pypirc` files, a private key, an `__init__.py` or another wheel
    at the top level, or a top-level folder such as `tests`, `docs`, `examples`, `build` or `src`. Bytecode that
    is imported in place of its source is fine.
    """
    for member in wheel.contents.members:
        if not _may_be_leftover(member) or _is_sourceless_module(member, wheel):
            continue
        if leftover := _leftover_kind(member, wheel.project):
            yield Fault(
                message="looks packed by accident",
                remedy="exclude it from the build",
                member=member.name,
                detail=leftover,
                noun="member",
            )


def _may_be_leftover(member: Member) -> bool:
    """A quick test that clears nearly every member."""
    name = member.name
    top, slash, _ = name.partition("/")
    return (
        not slash or top in _SHARED_TOP_FOLDERS or top[:1] == "." or "/." in name or name.endswith(_BYTECODE)
    )


def _is_sourceless_module(member: Member, wheel: Distribution) -> bool:
    """Whether it is bytecode with no source, and is imported or in a package of bytecode."""
    if not member.name.endswith(".pyc"):
        return False
    name = member.name.removesuffix(".pyc").removesuffix("/__init__").replace("/", ".")
    module = wheel.modules.tree.find(name)
    if module is None or module.kind != "bytecode":
        return False
    package = wheel.modules.tree.find(module.package)
    return name in wheel.modules.reached or (package is not None and package.kind == "bytecode")


def _leftover_kind(member: Member, project: str) -> str | None:
    """What a member is, if it is something that a wheel seldom holds on purpose."""
    *folders, file_name = member.name.split("/")
    top_folder = folders[0] if folders else None
    if top_folder == project and project in _SHARED_TOP_FOLDERS:
        return None
    if member.kind == "private-key" and not folders:
        return "a private key"
    if file_name.endswith(_BYTECODE):
        return "bytecode"
    if file_name == ".git" or not _VERSION_CONTROL_FOLDERS.isdisjoint(folders):
        return "version control data"
    if file_name == ".env":
        return "an environment file"
    if file_name == ".pypirc":
        return "upload credentials"
    if file_name.endswith(".whl") and not folders:
        return "a wheel inside the wheel"
    if member.name == "__init__.py":
        return "a package's file outside any package"
    if top_folder in _SHARED_TOP_FOLDERS:
        return "a top-level folder that other projects also install"
    return None
