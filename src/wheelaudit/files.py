"""Reading text as people save it, and writing output atomically."""

import codecs
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from wheelaudit import limits
from wheelaudit.errors import AuditError, OverLimit, reason_of

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Text with plain line ends, from UTF-8, UTF-16, UTF-32 or a Windows code page."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and 0 in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252" if encoding == "utf-8-sig" else encoding, "replace")
    # Files joined with `cat` keep a mark at each joint.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.TEXT_INPUT_SIZE.maximum + 1)
        limits.TEXT_INPUT_SIZE.enforce(len(data))
    except OSError as error:
        raise AuditError(f"cannot read {path}: {reason_of(error)}") from None
    except OverLimit as error:
        raise AuditError(f"cannot read {path}: {error}") from None
    return decode(data)


def write_atomically(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without an exception."""
    try:
        if path.exists() and not path.is_file():  # A device or pipe must not be replaced.
            with path.open("wb") as device:
                yield device
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".wheelaudit-{os.urandom(6).hex()}.part")
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise AuditError(f"cannot write {path}: {reason_of(error)}") from None
