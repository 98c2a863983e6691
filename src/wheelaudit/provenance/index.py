"""Ask a package index what it has of a project. Messages name its host and nothing else of its address."""

import datetime
import functools
import hashlib
import urllib.parse
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

from wheelaudit.config.installers import IndexSettings
from wheelaudit.errors import AuditError, OverLimit, reason_of
from wheelaudit.metadata.filenames import project_of
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.sources.model import HashedFile
from wheelaudit.words import MIB, join_words

try:
    import pypi_simple

    from wheelaudit.provenance import transfer
    from wheelaudit.provenance.project_page import parse_project_page
except ImportError:
    raise AuditError("asking an index needs an extra: pip install 'wheelaudit[index]'") from None

_PYPI_HOST = urllib.parse.urlsplit(pypi_simple.PYPI_SIMPLE_ENDPOINT).netloc


class Index:
    """A client of the Simple API at `url`, or at PyPI."""

    def __init__(self, url: str | None, origin: str = "--index-url") -> None:
        address = _parse_address(url or pypi_simple.PYPI_SIMPLE_ENDPOINT, origin)
        self.host = address.netloc.rpartition("@")[2]
        self._address = address._replace(netloc=self.host)
        user = urllib.parse.unquote_to_bytes(address.username or "")
        password = urllib.parse.unquote_to_bytes(address.password or "")
        self._login = None
        if user or password:
            self._login = transfer.with_netrc_password((user, password), self._address.geturl())

    def project(self, name: str) -> IndexProject:
        """What the page of the project with this canonical name says."""
        url = self._address._replace(path=f"{self._address.path.rstrip('/')}/{name}/").geturl()
        absent = IndexProject(
            name,
            exists=False,
            read_at=datetime.datetime.now(datetime.UTC),
            on_pypi=self.host.lower() in (_PYPI_HOST, f"test.{_PYPI_HOST}"),
        )
        try:
            answer = transfer.get_page(url, self._login, accept=pypi_simple.ACCEPT_JSON_PREFERRED)
        except transfer.TransferError as error:
            raise AuditError(f"cannot use the index at {self.host}: {error}") from None
        if answer is None:
            return absent
        page = parse_project_page(name, answer.body, answer.url)
        if page is None:
            raise AuditError(
                f"cannot use the index at {self.host}: its answer for {name} is not a project page"
            )
        return absent._replace(exists=True, status=page.status, files=page.files)

    def projects(self, files: Sequence[HashedFile]) -> dict[str, IndexProject]:
        """The projects of these files. Where the index has one of their names, its SHA-256 is known."""
        local_sizes = {file.name: file.size for file in files}
        projects = {}
        for name in filter(None, dict.fromkeys(project_of(file.name) for file in files)):
            project = self.project(name)
            served = tuple(self._with_sha256(file, local_sizes.get(file.name)) for file in project.files)
            projects[name] = project._replace(files=served)
        return projects

    def download(self, file: IndexFile, consume: Callable[[bytes], object], most: int) -> None:
        """Hand the file's pieces to `consume`. Raises OverLimit rather than take more than `most` bytes."""
        received = 0

        def consume_counted(piece: bytes) -> None:
            nonlocal received
            received += len(piece)
            if received > most:
                raise OverLimit(f"it has more than {most:,} bytes")
            consume(piece)

        try:
            transfer.get_file(file.url, self._login if self.serves(file) else None, consume_counted)
        except transfer.TransferError as error:
            raise AuditError(f"cannot download {file.name} from the index at {self.host}: {error}") from None

    def serves(self, file: IndexFile) -> bool:
        return file.url.startswith(f"{self._address.scheme}://{self.host}/")

    def _with_sha256(self, file: IndexFile, local_size: int | None) -> IndexFile:
        """Where a page gives none, only the file itself can be compared with its local namesake."""
        if file.sha256 or local_size is None:
            return file
        digest = hashlib.sha256()
        try:
            self.download(file, digest.update, most=local_size)
        except OverLimit:
            return file._replace(digests={"sha256": "unknown (the file is larger)"})
        return file._replace(digests={"sha256": digest.hexdigest()})


class Indexes:
    """Those that the user's installers ask. The first that has a project is the only one to hear its name."""

    def __init__(self, settings: IndexSettings) -> None:
        self.settings = settings
        self._listed_by: dict[str, Index] = {}  # By the address of each file.

    @functools.cached_property
    def _indexes(self) -> list[Index]:
        return [Index(*address) for address in self.settings.addresses]

    @property
    def hosts(self) -> str:
        return join_words(dict.fromkeys(index.host for index in self._indexes), last="or")

    def project(self, name: str) -> IndexProject:
        for index in self._indexes:
            project = index.project(name)
            if project.exists:
                self._listed_by |= {file.url: index for file in project.files}
                break
        return project

    def download(self, file: IndexFile, consume: Callable[[bytes], object], most: int) -> None:
        """As `Index.download`. Only uv, and never a page, may lead to a file on this machine."""
        if file.url in self._listed_by:
            self._listed_by[file.url].download(file, consume, most)
        elif file.url.startswith("file:"):
            _copy(file, consume)
        else:
            index = next((index for index in self._indexes if index.serves(file)), self._indexes[-1])
            index.download(file, consume, most)


def _copy(file: IndexFile, consume: Callable[[bytes], object]) -> None:
    path = Path(urllib.request.url2pathname(urllib.parse.urlsplit(file.url).path))
    try:
        with path.open("rb") as stream:
            while piece := stream.read(MIB):
                consume(piece)
    except OSError as error:
        raise AuditError(f"cannot copy {path}: {reason_of(error)}") from None


def _parse_address(url: str, origin: str) -> urllib.parse.SplitResult:
    try:
        address = urllib.parse.urlsplit(url.strip())
        is_web_address = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_web_address = False
    # An "@" further on means that a "/", "?" or "#" in the password cut the host short.
    if not is_web_address or "@" in address.path + address.query + address.fragment:
        raise AuditError(f"{origin} must be an http or https address, with any password percent-encoded")
    if address.path.rstrip("/").endswith("/legacy"):
        raise AuditError(f"{origin} takes the address that pip reads (.../simple/), not the one for uploads")
    return address
