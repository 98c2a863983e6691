"""Whether the members are the ones that a wheel should have."""

import keyword
import re
from collections import Counter
from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.imports.layout import STRAY_TOP_FOLDERS, is_development_only, is_test
from wheelaudit.metadata.dist_info import import_names
from wheelaudit.metadata.filenames import project_of
from wheelaudit.modules import folders_above, module_name
from wheelaudit.names import LIBRARY_NAME, base_name, folder_of
from wheelaudit.placement import Loadable
from wheelaudit.release.model import Release
from wheelaudit.release.packages import (
    importable_files,
    installed_files,
    is_empty,
    own_packages,
    says_it_has_no_code,
    startup_files,
    successor,
)
from wheelaudit.rules.faults import Fault, advice, packing_remedy, read_error_faults, read_errors_in
from wheelaudit.rules.registry import file_rule, is_opened, release_rule, wheel_rule
from wheelaudit.rules.secrets import secret_in
from wheelaudit.sources.model import Member
from wheelaudit.words import counted, join_words

_BYTECODE = (".pyc", ".pyo")
_VERSION_CONTROL_FOLDERS = frozenset({".git", ".hg", ".svn"})
_BUILT_WHEEL = re.compile(r"(?:dist/|wheelhouse/|target/wheels/)?[^/]+\.whl|dist/[^/]+\.tar\.gz")
# A `src` folder is what a build back end packs when it is not told of that layout.
_SHARED_TOP_FOLDERS = STRAY_TOP_FOLDERS | {"src"}


@wheel_rule("binary-unreadable", "error", installed=True, reports_unread=True)
def binary_unreadable(wheel: Distribution) -> Iterator[Fault]:
    """A binary is cut short or malformed, or a library is empty.

    Malformed device code counts too. So does a symbolic link to a library, which a wheel can hold only as a
    text file: an error if something links to that name, otherwise a warning. Static and import libraries,
    object files, linker scripts and Java classes are left alone.
    """
    remedy = "reinstall it" if wheel.is_installed else "build it again, and check the step that copies it"
    yield from read_error_faults(read_errors_in(wheel, "binary"), "cannot be read as a binary", remedy)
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


@release_rule("empty-wheel", "warning", serves="baseline")
def empty_wheel(release: Release) -> Iterator[Fault]:
    """The wheel installs nothing.

    It has no module, binary, stub or data: nothing outside `.dist-info` but files such as `py.typed`,
    `pyproject.toml` and a README. That is an error where the sdist or the baseline has code, or Import-Name
    promises some. A meta-package is fine: its code moved to a requirement, its sdist or baseline has none either,
    or its summary or an empty Import-Name says what it is.
    """
    for audit in release.audits:
        if is_empty(audit.distribution) and (fault := _empty_wheel_fault(audit, release)):
            yield fault


def _empty_wheel_fault(audit: Audit, release: Release) -> Fault | None:
    wheel = audit.distribution
    sdists = [sdist for sdist in release.sdists if wheel in sdist.wheels]
    forerunners = release.forerunners(wheel)
    with_code = [each for each in forerunners if not is_empty(each)]
    promised = import_names(wheel.fields.get("import_names", ()))
    in_sdist = {package for sdist in sdists for package in sdist.packages}
    in_baseline = {package for each in with_code for package in own_packages(each)}

    contradiction = ""
    if promised:
        contradiction = f", although Import-Name promises {join_words(sorted(promised))}"
    elif with_code:
        contradiction = f", although {with_code[0].release_name} had code"
    elif in_sdist and not forerunners:
        contradiction = f", although the sdist has {join_words(sorted(in_sdist))}"

    names = [member.name for member in installed_files(wheel).values()]
    has_trace_of_package = any(base_name(name) == "py.typed" for name in names)
    never_had_code = bool(sdists or forerunners) and not contradiction and not has_trace_of_package
    if (
        (not promised and says_it_has_no_code(wheel, in_description=not contradiction))
        or (never_had_code and wheel.fields.get("requires_dist"))
        or successor(audit, promised or in_baseline or in_sdist)
    ):
        return None
    message = f"it has no module, only {join_words(names)}" if names else "it has nothing outside .dist-info"
    remedy = packing_remedy(wheel)
    return Fault(
        message=message + contradiction,
        remedy=remedy if promised else f"{remedy}; if it is a meta-package, say so in its summary",
        severity="error" if contradiction else "warning",
        file=wheel.name,
    )


