"""Imports and exports in each format, by each loader's own rules."""

import ctypes
import platform
import struct
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from published import PINS, fetch
from support.damage import without_section_headers
from support.symbol_tools import facts_of, listed_by_tools
from support.wheels import FIXTURES, binary
from wheelaudit.binary import names as strings
from wheelaudit.binary.formats import format_of, read_for_linking
from wheelaudit.binary.macho.symbols import chained_binds, opcode_binds
from wheelaudit.binary.model import MAIN_PROGRAM, Import, Need
from wheelaudit.binary.names import NameIndex
from wheelaudit.binary.view import BytesView
from wheelaudit.names import LIBRARY_NAME

OLD = {"api_first", "_ZN3api5firstEv"}
ADDED = {"api_added", "_ZN3api5addedEv"}
LIBAPI, LIBIMPL = "@rpath/libapi.dylib", "@loader_path/libimpl.dylib"
NOT_LOADABLE = (".a", ".o", ".lib", ".debug")
LOADABLE = [
    f"{folder}/{path.name}"
    for folder in ("elf", "macho", "pe")
    for path in sorted((FIXTURES / "bin" / folder).iterdir())
    if path.suffix not in NOT_LOADABLE
]
# Here dyld does more than the symbol table says, which is all that llvm-nm reads.
BEYOND_THE_SYMBOL_TABLE = ("macho/ext-api-weak-definitions.so", "macho/libapi-forwarding.dylib")


def image_of(name):
    return facts_of(binary(name)).images[0]


def exports_of(name):
    return image_of(name).symbols.exports


def api_imports(name):
    return {symbol for symbol in image_of(name).symbols.imports if "api" in symbol.name}


@pytest.mark.parametrize("name", [name for name in LOADABLE if name not in BEYOND_THE_SYMBOL_TABLE])
def test_symbols_are_those_that_readelf_and_llvm_list(name):
    for image in facts_of(binary(name)).images:
        theirs = listed_by_tools(FIXTURES / "bin" / name, image)
        exports = image.symbols.exports
        ours = {symbol for symbol in image.symbols.imports if symbol.name != "dyld_stub_binder"}
        assert ours == {symbol for symbol in theirs.imports if symbol.name != "dyld_stub_binder"}
        assert [export for export in theirs.exports if not exports.defines(*export)] == []
        assert set(exports.starting_with("")) == {name for name, _ in theirs.exports if name[0] != "#"}


@pytest.mark.corpus
@pytest.mark.parametrize("wheel", [name for name in PINS["sha256"] if name.startswith("scipy-")])
def test_published_symbols_are_those_that_readelf_and_llvm_list(project, wheel):
    with zipfile.ZipFile(fetch(wheel)) as archive:
        paths = [archive.extract(name, project) for name in archive.namelist() if LIBRARY_NAME.search(name)]
    assert paths
    for path in paths:
        for image in facts_of(Path(path).read_bytes()).images:
            theirs = listed_by_tools(path, image)
            assert all(image.symbols.exports.defines(*export) for export in theirs.exports), path
            if image.format == "macho":  # Its symbol table also lists names that nothing binds.
                listed = {symbol.name: symbol.library for symbol in theirs.imports}
                assert all(symbol.library in ("", listed[symbol.name]) for symbol in image.symbols.imports), (
                    path
                )
            else:
                assert set(image.symbols.imports) == theirs.imports, path


@pytest.mark.parametrize("name", [*LOADABLE, "elf/x86_64-debug-only.debug", "wasm/ext-emscripten.so"])
def test_a_dependency_is_read_with_the_same_libraries_and_symbols(name):
    def linking_facts(found):
        if isinstance(found, str):
            return found
        return [(image.arch, image.soname, image.needs, image.rpath, image.symbols) for image in found.images]

    data = binary(name)
    found = read_for_linking(format_of(data, name), BytesView(data))
    assert linking_facts(found) == linking_facts(facts_of(data))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("elf/libapi-old.so", "elf/libapi-new.so"),
        ("macho/libapi-old.dylib", "macho/libapi-new.dylib"),
        ("macho/libapi-old.dylib", "macho/libapi-chained.dylib"),
        ("macho/libapi-old.dylib", "macho/libapi-classic.dylib"),
    ],
)
def test_only_whole_names_are_defined(old, new):
    asked = OLD | ADDED | {"", "api", "api_", "api_firs", "api_first_", "_api_first", "API_FIRST", "\udc80"}
    assert {name for name in asked if exports_of(old).defines(name)} == OLD
    assert {name for name in asked if exports_of(new).defines(name)} == OLD | ADDED
    assert sorted(exports_of(new).starting_with("_ZN3api")) == ["_ZN3api5addedEv", "_ZN3api5firstEv"]
    assert list(exports_of(new).starting_with("api_added")) == ["api_added"]
    assert list(exports_of(new).starting_with("pi_")) == []


# ELF

