"""Which modules a distribution's files are, by their names alone."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.names import base_name, folder_of
from wheelaudit.sources.model import Contents, Member

EXTENSION_SUFFIXES = (".so", ".pyd")
# What may follow a module's name. Any other dotted part makes a library's name, as in blas.1.so.
_MODULE_FILE = re.compile(
    r"(?P<stem>[^.-]+)(?:\.pyw?|(?:\.(?:cp|abi3|pypy|graalpy|hpy|pyston)[\w-]*)?\.(?:so|(?i:pyd)))"
)
_PATHS_OF_A_WHEEL = 16_384  # The others of its release have the same.
_UNINDENTED_IMPORT = re.compile(rb"(?m)^(?:import|from) +(\w+)")


def parent_of(name: str) -> str:
    return name.rpartition(".")[0]


def top_of(name: str) -> str:
    return name.partition(".")[0]


def lineage(name: str) -> Iterator[str]:
    """'a', 'a.b' and 'a.b.c' for 'a.b.c'."""
    end = -1
    while (end := name.find(".", end + 1)) >= 0:
        yield name[:end]
    yield name


@lru_cache(maxsize=_PATHS_OF_A_WHEEL)
def module_stem(path: str) -> str | None:
    """The path of a source file or an extension module without its suffix. None for any other file."""
    folder, slash, file_name = path.rpartition("/")
    match = _MODULE_FILE.fullmatch(file_name)
    return folder + slash + match["stem"] if match else None


def module_name(path: str) -> str | None:
    """The name under which a file would be imported, by its path from site-packages. None if it is no module."""
    stem = module_stem(path)
    if stem is None or "." in stem or "-" in stem or stem == "__init__":
        return None
    return stem.removesuffix("/__init__").replace("/", ".")


def folders_above(paths: Iterable[str]) -> set[str]:
    folders = set(map(folder_of, paths))
    for folder in list(folders):
        while (folder := folder_of(folder)) and folder not in folders:
            folders.add(folder)
    return folders


def escaped(name: str) -> bytes:
    """For use in a pattern of `Modules.has_text`."""
    return re.escape(name.encode(errors="replace"))


class Modules:
    def __init__(self, contents: Contents, files: dict[str, Member]) -> None:
        """`files` are all that is installed in site-packages, by their paths from there."""
        self._contents, self.files = contents, files
        self._answers: dict[tuple[bytes, str | None], bool] = {}

    @cached_property
    def paths(self) -> dict[str, str]:
        """One file of each module, by the module's name. Those nearest the top come first."""
        found = {name: path for path in self.files if (name := module_name(path))}
        return {name: found[name] for name in sorted(found, key=lambda name: (name.count("."), name))}

    @cached_property
    def folders(self) -> set[str]:
        return folders_above(self.files)

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        """The names of the files and folders directly in each."""
        found: dict[str, list[str]] = {}
        for path in (*self.files, *self.folders):
            found.setdefault(folder_of(path), []).append(base_name(path))
        return found

    @cached_property
    def top_entries(self) -> set[str]:
        """The files and folders directly in site-packages. It takes less time than `by_folder`."""
        return {path.partition("/")[0] for path in self.files}

    @cached_property
    def tops(self) -> set[str]:
        """The same without suffixes."""
        return set(map(top_of, self.top_entries))

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        """The files of each module, by its path without a suffix. Bytecode counts, outside `__pycache__`."""
        found: dict[str, list[str]] = {}
        for path in self.files:
            if stem := path.removesuffix(".pyc") if path.endswith(".pyc") else module_stem(path):
                found.setdefault(stem, []).append(path)
        return found

    @cached_property
    def start_up_files(self) -> dict[str, Member]:
        """Those that Python reads when it starts."""
        return {
            path: member
            for path, member in self.files.items()
            if path.endswith((".pth", ".start")) and "/" not in path
        }

    def is_shared_namespace(self, name: str) -> bool:
        """Whether other distributions can add to this package: neither it nor a parent has an `__init__`."""
        return not any(package in self.paths for package in lineage(name))

    def has_anywhere(self, last_name: str) -> bool:
        """Whether any folder has a module or a package of this name."""
        return last_name in self._last_names

    @cached_property
    def _last_names(self) -> set[str]:
        return {base_name(path) for path in (*self.by_stem, *self.folders)}

    @cached_property
    def imported_near_the_top(self) -> set[str]:
        """The top-level names in the unindented imports of its outermost modules.

        This helps to choose an environment, so it cannot wait for the importer, which needs one.
        """
        outermost = (
            each for path, each in self.files.items() if path.endswith(".py") and path.count("/") <= 1
        )
        small = (member for member in outermost if member.size <= limits.SOURCE_SIZE.maximum)
        return {name.decode() for data in self._data_of(small) for name in _UNINDENTED_IMPORT.findall(data)}

    def has_import_of(self, name: str) -> bool:
        """Whether any statement, even in a function, seems to import this module. It searches all the code."""
        last = name.rpartition(".")[2]
        word = rb"\b%b\b" % escaped(last)
        as_source = rb"from [\w.]*" + word
        as_name = rb"(?:from \S+ )?import (?:[^\n#]*|\([^)]*)" + word
        return self.has_text(rb"(?m)^[ \t]*(?:%b|%b)" % (as_source, as_name), word=last)

    def has_string(self, name: str) -> bool:
        """Whether a string in its code ends in this name."""
        return self.has_text(rb"""["'.]%b["']""" % escaped(name), word=name)

    def has_text(self, pattern: bytes, word: str = "", but_in: str = "") -> bool:
        """Whether a regular expression matches anywhere in its Python files and stubs, leaving out one member.

        A `word` that is in every match makes the search much faster.
        """
        if (pattern, but_in) not in self._answers:
            sources = (each for each in self._sources if each.name != but_in)
            self._answers[pattern, but_in] = self._any_matches(
                sources, pattern, word.encode(errors="replace")
            )
        return self._answers[pattern, but_in]

    def _any_matches(self, members: Iterable[Member], pattern: bytes, word: bytes) -> bool:
        search, searched = re.compile(pattern).search, _digests_without(pattern)
        for member in members:
            if member.sha256 in searched:
                continue
            data = self._kept_data(member)
            if word in data and search(data):
                return True
            if member.sha256:
                searched.add(member.sha256)
        return False

    def binaries_may_have(self, name: str, package: str) -> bool:
        """Whether a binary that uses Python's API has this text, or is too large to search.

        Those in `package` are the likeliest, and are searched first.
        """
        binaries = self._python_binaries
        if sum(member.size for member in binaries) > limits.SEARCHED_BINARIES_SIZE.maximum:
            return True
        word = name.encode(errors="replace")
        if (word, None) not in self._answers:
            folder = package.replace(".", "/") + "/"
            nearest_first = sorted(binaries, key=lambda member: folder not in member.name)
            self._answers[word, None] = any(word in self._kept_data(member) for member in nearest_first)
        return self._answers[word, None]

    @cached_property
    def _python_binaries(self) -> list[Member]:
        return [member for member in self.files.values() if member.binary and _uses_python(member)]

    def has_init_function(self, last_name: str) -> bool:
        """Whether one of its binaries can start a module of this name."""
        images = (
            image for member in self._python_binaries if member.binary for image in member.binary.images
        )
        return any(image.symbols.exports.defines(f"PyInit_{last_name}") for image in images)

    @cached_property
    def _sources(self) -> list[Member]:
        sources = (each for path, each in self.files.items() if path.endswith((".py", ".pyi")))
        return [each for each in sources if each.size <= limits.SOURCE_SIZE.maximum]

    def _kept_data(self, member: Member) -> bytes:
        kept = _kept_of(self)
        if member.name in kept.data:
            return kept.data[member.name]
        data = b"".join(self._data_of([member]))
        if kept.size + len(data) <= limits.SEARCHED_BINARIES_SIZE.maximum:
            kept.data[member.name] = data
            kept.size += len(data)
        return data

    def _data_of(self, members: Iterable[Member]) -> Iterator[bytes]:
        for member in members:
            with contextlib.suppress(Malformed):
                yield self._contents.read(member.name)


@lru_cache(maxsize=32)
def _digests_without(pattern: bytes) -> set[bytes]:
    """Of the files that are known not to match. The wheels of a release mostly have the same."""
    return set()


@dataclass
class _Kept:
    data: dict[str, bytes] = field(default_factory=dict)  # By the member's name.
    size: int = 0


@lru_cache(maxsize=1)
def _kept_of(modules: Modules) -> _Kept:
    """The questions about one distribution come together, so only the last one's files are kept."""
    return _Kept()


def _uses_python(member: Member) -> bool:
    if not member.binary or not member.binary.images:
        return False
    if module_stem(member.name) is not None and not base_name(member.name).startswith("lib"):
        return True
    return any(symbol.name.startswith("PyModule") for symbol in member.binary.images[0].symbols.imports)
