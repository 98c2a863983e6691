"""What a wheel installs: its own packages, the code that runs at start-up, and what it shares with a dependency."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Set
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.imports.layout import is_development_only, is_private
from wheelaudit.metadata.dist_info import import_names, parse_record
from wheelaudit.metadata.entry_points import parse_entry_points
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import extras_named, named_versions
from wheelaudit.modules import module_name
from wheelaudit.names import base_name, folder_of
from wheelaudit.placement import SCRIPTS
from wheelaudit.sources.model import Member
from wheelaudit.words import KIB

# What a build back end may pack although it found no package.
_PROJECT_FILES = frozenset(
    {"py.typed", "pyproject.toml", "setup.cfg", "setup.py", "manifest.in", ".gitignore"}
)
_DOCUMENTS = ("readme", "license", "licence", "copying", "notice", "authors", "changelog")
_DOCUMENT_SUFFIXES = (".md", ".rst", ".txt")
_SAYS_IT_HAS_NO_CODE = re.compile(
    r"""
      \bmeta[ -]?(?:package|wheel|distribution)
    | \b(?:empty|dummy|transitional|placeholder|umbrella|virtual|alias|redirect|legacy)\ package
    | \b(?:has|contains|installs)\ no\ code | \b(?:been|was)\ renamed
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RETIRED = re.compile(
    r"\b(?:deprecated|placeholder|renamed|reserved|alias)\b|\buse \S+ instead", re.IGNORECASE
)

_NOT_IMPORTED = re.compile(
    r"(tests?|docs?|examples?|benchmarks?)/.*|(README|LICEN[CS]E|COPYING|NOTICE|CHANGE|AUTHORS)[^/]*",
    re.IGNORECASE,
)
_COMMENT_OR_DOCSTRING = re.compile(r'#[^\n]*|""".*?"""', re.DOTALL)
_NAMESPACE_CALLS = ("extend_path", "declare_namespace")
_LONGEST_NAMESPACE_INIT = KIB  # Room for a licence's header.
_VERSION_IN_NAME = re.compile(r"-\d.*")  # As in demo-1.0-py3.12-nspkg.pth.


def installed_files(wheel: Distribution) -> dict[str, Member]:
    """By where they are installed, without its metadata."""
    metadata = f"{wheel.contents.info.folder}/"
    placed = zip(wheel.paths, wheel.contents.members, strict=True)
    return {path: member for path, member in placed if not member.name.startswith(metadata)}


def importable_files(wheel: Distribution) -> dict[str, Member]:
    """Those in site-packages, by their paths from there."""
    prefix = f"{wheel.site_packages}/"
    files = installed_files(wheel)
    return {path.removeprefix(prefix): files[path] for path in files if path.startswith(prefix)}


def is_empty(wheel: Distribution) -> bool:
    """Whether it has no module, binary, stub or data."""
    info = wheel.contents.info
    if not wheel.contents.is_wheel or not info.metadata:
        return False
    return all(
        member.name.startswith(f"{info.folder}/") or _is_about_the_project(member)
        for member in wheel.contents.members
    )


def _is_about_the_project(member: Member) -> bool:
    file_name = base_name(member.name).lower()
    if member.binary or (file_name.endswith(".py") and member.name != "setup.py"):
        return False
    if file_name.startswith(_DOCUMENTS):
        return "." not in file_name or file_name.endswith(_DOCUMENT_SUFFIXES)
    return file_name in _PROJECT_FILES


def says_it_has_no_code(wheel: Distribution, in_description: bool) -> bool:
    """A long description may be speaking of another project."""
    fields = wheel.fields
    if "import_names" in fields and not import_names(fields["import_names"]):
        return True
    text = " ".join([fields.get("summary", ""), *fields.get("keywords", ())])
    if in_description and (
        _RETIRED.search(text) or _SAYS_IT_HAS_NO_CODE.search(fields.get("description", ""))
    ):
        return True
    return _SAYS_IT_HAS_NO_CODE.search(text) is not None


def module_counts(wheel: Distribution) -> Counter[str]:
    """How many modules it has under each top-level name, bytecode included."""
    names = (module_name(path.removesuffix("c")) for path in importable_files(wheel))
    return Counter(name.partition(".")[0] for name in names if name)


def is_named_for(project: str, name: str) -> bool:
    return canonicalize_name(name) == project


def own_packages(wheel: Distribution) -> set[str]:
    """The top-level names that it declares or is named for, or else its largest public one."""
    counts = module_counts(wheel)
    declared = import_names(wheel.fields.get("import_names", ()))
    if own := {name for name in counts if is_named_for(wheel.project, name)} or declared & counts.keys():
        return own
    public = [name for name in counts if not is_private(name) and not is_development_only(f"{name}/module")]
    return {max(public, key=counts.__getitem__)} if public else set()


