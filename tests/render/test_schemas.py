import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

from support.markdown import code_blocks
from support.samples import BROKEN, GOOD, ROOT, full_check
from support.schemas import closed_schema, json_objects, schema, schema_faults
from support.wheels import FIXTURES
from wheelaudit.config import keys as settings_keys

REPORT, SETTINGS = schema("report"), schema("settings")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = ("expect", "target", "waive")


def own_table(text):
    document = tomllib.loads(text)
    return document["tool"].get("wheelaudit", {}) if "tool" in document else document


@pytest.mark.parametrize("document", [REPORT, SETTINGS], ids=["report", "settings"])
def test_a_schema_is_valid_and_describes_every_key(document):
    Draft202012Validator.check_schema(document)
    keys = [item for table in json_objects(document) for item in table.get("properties", {}).items()]
    assert keys
    assert [key for key, rules in keys if not rules.get("description")] == []


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("check", ["check", GOOD]),
        ("check", ["check", "empty.whl"]),
        ("check", ["verify", GOOD, "--digests", "sums"]),
        ("show", ["show", GOOD, "empty.whl"]),
        ("matrix", ["matrix", GOOD]),
        ("matrix", ["matrix", GOOD, "--gpu=h100,mi300x", "--cuda=12.6", "--rocm=7.2", "--driver=550"]),
        ("diff", ["diff", GOOD, BROKEN]),
        ("diff", ["diff", BROKEN, GOOD]),
        ("explain", ["explain"]),
    ],
)
def test_real_reports_fit_with_no_key_undocumented(wheelaudit, project, kind, arguments):
    (project / "empty.whl").touch()
    (project / "sums").write_text(f"{'0' * 64}  gone.whl\n")
    report = wheelaudit(*arguments, "--format=json").json
    assert schema_faults(report, closed_schema(kind)) == schema_faults(report, REPORT) == []


def test_a_report_with_every_part_fits(wheelaudit, project):
    report = wheelaudit(*full_check(project), "--format=json").json
    assert all(
        report[key] for key in ("files", "findings", "waived", "matrix", "changes", "trail", "attestations")
    )
    assert schema_faults(report, closed_schema("check")) == []


def test_the_report_schema_is_open_to_added_keys(check):
    report = check(BROKEN).json
    for table in list(json_objects(report)):
        table["added-later"] = 1
    assert schema_faults(report, REPORT) == []


@pytest.mark.parametrize(
    "damage",
    [
        {"schema": 2},
        {"passed": "no"},
        {"findings": [{"rule": "x"}]},
        {"waived": None, "changes": [], "files": []},
    ],
)
def test_the_report_schema_refuses_a_damaged_report(check, damage):
    assert schema_faults(check(BROKEN).json | damage, REPORT)


def test_the_settings_schema_has_exactly_the_keys_that_are_read():
    described = [SETTINGS, *(SETTINGS["$defs"][name] for name in BLOCKS)]
    read = [
        settings_keys.SETTINGS_KEYS,
        settings_keys._EXPECT_KEYS,
        settings_keys.TARGET_AXES,
        settings_keys._WAIVE_KEYS,
    ]
    assert [set(table["properties"]) for table in described] == list(map(set, read))


def test_the_settings_schemas_examples_are_accepted(wheelaudit, project):
    def lines(table):
        return [
            f"{key} = {json.dumps(rules['examples'][0], separators=(', ', ' = '))}"
            for key, rules in table["properties"].items()
            if key not in BLOCKS
        ]

    blocks = [line for name in BLOCKS for line in (f"[[{name}]]", *lines(SETTINGS["$defs"][name]))]
    text = "\n".join([*lines(SETTINGS), *blocks])
    (project / "wheelaudit.toml").write_text(text)
    assert schema_faults(own_table(text), SETTINGS) == []
    assert wheelaudit("check", GOOD).err == ""


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("", True),
        ('ignore = "pypi-*"', True),
        ("pypi-size-limit = 1000000", True),
        ('pypi-size-limit = "1.5gb"', True),
        ('[expect]\nvariants = []\nmax-size = "70 MiB"', True),
        ('ignor = ["pypi-*"]', False),
        ('ignore = [""]', False),
        ('strict = "yes"', False),
        ("pypi-size-limit = -1", False),
        ("pypi-size-limit = true", False),
        ('pypi-size-limit = "big"', False),
        ('severity = { msvc-runtime = "fatal" }', False),
        ("[[target]]\npython = [3.10]", False),
        ('[[expect]]\nwheels = "*"', False),
        ('[[waive]]\nrule = "msvc-runtime"', False),
    ],
)
def test_the_settings_schema_and_the_reader_agree(wheelaudit, project, text, is_valid):
    (project / "wheelaudit.toml").write_text(text)
    assert (not schema_faults(own_table(text), SETTINGS)) == is_valid
    assert (wheelaudit("check", BROKEN).status != 2) == is_valid


def test_what_init_prints_fits(wheelaudit):
    settings = own_table(wheelaudit("init", GOOD).out)
    assert settings["expect"]
    assert schema_faults(settings, SETTINGS) == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(code_blocks(page, "toml"), 1)
        if not text.startswith("[tool.cibuildwheel]")
    ],
)
def test_every_example_in_the_docs_fits_and_is_accepted(wheelaudit, project, text):
    assert schema_faults(own_table(text), SETTINGS) == []
    (project / "wheelaudit.toml").write_text(text, encoding="utf-8")
    assert wheelaudit("check", GOOD).err == ""


@pytest.mark.parametrize("folder", ["elf", "macho", "pe", "wasm"])
def test_a_lone_binary_of_each_format_is_shown_and_fits(wheelaudit, folder):
    path = min((FIXTURES / "bin" / folder).iterdir())
    report = wheelaudit("show", path, "--format=json").json
    assert schema_faults(report, closed_schema("show")) == []
    (architecture, *_) = report["files"][0]["binaries"][0]["architectures"]
    assert f" for {architecture}" in wheelaudit("show", path).out
