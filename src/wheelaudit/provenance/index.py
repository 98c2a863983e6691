"""Ask a package index what it has of a project. Messages name its host and nothing else of its address."""

import datetime
import hashlib
import urllib.parse
from collections.abc import Callable, Sequence

from wheelaudit.errors import AuditError, OverLimit
from wheelaudit.metadata.filenames import project_of
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.sources.model import HashedFile

try:
    import pypi_simple

    from wheelaudit.provenance import transfer
    from wheelaudit.provenance.project_page import parse_project_page
except ImportError:
    raise AuditError("asking an index needs an extra: pip install 'wheelaudit[index]'") from None

_PYPI_HOST = urllib.parse.urlsplit(pypi_simple.PYPI_SIMPLE_ENDPOINT).netloc


class Index:
    """A client of the Simple API at `url`, or at PyPI."""

    def __init__(self, url: str | None) -> None:
        address = _parse_address(url or pypi_simple.PYPI_SIMPLE_ENDPOINT)
        self.host = address.netloc.rpartition("@")[2]
        self._address = address._replace(netloc=self.host)
        user = urllib.parse.unquote_to_bytes(address.username or "")
        password = urllib.parse.unquote_to_bytes(address.password or "")
        self._login = (user, password) if user or password else None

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

        is_on_index = file.url.startswith(f"{self._address.scheme}://{self.host}/")
        try:
            transfer.get_file(file.url, self._login if is_on_index else None, consume_counted)
        except transfer.TransferError as error:
            raise AuditError(f"cannot download {file.name} from the index at {self.host}: {error}") from None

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


def _parse_address(url: str) -> urllib.parse.SplitResult:
    try:
        address = urllib.parse.urlsplit(url.strip())
        is_web_address = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_web_address = False
    # An "@" further on means that a "/", "?" or "#" in the password cut the host short.
    if not is_web_address or "@" in address.path + address.query + address.fragment:
        raise AuditError("--index-url must be an http or https address, with any password percent-encoded")
    if address.path.rstrip("/").endswith("/legacy"):
        raise AuditError(
            "--index-url takes the address that pip reads (.../simple/), not the one for uploads"
        )
    return address
