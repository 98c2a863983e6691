"""How much of the process's fixed reserve of thread storage a library takes."""

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.relocations import symbols_of_relocations
from wheelaudit.binary.elf.symbol_table import SymbolTable

_DF_STATIC_TLS = 0x10
# The relocations that ask for an offset from the thread pointer: each CPU's TPOFF or TPREL.
_INITIAL_EXEC_RELOCATIONS = {
    "x86_64": (18, 23),
    "i686": (14, 37),
    "aarch64": (1030,),
    "armv7l": (19,),
    "ppc64": (73,),
    "ppc64le": (73,),
    "s390x": (56,),
    "riscv64": (11,),
    "loongarch64": (11,),
}


def static_tls_size(dynamic: Dynamic, symbols: SymbolTable, arch: str) -> int:
    """The size of the library's whole block if any of its variables is initial-exec, or else zero.

    DF_STATIC_TLS is only a last resort. Linkers also set it for the use of another library's variable, such
    as errno, and on some CPUs they never set it.
    """
    segments = dynamic.elf.segments("PT_TLS")
    if not segments:
        return 0
    if arch in _INITIAL_EXEC_RELOCATIONS:
        used = symbols_of_relocations(dynamic, _INITIAL_EXEC_RELOCATIONS[arch])
        is_static = any(not symbols.is_import(number) for number in used)
    else:
        is_static = bool(dynamic.value("DT_FLAGS") & _DF_STATIC_TLS)
    return int(segments[-1].p_memsz) if is_static else 0
