"""Holds JSON documents to the published schemas."""

import json

from jsonschema import Draft202012Validator

from support.samples import ROOT


def schema(name):
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8"))


def json_objects(node):
    """Every object in a JSON document."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from json_objects(child)


def closed_schema(kind):
    """The schema of one kind of report, refusing any key that it does not describe."""
    definitions = schema("report")["$defs"]
    for table in list(json_objects(definitions)):
        if "properties" in table:
            table["additionalProperties"] = False
    return {"$ref": f"#/$defs/{kind}", "$defs": definitions}


def schema_faults(document, against):
    errors = Draft202012Validator(against).iter_errors(document)
    return [f"{error.json_path}: {error.message}" for error in errors]
