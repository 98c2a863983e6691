"""One Python file, read and understood once however many wheels, Pythons and environments hold it."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary, WeakValueDictionary

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.imports.lexer import with_plain_line_ends
from wheelaudit.imports.parsing import Invalid, Parsed, Source, Unread, parse_cython
from wheelaudit.imports.summary import DefineFunction, ModuleSummary, bound_names, summarise
from wheelaudit.imports.syntax import NewSyntax
from wheelaudit.sources.model import Member
from wheelaudit.words import VersionTuple

_GLOBAL_STATEMENT = re.compile(
    rb"global(?<![\w.]global)[ \t]+([\w\x80-\xff]+(?:[ \t]*,(?:[ \t]|\\\n)*[\w\x80-\xff]+){0,200})"
)
_ASSIGNED_ATTRIBUTE = re.compile(
    r"""\n[ \t]*+(?:(?!self\.)(\w++)\.(\w++) *+=(?!=)|setattr\((?!self,)(\w++), *+["'](\w++)["'])"""
)
_WRITES_FILES = re.compile(rb"""open\([^\n]{0,200}["'][wax][bt+]*["']|write_text|write_bytes""")

# What the functions of a file may do when they are called in a way that the importer does not follow. These searches
# only ever add doubt.
_WRITES_TO_MODULES = re.compile(rb"modules(?:\[[^\n]{0,200}\]\s*=[^=]|\.setdefault|\.update)")
_WRITES_TO_PATH = re.compile(rb"sys\.path(?:\.[aie]|\[| *\+?=)")
_LOADS_LIBRARIES = (b"DLL(", b"LoadLibrary", b"dlopen", b"load_library")
_ADDS_FOLDERS = (b"add_dll_directory", b"DllDirectory")
_WRITES_OWN_NAMES = re.compile(
    r"globals\(\)(?:\[[^\n]{0,200}\]\s*=[^=]|\.update|\.setdefault)|[=(,]\s*globals\(\)\s*[,)\n]|modules(?:\[|\.get\()__name__"
)
_WRITES_NAMES = re.compile(
    r"setattr\(|exec\(|f_globals|f_locals|__globals__"
    r"|(?:__dict__|vars\([^\n]{0,200}\))(?:\[[^\n]{0,200}\]\s*=[^=]|\.update|\.setdefault|\s*\n)"
)
_FINDS_MODULES = re.compile(r"\.modules\b|_globals|f_locals|import_module|__import__|getmodule|builtins")


# The questions about a file come together, and share its lexing. Keeping that for every file would take much memory.
_source = lru_cache(maxsize=1)(Source)


class Code:
    def __init__(self, data: bytes, is_cython: bool = False) -> None:
        self.data, self._is_cython = data, is_cython
        self._answers: dict[tuple[str, str], bool] = {}
        self._new_syntax: dict[VersionTuple, NewSyntax | None] = {}

    @cached_property
    def summary(self) -> ModuleSummary | Invalid | Unread:
        parsed = parse_cython(self.data) if self._is_cython else _source(self.data).parse()
        return summarise(parsed) if isinstance(parsed, Parsed) else parsed

    @cached_property
    def compile_error(self) -> Invalid | None:
        """This looks into functions too, and takes several times as long as the summary."""
        return _source(self.data).compile_error()

    def new_syntax(self, oldest: VersionTuple) -> NewSyntax | None:
        """The newest that this Python lacks."""
        for asked, found in self._new_syntax.items():
            if asked <= oldest:
                return found if found and found.needs > oldest else None
        return self._new_syntax.setdefault(oldest, _source(self.data).newest_syntax(oldest))

    @cached_property
    def rebound_names(self) -> frozenset[str]:
        """Those that a function declares global, and so may bind at any time."""
        matches = _GLOBAL_STATEMENT.finditer(self.data)
        statements = (match for match in matches if not self._is_in_comment(match.start()))
        lists = b",".join(match[1] for match in statements).decode(errors="replace")
        return frozenset(re.findall(r"\w+", lists))

    def _is_in_comment(self, position: int) -> bool:
        return b"#" in self.data[max(position - 200, 0) : position].rpartition(b"\n")[2]

    @cached_property
    def assigned_attributes(self) -> set[tuple[str, str]]:
        """Each `owner.name` that a function assigns."""
        matches = _ASSIGNED_ATTRIBUTE.findall("\n".join(["", *self.function_texts]))
        return {(owner or given, name or spelled) for owner, name, given, spelled in matches}

    @cached_property
    def may_write_names(self) -> bool:
        return any(
            word in self.data
            for word in (b"setattr(", b"exec(", b"_globals", b"f_locals", b"__dict__", b"vars(")
        )

    @cached_property
    def may_write_files(self) -> bool:
        return _WRITES_FILES.search(self.data) is not None

    @cached_property
    def may_make_modules(self) -> bool:
        has_hook = b"meta_path" in self.data or b"path_hooks" in self.data
        return has_hook or _WRITES_TO_MODULES.search(self.data) is not None

    @cached_property
    def may_change_path(self) -> bool:
        return b"addsitedir" in self.data or _WRITES_TO_PATH.search(self.data) is not None

    @cached_property
    def may_load_libraries(self) -> bool:
        return any(word in self.data for word in _LOADS_LIBRARIES)

    @cached_property
    def may_add_folders(self) -> bool:
        return any(word in self.data for word in _ADDS_FOLDERS)

    @cached_property
    def may_change_all(self) -> bool:
        return b"__all__" in self.data and any("__all__" in text for text in self.function_texts)

    @property
    def declares_namespace(self) -> bool:
        """In the ways of the time before Python had namespace packages."""
        return b"extend_path(" in self.data or b"declare_namespace(" in self.data

    @property
    def functions(self) -> tuple[DefineFunction, ...]:
        return self.summary.functions if isinstance(self.summary, ModuleSummary) else ()

    @cached_property
    def bound_names(self) -> set[str]:
        """Those that its top level may bind, with `*` for a star import."""
        return bound_names(self.summary.body) if isinstance(self.summary, ModuleSummary) else set()

    def may_bind(self, name: str) -> bool:
        return name in self.bound_names or "*" in self.bound_names

    @property
    def function_texts(self) -> list[str]:
        return [each.body.text for each in self.functions if each.body and each.name != "__getattr__"]

    @cached_property
    def may_write_own_names(self) -> bool:
        return any(map(_WRITES_OWN_NAMES.search, self.function_texts))

    @cached_property
    def may_write_names_elsewhere(self) -> bool:
        """Whether its functions both find a module and write to an object."""
        texts = self.function_texts if self.may_write_names else ()
        return any(map(_WRITES_NAMES.search, texts)) and any(map(_FINDS_MODULES.search, texts))

    def has(self, word: str, pattern: str = r"\b{}\b") -> bool:
        """Whether a line has the word, in the place of the pattern's braces."""
        if (word, pattern) not in self._answers:
            spelled = word.encode(errors="replace")
            lines = (
                [line for line in self.data.splitlines() if spelled in line] if spelled in self.data else []
            )
            wanted = pattern.encode().replace(b"{}", re.escape(spelled))
            self._answers[word, pattern] = bool(lines and re.search(wanted, b"\n".join(lines)))
        return self._answers[word, pattern]

    def has_string(self, start: str) -> bool:
        """Whether a string in it is this name, or a dotted name with this in it."""
        return self.has(start, r"""["'][\w.%}{]*\b{}\b[\w.%}{]*["']""")


@dataclass
class _Read:
    """What has been read of one distribution."""

    files: dict[str, Code | Unread] = field(default_factory=dict)
    size: int = 0


_by_digest: WeakValueDictionary[tuple[bytes, bool], Code] = WeakValueDictionary()
_by_distribution: WeakKeyDictionary[Distribution, _Read] = WeakKeyDictionary()


def code_of(distribution: Distribution, member: Member) -> Code | Unread:
    read = _by_distribution.setdefault(distribution, _Read())
    if member.name not in read.files:
        try:
            limits.SOURCE_SIZE.enforce(member.size)
            read.size += member.size
            limits.SOURCES_SIZE.enforce(read.size)
            known = _by_digest.get((member.sha256, member.name.endswith(".pyx")))
            read.files[member.name] = known or _read(distribution, member)
        except (Malformed, OverLimit) as error:
            read.files[member.name] = Unread(str(error))
    return read.files[member.name]


def _read(distribution: Distribution, member: Member) -> Code:
    data = distribution.contents.read(member.name)
    if not member.name.endswith(".pyc"):
        # A wheel that was built on Windows often differs from its siblings in nothing else.
        data = with_plain_line_ends(data)
    is_cython = member.name.endswith(".pyx")
    code = _by_digest.setdefault((hashlib.sha256(data).digest(), is_cython), Code(data, is_cython))
    if member.sha256:
        _by_digest[member.sha256, is_cython] = code
    return code
