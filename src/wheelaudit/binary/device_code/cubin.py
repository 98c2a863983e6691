"""What the beginning of a cubin, NVIDIA's ELF file of machine code, says about it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wheelaudit.binary.device_code.decoders import decode, lz4_prefix, zstd_decoder
from wheelaudit.binary.device_code.parsing import Budget
from wheelaudit.sizes import KIB, MIB

Compression = Literal["lz4", "zstd"] | None

_ELF_MAGIC = b"\x7fELF"
_EI_ABIVERSION = 8
_E_TYPE = 16
_ET_REL = 1
_E_VERSION = slice(20, 24)
_LAST_ABI_WITHOUT_NOTE = 7  # Up to here `e_version` holds the toolkit: 126 for 12.6.
_PLAUSIBLE_TOOLKITS = range(50, 1000)

_TOOLKIT_NOTE = re.compile(rb"release (\d{1,3}\.\d{1,3}), V\d")
_PREFIX_SIZES = (4 * KIB, 64 * KIB, 512 * KIB, 4 * MIB)  # The toolkit's note follows all the kernels' names.


class Cubin(NamedTuple):
    toolkit: str | None
    has_code: bool
    is_device_runtime: bool = False


def read_cubin(stored: bytes, *, compression: Compression, size: int, budget: Budget) -> Cubin:
    """Decode no more of `stored` than it takes to find the toolkit. `size` is that of the whole, plain cubin."""
    toolkit = None
    plain = b""
    for plain in _growing_prefixes(stored, compression):
        if not plain.startswith(_ELF_MAGIC) or len(plain) < _E_VERSION.stop:
            # Vendors encrypt some cubins; the entry's header still says what they are for.
            return Cubin(toolkit=None, has_code=True)
        if plain[_EI_ABIVERSION] <= _LAST_ABI_WITHOUT_NOTE:
            toolkit = _toolkit_in_header(plain)
            break
        toolkit = _toolkit_in_note(plain)
        if toolkit:
            break
    if compression:
        budget.spend(decompressed=len(plain))
    return Cubin(toolkit, has_code=_may_have_code(plain, size), is_device_runtime=_is_device_runtime(plain))


def _growing_prefixes(stored: bytes, compression: Compression) -> Iterator[bytes]:
    decoder = zstd_decoder() if compression == "zstd" else None
    plain = b""
    for size in _PREFIX_SIZES:
        if decoder:
            unread = b"" if plain else stored
            plain += decode(decoder, unread, size - len(plain))
        elif compression == "lz4":
            plain = lz4_prefix(stored, size)
        else:
            plain = stored[:size]
        yield plain
        if len(plain) < size or (decoder and decoder.eof):
            return


def _toolkit_in_header(plain: bytes) -> str | None:
    version = int.from_bytes(plain[_E_VERSION], "little")
    if version not in _PLAUSIBLE_TOOLKITS:
        return None
    major, minor = divmod(version, 10)
    return f"{major}.{minor}"


def _toolkit_in_note(plain: bytes) -> str | None:
    # Most of what comes before the note is names, which have no spaces and can be skipped quickly.
    first_space = plain.find(b" ")
    if first_space < 0:
        return None
    match = _TOOLKIT_NOTE.search(plain, max(0, first_space - len("release")))
    return match[1].decode() if match else None


def _is_device_runtime(plain: bytes) -> bool:
    """Its kernels' names hold that of its source file. So do those of a linked cubin that took them in."""
    return plain[_E_TYPE] == _ET_REL and b"_cuda_device_runtime_" in plain


def _may_have_code(plain: bytes, size: int) -> bool:
    """False only for a link stub, which names no section of code."""
    if b".text." in plain:
        return True
    # The section names come first, and end where the symbol names start with the same text.
    saw_all_names = len(plain) >= size or plain.count(b"\0.shstrtab\0") > 1
    return not saw_all_names
