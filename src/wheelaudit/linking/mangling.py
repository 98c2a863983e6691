"""What a symbol's name says about the C++ function or object behind it."""

import re
from collections.abc import Iterable

# Qualifiers of a member function, or a vtable, type information, thunk, guard or static local, then N.
_NESTED = re.compile(r"_Z(?:T[VISTHW]|Th[n\d]+_|GV|Z)*N[KVRO]*(?=\d)")
_LENGTH = re.compile(r"\d{1,4}")
_GLOBAL_FUNCTION = re.compile(r"_Z(?=\d)")
_NEW_ABI_TAG, _NEW_STRING = "B5cxx11", "__cxx1112basic_string"
_OLD_STRING = re.compile(r"S[sb]")
_RUNTIME_NAMESPACES = ("__gnu_cxx", "__cxxabiv1", "__gnu_debug")


def _source_name(symbol: str, start: int) -> tuple[str, int]:
    """The length-prefixed name at `start`, and where it ends. Empty if there is none."""
    length = _LENGTH.match(symbol, start)
    if not length:
        return "", start
    end = length.end() + int(length[0])
    return symbol[length.end() : end], end


def namespace_of(symbol: str) -> str | None:
    """The outermost namespace or class of an Itanium name. None for std and the compiler's own."""
    nested = _NESTED.match(symbol)
    name = _source_name(symbol, nested.end())[0] if nested else ""
    return name if name and name not in _RUNTIME_NAMESPACES else None


def global_function_of(symbol: str) -> str | None:
    """The name of a C++ function that is in no namespace."""
    match = _GLOBAL_FUNCTION.match(symbol)
    return _source_name(symbol, match.end())[0] if match else None


def namespace_prefixes(namespace: str) -> tuple[str, ...]:
    """How the names of its functions begin."""
    return f"_ZN{len(namespace)}{namespace}", f"_ZNK{len(namespace)}{namespace}"


def function_prefix(symbol: str) -> str | None:
    """The beginning that all overloads of a function share, whichever std::string they were built with."""
    match = _NESTED.match(symbol) or _GLOBAL_FUNCTION.match(symbol)
    if not match:
        return None
    name, end = _source_name(symbol, match.end())
    while name and match.re is _NESTED:
        name, end = _source_name(symbol, end)
    return symbol[:end]


def uses_new_string_abi(symbol: str) -> bool:
    return "cxx11" in symbol


class Overloads:
    """The exported forms of one function."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self._old: set[str] = set()
        # These equal the old form where only what it returns differs.
        self._new_without_tag: set[str] = set()
        for symbol in symbols:
            if uses_new_string_abi(symbol):
                self._new_without_tag.add(symbol.replace(_NEW_ABI_TAG, ""))
            else:
                self._old.add(symbol)
        self._take_old_string = any(map(_takes_old_string, self._old))
        self._take_new_string = any(_NEW_STRING in symbol for symbol in self._new_without_tag)

    def have_with_other_string_abi(self, wanted: str) -> bool:
        """Whether one of them is the wanted form, built with the other of libstdc++'s two ABIs."""
        if uses_new_string_abi(wanted):
            is_same_but_for_result = wanted.replace(_NEW_ABI_TAG, "") in self._old
            return is_same_but_for_result or (self._take_old_string and _NEW_STRING in wanted)
        return wanted in self._new_without_tag or (self._take_new_string and _takes_old_string(wanted))


def _takes_old_string(symbol: str) -> bool:
    return bool(_OLD_STRING.search(symbol, len(function_prefix(symbol) or "")))


def class_prefix(symbol: str) -> str | None:
    """The beginning that a name shares with the others in its first two scopes, such as c10::cuda."""
    nested = _NESTED.match(symbol)
    if not nested:
        return None
    _, end = _source_name(symbol, nested.end())
    inner, end = _source_name(symbol, end)
    return f"_ZN{symbol[nested.end() : end]}" if inner else None