VERSION_ANSWERS = {
    ("changed", "DEMO_1"): True,
    ("changed", "DEMO_2"): True,
    ("changed", "DEMO_3"): False,
    ("changed", ""): True,
    ("added", "DEMO_1"): False,
    ("added", "DEMO_2"): True,
    ("added", ""): True,
    ("retired_first", "DEMO_1"): True,
    ("retired_first", "DEMO_2"): False,
    ("retired_first", ""): True,
    ("retired_later", "DEMO_2"): True,
    ("retired_later", ""): False,
    ("unversioned", "DEMO_2"): True,
    ("unversioned", ""): True,
    ("weak_function", ""): True,
    ("protected_function", ""): True,
    ("indirect_function", ""): True,
    ("unique_variable", ""): True,
    ("hidden_function", ""): False,
    ("changed_1", ""): False,
}


@pytest.mark.parametrize("strip", [bytes, without_section_headers])
def test_elf_versions_follow_glibcs_rule(strip):
    exports = facts_of(strip(binary("elf/libversions.so"))).images[0].symbols.exports
    assert exports.versions == {"DEMO_1", "DEMO_2"}
    assert {asked: exports.defines(*asked) for asked in VERSION_ANSWERS} == VERSION_ANSWERS
    assert exports.defines("thread_variable")
    assert list(exports.starting_with("changed")) == ["changed"]


@pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="it needs x86-64 glibc"
)
@pytest.mark.parametrize("name", ["retired_first", "retired_later", "added", "hidden_function"])
def test_the_real_loader_binds_an_unversioned_import_as_we_say(project, name):
    importer = binary("elf/needs-unversioned.so").replace(b"placeholder_name", name.encode().ljust(16, b"\0"))
    (project / "libversions.so").write_bytes(binary("elf/libversions.so"))
    (project / "importer.so").write_bytes(importer)
    try:
        loads = bool(ctypes.CDLL(str(project / "importer.so")))
    except OSError as error:
        assert f"undefined symbol: {name}" in str(error)
        loads = False
    assert loads == exports_of("elf/libversions.so").defines(name)


def test_a_versioned_import_names_its_library():
    imports = set(image_of("elf/ext-versions.so").symbols.imports)
    assert imports >= {
        Import("changed", "libversions.so", "DEMO_1"),
        Import("unversioned"),
        Import("absent", weak=True),
    }


def test_a_filters_library_is_loaded_and_reexported():
    assert image_of("elf/libapi-filter.so").needs == (Need("libimpl.so", reexported=True), Need("libc.so.6"))
    assert image_of("elf/libapi-auxiliary.so").needs[0] == Need("libimpl.so", optional=True, reexported=True)


def test_names_that_are_no_utf8_still_match():
    library = binary("elf/libapi-new.so").replace(b"api_added", b"api_\xe9dded")
    importer = binary("elf/ext-api.so").replace(b"api_added", b"api_\xe9dded")
    (name,) = (symbol.name for symbol in facts_of(importer).images[0].symbols.imports if "\\" in symbol.name)
    exports = facts_of(library).images[0].symbols.exports
    assert exports.defines(name)
    assert name in exports.starting_with("api_")


# Mach-O


@pytest.mark.parametrize(
    ("name", "old", "added"),
    [
        ("ext-api.so", (LIBAPI, False), (LIBAPI, False)),
        ("ext-api-chained.so", (LIBAPI, False), (LIBAPI, False)),
        ("ext-api-classic.so", (LIBAPI, False), (LIBAPI, False)),
        ("ext-api-weak.so", (LIBAPI, False), (LIBAPI, True)),
        ("ext-api-weak-chained.so", (LIBAPI, False), (LIBAPI, True)),
        ("ext-api-weak-library.so", (LIBAPI, True), (LIBAPI, True)),
        ("ext-api-weak-definitions.so", (LIBAPI, False), ("", False)),
        ("ext-api-flat-namespace.so", ("", False), ("", False)),
        ("ext-api-unlinked.so", ("", False), ("", False)),
        ("ext-repeated-dylib-sdk14.so", (LIBAPI, False), (LIBAPI, False)),
    ],
)
def test_a_macho_import_names_where_dyld_looks(name, old, added):
    expected = set()
    for names, (library, weak) in ((OLD, old), (ADDED, added)):
        expected.update(Import(symbol, library, weak=weak) for symbol in names)
    assert api_imports(f"macho/{name}") == expected
    assert image_of(f"macho/{name}").flat_namespace == ("flat-namespace" in name)


def test_a_weak_definition_of_its_own_is_no_import():
    symbols = image_of("macho/ext-api-weak-definitions.so").symbols
    assert symbols.exports.defines("own_inline")
    assert "own_inline" not in [symbol.name for symbol in symbols.imports]


def test_a_plugin_imports_from_the_main_program():
    assert Import("host_value", MAIN_PROGRAM) in image_of("macho/plugin-of-program.so").symbols.imports


