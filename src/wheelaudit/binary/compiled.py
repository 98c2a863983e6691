"""Which extension modules Cython or mypyc made, and what each certainly imports when it starts.

Both keep the names in `import` statements as Python constants, which do not show whether the statement runs. Only
the imports that the compiler itself adds are read here.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from wheelaudit.binary.calls import Call, Code, code_of
from wheelaudit.binary.model import Image
from wheelaudit.binary.view import Section, View
from wheelaudit.names import init_functions
from wheelaudit.words import KIB, MIB

_CODE_SECTIONS = (".text", "__text")
_STRING_SECTIONS = (".rodata", "__cstring", "__const", ".rdata")
_MOST_SECTIONS = 4
_MOST_BYTES = 32 * MIB  # Of code, and of constants. A larger module states nothing.
_LARGEST_SHIM_CODE = 64 * KIB
_LONGEST_NAME = 256
_DEEPEST_HELPER = 2
_MOST_CANDIDATES = 5_000
_MOST_CALLS_BETWEEN = 12

_MODULE_NAME = re.compile(rb"[A-Za-z_]\w*+(?:\.\w++)*")
_LAST_NAME = re.compile(rb"(?<![\w.])[\w.]++\Z")

_MYPYC = b"__mypyc_attrs__"
# A shim takes its module's real init function from this capsule, in the library that holds the code.
_MYPYC_CAPSULE = re.compile(rb"__mypyc\.(?:init|exec)_")

_CYTHON = b"cython_runtime\0"
# Each module in a binary has this complaint, after its own name.
_CYTHON_MODULE = re.compile(rb"' has already been imported\. Re-initialisation")
# The helpers that take a function, a variable or a type from a cimported module use these.
_C_API = b"__pyx_capi__"
_NOT_A_TYPE = b"%.200s.%.200s is not a type object"


class _Strings:
    """The sections of constants, by address."""

    def __init__(self, sections: dict[int, bytes]) -> None:
        self._sections = sections

    def __contains__(self, text: bytes) -> bool:
        return any(text in data for data in self._sections.values())

    def at(self, address: int | None) -> bytes:
        """The C string there, or its beginning. It is empty for an address in another section."""
        for start, data in self._sections.items():
            if address is not None and start <= address < start + len(data):
                return data[address - start : address - start + _LONGEST_NAME].partition(b"\0")[0]
        return b""

    def names_before(self, suffix: re.Pattern[bytes]) -> Iterator[str]:
        for data in self._sections.values():
            for match in suffix.finditer(data):
                if name := _LAST_NAME.search(data[max(match.start() - _LONGEST_NAME, 0) : match.start()]):
                    yield name[0].decode()


def with_compiler(image: Image, view: View, read_sections: Callable[[], Sequence[Section]]) -> Image:
    """With `compiler` and `compiled_imports` filled in. Nothing is read of an image that neither could have made."""
    # Both compilers write their own tracebacks. PyPy's names have another prefix.
    imported = {symbol.name for symbol in image.symbols.imports}
    writes_tracebacks = "PyTraceBack_Here" in imported or "PyPyTraceBack_Here" in imported
    exports = image.symbols.exports
    may_be_shim = exports.defines("PyInit___init__")  # mypyc gives every shim this second name.
    if not (writes_tracebacks or may_be_shim):
        return image
    if not (any(exports.starting_with("PyInit")) or any(exports.starting_with("PyModExport"))):
        return image

    sections = read_sections()
    texts = _named(view, sections, _CODE_SECTIONS)
    if not texts or (not writes_tracebacks and texts[0].size > _LARGEST_SHIM_CODE):
        return image
    constants = _named(view, sections, _STRING_SECTIONS)
    strings = _Strings({section.address: view.read(section.offset, section.size) for section in constants})

    if _CYTHON in strings:
        if not _is_one_module(image, strings):
            return image
        names: set[str] = set()
        if _C_API in strings or _NOT_A_TYPE in strings:
            code = code_of(image.arch, view.read(texts[0].offset, texts[0].size), texts[0].address)
            names = _Cimports(code, strings).names()
        return image._replace(compiler="cython", compiled_imports=tuple(sorted(names)))
    library = next(strings.names_before(_MYPYC_CAPSULE), None)
    if library and not writes_tracebacks:
        return image._replace(compiler="mypyc", compiled_imports=(f"{library}__mypyc",))
    return image._replace(compiler="mypyc") if library or _MYPYC in strings else image


def _is_one_module(image: Image, strings: _Strings) -> bool:
    """Cython modules may be linked together, or into a hand-written one. Starting one does not start the others."""
    modules = set(strings.names_before(_CYTHON_MODULE))
    if len(modules) != 1:
        return not modules
    return any(map(image.symbols.exports.defines, init_functions(modules.pop())))


def _named(view: View, sections: Sequence[Section], names: Sequence[str]) -> list[Section]:
    found = [s for s in sections if s.name in names and s.offset + s.size <= view.size]
    return found[:_MOST_SECTIONS] if sum(section.size for section in found) <= _MOST_BYTES else []


class _Cimports:
    """Cython passes a module's name to `PyImport_ImportModule`, and the module straight to one of its helpers.

    Other code may import a module by name as well, and perhaps only on some condition. That is left out.
    """

    def __init__(self, code: Code, strings: _Strings) -> None:
        self._code, self._strings = code, strings
        # Thousands of calls go to a few helpers, so each of those is read once. A cache of a method would refer back
        # to this object, and keep the module's code in memory until the next garbage collection.
        self._type_complaint = functools.cache(functools.partial(_find_type_complaint, code, strings))
        self._first_call = functools.cache(lambda address: next(code.calls_from(address), None))

    def names(self) -> set[str]:
        names = set()
        for call in islice(self._code.external_calls(), _MOST_CANDIDATES):
            name = self._strings.at(call.first_argument)
            if name in names or not _MODULE_NAME.fullmatch(name) or name in (b"builtins", b"__builtin__"):
                continue
            following = self._code.on_success(call)
            # A name with no dot may be any word that is given to any function, and so needs closer evidence.
            if self._takes_type(following) or self._takes_pointer(following, at_once=b"." not in name):
                names.add(name)
        return {name.decode() for name in names}

    def _takes_type(self, address: int) -> bool:
        """Whether the next call gets an attribute by name, and complains if that is no type."""
        first = self._first_call(address)
        if not first or not any(_MODULE_NAME.fullmatch(self._strings.at(each)) for each in first.loaded):
            return False
        if first.target is not None:
            return self._type_complaint(first.target) is not None
        # The helper is inlined, and reading on may lead into another function. The right complaint names the attribute.
        complaint = self._type_complaint(address)
        return complaint is not None and not set(first.loaded).isdisjoint(complaint.loaded)

    def _takes_pointer(self, address: int, at_once: bool) -> bool:
        """Whether the table of a module's C functions and variables is asked for before any other string is used.

        From Cython 3.2 on, that is done in a loop, which may call other functions first.
        """
        for call in islice(self._code.calls_from(address), _MOST_CALLS_BETWEEN):
            if self._asks_for_table(call):
                return True
            if at_once or any(_MODULE_NAME.match(self._strings.at(loaded)) for loaded in call.loaded):
                break
        return False

    def _asks_for_table(self, call: Call | None) -> bool:
        """The helper may be inlined, or have a wrapper."""
        for _ in range(_DEEPEST_HELPER):
            if call and call.target is not None:
                call = self._first_call(call.target)
        return call is not None and _C_API in map(self._strings.at, call.loaded)


def _find_type_complaint(code: Code, strings: _Strings, address: int) -> Call | None:
    for number, call in enumerate(code.calls_from(address)):
        if number == 0 and call.target is not None:
            break
        if _NOT_A_TYPE in map(strings.at, call.loaded):
            return call
    return None
