"""Facts about a WebAssembly library: only what it exports. Its runtime supplies what it needs."""

from collections.abc import Iterator

from wheelaudit import limits
from wheelaudit.binary.model import NO_EXPORTS, Binary, Exports, Image, Symbols
from wheelaudit.binary.names import NameIndex
from wheelaudit.binary.view import View, read_table, read_uleb128, read_up_to, require_inside

MAGIC = b"\0asm"

_HEADER_SIZE = 8
_EXPORT_SECTION = 7
_LONGEST_SECTION_HEADER = 6


def read_wasm(view: View) -> Binary:
    """The system is "wasm", because Emscripten and WASI mark their libraries alike."""
    require_inside(view, 0, _HEADER_SIZE, "header")
    exports: Exports = NO_EXPORTS
    for section_id, offset, size in _sections(view):
        if section_id == _EXPORT_SECTION and exports is NO_EXPORTS:
            names = _exported_names(read_table(view, offset, size))
            exports = NameIndex.of([(list(names), None)])
    image = Image(
        format="wasm", system="wasm", arch="wasm32", is_program=False, symbols=Symbols(exports=exports)
    )
    return Binary(images=(image,))


def _sections(view: View) -> Iterator[tuple[int, int, int]]:
    """The id, offset and size of each section."""
    offset = _HEADER_SIZE
    count = 0
    while offset < view.size:
        count += 1
        limits.HEADER_ENTRIES.enforce(count)
        header = read_up_to(view, offset, _LONGEST_SECTION_HEADER)
        size, header_size = read_uleb128(header, 1)
        offset += header_size
        require_inside(view, offset, size, "sections")
        yield header[0], offset, size
        offset += size


def _exported_names(section: bytes) -> Iterator[bytes]:
    """Each export is a name after its length, a byte for its kind, and its index."""
    count, offset = read_uleb128(section, 0)
    limits.SYMBOLS.enforce(count)
    for _ in range(count):
        length, offset = read_uleb128(section, offset)
        name = section[offset : offset + length]
        _, offset = read_uleb128(section, offset + length + 1)
        if b"\0" not in name:  # No C name has one, and the index could not hold it.
            yield name