def test_macho_reexports():
    assert Need(LIBIMPL, reexported=True) in image_of("macho/libapi-umbrella.dylib").needs
    assert Need(LIBIMPL) in image_of("macho/libapi-forwarding.dylib").needs
    exports = exports_of("macho/libapi-forwarding.dylib")
    assert all(exports.defines(name) for name in OLD | ADDED)
    assert exports.forwarded("api_added") == (LIBIMPL, "impl_added")
    assert exports.forwarded("_ZN3api5addedEv") == (LIBIMPL, "_ZN3api5addedEv")
    assert exports.forwarded("api_first") is None


def test_the_flags_of_a_newer_load_command_count():
    data = binary("macho/libapi-forwarding.dylib")
    start = data.index(LIBIMPL.encode()) - 16
    newer = struct.pack("<5I", 28, 0x1A741800, 0, 0, 0x1 | 0x2) + b"libimpl.dylib\0"
    changed = data[:start] + newer + data[start + len(newer) :]
    assert facts_of(changed).images[0].needs[0] == Need("libimpl.dylib", optional=True, reexported=True)


@pytest.mark.parametrize(
    ("import_format", "layout", "ordinal_bits", "name_shift"),
    [(1, "<I", 8, 9), (2, "<I4x", 8, 9), (3, "<Q8x", 16, 32)],
)
def test_each_format_of_chained_imports(import_format, layout, ordinal_bits, name_shift):
    weak_bit = 1 << ordinal_bits
    rows = struct.pack(layout, 200 | weak_bit) + struct.pack(layout, weak_bit - 3 | 5 << name_shift)
    header = struct.pack("<8x5I", 28, 28 + len(rows), 2, import_format, 0)
    assert list(chained_binds(header + rows + b"_one\0_two\0")) == [
        (b"_one", 200, True),
        (b"_two", -3, False),
    ]


def test_bind_opcodes_with_operands():
    """The operands are chosen to look like opcodes, should one not be skipped."""
    stream = b"\x20\xc8\x01\x41_one\0\x60\x40\x71\x40\x80\xc0\x40\xc0\x40\x40\x40_unbound\0"
    stream += b"\xd0\x40\x3e\x40_two\0\xa0\x40\xb1\x00\x40_after_the_end\0\x90"
    bound = [(b"_one", 200, True), (b"_two", -2, False)]
    assert list(opcode_binds(stream, lazy=False)) == bound
    assert list(opcode_binds(stream, lazy=True)) == [*bound, (b"_after_the_end", -2, False)]


# PE


@pytest.mark.parametrize(("name", "weak"), [("ext-api-x86.pyd", False), ("ext-api-delayed.pyd", True)])
def test_pe_imports_by_name_and_ordinal(name, weak):
    names = ("api_first", "api_added", "?first@api@@YAHXZ", "?added@api@@YAHXZ", "#3", "#7")
    image = image_of(f"pe/{name}")
    imports = {symbol for symbol in image.symbols.imports if symbol.library == "api.dll"}
    assert imports == {Import(symbol, "api.dll", weak=weak) for symbol in names}
    assert sorted(image.c_imports) == ["PyLong_FromLong", "PyModule_Create2"]


@pytest.mark.parametrize(
    ("name", "ordinals"),
    [("api-old.dll", [1, 2, 3]), ("api-new.dll", [1, 2, 3, 4, 5, 7]), ("api-ordinals-only.dll", [3, 7])],
)
def test_pe_ordinals_have_gaps(name, ordinals):
    assert [number for number in range(10) if exports_of(f"pe/{name}").defines(f"#{number}")] == ordinals


def test_pe_forwarders():
    exports = exports_of("pe/api-forwarding.dll")
    assert exports.forwarded("api_added") == exports.forwarded("#4") == ("impl.dll", "api_added")
    assert exports.forwarded("?added@api@@YAHXZ") == ("impl.dll", "#5")
    assert exports.forwarded("#7") == ("impl.dll", "#7")
    assert exports.forwarded("api_first") is None
    assert exports.defines("api_added")
    assert not exports.defines("API_ADDED")


# Large tables


def test_a_large_table_keeps_a_fraction_of_its_names():
    names = [b"_ZN2at6native%dadd_kernel_%dERKNS_6TensorES3_RKN3c106ScalarE" % (n, n) for n in range(30_000)]
    tracemalloc.start()
    try:
        index = NameIndex.of([(list(names), None)])
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < sum(map(len, names)) // 2
    assert all(index.defines(name.decode()) for name in names)
    assert not any(index.defines(name.decode().replace("add", "dad")) for name in names)
    assert list(index.starting_with("_ZN2at")) == [name.decode() for name in names]


@pytest.mark.parametrize("name", ["elf/ext-versions.so", "macho/ext-api-classic.so", "pe/api-forwarding.dll"])
def test_a_string_table_may_be_read_in_windows(monkeypatch, name):
    whole = image_of(name).symbols
    monkeypatch.setattr(strings, "_WINDOW_SIZE", 40)
    monkeypatch.setattr(strings, "LONGEST_NAME", 30)
    windowed = image_of(name).symbols
    assert set(windowed.imports) == set(whole.imports)
    assert set(windowed.exports.starting_with("")) == set(whole.exports.starting_with(""))
