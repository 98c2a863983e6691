"""Metadata that is wrong whatever the index."""

from collections.abc import Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.metadata.dist_info import Metadata, import_names
from wheelaudit.metadata.requirements import marker_environments, parse_requirement
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule

CORRECT_METADATA = "correct it in the project's metadata, and build again"
_LONGEST_QUOTED = 200


@file_rule("metadata-invalid", "error")
def metadata_invalid(distribution: Distribution) -> Iterator[Fault]:
    """pip refuses the file's metadata or its suffix, from any index.

    That covers a Requires-Dist that cannot be parsed or whose marker cannot be evaluated, even behind an extra;
    white space after the Name; and `.WHL`. A name in both Import-Name and Import-Namespace is an error by
    PEP 794. Where `pypi-metadata` is off, an invalid Requires-Python is a warning here, because pip only ignores it.
    """
    if distribution.contents.is_wheel and not distribution.name.endswith(".whl"):
        yield Fault(message="pip takes it for a wheel only if .whl is in lower case", remedy="rename it")
    metadata = distribution.contents.info.metadata
    if not metadata:
        return
    for message in _pip_refusals(metadata):
        yield Fault(message=message, remedy=CORRECT_METADATA, member=metadata.member)
    yield from _ambiguous_import_names(metadata)
    if not distribution.settings.enables("pypi-metadata"):
        yield from _ignored_requires_python(metadata)


def _pip_refusals(metadata: Metadata) -> Iterator[str]:
    name = metadata.fields["name"]
    if name != name.strip():
        yield f"pip refuses the Name {name!r}, which has white space around it"
    for line in metadata.fields.get("requires_dist", ()):
        requirement = parse_requirement(line.strip())
        if not requirement:
            yield f"pip refuses the Requires-Dist {line[:_LONGEST_QUOTED]!r}: {_syntax_error(line.strip())}"
        elif not _can_evaluate_marker(requirement):
            yield f"pip cannot evaluate the marker of the Requires-Dist {line[:_LONGEST_QUOTED]!r}"


def _syntax_error(line: str) -> str:
    try:
        Requirement(line)
    except ValueError as error:
        return str(error).partition("\n")[0][:_LONGEST_QUOTED]
    except RecursionError:
        pass
    return "it is nested too deeply"


def _can_evaluate_marker(requirement: Requirement) -> bool:
    """Every comparison in a marker is evaluated, whatever the others give, so any one machine tells."""
    if not requirement.marker:
        return True
    environment = marker_environments(Python(NEWEST_KNOWN), parse_platform("any"))[0]
    try:
        requirement.marker.evaluate(environment | {"extra": ""})
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError):
        return False
    return True


def _ambiguous_import_names(metadata: Metadata) -> Iterator[Fault]:
    exclusive = import_names(metadata.fields.get("import_names", []))
    shared = import_names(metadata.fields.get("import_namespaces", []))
    if both := exclusive & shared:
        yield Fault(
            message=f"both Import-Name and Import-Namespace list {NAMES}",
            remedy="list a name under import-namespaces if other projects share it, or else under import-names",
            member=metadata.member,
            names=tuple(both),
        )


def _ignored_requires_python(metadata: Metadata) -> Iterator[Fault]:
    requires_python = metadata.fields.get("requires_python", "")
    try:
        SpecifierSet(requires_python)
    except InvalidSpecifier:
        quoted = repr(requires_python[:_LONGEST_QUOTED])
        yield Fault(
            message=f"Requires-Python {quoted} is invalid, so pip ignores it and installs on any Python",
            remedy=CORRECT_METADATA,
            member=metadata.member,
            severity="warning",
        )
