"""What the readers say about thread storage, CPUs, NumPy, load commands, and which files are binaries."""

import struct

import pytest

from support.damage import patched, without_section_headers
from support.sections import with_section
from support.symbol_tools import facts_of
from support.wheels import binary, make_wheel
from wheelaudit.binary.elf.cpu import EvexScreen
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.formats import format_of, needs_first_pass
from wheelaudit.binary.view import BytesView
from wheelaudit.errors import Malformed
from wheelaudit.words import MIB

CPUS = ("x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64")
PT_LOAD, PT_DYNAMIC = 1, 2


def image_of(name):
    return facts_of(binary(name)).images[0]


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((f"{cpu}-tls-static-2048.so", 2048) for cpu in CPUS),
        ("x86_64-tls-static-64.so", 64),
        ("x86_64-tls-dynamic-2048.so", 0),
        ("x86_64-tls-foreign.so", 0),
        ("x86_64-plain.so", 0),
    ],
)
def test_static_tls_is_the_librarys_own_initial_exec_block(name, size):
    assert image_of(f"elf/{name}").static_tls == size


@pytest.mark.parametrize("strip", [bytes, without_section_headers])
@pytest.mark.parametrize(
    ("name", "level", "dispatches"),
    [
        ("x86_64-plain.so", 1, False),
        ("x86_64-used-v3.so", 3, False),
        ("x86_64-avx512.so", 4, False),
        ("x86_64-used-v3-cpuid.so", 3, True),
        ("x86_64-used-v3-cpuinfo.so", 3, True),
        ("x86_64-used-v3-ifunc.so", 3, True),
    ],
)
def test_used_level_and_dispatch(name, level, dispatches, strip):
    (image,) = facts_of(strip(binary(f"elf/{name}"))).images
    assert (image.x86_level, image.x86_level_used, image.dispatches_by_cpu) == (1, level, dispatches)


def test_avx512_is_found_however_the_streamed_pieces_fall():
    data = binary("elf/x86_64-avx512.so")
    elf = ElfFile(BytesView(data))
    expected = EvexScreen().candidates(elf)
    assert len(expected) == 3  # A load, an addition and a store.
    for size in (1, 2, 3, 5, 7):
        screen = EvexScreen()
        screen.feed(data[:1024])
        for start in range(1024, len(data), size):
            screen.feed(data[start : start + size])
        elf.view = BytesView(b"")  # So that nothing can be read again.
        assert screen.candidates(elf) == expected


def test_the_bytes_of_cpuid_inside_another_instruction_are_no_dispatch():
    data = binary("elf/x86_64-used-v3-cpuid.so")
    end = data.index(b"\x0f\xa2") + 2
    call = b"\xe8\x0f\xa2".rjust(18, b"\x90")
    assert not facts_of(data[: end - len(call)] + call + data[end:]).images[0].dispatches_by_cpu


@pytest.mark.parametrize(
    ("name", "major"),
    [
        ("elf/ext-numpy1.so", 1),
        ("macho/ext-numpy1.so", 1),
        ("pe/ext-numpy1.pyd", 1),
        ("elf/ext-numpy2.so", 2),
        ("elf/ext-pybind11-2.11.so", None),
        ("elf/ext-rust-numpy.so", None),
        ("elf/ext-cython-without-import-array.so", None),
        ("elf/ext-api.so", None),
    ],
)
def test_numpy_major(name, major):
    assert facts_of(binary(name)).images[0].numpy.major == major


@pytest.mark.parametrize(
    ("name", "is_old"), [("pybind11-2.11", True), ("pybind11-2.12", False), ("numpy1", False)]
)
def test_old_pybind11_is_a_fact_of_its_own(name, is_old):
    assert facts_of(binary(f"elf/ext-{name}.so")).images[0].numpy.old_pybind11 == is_old


def test_only_extension_modules_have_a_numpy_major():
    assert facts_of(binary("elf/ext-numpy1.so").replace(b"PyInit_", b"MyInit_")).images[0].numpy.major is None


