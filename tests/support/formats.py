"""Releases that fill every part of a report, and readers for the formats."""

import base64
import hashlib
import json
import re
import shutil
from html.parser import HTMLParser

from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt

from support.wheels import FIXTURES, binary, make_wheel

ROOT = FIXTURES.parent
GOOD, BROKEN = FIXTURES / "dist", FIXTURES / "broken"
LINUX_WHEEL = "samplelib-1.0.0-py3-none-manylinux_2_24_x86_64.whl"
OLD_LINUX = "py3-none-manylinux_2_17_x86_64"
WAIVER = """
[[tool.wheelaudit.waive]]
rule = "symbol-version-too-new"
reason = "needs a newer distribution"
"""

# Texts that mean something to Markdown, GitHub, a terminal or a CI runner.
HOSTILE = [
    "a|b|c",
    "a\\|b",
    "`tick` ``two`` `",
    "`" * 100 + "<b>x",
    "**bold** _it_ ~~gone~~",
    "[link](https://example.invalid) ![image](x.png)",
    "https://example.invalid www.example.invalid me@example.invalid",
    "<img src=x> </details></table> <!-- &lt;",
    "@octocat #1 GH-1 :tada: $x^2$ <",
    "one\n\n# two\r::error::three",
    "::error::forged",
    "  ::stop-commands::x",
    "##[error]x ##vso[task.complete] ##teamcity[x]",
    "\x1b[2J\x1b]0;title\x07\x9b1m\u202e\u2028",
    "%0A::error::x {0} \\[a\\](1)",
]


def too_new_wheel(folder, members=("demo/lib.so",), **options):
    """Each member is a library that breaks the tag's promise."""
    library = binary("elf/x86_64-glibc2.34.so")
    return make_wheel(folder, dict.fromkeys(members, library), tag=OLD_LINUX, **options)


def warning_wheel(folder):
    return make_wheel(folder, {"demo/lib.dll": binary("pe/needs-msvcp140.dll")}, tag="py3-none-win_amd64")


def hostile_wheel(folder, text):
    """The text is at the start of a member's name, and in messages by way of the metadata."""
    line = " ".join(text.split())
    return too_new_wheel(folder, [f"{text}.so"], metadata=[f"Classifier: {line}", f"Requires-Python: {line}"])


def attest(wheel, kind, appended=b""):
    """An unsigned attestation beside the wheel. With `appended`, it names other bytes."""
    digest = hashlib.sha256(wheel.read_bytes() + appended).hexdigest()
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": wheel.name, "digest": {"sha256": digest}}],
        "predicateType": "https://slsa.dev/provenance/v1",
    }
    attestation = {
        "version": 1,
        "verification_material": {"certificate": "AAAA", "transparency_entries": [{}]},
        "envelope": {
            "statement": base64.b64encode(json.dumps(statement).encode()).decode(),
            "signature": "AAAA",
        },
    }
    path = wheel.with_name(f"{wheel.name}.{kind}.attestation")
    path.write_text(json.dumps(attestation))
    return path


def full_check(project):
    """The arguments of a failing check with a waiver, targets, a baseline, artifacts and an attestation."""
    target = '[[tool.wheelaudit.target]]\npython = "3.12"\nplatform = "manylinux_2_28_x86_64"\ngpu = "h100"\n'
    (project / "pyproject.toml").write_text(WAIVER + target)
    shutil.copytree(BROKEN, project / "dist")
    shutil.copytree(BROKEN, project / "artifacts" / "linux")
    attest(project / "dist" / LINUX_WHEEL, "slsa")
    return "check", "dist", "--baseline", GOOD, "--artifacts", "artifacts"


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


def code_blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def runner_commands(log):
    """The lines of a log that a CI runner would obey."""
    return [line for line in log.splitlines() if re.search(r"^\s*::|##(vso|teamcity)?\[", line)]


class Rendered(HTMLParser):
    """Markdown as a reader sees it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.tables, self.code, self.prose, self.text = [], [], [], "", ""
        self._open = []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag != "br":
            self._open.append(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("th", "td"):
            self.tables[-1][-1].append("")
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "code" in self._open:
            self.code.append(data)
        else:
            self.prose += data
        if {"th", "td"} & set(self._open):
            self.tables[-1][-1][-1] += data

    def rows(self, first_heading):
        """The rows of every table that starts with this heading, each as a dict by its headings' first lines."""
        rows = []
        for header, *body in self.tables:
            keys = [heading.partition("\n")[0] for heading in header]
            if keys[0] == first_heading:
                rows += [dict(zip(keys, row, strict=True)) for row in body]
        return rows
