"""What PyPI refuses in a file's metadata."""

import email.utils
import io
import re
import urllib.parse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.names import folder_of
from wheelaudit.policy import pypi
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule
from wheelaudit.sources.model import Contents
from wheelaudit.words import join_words, parse_version, suggestion

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

Fields = dict[str, Any]

_PLAIN_EMAIL = re.compile(
    r"[a-zA-Z0-9_+-]{1,30}(\.[a-zA-Z0-9_+-]{1,30})?@([a-z0-9]{1,30}\.){1,3}(com|org|net|edu|io|ai)"
)
_SCRIPT_NAME = re.compile(r"[\w.-]+")
_FIX = "correct it in the project's metadata, and build again"
_LONGEST_RENDERED = 1_000_000  # docutils needs minutes for more.
_MOST_CLASSIFIERS_REPORTED = 20
_FIRST_WITH_LICENSE_FILE = (2, 4)


@file_rule("pypi-metadata", "error")
def pypi_metadata(distribution: Distribution) -> Iterator[Fault]:
    """PyPI refuses the metadata.

    That covers local versions (`+cu128`), requirements given by URL, unknown classifiers, a description that
    does not render, absent licence files, invalid addresses, fields too new for the Metadata-Version, and
    malformed `entry_points.txt`. `License-File` below metadata 2.4 is a warning, because twine drops the field.
    """
    contents = distribution.contents
    metadata = contents.info.metadata
    if not metadata:
        return
    fields = _stated(dict(metadata.fields))
    metadata_version = parse_version(fields.get("metadata_version", "")) or ()
    if metadata_version < _FIRST_WITH_LICENSE_FILE and "license_files" in fields:
        del fields["license_files"]
        yield Fault(
            message="License-File needs Metadata-Version 2.4, so twine drops it and other uploaders are refused",
            remedy="update the build back end",
            member=metadata.member,
            severity="warning",
        )
    for key in metadata.unparsed:
        message = f"the field {key} is unknown, repeated or malformed"
        yield Fault(message=message, remedy=_FIX, member=metadata.member)
    for find_faults in (
        _invalid,
        _refused,
        _requirement_faults,
        _classifier_faults,
        _url_faults,
        _email_faults,
    ):
        for message in find_faults(fields):
            yield Fault(message=message, remedy=_FIX, member=metadata.member)
    yield from _description_faults(fields, metadata.member)
    yield from _absent_licences(fields, contents, folder_of(metadata.member))
    yield from _entry_point_faults(contents)


def _stated(fields: Fields) -> Fields:
    """PyPI takes an empty value, or UNKNOWN, for no value."""
    stated = {}
    for key, value in fields.items():
        if isinstance(value, list):
            value = [item for item in value if item not in ("", "UNKNOWN")]
        if value and value != "UNKNOWN":
            stated[key] = value
    return stated


def _invalid(fields: Fields) -> Iterator[str]:
    from packaging.metadata import Metadata  # 30 ms, which `verify` is spared.

    version = fields.get("metadata_version")
    if version not in pypi.METADATA_VERSIONS:
        yield f"PyPI does not take Metadata-Version {version}" if version else "it has no Metadata-Version"
        fields = fields | {"metadata_version": pypi.METADATA_VERSIONS[-1]}
    try:
        Metadata.from_raw(cast("RawMetadata", fields))
    except ExceptionGroup as group:
        yield from sorted(_first_line(str(error)) for error in group.exceptions)
    except (ValueError, LookupError, RecursionError) as error:
        yield f"its fields cannot be parsed: {error}"


def _refused(fields: Fields) -> Iterator[str]:
    version = version_of(fields.get("version", ""))
    if version and version.local:
        yield f"PyPI does not take the local version +{version.local}"
    if len(fields.get("summary", "")) > pypi.SUMMARY_LIMIT:
        yield f"Summary is longer than {pypi.SUMMARY_LIMIT} characters"
    if "license" in fields and "license_expression" in fields:
        yield "License and License-Expression cannot both be given"
    if "dynamic" in map(str.lower, fields.get("dynamic", ())):
        yield "Dynamic cannot name itself"


def _requirement_faults(fields: Fields) -> Iterator[str]:
    for key in ("requires_dist", "provides_dist", "obsoletes_dist"):
        for line in fields.get(key, ()):
            requirement = parse_requirement(line)
            if requirement and requirement.url:
                yield f"PyPI does not take a requirement by URL: {line.partition('@')[0].strip()}"
            elif not requirement and key != "requires_dist":  # packaging has judged those.
                yield f"{line!r} is not a valid requirement"


