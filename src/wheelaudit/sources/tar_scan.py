"""Read an sdist into its contents: the list of its members, and its PKG-INFO."""

from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.metadata.model import DistInfo
from wheelaudit.problems import Problem
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.metadata_files import MetadataFiles
from wheelaudit.sources.model import Contents, Member
from wheelaudit.sources.pool import Pool
from wheelaudit.sources.tar_source import TarEntry, TarSource

_COMPRESSION_RATIO = 4  # A guess, by which to order the jobs.


class TarScan:
    def __init__(self, file: InputFile, pool: Pool) -> None:
        self._file = file
        self._source = TarSource(file, pool.advance)
        self._entries: list[TarEntry] = []
        self._failure: Problem | None = None
        pool.expect(file.size)
        pool.submit(self._list, cost=file.size * _COMPRESSION_RATIO, holds_gil=True)

    def finish(self) -> Contents:
        path = self._file.path
        contents = Contents(
            kind="sdist",
            name=path.name,
            path=path,
            parts=split_file_name(path.name),
            opened=self._failure is None,
            archive=self._file.finish(),
        )
        if self._failure:
            return contents._replace(problems=(self._failure,))

        if pkg_info := self._source.pkg_info:
            files = MetadataFiles(self._source, [pkg_info])
            info = DistInfo(metadata=files.metadata(pkg_info.name))
            contents = contents._replace(info=info, problems=tuple(files.problems))
        return contents._replace(
            members=tuple(_member(entry) for entry in self._entries if not entry.is_folder),
            folders=tuple(f"{entry.name}/" for entry in self._entries if entry.is_folder),
            irregularities=frozenset(self._source.irregularities),
        )

    def _list(self) -> None:
        try:
            self._entries = self._source.list_members()
        except (Malformed, OverLimit) as error:
            self._failure = Problem.of(error, "bytes")


def _member(entry: TarEntry) -> Member:
    return Member(
        name=entry.name,
        size=entry.size,
        stored_size=entry.stored_size,
        kind="special" if entry.is_device else "",
        link=entry.link,
        executable=entry.executable,
    )
