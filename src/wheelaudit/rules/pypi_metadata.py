"""What PyPI refuses in a file's metadata. Libraries that are slow to import load only for the fields that need them."""

import email.utils
import io
import re
import urllib.parse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.names import folder_of
from wheelaudit.policy import pypi
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule
from wheelaudit.words import join_words, parse_version, suggestion

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

Fields = dict[str, Any]

# Most addresses are plainly valid, and the validator takes a tenth of a small wheel's check to import.
_PLAIN_ADDRESS = re.compile(
    r"[a-zA-Z0-9_+-]{1,30}(\.[a-zA-Z0-9_+-]{1,30})?@([a-z0-9]{1,30}\.){1,3}(com|org|net|edu|io|ai)"
)
_FIX = "correct it in the project's metadata, and build again"
_LONGEST_RENDERED = 1_000_000  # docutils needs minutes for more.


@file_rule("pypi-metadata", "error")
def pypi_metadata(wheel: Distribution) -> Iterator[Fault]:
    """PyPI refuses the metadata.

    That covers local versions (`+cu128`), requirements given by URL, unknown classifiers, a description that
    does not render, absent licence files, invalid addresses, fields too new for the Metadata-Version, and
    malformed `entry_points.txt`. `License-File` below metadata 2.4 is a warning, because twine drops the field.
    """
    metadata = wheel.contents.info.metadata
    if not metadata:
        return
    fields = _stated(dict(metadata.fields))
    if (parse_version(fields.get("metadata_version", "")) or ()) < (2, 4) and fields.pop(
        "license_files", None
    ):
        message = "License-File needs Metadata-Version 2.4, so twine drops it and other uploaders are refused"
        yield Fault(message, "update the build back end", metadata.member, severity="warning")
    for key in metadata.unparsed:
        yield Fault(f"the field {key} is unknown, repeated or malformed", _FIX, metadata.member)
    for message in (*_invalid(fields), *_refused(fields), *_addresses(fields)):
        yield Fault(message, _FIX, metadata.member)
    yield from (fault._replace(member=metadata.member) for fault in _description_faults(fields))
    home = folder_of(metadata.member) + ("/licenses" if wheel.contents.is_wheel else "")
    names = {member.name for member in wheel.contents.members} if fields.get("license_files") else set()
    for path in fields.get("license_files", ()):
        if f"{home}/{path}" not in names:
            yield Fault(
                "are named by License-File but absent", "pack the file", f"{home}/{path}", noun="file"
            )
    for message in _entry_point_faults(wheel.contents.info.entry_points):
        yield Fault(message, _FIX, f"{wheel.contents.info.folder}/entry_points.txt")


def _stated(fields: Fields) -> Fields:
    """PyPI takes an empty value, or UNKNOWN, for no value."""
    for key, value in fields.items():
        if isinstance(value, list):
            fields[key] = [item for item in value if item not in ("", "UNKNOWN")]
    return {key: value for key, value in fields.items() if value and value != "UNKNOWN"}


def _invalid(fields: Fields) -> Iterator[str]:
    from packaging.metadata import Metadata

    if (version := fields.get("metadata_version")) not in pypi.METADATA_VERSIONS:
        yield f"PyPI does not take Metadata-Version {version}" if version else "it has no Metadata-Version"
        fields = fields | {"metadata_version": pypi.METADATA_VERSIONS[-1]}
    try:
        Metadata.from_raw(cast("RawMetadata", fields))
    except ExceptionGroup as group:
        yield from sorted(str(error).partition("\n")[0] for error in group.exceptions)
    except (ValueError, LookupError, RecursionError) as error:
        yield f"its fields cannot be parsed: {error}"


