"""A member as a source lists it, and the ways to read it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from wheelaudit import limits
from wheelaudit.binary.view import View
from wheelaudit.errors import Malformed

# Is told how many stored bytes were just read. It raises if the run has been stopped.
Advance = Callable[[int], None]


@dataclass(slots=True)
class Entry:
    """A member as its source lists it. Each source adds what it needs in order to find the bytes."""

    name: str
    size: int
    stored_size: int
    executable: bool
    crc: int | None

    @property
    def is_plain_file(self) -> bool:
        """Whether any part of it can be read without inflating what comes before."""
        return False


EntryT = TypeVar("EntryT", bound=Entry)
EntryT_contra = TypeVar("EntryT_contra", bound=Entry, contravariant=True)


class Overlap(Malformed):
    """A member that runs into the next. It is left unread, or one stream could be inflated many times."""


class LargeMember(View, Protocol):
    """A member that is too large to hold. What `pieces` has passed can be read again, in any order."""

    def pieces(self) -> Iterator[bytes]: ...


class Reader(Protocol[EntryT_contra]):
    """One job's access to a source. Bytes that cannot be had raise `Malformed`."""

    def fingerprint(self, entry: EntryT_contra) -> Hashable:
        """Equal only for members that would be read to the same bytes. Nothing is inflated for it."""
        ...

    def read(self, entry: EntryT_contra) -> bytes: ...

    def open_large(self, entry: EntryT_contra) -> AbstractContextManager[LargeMember]: ...


def enforce_path_limits(names: Iterable[str]) -> None:
    """Every folder above a member is named at some point, which costs its depth times the length of its path."""
    folder_bytes = 0
    for folder in {name.replace("\\", "/").rpartition("/")[0] for name in names}:
        depth = folder.count("/") + 1
        limits.PATH_DEPTH.enforce(depth)
        folder_bytes += len(folder) * depth // 2
    limits.FOLDER_NAMES_SIZE.enforce(folder_bytes)


class Plan(NamedTuple):
    """What is wanted of one source's members, besides what is found out about all."""

    algorithms: Mapping[str, str] = {}  # By name, where RECORD uses another than SHA-256.
    device_code: bool = True
    instructions: bool = True  # Whether all host code is searched for the instructions of newer CPUs.


def ignore_progress(amount: int) -> None:
    """For reading that does not count as progress."""
