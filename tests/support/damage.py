"""Patches for compiled fixtures and archives."""

import gzip
import struct
import tarfile

from .wheels import core_metadata

PT_LOAD, PT_GNU_STACK = 1, 0x6474E551


def patched(data, offset, layout, *values):
    changed = bytearray(data)
    struct.pack_into(layout, changed, offset, *values)
    return bytes(changed)


def flipped(data, offset, mask=0xFF):
    return patched(data, offset, "B", data[offset] ^ mask)


def renamed(data, old, new):
    """Change a name in a binary's string tables. The new one must not be longer."""
    assert old.encode() + b"\0" in data
    assert len(new) <= len(old)
    return data.replace(old.encode() + b"\0", new.encode().ljust(len(old) + 1, b"\0"))


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def program_header(elf, kind):
    """The offset of the last program header of this kind, in a 64-bit little-endian file."""
    start, size, count = struct.unpack_from("<Q14x2H", elf, 32)
    offsets = range(start, start + size * count, size)
    return max(at for at in offsets if struct.unpack_from("<I", elf, at) == (kind,))


def without_section_headers(elf):
    """As `sstrip` leaves a file, in either word size."""
    table_at, width, counts_at = (40, 8, 60) if elf[4] == 2 else (32, 4, 48)
    return patched(patched(elf, table_at, f"{width}x"), counts_at, "4x")


def with_last_section_repeated(elf, times):
    """For what `with_section` returns, which ends in its section table."""
    (count,) = struct.unpack_from("<H", elf, 60)
    return patched(elf, 60, "<H", count + times) + elf[-64:] * times


def pe_section_table(pe):
    """Its offset and its number of rows."""
    (signature_at,) = struct.unpack_from("<I", pe, 60)
    count, optional_size = struct.unpack_from("<H12xH", pe, signature_at + 6)
    return signature_at + 24 + optional_size, count


def tar_entry(name, data=b"", kind=tarfile.REGTYPE, size=None):
    """One header with its data, with no extended header added."""
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, len(data) if size is None else size
    return entry.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)


def pax_header(data, kind=tarfile.XHDTYPE):
    return tar_entry("pax", data, kind)


def pax_record(key, value):
    body = f" {key}={value}\n".encode()
    return b"%08d%b" % (len(body) + 8, body)


def sdist_with(folder, blocks):
    """A valid sdist, with raw tar blocks after its PKG-INFO."""
    path = folder / "demo-1.0.tar.gz"
    pkg_info = tar_entry("demo-1.0/PKG-INFO", core_metadata("demo", "1.0").encode())
    path.write_bytes(gzip.compress(pkg_info + blocks + bytes(1024), 1))
    return path
