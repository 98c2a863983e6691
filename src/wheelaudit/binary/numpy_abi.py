"""Which NumPy an extension module was built for, by the strings that its start-up code leaves."""

from collections.abc import Iterable
from typing import NamedTuple

from wheelaudit.binary.model import Image
from wheelaudit.binary.view import Section, View, read_pieces

_STRING_SECTIONS = (".rodata", "__cstring", ".rdata")

# The end of import_array()'s complaint about the ABI version, today and in old releases. rust-numpy has the same
# words without the format, and Cython has a complaint of its own; neither shows which NumPy a module works with.
_IMPORT_ARRAY = (b"this version of numpy is 0x%x", b"this version of numpy is %x")
_NUMPY_2_MODULE = b"numpy._core._multiarray_umath\0"  # NumPy 2's import_array() tries this first.
# pybind11 has its own copy of NumPy's structures. From 2.12 on it asks for the version, and knows both layouts.
_PYBIND11 = b"pybind11 numpy support requires numpy"
_PYBIND11_ASKS_VERSION = b"NumpyVersion\0"

_SIGNS = (*_IMPORT_ARRAY, _NUMPY_2_MODULE, _PYBIND11, _PYBIND11_ASKS_VERSION)
_LONGEST_SIGN = max(map(len, _SIGNS))


class NumpyUse(NamedTuple):
    major: int | None = None  # Of NumPy's headers. A build against 2 also works with 1, but not the reverse.
    old_pybind11: bool = False


def numpy_use(view: View, sections: Iterable[Section], images: Iterable[Image]) -> NumpyUse:
    """Nothing is searched unless the file is an extension module that could use NumPy."""
    if not any(map(_may_use_numpy, images)):
        return NumpyUse()
    signs = _find_signs(view, sections)
    major = None
    if signs.intersection(_IMPORT_ARRAY):
        major = 2 if _NUMPY_2_MODULE in signs else 1
    return NumpyUse(major, old_pybind11=_PYBIND11 in signs and _PYBIND11_ASKS_VERSION not in signs)


def _may_use_numpy(image: Image) -> bool:
    """NumPy hands out its C API in a capsule."""
    if not any(symbol.name == "PyCapsule_GetPointer" for symbol in image.symbols.imports):
        return False
    exports = image.symbols.exports
    return any(exports.starting_with("PyInit_")) or any(exports.starting_with("PyModExport_"))


def _find_signs(view: View, sections: Iterable[Section]) -> set[bytes]:
    signs: set[bytes] = set()
    unsearched = view.size  # Sections that overlap must not multiply the work.
    for section in sections:
        if section.name not in _STRING_SECTIONS or section.size > unsearched:
            continue
        unsearched -= section.size
        for piece in read_pieces(view, section.offset, section.size, overlap=_LONGEST_SIGN):
            signs.update(sign for sign in _SIGNS if sign in piece)
    return signs