def dependencies_at_hand(audit: Audit) -> list[Distribution]:
    """Every version that was given of what it requires, directly or not."""
    found = []
    for environment in audit.environments:
        if len(environment.distributions) > 1:
            dependencies = environment.dependencies_of(audit.distribution)
            required = {line.name for line in dependencies.lines}
            found += [each for each in dependencies.present.values() if each.project in required]
    return list(dict.fromkeys(found))


def likely_successors(wheel: Distribution) -> list[str]:
    """The requirements that look like the new home of its code: named after it, or released in step with it."""
    version = version_of(wheel.parts.version.partition("+")[0])
    successors = []
    for line in wheel.requirements:
        shares_a_word = not set(line.name.split("-")).isdisjoint(wheel.project.split("-"))
        is_pinned = any(clause.operator == "==" for clause in line.specifier)
        is_in_step = version in named_versions(line.specifier) and (shares_a_word or is_pinned)
        if not extras_named(line) and (is_in_step or line.name.startswith(f"{wheel.project}-")):
            successors.append(line.name)
    return list(dict.fromkeys(successors))


def successor(audit: Audit, packages: Set[str]) -> str | None:
    """The requirement that has these top-level packages now. One that was not given is judged by its looks."""
    dependencies = dependencies_at_hand(audit)
    for dependency in dependencies:
        if dependency.top_level & packages:
            return dependency.project
    ruled_out = {dependency.project for dependency in dependencies if packages}
    return next((name for name in likely_successors(audit.distribution) if name not in ruled_out), None)


def script_names(distribution: Distribution) -> set[str]:
    """The commands that it installs. A dependency's entry points have not been parsed yet."""
    names = {base_name(path) for path in distribution.paths if folder_of(path) == SCRIPTS}
    contents = distribution.contents
    if member := contents.by_name.get(f"{contents.info.folder}/entry_points.txt"):
        entries = parse_entry_points(contents.read_small(member) or b"").entries
        names.update(entry.name for entry in entries if entry.is_script)
    return names


def is_never_imported(path: str) -> bool:
    """Top-level tests, documents and examples."""
    return _NOT_IMPORTED.fullmatch(path) is not None


def only_marks_package(distribution: Distribution, member: Member) -> bool:
    """Whether it is an `__init__.py` with no code, but for that of a namespace package."""
    if not member.name.endswith("/__init__.py") or member.size > _LONGEST_NAMESPACE_INIT:
        return False
    code = distribution.contents.read_text(member)
    return any(call in code for call in _NAMESPACE_CALLS) or not _COMMENT_OR_DOCSTRING.sub("", code).strip()


def clobbered_files(wheel: Distribution, dependency: Distribution) -> Iterator[Member]:
    """The wheel's members that the dependency installs too, with other bytes."""
    ours, theirs = installed_files(wheel), installed_files(dependency)
    shared = [path for path in ours if path in theirs and not path.endswith(".pyc")]
    digests = _recorded_digests(dependency) if shared else {}
    for path in shared:
        own, other = ours[path], theirs[path]
        is_same = own.size == other.size and own.sha256 == digests.get(other.name, own.sha256)
        if not is_same and not (only_marks_package(wheel, own) and only_marks_package(dependency, other)):
            yield own


def _recorded_digests(dependency: Distribution) -> dict[str, bytes]:
    """A dependency's members are not hashed."""
    contents = dependency.contents
    rows = contents.info.record or ()
    if not rows and (record := contents.by_name.get(f"{contents.info.folder}/RECORD")):
        with contextlib.suppress(Malformed, OverLimit):
            rows = parse_record(contents.read_small(record) or b"").rows
    return {row.name: row.digest for row in rows if row.digest and row.algorithm == "sha256"}


class StartupFile(NamedTuple):
    member: str
    hook: str  # The same in each release, and for a .pth file and the .start file that replaces it.
    line: int
    code: tuple[str, ...]


def startup_files(wheel: Distribution) -> list[StartupFile]:
    """Those whose code `site` runs whenever Python starts."""
    found = []
    for path, member in dict(zip(wheel.paths, wheel.contents.members, strict=True)).items():
        is_hook = path.endswith((".pth", ".start", "/sitecustomize.py", "/usercustomize.py"))
        if not is_hook or folder_of(path) != wheel.site_packages:
            continue
        stem, _, suffix = base_name(path).rpartition(".")
        lines = enumerate(wheel.contents.read_text(member).splitlines(), start=1)
        if code := {number: line.strip() for number, line in lines if _is_code(line, suffix)}:
            found.append(
                StartupFile(member.name, _VERSION_IN_NAME.sub("", stem), min(code), (*code.values(),))
            )
    return found


def _is_code(line: str, suffix: str) -> bool:
    if suffix == "pth":  # Its other lines are folders.
        return line.startswith(("import ", "import\t"))
    return bool(line.strip()) and not line.lstrip().startswith("#")
