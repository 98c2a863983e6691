"""An sdist against the wheels of its version, in both directions, and those wheels against each other."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.imports.layout import (
    DEVELOPMENT_SCRIPTS,
    is_auxiliary,
    is_development_only,
    is_private,
    is_vendored,
)
from wheelaudit.metadata.build_files import COMPILED_SUFFIXES, NamedFile, is_build_file, named_files
from wheelaudit.metadata.filenames import version_of
from wheelaudit.modules import folders_above, module_name, parent_of
from wheelaudit.names import base_name, folder_of, may_be_library
from wheelaudit.release.packages import importable_files, is_named_for
from wheelaudit.sources.model import Member

_SOURCE_ROOTS = ("", "src", "lib", "python", "python/src", "src/python")
# What a module may be copied or generated from.
_TEMPLATE = re.compile(r"\.(?:py|pyx|in|tmpl|tpl|template|j2|jinja2?|proto|ui|qrc|i|g4|fbs|thrift|cmake)$")
_GENERATED_PATH = re.compile(
    r"""
    (?: ^ | / ) (?:
        \w*(?:version|revision|commit)\w* | _*(?:build|git)(?:_\w+|info|config)_* | __(?:config|about)__
      | \w+_pb2(?:_grpc)? | \w*(?:parse|lex|yacc)tab | _distributor_init\w* | \w*generated[\w/]* | _?gen/[\w/]+
    ) \.py $
    """,
    re.VERBOSE,
)
_GENERATED_HEADER = re.compile(
    rb"(?:auto-?|@|automatically |file (?:is |was )?)generated|generated (?:by|from|file|code|automatically)"
    rb"|do not (?:edit|modify)|don't (?:edit|change)",
    re.IGNORECASE,
)
_HEADER_SIZE = 1500
_STAMP = re.compile(rb"""\w+ ?(?::[^=]+)?= ?(?:["'].*["']|[\w.]+|\([^()]*\))(?: +#.*)?""")
_COMPILERS_OF_PYTHON = frozenset({"mypyc", "mypycify", "cffi", "nuitka", "pythran"})
_WORD = re.compile(r"\w+")
_EMPTY_DOCSTRING = b'""""""'  # delvewheel adds one.


class Sdist:
    """An opened sdist, with the wheels of its version. Paths start below its top folder."""

    def __init__(self, file: Distribution, wheels: Sequence[Distribution]) -> None:
        self.file, self.wheels = file, wheels
        self.members = {name.partition("/")[2]: member for name, member in file.contents.by_name.items()}

    def text(self, path: str) -> str:
        return self.file.contents.read_text(self.members[path]) if path in self.members else ""

    def has(self, path: str) -> bool:
        """A link to a folder may lead to anything."""
        if path in self.members:
            return True
        return any(self.members[folder].link for folder in folders_above([path]) if folder in self.members)

    @cached_property
    def sources(self) -> list[str]:
        return [path for path in self.members if path.endswith(".py")]

    @cached_property
    def packages(self) -> set[str]:
        """The top-level names that a build would be expected to find."""
        found = set()
        for source in self.sources:
            for root, path in _splits(source):
                top = path.partition("/")[0].removesuffix(".py")
                if root.rstrip("/") not in _SOURCE_ROOTS or not top.isidentifier():
                    continue
                is_package = path == f"{top}/__init__.py" or root == "src/"
                if is_named_for(self.file.project, top) or (is_package and not is_auxiliary(path)):
                    found.add(top)
        return found

    @cached_property
    def packed(self) -> dict[str, Member]:
        """The Python files of all its wheels, by their paths from site-packages."""
        return {path: member for wheel in self.wheels for path, member in _python_files(wheel).items()}

    @cached_property
    def roots(self) -> dict[str, str]:
        """For each top-level package or module, the folder, such as `src/`, where most of its files are found."""
        votes: dict[str, Counter[str]] = {}
        for source in self.sources:
            for root, path in _splits(source):
                if path in self.packed:
                    votes.setdefault(path.partition("/")[0], Counter())[root] += 1
        return {top: max(roots, key=lambda root: (roots[root], -len(root))) for top, roots in votes.items()}

    def source_of(self, path: str) -> str:
        """Where a wheel's file would be."""
        return self.roots.get(path.partition("/")[0], "") + path

    @cached_property
    def build_words(self) -> Counter[str]:
        """The words of its build files, and of the scripts beside them."""
        paths = [path for path in self.members if is_build_file(path)]
        paths += [path for path in self.sources if "/" not in path and path not in self.packed]
        return Counter(word for path in paths for word in _WORD.findall(self.text(path)))


def sdists_with_wheels(files: Sequence[Distribution]) -> list[Sdist]:
    wheels: dict[object, list[Distribution]] = {}
    for wheel in files:
        if wheel.contents.is_wheel and wheel.contents.opened:
            wheels.setdefault(_public_version(wheel), []).append(wheel)
    sdists = [file for file in files if file.contents.kind == "sdist" and file.contents.opened]
    return [Sdist(sdist, wheels.get(_public_version(sdist), [])) for sdist in sdists]


def _public_version(file: Distribution) -> tuple[str, object]:
    version = version_of(file.parts.version)
    return file.project, version_of(version.public) if version else None


def _python_files(wheel: Distribution) -> dict[str, Member]:
    return {path: member for path, member in importable_files(wheel).items() if path.endswith(".py")}


def _splits(source: str) -> Iterator[tuple[str, str]]:
    yield "", source
    end = 0
    while end := source.find("/", end) + 1:
        yield source[:end], source[end:]


def own_package_left_out(sdist: Sdist, wheel: Distribution) -> str | None:
    """The package that is named for the project, if the wheel has it under no name."""
    packed = {member.sha256 for member in wheel.contents.members if member.size}
    has_modules = any(
        sdist.members[source].sha256 in packed for source in sdist.sources if not is_auxiliary(source)
    )
    for package in sdist.packages:
        is_absent = package.lower() not in map(str.lower, wheel.top_level)
        if is_named_for(wheel.project, package) and is_absent and not has_modules and not wheel.loadables:
            return package
    return None


def modules_left_out(sdist: Sdist) -> Iterator[tuple[Distribution, str]]:
    """By the paths that they would have. What any wheel has may be for one platform only, and does not count."""
    packed = {module_name(path) for wheel in sdist.wheels for path in importable_files(wheel)}
    unpacked = {path for path in _in_packages(sdist) if module_name(path) not in packed}
    for wheel in sdist.wheels:
        own = {path for path in unpacked if _is_in_own_package(path, wheel)}
        yield from ((wheel, path) for path in sorted(own) if _is_missed(path, wheel, sources_left_out=own))


def _in_packages(sdist: Sdist) -> Iterator[str]:
    for source in sdist.sources:
        for root, path in _splits(source):
            top, slash, _ = path.partition("/")
            if slash and sdist.roots.get(top) == root and module_name(path):
                yield path


def _is_in_own_package(path: str, wheel: Distribution) -> bool:
    """In a namespace, the other packages may be other projects'."""
    tree = wheel.modules
    return not tree.is_shared_namespace(parent_of(module_name(path) or "")) or folder_of(path) in tree.folders


def _is_missed(path: str, wheel: Distribution, sources_left_out: set[str]) -> bool:
    stem = base_name(path).removesuffix(".py")
    if is_development_only(path) or stem in DEVELOPMENT_SCRIPTS:
        return False
    folder = folder_of(path)
    is_single = folder in wheel.modules.folders
    if is_single and (is_private(stem) or stem == "__init__"):
        return False
    is_in_package = is_single or f"{folder}/__init__.py" in sources_left_out
    if not wheel.loadables:
        return is_in_package or not is_auxiliary(path)
    # The packages of a compiled project also hold the scripts that build it, and other projects' sources.
    if is_in_package and not is_single and not is_private(path) and not is_vendored(path):
        return True
    return wheel.modules.has_import_of(module_name(path) or "")


def modules_without_source(sdist: Sdist) -> Iterator[tuple[Distribution, Member]]:
    """Those of its wheels that the sdist neither has nor seems to make."""
    sources = {path: sdist.source_of(path) for path in sdist.packed}
    absent = {path for path, source in sources.items() if not sdist.has(source)}
    if not absent:
        return
    # A file that is not packed where it lies may be copied to another place, or be a template.
    unused = sdist.members.keys() - sources.values()
    spare = {(_stem(path), is_development_only(path)) for path in unused if _TEMPLATE.search(path)}
    digests = {sdist.members[path].sha256 for path in unused}
    folders = folders_above(sdist.members)
    for wheel in sdist.wheels:
        for path, member in _python_files(wheel).items():
            if path not in absent or (member.sha256 in digests and member.sha256):
                continue
            new_folders = folders_above([sources[path]]) - folders
            made_name = base_name(min(new_folders, key=len)) if new_folders else _stem(path)
            is_copied = (_stem(path), is_development_only(path)) in spare
            is_made = made_name in sdist.build_words and not is_named_for(wheel.project, made_name)
            if not is_copied and not is_made and _is_written_by_hand(path, wheel, member):
                yield wheel, member


def _stem(path: str) -> str:
    """That of its folder for a package."""
    stem = base_name(path).partition(".")[0]
    return base_name(folder_of(path)) if stem == "__init__" else stem


def _is_written_by_hand(path: str, wheel: Distribution, member: Member) -> bool:
    if _GENERATED_PATH.search(path.lower()):
        return False
    data = wheel.contents.read_small(member) or b""
    return bool(_code_lines(data)) and not _GENERATED_HEADER.search(data, 0, _HEADER_SIZE)


def _code_lines(data: bytes) -> list[bytes]:
    """Without blank lines and comments, which go with line ends, and without a repair tool's patch."""
    if b"delvewheel" in data:
        before, _, rest = data.partition(b"# start delvewheel patch")
        data = before.replace(_EMPTY_DOCSTRING, b"") + rest.partition(b"# end delvewheel patch")[2]
    lines = map(bytes.rstrip, data.removeprefix(b"\xef\xbb\xbf").splitlines())
    return [line for line in lines if line and not line.lstrip().startswith(b"#")]


class _Copy(NamedTuple):
    """One form of a Python file, and the files that have it."""

    member: Member
    holders: list[Distribution]

    def read(self) -> bytes | None:
        return self.holders[0].contents.read_small(self.member)


class Divergence(NamedTuple):
    """A Python file that is not the same throughout a release."""

    member: str
    wheels: list[Distribution]  # Those that stand out.
    reference: Distribution  # The sdist, or else a wheel of the majority.


def differing_modules(files: Sequence[Distribution], sdists: Iterable[Sdist]) -> Iterator[Divergence]:
    builds: dict[object, list[Distribution]] = {}
    for wheel in {file.name: file for file in files}.values():  # `release-mixed` reports a repeated name.
        if wheel.contents.is_wheel:
            builds.setdefault((wheel.project, version_of(wheel.parts.version)), []).append(wheel)
    sdist_of = {wheel: sdist for sdist in sdists for wheel in sdist.wheels}
    for wheels in builds.values():
        if len(wheels) > 1 or wheels[0] in sdist_of:
            for path, copies in _copies(wheels).items():
                if not _GENERATED_PATH.search(path.lower()):
                    yield from _divergence(path, copies, sdist_of.get(wheels[0]))


def _copies(wheels: Sequence[Distribution]) -> dict[str, list[_Copy]]:
    copies: dict[str, dict[bytes, _Copy]] = {}
    for wheel in wheels:
        for path, member in _python_files(wheel).items():
            if member.sha256:
                copies.setdefault(path, {}).setdefault(member.sha256, _Copy(member, [])).holders.append(wheel)
    return {path: list(by_digest.values()) for path, by_digest in copies.items()}


def _divergence(path: str, copies: list[_Copy], sdist: Sdist | None) -> Iterator[Divergence]:
    member = sdist.members.get(sdist.source_of(path)) if sdist else None
    source = [_Copy(member, [sdist.file])] if sdist and member and member.sha256 else []
    if _differ_only_in_line_ends([*source, *copies]):
        return
    holders_by_code: dict[tuple[bytes, ...], list[Distribution]] = {}
    for copy in copies:
        data = copy.read()
        if data is None or _GENERATED_HEADER.search(data, 0, _HEADER_SIZE):
            return
        holders_by_code.setdefault(tuple(_code_lines(data)), []).extend(copy.holders)

    usual = max(holders_by_code, key=lambda code: len(holders_by_code[code]))
    reference = holders_by_code[usual][0]
    odd = [code for code in holders_by_code if code != usual]
    if source and (data := source[0].read()) is not None:
        original = _code_lines(data)
        # A build may stamp a version or a path into a module.
        unlike = [code for code in holders_by_code if _without_stamps(code) != _without_stamps(original)]
        is_rewritten = len(unlike) == len(holders_by_code) and sdist and _stem(path) in sdist.build_words
        if is_rewritten and not path.endswith("/__init__.py"):
            return
        if unlike:
            odd, reference = unlike, source[0].holders[0]
    if odd:
        wheels = [wheel for code in odd for wheel in holders_by_code[code]]
        yield Divergence(copies[0].member.name, wheels, reference)


def _differ_only_in_line_ends(copies: Sequence[_Copy]) -> bool:
    """Settles nearly every file, by reading at most one copy."""
    digests = {copy.member.sha256 for copy in copies}
    if len(digests) > 1:
        data = min(copies, key=lambda copy: copy.member.size).read() or b""
        digests.discard(hashlib.sha256(data.replace(b"\n", b"\r\n")).digest() if b"\n" in data else b"")
    return len(digests) == 1


def _without_stamps(lines: Iterable[bytes]) -> list[bytes]:
    return [line for line in lines if not _STAMP.fullmatch(line)]


def absent_sources(sdist: Sdist) -> Iterator[NamedFile]:
    """What its build files name, and it neither has nor seems to make."""
    absent = [
        named
        for named in named_files(sdist.text)
        if not named.path.startswith("..") and not sdist.has(named.path)
    ]
    if not absent:
        return
    file_names = set(map(base_name, sdist.members))
    stems = {_stem(path) for path in sdist.members if path.endswith((".pyx", ".in", ".c", ".cpp", ".py"))}
    for named in absent:
        file_name = base_name(named.path)
        if named.path.lower().endswith(COMPILED_SUFFIXES):
            is_made = _stem(named.path) in stems or file_name in file_names
            if is_made or sdist.text(named.named_in).count(file_name) > 1:
                continue
        yield named


def extensions_without_source(sdist: Sdist) -> list[str]:
    """The wheels' extension modules, if the sdist has nothing at all that they could be built from."""
    if any(path.lower().endswith(COMPILED_SUFFIXES) or may_be_library(path) for path in sdist.members):
        return []
    python_files = set(map(base_name, sdist.sources))  # Cython compiles these too.
    modules = {
        each.module
        for wheel in sdist.wheels
        for each in wheel.native
        if each.module and f"{each.file_name.partition('.')[0]}.py" not in python_files
    }
    return sorted(modules) if modules and _COMPILERS_OF_PYTHON.isdisjoint(sdist.build_words) else []
