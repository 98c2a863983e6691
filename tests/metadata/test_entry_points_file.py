import pytest

from wheelaudit.metadata.entry_points import MalformedLine, parse_entry_points

TEXT = """\
# A comment.
[console_scripts]
Tool = demo.cli:main
  other=demo : app.run [extra, more]

[demo.plugins]
module = demo.plugin
odd = not a target
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_groups_targets_and_lines(line_end):
    data = TEXT.replace("\n", line_end).encode()
    entries = parse_entry_points(data).entries
    assert [(entry.line, entry.is_script, entry.module, entry.attribute) for entry in entries] == [
        (3, True, "demo.cli", "main"),
        (4, True, "demo", "app.run"),
        (7, False, "demo.plugin", None),
        (8, False, None, None),
    ]


@pytest.mark.parametrize(
    ("data", "malformed"),
    [
        (b"[group]\nname\n", MalformedLine("no-equals-sign", 2, "name")),
        (b"[group]\n\nname = \xff\n", MalformedLine("not-utf-8", 3, "")),
    ],
)
def test_lines_that_stop_pip(data, malformed):
    parsed = parse_entry_points(data)
    assert parsed.malformed == (malformed,)
    assert parsed.ini_error


def test_a_repeated_name_stops_only_the_ini_reader():
    parsed = parse_entry_points(b"[group]\nname = a\nname = b\n")
    assert ([entry.target for entry in parsed.entries], parsed.malformed) == (["a", "b"], ())
    assert "already exists" in parsed.ini_error
