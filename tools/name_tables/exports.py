"""The names that a library defines, read without wheelaudit's own readers."""

from collections import defaultdict
from pathlib import Path

import pefile
from elftools.elf.elffile import ELFFile
from macholib import mach_o
from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable

_LINKER_NAMES = {"_init", "_fini", "_end", "_edata", "_etext", "_start", "__bss_start", "__data_start"}
_VERSION_INDEX_MASK = 0x7FFF


def elf_exports(path: Path) -> dict[str, set[str]]:
    """Each name with its version labels, of which an unversioned name has none."""
    exports = defaultdict(set)
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        labels = _version_labels(elf)
        version_indexes = elf.get_section_by_name(".gnu.version")
        for number, symbol in enumerate(elf.get_section_by_name(".dynsym").iter_symbols()):
            if symbol["st_shndx"] in ("SHN_UNDEF", "SHN_ABS") or symbol["st_info"]["bind"] == "STB_LOCAL":
                continue
            if symbol.name in _LINKER_NAMES:
                continue
            versions = exports[symbol.name]
            index = version_indexes.get_symbol(number)["ndx"] if labels else None
            if isinstance(index, int) and index & _VERSION_INDEX_MASK in labels:
                versions.add(labels[index & _VERSION_INDEX_MASK])
    return dict(exports)


def _version_labels(elf: ELFFile) -> dict[int, str]:
    definitions = elf.get_section_by_name(".gnu.version_d")
    if definitions is None:
        return {}
    return {version["vd_ndx"]: next(names).name for version, names in definitions.iter_versions()}


def macho_exports(path: Path) -> set[str]:
    """Without the underscore that Mach-O puts before a name."""
    symbols = SymbolTable(MachO(str(path))).nlists
    return {
        name.decode().removeprefix("_")
        for entry, name in symbols
        if entry.n_type & mach_o.N_EXT and entry.n_type & mach_o.N_TYPE != mach_o.N_UNDF
    }


def pe_exports(path: Path) -> set[str]:
    with pefile.PE(str(path), fast_load=True) as library:
        library.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        return {symbol.name.decode() for symbol in library.DIRECTORY_ENTRY_EXPORT.symbols if symbol.name}
