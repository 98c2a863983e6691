"""What a software bill of materials says of a wheel's components and files: CycloneDX and SPDX 2, as JSON."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from wheelaudit.errors import Malformed, one_line

_ALGORITHMS = ("md5", "sha1", "sha256", "sha384", "sha512")
_NOT_STATED = ("NOASSERTION", "NONE")

_Object = dict[str, Any]


class Component(NamedTuple):
    name: str  # For a file, its path.
    version: str = ""
    license: str = ""
    digests: tuple[tuple[str, str], ...] = ()  # hashlib's name, and the digest in lower-case hex.


def parse_sbom(name: str, data: bytes) -> list[Component]:
    """Empty for a format that is not known. A field of the wrong type counts as absent."""
    if not name.lower().endswith(".json"):
        return []
    try:
        document = json.loads(data)
    except ValueError as error:
        raise Malformed(f"it is not JSON: {one_line(error)}") from None
    except RecursionError:
        raise Malformed("it is nested too deeply") from None
    if not isinstance(document, dict):
        return []
    if document.get("bomFormat") == "CycloneDX":
        _require_lists(document, "components")
        return list(_cyclonedx_components(document))
    if "spdxVersion" in document:
        _require_lists(document, "packages", "files")
        return [_spdx_component(each) for key in ("packages", "files") for each in _objects(document, key)]
    return []


def _require_lists(document: _Object, *keys: str) -> None:
    for key in keys:
        if not isinstance(document.get(key, []), list):
            raise Malformed(f"its `{key}` is not a list")


def _cyclonedx_components(document: _Object) -> Iterator[Component]:
    waiting = _objects(document, "components")
    while waiting:
        component = waiting.pop()
        waiting += _objects(component, "components")
        licenses = [
            _text(choice, "expression") or _text(choice.get("license"), "id", "name")
            for choice in _objects(component, "licenses")
        ]
        yield Component(
            name=_text(component, "name"),
            version=_text(component, "version"),
            license=" AND ".join(filter(None, licenses)),
            digests=_digests(_objects(component, "hashes"), "alg", "content"),
        )


def _spdx_component(entry: _Object) -> Component:
    return Component(
        name=_text(entry, "fileName", "name"),
        version=_text(entry, "versionInfo"),
        license=_text(entry, "licenseConcluded", "licenseDeclared"),
        digests=_digests(_objects(entry, "checksums"), "algorithm", "checksumValue"),
    )


def _digests(entries: list[_Object], algorithm_key: str, value_key: str) -> tuple[tuple[str, str], ...]:
    digests = []
    for entry in entries:
        algorithm = _text(entry, algorithm_key).lower().replace("-", "")
        if algorithm in _ALGORITHMS and (value := _text(entry, value_key)):
            digests.append((algorithm, value.lower()))
    return tuple(digests)


def _objects(parent: _Object, key: str) -> list[_Object]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _text(parent: object, *keys: str) -> str:
    """The first of these fields that states something."""
    for key in keys:
        value = parent.get(key) if isinstance(parent, dict) else None
        if isinstance(value, str) and value and value not in _NOT_STATED:
            return value
    return ""
