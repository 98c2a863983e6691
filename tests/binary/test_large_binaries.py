"""However a binary has to be read, its facts are the same: streamed, or without sections."""

import gc
import random
import tracemalloc
import zipfile

import pefile
import pytest

from support import gpu
from support.damage import flipped, without_section_headers
from support.wheels import binary, make_wheel
from wheelaudit.binary.pe.file import PeFile
from wheelaudit.binary.view import BytesView
from wheelaudit.sources.passes import IN_MEMORY_SIZE
from wheelaudit.sources.reading import scan_distributions

ELF, PE = binary("elf/x86_64-plain.so"), binary("pe/x64-plain.dll")
FILLER = random.Random(0).randbytes(1 << 16) * 48
CUDA = gpu.fatbin("sm_80", "compute_90", compression="lz4") + gpu.fatbin("sm_90a", compression="zstd")
BUNDLE = gpu.offload_bundle("gfx942", "gfx1100")
ROCM = gpu.hip_fatbin(BUNDLE, *(gpu.compressed_bundle(BUNDLE, version=version) for version in (1, 2, 3)))


@pytest.fixture
def read(project):
    def facts_of(data, compression=zipfile.ZIP_STORED):
        (dist,) = scan_distributions([make_wheel(project, {"demo/lib": data}, compression=compression)])
        assert dist.errors == ()
        return dist.members[0].binary

    return facts_of


@pytest.mark.parametrize(
    "name",
    [
        "elf/x86_64-glibcxx3.4.30.so",
        "elf/x86_64-fast-math.so",
        "elf/ppc64-plain.so",
        "cuda/sm90-rdc.so",
        "macho/ext-universal2.so",
        "macho/x86_64-signed.dylib",
        "pe/ext-abi3.pyd",
        "pe/delay-loads-optional.dll",
    ],
)
def test_a_streamed_binary_has_the_facts_of_a_small_one(read, name):
    assert len(binary(name)) < IN_MEMORY_SIZE < len(FILLER)
    facts = read(binary(name))
    assert facts.images
    assert read(binary(name) + FILLER, zipfile.ZIP_DEFLATED) == facts


def test_a_changed_page_is_found_in_a_streamed_binary(read):
    changed = flipped(binary("macho/ext-arm64.so"), 5000, 1)
    assert "page " in read(changed).images[0].signature_fault
    assert read(changed + FILLER) == read(changed)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("host", [ELF, PE], ids=["elf", "pe"])
@pytest.mark.parametrize(
    ("section", "code"), [(".nv_fatbin", CUDA), (".hip_fatbin", ROCM)], ids=["cuda", "rocm"]
)
def test_device_code_far_from_both_ends_is_read(read, host, section, code, compression):
    expected = read(gpu.with_section(host, section, code)).device_code
    assert len(expected[0].containers) > 1
    assert read(gpu.with_section(host + FILLER, section, code) + FILLER, compression).device_code == expected


@pytest.mark.parametrize("filler", [b"", FILLER], ids=["small", "streamed"])
@pytest.mark.parametrize(
    "name",
    [
        "elf/x86_64-glibc2.34.so",
        "elf/x86_64-glibcxx3.4.30.so",
        "elf/ext-abi3-3.10.so",
        "elf/top-runpath.so",
        "elf/i686-plain.so",
        "elf/s390x-plain.so",
        "cuda/gap.so",
        "cuda/suffixes.so",
    ],
)
def test_an_elf_file_needs_no_section_headers(read, name, filler):
    expected, found = read(binary(name)), read(without_section_headers(binary(name)) + filler)
    assert expected.images[0].needs
    assert expected.images[0].version_needs
    assert (found.images, found.device_code) == (expected.images, expected.device_code)


def test_rocm_code_needs_no_section_headers(read):
    library = gpu.with_section(gpu.padded(ELF, 4096), ".hip_fatbin", ROCM)
    (code,) = read(without_section_headers(library)).device_code
    assert [container.targets for container in code.containers] == [{"gfx942", "gfx1100"}] * 4


@pytest.mark.parametrize("name", ["pe/x86-plain.dll", "pe/x64-program.exe", "pe/arm64-plain.dll"])
def test_pe_headers_are_as_pefile_reads_them(name):
    """pefile does not document its structures, so a new version may break this."""
    expected, found = pefile.PE(data=binary(name), fast_load=True), PeFile(BytesView(binary(name)))
    assert found.header.__pack__() == expected.FILE_HEADER.__pack__()
    assert found.optional_header.__pack__() == expected.OPTIONAL_HEADER.__pack__()
    assert [each.offset for each in found.sections] == [each.PointerToRawData for each in expected.sections]
    imports = expected.OPTIONAL_HEADER.DATA_DIRECTORY[1]
    assert found.directory("IMPORT") == (imports.VirtualAddress, imports.Size)


@pytest.mark.parametrize("host", [ELF, PE], ids=["ELF", "PE"])
@pytest.mark.parametrize("size", [IN_MEMORY_SIZE // 2, len(FILLER)])
def test_buffers_are_freed_without_a_garbage_collection(read, host, size):
    data = host + FILLER[:size]
    read(data)  # Imports the reader.
    gc.disable()
    tracemalloc.start()
    try:
        read(data)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < size // 2
