"""Which NumPy an extension module works with, by the checks that its start-up code makes."""

import re
from collections.abc import Collection, Iterator, Sequence

from wheelaudit.binary.calls import CONTEXT_SIZE, code_of
from wheelaudit.binary.model import Image, NumpyUse
from wheelaudit.binary.view import Section, View, read_pieces
from wheelaudit.policy.numpy import ARRAY_SIZES, C_API_VERSIONS, NUMPY_1_DTYPE_SIZE

_STRING_SECTIONS = (".rodata", "__cstring", ".rdata")
_CODE_SECTIONS = (".text", "__text")

# The end of import_array()'s complaint about the ABI version, today and in old releases. rust-numpy has the same
# words without the format, and Cython has a complaint of its own; neither shows which NumPy a module works with.
_IMPORT_ARRAY = (b"this version of numpy is 0x%x", b"this version of numpy is %x")
_NUMPY_2_MODULE = b"numpy._core._multiarray_umath\0"  # NumPy 2's import_array() tries this first.
# Its complaint about the C API version. Only that of newer headers names the release.
_API_COMPLAINTS = (b"module compiled against API version", b"module was compiled against NumPy C-API version")
_NAMED_RELEASE = re.compile(rb" 0x%x \(NumPy (\d{1,2})\.(\d{1,2})\)")
# Cython compares the size of each type that it cimports with that in the headers.
_SIZE_COMPLAINT = b"size changed, may indicate binary incompatibility"
_ARRAY_TYPE, _DTYPE_TYPE, _ITERATOR_TYPE = b"ndarray\0", b"dtype\0", b"flatiter\0"
# pybind11 has its own copy of NumPy's structures. From 2.12 on it asks for the version, and knows both layouts.
_PYBIND11 = b"pybind11 numpy support requires numpy"
_PYBIND11_ASKS_VERSION = b"NumpyVersion\0"

_LONGEST_STRING = 128
_MOST_COPIES = (
    256  # Each file that calls import_array() may leave its own, and a docstring may end in "dtype".
)


def numpy_use(view: View, sections: Sequence[Section], image: Image) -> NumpyUse:
    """Nothing is searched unless the image is an extension module that could use NumPy."""
    if not _is_extension(image):
        return NumpyUse()
    imports = {symbol.name for symbol in image.symbols.imports}
    # NumPy hands out its C API in a capsule, and Cython warns of a type that has grown.
    if imports.isdisjoint(("PyCapsule_GetPointer", "PyErr_WarnEx")):
        return NumpyUse()
    module = _Module(view, sections, image.arch)
    signs = module.which_of(*_IMPORT_ARRAY, _PYBIND11, _ITERATOR_TYPE)
    old_pybind11 = _PYBIND11 in signs and not module.has(_PYBIND11_ASKS_VERSION)
    if signs.intersection(_IMPORT_ARRAY):
        major = 2 if module.has(_NUMPY_2_MODULE) else 1
        return NumpyUse(major, c_api=_c_api(module), old_pybind11=old_pybind11)
    # import_array() asks for at least as much as these sizes do, so they matter only without it.
    if _ITERATOR_TYPE in signs and module.has(_SIZE_COMPLAINT):
        is_for_1 = module.constant_passed_with([_DTYPE_TYPE], [NUMPY_1_DTYPE_SIZE])
        array_size = module.constant_passed_with([_ARRAY_TYPE], ARRAY_SIZES)
        return NumpyUse(1 if is_for_1 else None, array_size=array_size)
    return NumpyUse(old_pybind11=old_pybind11)


def _is_extension(image: Image) -> bool:
    exports = image.symbols.exports
    return any(exports.starting_with("PyInit_")) or any(exports.starting_with("PyModExport_"))


def _c_api(module: "_Module") -> tuple[int, ...]:
    for _, piece, start in module.occurrences(_API_COMPLAINTS[1]):
        if named := _NAMED_RELEASE.match(piece, start + len(_API_COMPLAINTS[1])):
            return int(named[1]), int(named[2])
    return C_API_VERSIONS.get(module.constant_passed_with(_API_COMPLAINTS, C_API_VERSIONS), ())


class _Module:
    """An image's strings and code."""

    def __init__(self, view: View, sections: Sequence[Section], arch: str) -> None:
        self._view, self._sections, self._arch = view, sections, arch

    def which_of(self, *texts: bytes) -> set[bytes]:
        """One pass serves for all, since a large module's strings must be inflated again for each."""
        pieces = self._pieces(_STRING_SECTIONS, _LONGEST_STRING)
        return {text for _, piece in pieces for text in texts if text in piece}

    def has(self, text: bytes) -> bool:
        return any(text in piece for _, piece in self._pieces(_STRING_SECTIONS, _LONGEST_STRING))

    def occurrences(self, text: bytes) -> Iterator[tuple[int, bytes, int]]:
        """The address of each, a piece that holds it, and where it starts in that piece."""
        count = 0
        for address, piece in self._pieces(_STRING_SECTIONS, _LONGEST_STRING):
            start = piece.find(text)
            while start >= 0 and count < _MOST_COPIES:
                yield address + start, piece, start
                start, count = piece.find(text, start + 1), count + 1

    def constant_passed_with(self, texts: Sequence[bytes], plausible: Collection[int]) -> int:
        """Zero if none was found."""
        strings = {address for text in texts for address, _, _ in self.occurrences(text)}
        for address, code in self._pieces(_CODE_SECTIONS, 2 * CONTEXT_SIZE) if strings else ():
            for constant in code_of(self._arch, code, address).constants_passed_with(strings, plausible):
                return constant
        return 0

    def _pieces(self, names: Collection[str], overlap: int) -> Iterator[tuple[int, bytes]]:
        """Each after its address."""
        unsearched = self._view.size  # Sections that overlap must not multiply the work.
        for section in self._sections:
            if section.name not in names or section.size > unsearched:
                continue
            unsearched -= section.size
            for start, piece in read_pieces(self._view, section.offset, section.size, overlap):
                yield section.address + start - section.offset, piece
