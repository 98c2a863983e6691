"""Whether PyPI can render a project's description."""

import io
from collections.abc import Iterator, Mapping

from wheelaudit.rules.core_metadata import CORRECT_METADATA
from wheelaudit.rules.faults import Fault

_LONGEST_RENDERED = 1_000_000  # docutils needs minutes for more.


def description_faults(fields: Mapping[str, str], member: str) -> Iterator[Fault]:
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
