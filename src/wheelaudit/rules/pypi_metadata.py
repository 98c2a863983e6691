"""What PyPI refuses in a file's metadata."""

import email.utils
import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.names import folder_of
from wheelaudit.policy import pypi
from wheelaudit.rules.core_metadata import CORRECT_METADATA
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule
from wheelaudit.sources.model import Contents
from wheelaudit.words import join_words, parse_version, suggestion

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

Fields = dict[str, Any]

_PLAIN_EMAIL = re.compile(
    r"[a-zA-Z0-9_+-]{1,30}(\.[a-zA-Z0-9_+-]{1,30})?"
    r"@([a-z0-9]{1,20}(-[a-z0-9]{1,20})?\.){1,3}(com|org|net|edu|gov|dev|app|info|[a-z]{2})"
)
_PLAIN_URL = re.compile(r"https?://[a-zA-Z0-9.-]*[a-zA-Z](/[\w.~/+-]*)?(\?[\w.=&+-]*)?(#[\w./-]*)?", re.ASCII)
_SCRIPT_NAME = re.compile(r"[\w.-]+")
_QUOTED_LIST = re.compile(r"\[(?P<items>'[\w/-]+'(?:, '[\w/-]+')+)\]")
_MOST_CLASSIFIERS_REPORTED = 20
_LONGEST_RENDERED = 1_000_000  # docutils needs minutes for more.
_FIRST_WITH_LICENSE_FILE = (2, 4)


@file_rule("pypi-metadata", "error")
def pypi_metadata(distribution: Distribution) -> Iterator[Fault]:
    """PyPI refuses the metadata.

    That covers local versions (`+cu128`), requirements given by URL, unknown classifiers, a description that
    is blank or does not render, absent licence files, invalid addresses, fields too new for the Metadata-Version,
    and malformed `entry_points.txt`. What twine refuses to send counts too. `License-File` below metadata 2.4 is
    a note, because twine drops the field.
    """
    contents = distribution.contents
    metadata = contents.info.metadata
    if not metadata:
        return
    fields: Fields = dict(metadata.fields)
    metadata_version = parse_version(fields.get("metadata_version", "")) or ()
    if metadata_version < _FIRST_WITH_LICENSE_FILE and "license_files" in fields:
        del fields["license_files"]
        yield Fault(
            message="License-File needs Metadata-Version 2.4, so twine drops it and other uploaders are refused",
            remedy="update the build back end",
            member=metadata.member,
            severity="note",
        )

    # twine validates the fields as they are written, and then PyPI those that it does not take for absent.
    stated = _stated(fields)
    messages = [f"the field {key} is unknown, repeated or malformed" for key in metadata.unparsed]
    messages += _invalid(fields)
    for find_faults in (_refused, _requirement_faults, _classifier_faults, _url_faults, _email_faults):
        messages += find_faults(stated)
    for message in messages:
        yield Fault(message=message, remedy=CORRECT_METADATA, member=metadata.member)
    yield from _description_faults(stated, metadata.member)
    yield from _absent_licences(stated, contents, folder_of(metadata.member))
    yield from _entry_point_faults(contents)


def _stated(fields: Fields) -> Fields:
    """PyPI drops a field whose only value is empty, or whose last value is UNKNOWN."""
    stated = {}
    for key, value in fields.items():
        values = [value] if isinstance(value, str) else value
        if isinstance(values, list) and values and (values == [""] or values[-1].strip() == "UNKNOWN"):
            continue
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
        yield from sorted(_validation_message(error) for error in group.exceptions)
    except (ValueError, LookupError, RecursionError) as error:
        yield f"its fields cannot be parsed: {error}"


def _validation_message(error: Exception) -> str:
    """packaging lists the allowed values of a field in another order on each run."""
    first_line = str(error).partition("\n")[0]
    return _QUOTED_LIST.sub(
        lambda found: join_words(sorted(found["items"].split(", ")), last="or"), first_line
    )


def _refused(fields: Fields) -> Iterator[str]:
    if "name" not in fields:
        yield "PyPI takes the Name UNKNOWN for no name"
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
            yield f"{url!r} is not a valid http or https address"


def _is_web_address(url: str) -> bool:
    """By the library and the settings that PyPI uses, which differ from urllib's reading in both directions."""
    if _PLAIN_URL.fullmatch(url):
        return True
    import rfc3986  # 40 ms, and most addresses are plainly valid.

    validator = rfc3986.validators.Validator().allow_schemes("http", "https").require_presence_of("scheme")
    validator.check_validity_of("scheme", "host", "port", "path", "query")
    try:
        validator.validate(rfc3986.uri_reference(url).normalize())
    except (rfc3986.exceptions.RFC3986Exception, ValueError):
        return False
    return True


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
    """Plain text always renders, and so does Markdown unless it is blank."""
    if "description" not in fields:
        return
    description = fields["description"]
    content_type = fields.get("description_content_type", "text/x-rst").lower()
    is_rst = content_type.startswith("text/x-rst")
    if not description.strip():
        if is_rst or content_type.startswith("text/markdown"):
            yield Fault(
                message="the description is blank, and PyPI refuses one that renders to nothing",
                remedy="write something in the README, or name none in the project's metadata",
                member=member,
            )
    elif is_rst and len(description) > _LONGEST_RENDERED:
        yield Fault(
            message=f"the description has over {_LONGEST_RENDERED:,} characters, so it was not rendered",
            remedy="shorten it, or try it with `twine check`",
            member=member,
            severity="warning",
        )
    elif is_rst and (complaint := _rst_complaint(description)):
        markup = "reStructuredText"
        if "description_content_type" not in fields:
            markup += " (the default with no Description-Content-Type)"
        message = f"the description does not render as {markup}: {complaint}"
        yield Fault(message=message, remedy=CORRECT_METADATA, member=member)


def _rst_complaint(description: str) -> str | None:
    from readme_renderer import rst  # 300 ms.

    complaints = io.StringIO()
    try:
        if rst.render(description, stream=complaints) is not None:
            return None
    except Exception as error:  # Whatever stops docutils here stops it on PyPI.
        return f"docutils fails with {type(error).__name__}"
    first_line = complaints.getvalue().partition("\n")[0]
    return first_line.replace("<string>:", "line ") or "docutils gives no reason"


def _absent_licences(fields: Fields, contents: Contents, metadata_folder: str) -> Iterator[Fault]:
    if "license_files" not in fields:
        return
    folder = f"{metadata_folder}/licenses" if contents.is_wheel else metadata_folder
    names = {member.name for member in contents.members}
    for path in fields["license_files"]:
        if f"{folder}/{path}" not in names:
            yield Fault(
                message="is named by License-File but absent",
                remedy="pack the file",
                member=f"{folder}/{path}",
                noun="file",
            )


def _entry_point_faults(contents: Contents) -> Iterator[Fault]:
    entry_points = contents.info.entry_points
    member = f"{contents.info.folder}/entry_points.txt"
    if entry_points.ini_error:
        yield Fault(
            message=f"entry_points.txt is malformed: {entry_points.ini_error}",
            remedy=CORRECT_METADATA,
            member=member,
        )
        return
    for entry in entry_points.entries:
        if entry.is_script and not _SCRIPT_NAME.fullmatch(entry.name):
            message = f"the script name {entry.name!r} may have only letters, digits, '_', '.' and '-'"
            yield Fault(message=message, remedy=CORRECT_METADATA, member=member)
