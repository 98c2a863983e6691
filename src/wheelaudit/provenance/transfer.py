"""HTTP requests that end: with retries, a deadline, and failures put in words that repeat no address."""

import contextlib
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any, Generic, NamedTuple, TypeVar

import requests
import urllib3

from wheelaudit.words import KIB, MIB

_TIMEOUT = (10, 20)  # Seconds to connect, and between bytes.
_DEADLINE = 60  # Seconds for a whole page, and for each `_LEAST_PROGRESS` of a file.
_LEAST_PROGRESS = MIB
_LARGEST_PAGE = 128 * MIB
_PIECE_SIZE = 64 * KIB
_RETRY = urllib3.Retry(
    total=2,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    retry_after_max=20,  # Both waits together end before the deadline.
    raise_on_status=False,
)

Login = tuple[bytes, bytes]
T = TypeVar("T")


class TransferError(Exception):
    """Its text says why, and is safe to show."""


class Page(NamedTuple):
    url: str  # After redirects.
    body: bytes


def with_netrc_password(login: Login, url: str) -> Login:
    """A user who is named with no password may have one in netrc."""
    user, password = login
    stored = None if password else requests.utils.get_netrc_auth(url)
    return (user, stored[1].encode()) if stored and stored[0].encode() == user else login


def get_page(url: str, login: Login | None, accept: str) -> Page | None:
    """None for HTTP 404."""

    def read() -> Page | None:
        headers = {"Accept": accept, "Cache-Control": "max-age=0"}
        with _get(url, login, headers) as response:
            if response.status_code == requests.codes.not_found:
                return None
            _require_content(response)
            body = bytearray()
            for piece in response.iter_content(_PIECE_SIZE):
                body += piece
                if len(body) > _LARGEST_PAGE:
                    raise TransferError("its answer is too large for a project page")
            return Page(response.url, bytes(body))

    request = _Request(read)
    if not request.ends_within(_DEADLINE):
        raise TransferError(f"it timed out: the page took more than {_DEADLINE} s")
    return request.result()


def get_file(url: str, login: Login | None, consume: Callable[[bytes], object]) -> None:
    """Hand the file's pieces to `consume`, on another thread. An exception from there ends the transfer."""
    received = 0

    def read() -> None:
        nonlocal received
        # Some servers label a .tar.gz as gzip-encoded, and decoding that would change its digest.
        headers = {"Accept-Encoding": "identity"}
        if received:
            headers["Range"] = f"bytes={received}-"
        with _get(url, login, headers) as response:
            is_resumed = received and response.status_code == requests.codes.partial_content
            if not is_resumed:
                _require_content(response)
            position = received if is_resumed else 0
            for piece in response.raw.stream(_PIECE_SIZE, decode_content=False):
                new = piece[received - position :]
                position += len(piece)
                consume(new)
                received += len(new)

    request = _Request(read)
    received_before = 0
    while not request.ends_within(_DEADLINE):
        if received - received_before < _LEAST_PROGRESS:
            raise TransferError(f"it timed out: less than 1 MiB came in {_DEADLINE} s")
        received_before = received
    request.result()


class _Request(Generic[T]):
    """Runs on a thread that can be left behind: a socket's timeout starts afresh with each byte that drips in."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._outcome: futures.Future[T] = futures.Future()
        threading.Thread(target=self._run, args=(read,), daemon=True).start()

    def _run(self, read: Callable[[], T]) -> None:
        try:
            self._outcome.set_result(_again_if_cut(read))
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            self._outcome.set_exception(TransferError(_cause(error)))
        except Exception as error:
            self._outcome.set_exception(error)

    def ends_within(self, seconds: float) -> bool:
        return bool(futures.wait([self._outcome], seconds).done)

    def result(self) -> T:
        return self._outcome.result()


def _again_if_cut(read: Callable[[], T]) -> T:
    """urllib3 retries a request by itself, but not an answer that breaks off after its headers."""
    retry = _RETRY
    while True:
        try:
            return read()
        except (urllib3.exceptions.ProtocolError, requests.exceptions.ChunkedEncodingError):
            retry = retry.increment()
            retry.sleep()


class _Adapter(requests.adapters.HTTPAdapter):
    """Trusts the system's certificates and SSL_CERT_FILE, besides the bundle that requests adds."""

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, (
            {**pool, "ssl_context": ssl.create_default_context()} if host["scheme"] == "https" else pool
        )


@contextlib.contextmanager
def _get(url: str, login: Login | None, headers: dict[str, str]) -> Iterator[requests.Response]:
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(max_retries=_RETRY))
        auth = requests.auth.HTTPBasicAuth(*login) if login else None
        with session.get(url, headers=headers, auth=auth, stream=True, timeout=_TIMEOUT) as response:
            yield response


def _require_content(response: requests.Response) -> None:
    status = response.status_code
    if status in (requests.codes.unauthorized, requests.codes.forbidden):
        raise TransferError(f"it answered HTTP {status}: check the credentials")
    if status not in (requests.codes.ok, requests.codes.non_authoritative_info):
        raise TransferError(f"it answered HTTP {status}")


def _cause(error: Exception) -> str:
    """The libraries' own messages may repeat a token from the address."""
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate is not trusted"
    if isinstance(error, requests.TooManyRedirects):
        return "it redirects without end"
    if isinstance(error, ValueError):
        return "it leads to an address that is not a valid http or https one"
    return "it timed out" if "timed out" in str(error) else "the connection failed"
