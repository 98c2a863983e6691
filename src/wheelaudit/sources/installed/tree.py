"""A tree of files in which every path is absolute and in POSIX form, on any host."""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from wheelaudit import limits
from wheelaudit.files import decode
from wheelaudit.sources.folder_source import FileEntry, file_entry

_MOST_LINK_HOPS = 40  # As in Linux.


# This runs for each file of an environment, so it uses strings rather than `Path`.
class Tree:
    """In an image, `/` is the image's own top, and no link leads out of it. Otherwise it is the file system's."""

    def __init__(self, root: str, is_image: bool) -> None:
        self.is_image = is_image
        self._root = root.rstrip("/\\")
        self._folders: dict[str, str] = {}

    @classmethod
    def around(cls, folder: Path) -> tuple["Tree", str]:
        """The file system that holds a folder, and the folder's path in it."""
        real = folder.resolve()
        return cls(real.anchor, is_image=False), "".join(f"/{part}" for part in real.parts[1:])

    def host_path(self, path: str) -> Path:
        """For showing: links on the way are not followed."""
        return Path(self._root + path or "/")

    def resolve(self, path: str) -> str:
        """The path without links, where the top is the empty string. Raises `OSError` if it leads nowhere."""
        ahead = list(reversed(path.split("/")))
        here = ""
        hops = 0
        while ahead:
            part = ahead.pop()
            if part in ("", "."):
                continue
            if part == "..":
                here = here.rpartition("/")[0]
                continue
            step = f"{here}/{part}"
            if not stat.S_ISLNK(self._lstat(step).st_mode):
                here = step
                continue
            hops += 1
            if hops > _MOST_LINK_HOPS:
                raise OSError(errno.ELOOP, "its links form a loop")
            target = os.path.splitdrive(os.readlink(self._root + step))[1].replace(os.sep, "/")  # noqa: PTH115
            if target.startswith("/"):
                here = ""
            ahead.extend(reversed(target.split("/")))
        return here

    def file(self, name: str, path: str) -> FileEntry:
        """The entry of the regular file at `path`. Raises `OSError` for anything else."""
        folder, _, base = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self.resolve(folder)
        real = f"{self._folders[folder]}/{base}"
        status = self._lstat(real)
        if stat.S_ISLNK(status.st_mode) or base == "..":
            real = self.resolve(real)
            status = self._lstat(real)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        return file_entry(name, self._root + real, status)

    def scan(self, folder: str) -> list[os.DirEntry[str]]:
        """What lies directly in a folder, by name. Raises `OSError`."""
        with os.scandir(f"{self._root}{self.resolve(folder)}/") as entries:
            return sorted(entries, key=lambda entry: entry.name)

    def names(self, folder: str) -> list[str]:
        """Nothing for a folder that is absent or cannot be listed."""
        try:
            return [entry.name for entry in self.scan(folder)]
        except OSError:
            return []

    def files_below(self, folder: str) -> Iterator[str]:
        """All but folders and bytecode caches, with no link followed. Raises `OSError`."""
        pending = [folder]
        while pending:
            current = pending.pop()
            for entry in self.scan(current):
                if not entry.is_dir(follow_symlinks=False):
                    yield f"{current}/{entry.name}"
                elif entry.name != "__pycache__":
                    pending.append(f"{current}/{entry.name}")

    def is_folder(self, path: str) -> bool:
        try:
            return stat.S_ISDIR(self._lstat(self.resolve(path) + "/").st_mode)
        except OSError:
            return False

    def is_file(self, path: str) -> bool:
        try:
            self.file(path, path)
        except OSError:
            return False
        return True

    def text(self, path: str) -> str:
        """A small file of settings. Nothing if it is absent or cannot be read."""
        try:
            with Path(self.file(path, path).path).open("rb") as file:
                return decode(file.read(limits.METADATA_SIZE.maximum)) or ""
        except OSError:
            return ""

    def _lstat(self, path: str) -> os.stat_result:
        try:
            return os.lstat(self._root + path)
        except ValueError:
            raise OSError(errno.EINVAL, "no file can have this name") from None


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")
