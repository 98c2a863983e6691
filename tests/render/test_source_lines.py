"""A fault in a Python file has its line in every format."""

import pytest

from support.wheels import make_wheel

SOURCE = '"""Demo."""\n\nimport demo.gone\n'
MEMBER = "demo/__init__.py"


@pytest.fixture
def wheel(project):
    return make_wheel("dist", {MEMBER: SOURCE}).resolve()


def check_out(folder, member=MEMBER):
    (folder / member).parent.mkdir(parents=True)
    (folder / member).write_text(SOURCE)


def annotation(wheelaudit, wheel):
    """Its properties and its message."""
    _, properties, message = wheelaudit("check", wheel, "--format=github").out.splitlines()[0].split("::", 2)
    return dict(pair.split("=") for pair in properties.removeprefix("error ").split(",")), message


def location(wheelaudit, wheel):
    (result,) = wheelaudit("check", wheel, "--format=sarif").json["runs"][0]["results"]
    (found,) = result["locations"]
    physical = found["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"], found["logicalLocations"]


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "sarif", "html"])
def test_the_line_follows_the_member(wheelaudit, wheel, format_):
    assert f"{MEMBER}:3" in wheelaudit("check", wheel, "--format", format_).out


def test_json_has_the_lines_beside_the_members(check, wheel):
    finding = check(wheel).only("module-missing")
    assert (finding["members"], finding["lines"]) == ([MEMBER], [3])


@pytest.mark.parametrize("layout", ["src/", ""])
def test_annotations_and_sarif_point_into_the_checkout(wheelaudit, project, wheel, layout):
    check_out(project / layout)
    properties, _ = annotation(wheelaudit, wheel)
    assert (properties["file"], properties["line"]) == (layout + MEMBER, "3")
    assert location(wheelaudit, wheel)[:2] == (layout + MEMBER, 3)


@pytest.mark.parametrize("layouts", [[], ["src", ""]], ids=["absent", "ambiguous"])
def test_with_no_one_file_the_line_stays_with_the_member(wheelaudit, project, wheel, layouts):
    for layout in layouts:
        check_out(project / layout)
    properties, message = annotation(wheelaudit, wheel)
    assert "file" not in properties
    assert f"{MEMBER}:3" in message
    uri, line, (logical,) = location(wheelaudit, wheel)
    assert (uri, line) == (f"dist/{wheel.name}", 1)
    assert (logical["name"], logical["properties"]["line"]) == (MEMBER, 3)


def test_an_annotations_path_starts_at_the_workspace_and_is_escaped(wheelaudit, project, wheel, monkeypatch):
    check_out(project / "a,b" / "src")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project))
    monkeypatch.chdir(project / "a,b")
    assert annotation(wheelaudit, wheel)[0]["file"] == f"a%2Cb/src/{MEMBER}"


def test_a_link_out_of_the_checkout_is_not_followed(wheelaudit, project, wheel, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    check_out(elsewhere)
    (project / "src").symlink_to(elsewhere)
    assert "file" not in annotation(wheelaudit, wheel)[0]