def _classifier_faults(fields: Fields) -> Iterator[str]:
    if "classifiers" not in fields:
        return
    from trove_classifiers import classifiers, deprecated_classifiers  # 3 ms.

    refused = [name for name in fields["classifiers"] if name not in classifiers]
    for name in refused[:_MOST_CLASSIFIERS_REPORTED]:
        if name not in deprecated_classifiers:
            yield f"PyPI does not know the classifier {name!r}{suggestion(name[:200], classifiers)}"
        elif successors := deprecated_classifiers[name]:
            yield f"the classifier {name!r} is deprecated: use {join_words(successors, last='or')}"
        else:
            yield f"the classifier {name!r} is deprecated"


def _url_faults(fields: Fields) -> Iterator[str]:
    labelled = fields.get("project_urls", {})
    for label in labelled:
        if not 0 < len(label) <= pypi.URL_LABEL_LIMIT:
            yield f"the Project-URL label {label!r} must have 1 to {pypi.URL_LABEL_LIMIT} characters"
    unlabelled = [fields[key] for key in ("home_page", "download_url") if key in fields]
    for url in (*labelled.values(), *unlabelled):
        if not _is_web_address(url):
            yield f"{url!r} is not an http or https address"


def _is_web_address(url: str) -> bool:
    try:
        parts = urllib.parse.urlsplit(url)
        has_host = bool(parts.hostname) and " " not in parts.netloc
        return parts.scheme in ("http", "https") and has_host and parts.port != 0
    except ValueError:
        return False


def _email_faults(fields: Fields) -> Iterator[str]:
    for key in ("author_email", "maintainer_email"):
        _, address = email.utils.parseaddr(fields.get(key, ""))
        if not address or _PLAIN_EMAIL.fullmatch(address):
            continue
        import email_validator  # 90 ms, and most addresses are plainly valid.

        try:
            email_validator.validate_email(address, check_deliverability=False)
        except email_validator.EmailNotValidError as error:
            yield f"{address!r} is not a valid e-mail address: {error}"


def _description_faults(fields: Fields, member: str) -> Iterator[Fault]:
    """Markdown and plain text always render."""
    description = fields.get("description", "")
    content_type = fields.get("description_content_type", "text/x-rst")
    if description.strip() in ("", "UNKNOWN") or not content_type.lower().startswith("text/x-rst"):
        return
    if len(description.strip()) > _LONGEST_RENDERED:
        yield Fault(
            message=f"the description has over {_LONGEST_RENDERED:,} characters, so it was not rendered",
            remedy="shorten it, or try it with `twine check`",
            member=member,
            severity="warning",
        )
        return
    complaint = _rst_complaint(description)
    if complaint is not None:
        hint = (
            "" if "description_content_type" in fields else " (the default with no Description-Content-Type)"
        )
        message = f"the description does not render as reStructuredText{hint}: {complaint}"
        yield Fault(message=message, remedy=_FIX, member=member)


def _rst_complaint(description: str) -> str | None:
    from readme_renderer import rst  # 300 ms.

    complaints = io.StringIO()
    try:
        if rst.render(description, stream=complaints) is not None:
            return None
    except Exception as error:  # Whatever stops docutils here stops it on PyPI.
        return f"docutils fails with {type(error).__name__}"
    return _first_line(complaints.getvalue()).replace("<string>:", "line ")


def _absent_licences(fields: Fields, contents: Contents, metadata_folder: str) -> Iterator[Fault]:
    if "license_files" not in fields:
        return
    folder = f"{metadata_folder}/licenses" if contents.is_wheel else metadata_folder
    names = {member.name for member in contents.members}
    for path in fields["license_files"]:
        if f"{folder}/{path}" not in names:
            yield Fault(
                message="is named by License-File but absent",
                plural="are named by License-File but absent",
                remedy="pack the file",
                member=f"{folder}/{path}",
                noun="file",
            )


def _entry_point_faults(contents: Contents) -> Iterator[Fault]:
    entry_points = contents.info.entry_points
    member = f"{contents.info.folder}/entry_points.txt"
    if entry_points.ini_error:
        yield Fault(
            message=f"entry_points.txt is malformed: {entry_points.ini_error}", remedy=_FIX, member=member
        )
        return
    for entry in entry_points.entries:
        if entry.is_script and not _SCRIPT_NAME.fullmatch(entry.name):
            message = f"the script name {entry.name!r} may have only letters, digits, '_', '.' and '-'"
            yield Fault(message=message, remedy=_FIX, member=member)


def _first_line(text: str) -> str:
    return text.partition("\n")[0]
