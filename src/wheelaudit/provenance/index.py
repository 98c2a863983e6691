"""Ask a package index what it has of a project. Messages name its host and nothing else of its address."""

import datetime
import hashlib
import urllib.parse
import warnings
from collections.abc import Sequence

from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.sizes import MIB
from wheelaudit.sources.model import HashedFile

try:
    import pypi_simple
    import requests
    from urllib3.util import Retry
except ImportError:
    raise AuditError("asking an index needs an extra: pip install 'wheelaudit[index]'") from None

_TIMEOUT = (10, 20)  # Seconds to connect, and between bytes.
_HEADERS = {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED, "Cache-Control": "max-age=0"}
_RETRY = Retry(
    2,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    respect_retry_after_header=False,
    raise_on_status=False,
)


class Index:
    def __init__(self, url: str | None) -> None:
        try:
            parts = urllib.parse.urlsplit((url or pypi_simple.PYPI_SIMPLE_ENDPOINT).strip())
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or "@" in parts.path + parts.query + parts.fragment:
            raise AuditError(
                "--index-url must be an http or https address, with any password percent-encoded"
            )
        if parts.path.rstrip("/").endswith("/legacy"):
            raise AuditError(
                "--index-url takes the address that pip reads (.../simple/), not the one for uploads"
            )
        self._host = parts.netloc.rpartition("@")[2]
        self._url = parts._replace(netloc=self._host).geturl()
        login = urllib.parse.unquote(parts.username or ""), urllib.parse.unquote(parts.password or "")
        self._login = (login[0].encode(), login[1].encode()) if any(login) else None

    def projects(self, files: Sequence[HashedFile]) -> dict[str, IndexProject]:
        names = filter(None, dict.fromkeys(project_of(file.name) for file in files))
        sizes = {file.name: file.size for file in files}
        try:
            return {name: self._project(name, sizes) for name in names}
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            cause = f"it answered HTTP {status}" + (": check the credentials" if status in (401, 403) else "")
        except requests.exceptions.SSLError:
            cause = "its TLS certificate is not trusted"
        except requests.exceptions.JSONDecodeError:
            cause = "its answer is not a project page"
        except requests.RequestException as error:
            cause = "it timed out" if "timed out" in str(error) else "the connection failed"
        except (ValueError, TypeError, RecursionError, pypi_simple.UnsupportedRepoVersionError):
            cause = "its answer is not a project page"
        raise AuditError(f"cannot use the index at {self._host}: {cause}")

    def _session(self, url: str) -> requests.Session:
        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        if self._login and urllib.parse.urlsplit(url)[:2] == urllib.parse.urlsplit(self._url)[:2]:
            session.auth = requests.auth.HTTPBasicAuth(*self._login)
        return session

    def _project(self, name: str, sizes: dict[str, int]) -> IndexProject:
        now = datetime.datetime.now(datetime.UTC)
        with pypi_simple.PyPISimple(self._url, session=self._session(self._url)) as client:
            response = client.s.get(client.get_project_url(name), timeout=_TIMEOUT, headers=_HEADERS)
        if response.status_code == 404:
            return IndexProject(name, False, now)
        response.raise_for_status()
        with warnings.catch_warnings(action="ignore"):  # Of a newer API version, or of odd markup.
            page = pypi_simple.ProjectPage.from_response(response, name)
        lists_files = any(package.version for package in page.packages)
        if not lists_files and (page.packages or b"<form" in response.content.lower()):
            raise ValueError  # A sign-in page must not read as a project with no files.
        files = tuple(self._file(package, sizes.get(package.filename)) for package in page.packages)
        return IndexProject(name, True, now, page.status.value if page.status else None, files)

    def _file(self, package: pypi_simple.DistributionPackage, local_size: int | None) -> IndexFile:
        sha256 = package.digests.get("sha256", "").lower()
        if not sha256 and local_size is not None:
            sha256 = self._download_digest(package.url, local_size)
        uploaded = package.upload_time
        if uploaded and not uploaded.tzinfo:
            uploaded = uploaded.replace(tzinfo=datetime.UTC)
        return IndexFile(package.filename, sha256, package.size, uploaded, package.is_yanked)

    def _download_digest(self, url: str, expected_size: int) -> str:
        """For an index whose pages give no SHA-256."""
        digest, size = hashlib.sha256(), 0
        with self._session(url) as session, session.get(url, stream=True, timeout=_TIMEOUT) as response:
            response.raise_for_status()
            for piece in response.iter_content(MIB):
                digest.update(piece)
                if (size := size + len(piece)) > expected_size:
                    return "unknown (the file is larger)"
        return digest.hexdigest()
