"""Finding files, reading text as people save it, and writing output atomically."""

import contextlib
import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NoReturn

from wheelaudit import limits
from wheelaudit.errors import AuditError, OverLimit, reason_of
from wheelaudit.words import natural_key

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(data: bytes) -> str | None:
    """Text with plain line ends, from UTF-8, UTF-16, UTF-32 or a Windows code page. None if it is no text."""
    from charset_normalizer import from_bytes  # 15 ms, which a run that reads no text file is spared.

    readings = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    # The best comes first. But it is ranked by language, which can put "ZoÃ«" in cp1252 above "Zoë" in UTF-8.
    match = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if match is None:
        return None
    # Files joined with `cat` keep a byte order mark at each joint.
    return str(match).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_limited(path: Path) -> bytes:
    """A settings file, listing or attestation, within the stated size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.TEXT_INPUT_SIZE.maximum + 1)
        limits.TEXT_INPUT_SIZE.enforce(len(data))
    except OSError as error:
        raise AuditError(f"cannot read {path}: {reason_of(error)}") from None
    except OverLimit as error:
        raise AuditError(f"cannot read {path}: {error}") from None
    return data


def read_text(path: Path) -> str:
    text = decode(read_limited(path))
    if text is None:
        raise AuditError(f"cannot read {path}: it is not text")
    return text


def is_same_file(first: Path, second: Path) -> bool:
    """As the file system sees it, even of files that are yet to be written."""
    with contextlib.suppress(OSError):
        return first.samefile(second)
    first_real, second_real = os.path.realpath(first), os.path.realpath(second)
    if first_real == second_real:
        return True
    return _folded(first_real) == _folded(second_real) and _ignores_case(Path(first_real))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _ignores_case(path: Path) -> bool:
    """Told by whether the nearest folder above it also answers to its name in the other case."""
    for folder in path.parents:
        if folder.name != folder.name.swapcase() and folder.exists():
            twin = folder.with_name(folder.name.swapcase())
            return twin.exists() and twin.samefile(folder)
    return os.name == "nt"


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
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise AuditError(f"cannot write {path}: {reason_of(error)}") from None


def walk(folder: str, on_error: Callable[[OSError], object]) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk` in a fixed order. No link is followed, so none can loop."""
    for parent, subfolders, names in os.walk(folder, onerror=on_error):
        subfolders.sort(key=natural_key)
        yield parent, subfolders, sorted(names, key=natural_key)


def _raise(error: OSError) -> NoReturn:
    raise error


def files_below(
    folder: Path, leaves_out: Callable[[str], bool], on_error: Callable[[OSError], object] = _raise
) -> Iterator[Path]:
    """At any depth. `leaves_out` is asked with the name of each file and subfolder."""
    for parent, subfolders, names in walk(os.fspath(folder), on_error):
        subfolders[:] = [name for name in subfolders if not leaves_out(name)]
        yield from (Path(parent, name) for name in names if not leaves_out(name))