@release_rule("import-name-mismatch", "error")
def import_name_mismatch(release: Release) -> Iterator[Fault]:
    """Import-Name or Import-Namespace names something that the wheel does not install.

    Tools use these fields to tell which project provides an import. A name that another wheel of the release has
    may be for one platform only, and does not count.
    """
    wheels = [wheel for wheel in release.wheels if wheel.contents.is_wheel and not is_empty(wheel)]
    for wheel in wheels:
        fields = {
            "Import-Name": wheel.fields.get("import_names", ()),
            "Import-Namespace": wheel.fields.get("import_namespaces", ()),
        }
        for field, values in fields.items():
            for name in filter(_can_be_imported, import_names(values)):
                if not any(_provides(other, name) for other in wheels if other.project == wheel.project):
                    yield Fault(
                        message=f"{field} lists {NAMES}, which the wheel does not install",
                        remedy=f"correct {field.lower()}s in [project], or {packing_remedy(wheel)}",
                        member=name,
                        names=(name,),
                        file=wheel.name,
                    )


def _can_be_imported(name: str) -> bool:
    """`pypi-metadata` reports the others."""
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))


def _provides(wheel: Distribution, name: str) -> bool:
    """An extension module may make submodules, and a .pth file may put any folder on the search path."""
    files, path = importable_files(wheel), name.replace(".", "/")
    top, slash, rest = path.partition("/")
    if not folders_above(files).isdisjoint((path, f"{top}-stubs{slash}{rest}")):
        return True
    has_pth_file = any(file.endswith(".pth") and "/" not in file for file in files)
    for file in files:
        module = module_name(file[:-1] if file.endswith((".pyc", ".pyi")) else file)
        if module == name or (files[file].binary and name.startswith(f"{module}.")):
            return True
        if has_pth_file and (f"/{path}/" in file or module_name(base_name(file)) == name):
            return True
    return False


@release_rule("startup-code", "warning", serves="baseline")
def startup_code(release: Release) -> Iterator[Fault]:
    """The wheel runs code whenever Python starts, and the baseline did not.

    A `.pth` file's import lines, a `.start` file and `sitecustomize.py` run in every process of the environment,
    whether or not it imports the package. Malicious releases use that. It is a note without `--baseline`, and
    where the code only changed. A `.pth` file that only adds folders does not count.
    """
    known = {each: startup_files(each) for each in release.baseline if each.contents.is_wheel}
    for wheel in release.wheels:
        if not wheel.contents.is_wheel:
            continue
        for file in startup_files(wheel):
            forerunners = release.forerunners(wheel)
            earlier = [old.code for each in forerunners for old in known[each] if old.hook == file.hook]
            if file.code in earlier:
                continue
            is_new = bool(forerunners) and not earlier
            one = several = ", unlike the baseline" if is_new else ""
            if earlier:
                one, several = ", and has changed", ", and have changed"
            yield Fault(
                message=f"runs code whenever Python starts{one}",
                plural=f"run code whenever Python starts{several}",
                remedy="check that the project means it to, and read what it runs",
                member=file.member,
                line=file.line,
                noun="file",
                severity="warning" if is_new else "note",
                file=wheel.name,
                of_release=True,
            )


@wheel_rule("not-executable", "warning", installed=True)
def not_executable(wheel: Distribution) -> Iterator[Fault]:
    """A program for the wheel's own Linux or macOS has no execute bit.

    Installers keep the bit that the archive gives, so starting the program fails with "Permission denied". Some
    artifact stores drop it. It is only noted where the wheel's own code calls `chmod`.
    """
    programs = dict.fromkeys(loadable.name for loadable in wheel.native if _needs_execute_bit(loadable))
    if not programs:
        return
    calls_chmod = wheel.modules.has_text(rb"(?m)^[^#\n]*chmod", word="chmod")
    for name in programs:
        yield Fault(
            message="has no execute bit, so it cannot be started",
            plural="have no execute bit, so they cannot be started",
            remedy="run `chmod +x` on it before the wheel is packed",
            member=name,
            noun="program",
            severity="note" if calls_chmod else "warning",
        )