def _refused(fields: Fields) -> Iterator[str]:
    if (version := version_of(fields.get("version", ""))) and version.local:
        yield f"PyPI does not take the local version +{version.local}"
    if len(fields.get("summary", "")) > pypi.SUMMARY_LIMIT:
        yield f"Summary is longer than {pypi.SUMMARY_LIMIT} characters"
    if "license" in fields and "license_expression" in fields:
        yield "License and License-Expression cannot both be given"
    if "dynamic" in map(str.lower, fields.get("dynamic", ())):
        yield "Dynamic cannot name itself"
    for key in ("requires_dist", "provides_dist", "obsoletes_dist"):
        for line in fields.get(key, ()):
            if "@" in line.partition(";")[0]:
                yield f"PyPI does not take a requirement by URL: {line.partition('@')[0].strip()}"
            elif key != "requires_dist" and not _is_requirement(line):
                yield f"{line!r} is not a valid requirement"
    if fields.get("classifiers"):
        from trove_classifiers import classifiers, deprecated_classifiers

        for name in [name for name in fields["classifiers"] if name not in classifiers][:20]:
            if name in deprecated_classifiers:
                successor = join_words(deprecated_classifiers[name], last="or")
                yield f"the classifier {name!r} is deprecated" + (f": use {successor}" if successor else "")
            else:
                yield f"PyPI does not know the classifier {name!r}{suggestion(name[:200], classifiers)}"


def _is_requirement(line: str) -> bool:
    from packaging.requirements import Requirement

    try:
        Requirement(line)
    except (ValueError, RecursionError):
        return False
    return True


def _addresses(fields: Fields) -> Iterator[str]:
    labelled = fields.get("project_urls", {})
    for label in labelled:
        if not 0 < len(label) <= pypi.URL_LABEL_LIMIT:
            yield f"the Project-URL label {label!r} must have 1 to {pypi.URL_LABEL_LIMIT} characters"
    for url in (*labelled.values(), *(fields[key] for key in ("home_page", "download_url") if key in fields)):
        if not _is_web_address(url):
            yield f"{url!r} is not an http or https address"
    for key in ("author_email", "maintainer_email"):
        address = email.utils.parseaddr(fields.get(key, ""))[1]
        if address and not _PLAIN_ADDRESS.fullmatch(address):
            import email_validator

            try:
                email_validator.validate_email(address, check_deliverability=False)
            except email_validator.EmailNotValidError as error:
                yield f"{address!r} is not a valid e-mail address: {error}"


def _is_web_address(url: str) -> bool:
    try:
        parts = urllib.parse.urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and " " not in parts.netloc
            and parts.port != 0
        )
    except ValueError:
        return False


def _description_faults(fields: Fields) -> Iterator[Fault]:
    """Markdown and plain text always render."""
    description, content_type = fields.get("description", "").strip(), fields.get("description_content_type")
    if description in ("", "UNKNOWN") or not (content_type or "text/x-rst").lower().startswith("text/x-rst"):
        return
    if len(description) > _LONGEST_RENDERED:
        message = f"the description has over {_LONGEST_RENDERED:,} characters, so it was not rendered"
        yield Fault(message, "shorten it, or try it with `twine check`", severity="warning")
    elif (complaint := _rst_complaint(fields["description"])) is not None:
        hint = "" if content_type else " (the default with no Description-Content-Type)"
        yield Fault(f"the description does not render as reStructuredText{hint}: {complaint}", _FIX)


def _rst_complaint(description: str) -> str | None:
    from readme_renderer import rst

    complaints = io.StringIO()
    try:
        if rst.render(description, stream=complaints) is not None:
            return None
    except Exception as error:  # Whatever stops docutils here stops it on PyPI.
        return f"docutils fails with {type(error).__name__}"
    return complaints.getvalue().partition("\n")[0].replace("<string>:", "line ")


def _entry_point_faults(data: bytes) -> Iterator[str]:
    if not data:
        return
    import configparser

    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None)
    vars(parser)["optionxform"] = str  # Names are case-sensitive.
    try:
        parser.read_string(data.decode("utf-8"), "entry_points.txt")
    except (configparser.Error, UnicodeDecodeError, AttributeError) as error:
        yield f"entry_points.txt is malformed: {' '.join(str(error).split())[:200]}"
        return
    for section in ("console_scripts", "gui_scripts"):
        if not parser.has_section(section):
            continue
        for name in parser[section]:
            if not re.fullmatch(r"[\w.-]+", name):
                yield f"the script name {name!r} may have only letters, digits, '_', '.' and '-'"