def test_a_numpy_sign_may_straddle_two_pieces_of_a_large_section():
    constants = bytes(MIB - 10) + b"numpy._core._multiarray_umath\0"
    assert (
        facts_of(with_section(binary("elf/ext-numpy1.so"), ".rodata", constants)).images[0].numpy.major == 2
    )


@pytest.mark.parametrize(
    ("name", "repeated", "sdk"),
    [
        ("ext-repeated-rpath-sdk14.so", [("repeated-rpath", "@loader_path")], (14, 0)),
        ("ext-repeated-dylib-sdk26.so", [("repeated-library", "@rpath/libapi.dylib")], (26, 0)),
        ("ext-api-classic.so", [], (14, 0)),
    ],
)
def test_repeated_load_commands_are_kept_apart(name, repeated, sdk):
    image = image_of(f"macho/{name}")
    assert (list(image.command_faults), image.sdk) == (repeated, sdk)
    assert image.rpath == ("@loader_path",)
    assert len(image.needs) == len(set(image.needs))


def test_an_interpreter_does_not_make_a_library_a_program():
    assert b"ld-linux" in binary("elf/x86_64-with-interpreter.so")
    assert not image_of("elf/x86_64-with-interpreter.so").is_program
    assert image_of("elf/x86_64-program-dynamic").is_program


def with_dynamic_section_past_its_segment(elf, zero_filled):
    """Shorten the segment that holds the dynamic section, as patchelf has done to programs."""
    table, count = struct.unpack_from("<Q16xH", elf, 32)
    headers = {at: struct.unpack_from("<I12xQ8xQ", elf, at) for at in range(table, table + 56 * count, 56)}
    (dynamic,) = (address for kind, address, _ in headers.values() if kind == PT_DYNAMIC)
    for at, (kind, address, size) in headers.items():
        if kind == PT_LOAD and address <= dynamic < address + size:
            return patched(elf, at + 32, "<2Q", dynamic - address, size if zero_filled else dynamic - address)
    raise AssertionError("no segment holds the dynamic section")


def test_a_table_may_lie_in_the_rest_of_a_segments_last_page(check, project):
    whole = binary("elf/x86_64-program-dynamic")
    program = with_dynamic_section_past_its_segment(whole, zero_filled=False)
    assert facts_of(program).images == facts_of(whole).images
    path = make_wheel(project, {"demo/tool": program}, tag="py3-none-manylinux_2_17_x86_64")
    assert not check(path).findings("binary-unreadable")
    with pytest.raises(Malformed, match="none of its segments"):
        facts_of(with_dynamic_section_past_its_segment(whole, zero_filled=True))


def test_a_dll_with_only_ordinals_is_a_binary(check, project):
    run = check(make_wheel(project, {"demo/api.dll": binary("pe/api-ordinals-only.dll")}))
    assert run.only("native-in-pure-wheel")["members"] == ["demo/api.dll"]


def test_webassembly_is_a_binary_only_under_a_librarys_name():
    module = binary("wasm/ext-emscripten.so")
    assert format_of(module, "demo/demo.cpython-312-wasm32-emscripten.so") == "wasm"
    assert format_of(module, "demo/static/pyodide.asm.wasm") is None
    (image,) = facts_of(module).images
    assert (image.format, image.arch, image.needs) == ("wasm", "wasm32", ())
    assert image.symbols.exports.defines("PyInit_demo")
    assert not image.symbols.exports.defines("PyModule_Create2")
    with pytest.raises(Malformed, match="cut short"):
        facts_of(module[:-1])


@pytest.mark.parametrize("cpu", ["x86_64", "i686", "s390x"])
def test_only_an_elf_file_without_sections_needs_the_first_pass(cpu):
    library = binary(f"elf/{cpu}-plain.so")
    assert needs_first_pass(without_section_headers(library)[:64])
    assert not needs_first_pass(library[:64])
    assert not needs_first_pass(b"MZ" + bytes(62))