def _needs_execute_bit(loadable: Loadable) -> bool:
    image = loadable.image
    if not image.is_program or image.format == "pe" or loadable.member.executable:
        return False
    # A library may have an interpreter entry, as libc and libcap do.
    is_library = image.soname or LIBRARY_NAME.search(loadable.file_name)
    return not is_library and not is_development_only(loadable.name)


@file_rule("stray-file", "warning", is_opened)
def stray_file(file: Distribution) -> Iterator[Fault]:
    """The wheel or sdist holds something that was probably packed by accident.

    In a wheel: bytecode, version control data, `.env` and `.pypirc` files, an `__init__.py` or another wheel at the
    top level, or a top-level folder such as `tests`, `docs`, `examples`, `build` or `src`. Bytecode that is
    imported in place of its source is fine. In an sdist: version control data, built wheels or a virtual
    environment, unless they are among its tests.
    """
    remedy = "exclude it from the build" + advice(
        file,
        setuptools="exclude in [tool.setuptools.packages.find], or MANIFEST.in",
        hatch="exclude in [tool.hatch.build]",
        poetry="exclude in [tool.poetry]",
        maturin="exclude in [tool.maturin]",
    )
    leftovers = _wheel_leftovers(file) if file.contents.is_wheel else _sdist_leftovers(file)
    for name, leftover in leftovers:
        yield Fault(
            message="looks packed by accident", remedy=remedy, member=name, detail=leftover, noun="member"
        )


def _wheel_leftovers(wheel: Distribution) -> Iterator[tuple[str, str]]:
    for member in wheel.contents.by_name.values():
        if not _may_be_leftover(member) or _is_sourceless_module(member, wheel):
            continue
        leftover = _leftover_kind(member, wheel.project)
        if leftover and not (wheel.settings.enables("secret-file") and secret_in(wheel.contents, member)):
            yield member.name, leftover


def _sdist_leftovers(sdist: Distribution) -> Iterator[tuple[str, str]]:
    names = [member.name for member in sdist.contents.members]
    leftovers = _leftover_folders(sdist, names)
    for name in names:
        if name.endswith((".whl", ".tar.gz")):
            is_own = name.endswith(".whl") and project_of(base_name(name)) == sdist.project
            if is_own or _BUILT_WHEEL.fullmatch(name.partition("/")[2]):
                leftovers[name] = "a built wheel" if name.endswith(".whl") else "another sdist"
    for name, leftover in leftovers.items():
        if not any(map(is_test, name.split("/")[1:-1])):
            yield name, leftover


def _leftover_folders(sdist: Distribution, names: list[str]) -> dict[str, str]:
    """A folder stands for all that is in it."""
    kinds = {folder_of(name): "a virtual environment" for name in names if name.endswith("/pyvenv.cfg")}
    for folder in sdist.folders:
        if base_name(folder) in _VERSION_CONTROL_FOLDERS:
            kinds[folder] = "version control data"
    if not kinds:
        return {}
    counts = Counter(folder for name in names for folder in folders_above([name]) & kinds.keys())
    return {folder: f"{kinds[folder]}, {counted(count, 'file')}" for folder, count in counts.items()}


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
    files_of = wheel.modules.by_stem
    stem, package = member.name.removesuffix(".pyc"), f"{folder_of(member.name)}/__init__"
    if files_of.get(stem) != [member.name] or "." in stem:
        return False
    name = stem.removesuffix("/__init__").replace("/", ".")
    return files_of.get(package) == [f"{package}.pyc"] or wheel.modules.has_import_of(name)


def _leftover_kind(member: Member, project: str) -> str | None:
    """What a member is, if it is something that a wheel seldom holds on purpose."""
    *folders, file_name = member.name.split("/")
    top_folder = folders[0] if folders else None
    if top_folder == project and project in _SHARED_TOP_FOLDERS:
        return None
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
