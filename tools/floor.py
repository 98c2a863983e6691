"""The least that a check must do: inflate, CRC and SHA-256 every member, and SHA-256 each file.

Streamed, largest first, on all cores. Of a folder, each file is hashed. Usage: python tools/floor.py PATH...
"""

import hashlib
import os
import struct
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zlib_ng import zlib_ng

STEP, BATCH = 128 << 10, 4 << 20


def hash_file(path):
    with path.open("rb") as file:
        hashlib.file_digest(file, "sha256")


def read_members(path, entries):
    with path.open("rb") as file:
        for entry in entries:
            file.seek(entry.header_offset + 26)
            file.seek(sum(struct.unpack("<2H", file.read(4))), os.SEEK_CUR)
            inflater, digest, crc = zlib_ng.decompressobj(-15), hashlib.sha256(), 0
            for left in range(entry.compress_size, 0, -STEP):
                piece = file.read(min(left, STEP))
                if entry.compress_type:
                    piece = inflater.decompress(piece)
                digest.update(piece)
                crc = zlib_ng.crc32(piece, crc)
            if crc != entry.CRC:
                raise ValueError(f"bad CRC in {entry.filename}")


def hash_files(paths):
    for path in paths:
        hash_file(path)


def jobs_for_folder(folder):
    """A job for each folder's small files, and one for each large file."""
    for parent, _, names in os.walk(folder):
        paths = [Path(parent, name) for name in names]
        sizes = {path: path.stat().st_size for path in paths if not path.is_symlink()}
        small = [path for path, size in sizes.items() if size < BATCH]
        yield sum(sizes[path] for path in small), hash_files, (small,)
        yield from ((size, hash_file, (path,)) for path, size in sizes.items() if size >= BATCH)


def jobs_for(path):
    if path.is_dir():
        yield from jobs_for_folder(path)
        return
    yield path.stat().st_size // 4, hash_file, (path,)
    batch, size = [], 0
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if entry.file_size >= BATCH:
                yield entry.file_size, read_members, (path, [entry])
                continue
            batch.append(entry)
            if (size := size + entry.file_size) >= BATCH:
                yield size, read_members, (path, batch)
                batch, size = [], 0
    yield size, read_members, (path, batch)


if __name__ == "__main__":
    jobs = sorted((job for name in sys.argv[1:] for job in jobs_for(Path(name))), key=lambda job: -job[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for future in [pool.submit(function, *arguments) for _, function, arguments in jobs]:
            future.result()
