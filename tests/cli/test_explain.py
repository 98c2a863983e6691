import re
import subprocess
import sys
import tomllib

import pytest

from support.wheels import FIXTURES, make_sdist, make_wheel
from wheelaudit.rules.engine import describe_rules

RULES = describe_rules()
EXAMPLES = tomllib.loads((FIXTURES.parent / "src/wheelaudit/rules/examples.toml").read_text("utf-8"))
RELEASE_KEYS = {"wheel", "files", "remove", "sdist", "baseline", "options"}
RUNNABLE = [rule for rule, example in EXAMPLES.items() if RELEASE_KEYS & example["failing"].keys()]


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_every_rule_is_explained(wheelaudit, rule):
    assert re.fullmatch(r"[^\n]+\.", rule.summary)
    assert rule.explanation.endswith(".")
    run = wheelaudit("explain", rule.id)
    assert run.status == 0
    assert rule.severity in run.out
    assert "".join(rule.explanation.split()) in "".join(run.out.split())


def test_every_rule_has_an_example():
    assert EXAMPLES.keys() == RULES.keys(), "add it to src/wheelaudit/rules/examples.toml"
    for example in EXAMPLES.values():
        assert list(example) == ["failing", "fix"]
        for situation in example.values():
            assert situation["text"].endswith(".")
            assert situation.keys() <= {"text", "shell", *RELEASE_KEYS}


def test_an_example_is_shown_in_every_format(wheelaudit):
    failing, fix = EXAMPLES["name-missing"].values()
    for name in ("text", "markdown"):
        shown = wheelaudit("explain", "name-missing", "--format", name).out
        parts = [failing["text"], "# demo/__init__.py", "import UTC", fix["text"], "UTC = timezone.utc"]
        assert re.search(".*".join(map(re.escape, parts)), shown, re.DOTALL)
    (rule,) = wheelaudit("explain", "name-missing", "--format", "json").json["rules"]
    listing = {"title": "demo/__init__.py", "text": fix["files"]["demo/__init__.py"]}
    assert rule["example"]["fix"] == {"text": fix["text"], "listings": [listing]}


def pack(folder, filename, files):
    members = dict(files)
    name, version, tag = filename.removesuffix(".whl").split("-", 2)
    fields = members.pop("METADATA", "")
    own_version = "Metadata-Version" in fields
    make_wheel(
        folder,
        members,
        version=version,
        tag=tag,
        filename=filename,
        dist_info=f"{name}-{version}.dist-info",
        metadata=fields,
        metadata_text=lambda text: text.partition("\n")[2] if own_version else text,
        entry_points=members.pop("entry_points.txt", None),
    )


def release_after(folder, *situations):
    """Build what the situations describe, each on top of the last, and return the arguments of `check`."""
    files, sdist, baseline = {"demo/__init__.py": "", "wheelaudit.toml": ""}, {}, {}
    filename, options = "demo-1.0-py3-none-any.whl", ""
    for situation in situations:
        for path in situation.get("remove", ()):
            del files[path]
        files |= situation.get("files", {})
        sdist |= situation.get("sdist", {})
        baseline |= situation.get("baseline", {})
        filename, options = situation.get("wheel", filename), situation.get("options", options)

    folder.mkdir()
    (folder / "wheelaudit.toml").write_text(files.pop("wheelaudit.toml", ""))
    arguments = [folder / "dist", "--config", folder / "wheelaudit.toml", *options.split()]
    pack(folder / "dist", filename, files)
    if sdist:
        make_sdist(folder / "dist", sdist)
    if baseline:
        pack(folder / "previous", "demo-0.9-py3-none-any.whl", baseline)
        arguments += ["--baseline", folder / "previous"]
    return arguments


@pytest.mark.parametrize("rule", RUNNABLE)
def test_an_example_fails_its_rule_and_its_fix_passes(check, project, rule):
    failing, fix = EXAMPLES[rule].values()
    assert check(*release_after(project / "failing", failing)).rules.get(rule) == RULES[rule].severity
    assert check(*release_after(project / "fixed", failing, fix)).rules == {}


def test_without_a_rule_all_are_listed(wheelaudit):
    assert set(RULES) <= set(wheelaudit("explain").out.split())


def test_unknown_rule(wheelaudit):
    run = wheelaudit("explain", "libary-missing")
    assert (run.status, run.out) == (2, "")
    assert "did you mean library-missing" in run.err


def test_rules_page_is_current(wheelaudit):
    page = (FIXTURES.parent / "docs/rules.md").read_text(encoding="utf-8")
    generated = wheelaudit("explain", "--format", "markdown").out
    assert page == generated, "run: wheelaudit explain --format markdown --output docs/rules.md"


@pytest.mark.parametrize("arguments", [[], ["fast-math"], ["--format", "markdown"]])
def test_python_without_docstrings(arguments):
    command = [sys.executable, "-B", "-OO", "-m", "wheelaudit", "explain", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    assert "fast-math" in result.stdout
    assert "-OO" in result.stdout
