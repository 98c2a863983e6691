"""Which versions of a dependency link, in each format."""

import html

import pytest

from support.compiler import HOST_TAG, library, needs
from support.markdown import Rendered
from support.schemas import closed_schema, schema_faults
from support.wheels import make_wheel

pytestmark = needs("g++")

TAKES_A_MAP = "int lookup(std::map<std::string, std::vector<std::string>> const &table, int row)"
HEADERS = "#include <map>\n#include <string>\n#include <vector>\n"
READABLE = "base::lookup(std::map<std::__cxx11::string, std::vector<std::__cxx11::string>> const&, int)"


def base_library(*, complete):
    source = f"{HEADERS} namespace base {{ {TAKES_A_MAP} {{ return row; }} }}" if complete else ""
    return library(source, defines=["always"], soname="libbase.so", compiler="g++")


def give(version, *, complete):
    members = {"base/libbase.so": base_library(complete=complete)}
    make_wheel("deps", members, name="base", version=version, tag=HOST_TAG)


@pytest.fixture
def arguments():
    """A check of a wheel that needs `base::lookup`, against the versions in deps/."""
    source = f"{HEADERS} namespace base {{ {TAKES_A_MAP}; }} void *used = (void *) base::lookup;"
    links = {"libbase.so": base_library(complete=True)}
    user = library(source, links=links, runpath="$ORIGIN/../base", compiler="g++")
    make_wheel("dist", {"demo/libuser.so": user}, tag=HOST_TAG, requires=["base"])
    return "check", "dist", "--with", "deps"


@pytest.fixture
def three_versions():
    give("1.9", complete=False)
    give("1.10", complete=True)
    give("1.10rc1", complete=True)


def test_text_says_which_link_and_which_do_not(wheelaudit, arguments, three_versions):
    lines = wheelaudit(*arguments).out.splitlines()
    assert lines[1] == "  links with base 1.10rc1 and 1.10, but not with 1.9 (1 symbol missing)"


@pytest.mark.parametrize(
    ("complete", "sentence"),
    [(True, "links with base 2.0"), (False, "does not link with base 2.0 (1 symbol missing)")],
)
def test_one_version_is_drawn_only_if_it_fails(wheelaudit, arguments, complete, sentence):
    give("2.0", complete=complete)
    assert wheelaudit(*arguments).out.splitlines()[1] == f"  {sentence}"
    page = Rendered(wheelaudit(*arguments, "--format=markdown").out)
    assert bool(page.rows("Wheel")) != complete
    assert "base 2.0" in page.text


def test_markdown_draws_the_versions_in_order(wheelaudit, arguments, three_versions):
    (row,) = Rendered(wheelaudit(*arguments, "--format=markdown").out).rows("Wheel")
    assert list(row.items())[1:] == [
        ("base 1.9", "❌ 1 symbol missing"),
        ("base 1.10rc1", "✅ links"),
        ("base 1.10", "✅ links"),
    ]


def test_html_draws_them_in_words_as_well_as_colours(wheelaudit, arguments, three_versions):
    page = wheelaudit(*arguments, "--format=html").out
    table = page[page.index('<table class="trials">') : page.index('id="findings"')]
    assert table.index("base 1.9") < table.index("base 1.10rc1")
    assert (table.count("1 symbol missing"), table.count("links</span>")) == (1, 2)


def test_json_has_a_trial_for_each_version(wheelaudit, arguments, three_versions):
    report = wheelaudit(*arguments, "--format=json").json
    assert schema_faults(report, closed_schema("check")) == []
    results = {
        trial["version"]: (trial["links"], trial["missing_symbols"]) for trial in report["link_trials"]
    }
    assert results == {"1.9": (False, 1), "1.10rc1": (True, 0), "1.10": (True, 0)}


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "sarif", "html"])
def test_a_long_cxx_name_reads_as_in_source(wheelaudit, arguments, three_versions, format_):
    assert READABLE in html.unescape(wheelaudit(*arguments, "--format", format_).out)
