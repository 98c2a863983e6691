"""Read a project's page of the Simple API, and tell it from whatever else a server may answer."""

import dataclasses
import datetime
import hashlib
import json
import re
import urllib.parse
import warnings
from html.parser import HTMLParser
from typing import Any, NamedTuple

import pypi_simple
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelaudit.metadata.filenames import project_of, split_file_name, version_of
from wheelaudit.names import base_name
from wheelaudit.provenance.model import IndexFile

# How index servers and plain web servers head the list of a project's files.
_HEADING = re.compile(
    r"(?:.*\s)?(?:links for|index of|listing for) (?:\S*/)?(?P<name>[\w.-]+)/?", re.IGNORECASE
)
_SKELETON_TAGS = {"html", "head", "meta", "title", "body", "h1", "br", "hr", "pre", "ul"}
_LONGEST_HEADING = 500
_FILE_KEYS = ("filename", "url", "hashes", "requires-python", "yanked", "size", "upload-time")
# A SHAKE digest has no fixed length.
_ALGORITHMS = {name for name in hashlib.algorithms_guaranteed if not name.startswith("shake")}


class ProjectPage(NamedTuple):
    status: str | None
    files: tuple[IndexFile, ...]


def parse_project_page(project: str, body: bytes, url: str) -> ProjectPage | None:
    """None if it is not this project's page. The form is told from the content, since proxies mislabel it."""
    text = body.decode("utf-8-sig", "replace")
    is_json = text.lstrip().startswith("{")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of a newer API version, or of odd markup.
            page, status = _from_json(json.loads(text), url) if is_json else _from_html(project, text, url)
    except Exception:  # Errors of three parsers come through, and each means the same.
        return None
    if canonicalize_name(page.project) != project:
        return None
    packages = page.packages if is_json else [_named_by_url(package, project) for package in page.packages]
    files = tuple(_index_file(package, project) for package in packages)
    if not any(file.version for file in files):
        # The index's front page and other projects' pages have the same meta tags, but they link somewhere.
        is_marked_empty = (page.repository_version or status) and not files
        if not (is_json or is_marked_empty or _is_empty_listing(text, project)):
            return None
        files = ()  # Whatever it links to, such as the parent folder, is no file of the project.
    return ProjectPage(status, files)


def _from_json(data: Any, url: str) -> tuple[pypi_simple.ProjectPage, str | None]:
    """pypi-simple refuses a page for any field that it does not like, so it sees only those that are used."""
    used = {
        "name": data["name"],
        "meta": {"api-version": data["meta"]["api-version"]},
        "files": [
            {key: file[key] for key in _FILE_KEYS if file.get(key) is not None} for file in data["files"]
        ],
    }
    marker = data.get("project-status")
    status = marker.get("status") if isinstance(marker, dict) else None
    return pypi_simple.ProjectPage.from_json_data(used, url), status if isinstance(status, str) else None


def _from_html(project: str, html: str, url: str) -> tuple[pypi_simple.ProjectPage, str | None]:
    """`ProjectPage.from_html` refuses a status that it does not know."""
    page = pypi_simple.RepositoryPage.from_html(html, url)
    packages = [pypi_simple.DistributionPackage.from_link(link, project) for link in page.links]
    status = next(iter(page.pypi_meta.get("project-status", ())), None)
    return pypi_simple.ProjectPage(project, packages, page.repository_version, last_serial=None), status


def _named_by_url(package: pypi_simple.DistributionPackage, project: str) -> pypi_simple.DistributionPackage:
    """As pip does, since a web server's own listing shortens the text of its links."""
    name = urllib.parse.unquote(base_name(package.url.partition("?")[0]))
    return dataclasses.replace(package, filename=name) if project_of(name) == project else package


def _index_file(package: pypi_simple.DistributionPackage, project: str) -> IndexFile:
    uploaded = package.upload_time
    if uploaded and not uploaded.tzinfo:
        uploaded = uploaded.replace(tzinfo=datetime.UTC)
    digests = {algorithm.lower(): digest.lower() for algorithm, digest in package.digests.items()}
    return IndexFile(
        name=package.filename,
        url=package.url,
        version=_version(package, project),
        digests={name: digest for name, digest in digests.items() if digest and name in _ALGORITHMS},
        size=package.size,
        uploaded=uploaded,
        yanked=package.is_yanked,
        requires_python=package.requires_python or "",
    )


def _version(package: pypi_simple.DistributionPackage, project: str) -> Version | None:
    parts = split_file_name(package.filename)
    if parts and project_of(package.filename) == project:
        return version_of(parts.version)
    # pypi-simple also knows eggs, installers and the other forms of old releases.
    if canonicalize_name(package.project or "") == project:
        return version_of(package.version or "")
    return None


class _Outline(HTMLParser):
    """The tags and the texts of a page."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.texts: list[str] = []
        self.redirects = False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        if (dict(attrs).get("http-equiv") or "").lower() == "refresh":
            self.redirects = True

    def handle_data(self, data: str) -> None:
        if text := data.strip():
            self.texts.append(text[:_LONGEST_HEADING])


def _is_empty_listing(html: str, project: str) -> bool:
    """A page with no files must be headed as the project's listing, or be a bare skeleton that says nothing else."""
    outline = _Outline(html)
    for text in outline.texts:
        heading = _HEADING.fullmatch(text)
        if heading and canonicalize_name(heading["name"]) == project:
            return True
    if outline.redirects or not outline.tags or not outline.tags <= _SKELETON_TAGS:
        return False
    return all(canonicalize_name(text) in (project, "simple index") for text in outline.texts)
