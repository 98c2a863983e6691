"""Which NumPy an extension module was built for, by the strings that its start-up code leaves."""

from collections.abc import Iterable

from wheelaudit.binary.model import Image
from wheelaudit.binary.sections import Section
from wheelaudit.binary.view import View, read_pieces

_STRING_SECTIONS = (".rodata", "__cstring", ".rdata")

# Cython's "numpy.core.multiarray failed to import" is no sign: it comes from Cython, whatever the headers.
_IMPORT_ARRAY = b"but this version of numpy is "  # From import_array()'s complaint about the ABI version.
_NUMPY_2_MODULE = b"numpy._core._multiarray_umath\0"  # NumPy 2's import_array() tries this first.
# pybind11 has its own copy of NumPy's structures. From 2.12 on it asks for the version, and knows both layouts.
_PYBIND11 = b"numpy support requires numpy >= 1."
_PYBIND11_ASKS_VERSION = b"NumpyVersion\0"

_SIGNS = (_IMPORT_ARRAY, _NUMPY_2_MODULE, _PYBIND11, _PYBIND11_ASKS_VERSION)
_LONGEST_SIGN = max(map(len, _SIGNS))


def numpy_major(view: View, sections: Iterable[Section], image: Image) -> int | None:
    """1 if the module works only with NumPy 1, 2 if also with NumPy 2, and None if it shows neither."""
    if not _may_use_numpy(image):
        return None
    signs = _find_signs(view, sections)
    majors = []
    if _IMPORT_ARRAY in signs:
        majors.append(2 if _NUMPY_2_MODULE in signs else 1)
    if _PYBIND11 in signs:
        majors.append(2 if _PYBIND11_ASKS_VERSION in signs else 1)
    return min(majors, default=None)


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
