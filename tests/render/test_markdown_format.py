import hashlib
import json
import re
import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.gpu_libraries import cuda_library
from support.hostile import HOSTILE, quoting, runner_commands
from support.markdown import Rendered
from support.platforms import LINUX, LINUX_2_28, WINDOWS
from support.samples import BROKEN, GOOD, LINUX_WHEEL, WARNED_OF, full_check, too_new
from support.wheels import binary, make_wheel

MIB = 1 << 20
OWN_TAGS = {"h2", "h3", "p", "br", "strong", "code", "sub", "details", "summary"}
OWN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
# GitHub acts on these wherever they stand outside code, even after a backslash.
ACTIVE_ON_GITHUB = re.compile(r"@|#\d|GH-\d|://|www\.|:\w+:|\$")


@pytest.fixture
def markdown(wheelaudit):
    return lambda *arguments: wheelaudit(*arguments, "--format", "markdown").out


def inert(text):
    page = Rendered(text)
    assert set(page.tags) <= OWN_TAGS
    assert not ACTIVE_ON_GITHUB.search(page.prose)
    assert not runner_commands(text)
    assert text.replace("\n", "").isprintable()
    return page


def test_verdict_then_files_then_grid_then_findings(markdown):
    text = markdown("check", BROKEN)
    assert "Not ready to publish" in text.splitlines()[0]
    places = [text.index(part) for part in ("SHA-256", "sm_90", "symbol-version-too-new")]
    assert places == sorted(places)


def test_files_have_their_result_size_and_digest(markdown):
    rows = inert(markdown("check", GOOD)).rows("Result")
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in GOOD.iterdir()}
    assert {row["File"]: row["SHA-256"] for row in rows} == digests
    assert all("ok" in row["Result"] and row["Size"].endswith("KiB") for row in rows)


def test_grid_shows_what_each_variant_really_holds(markdown):
    rows = {row["CUDA"]: row for row in inert(markdown("check", BROKEN)).rows("CUDA")}
    assert rows["cuda126"]["Toolkit"] == "12.5"
    assert [rows["cuda130"][arch] for arch in ("sm_70", "sm_86", "sm_90")] == ["·", "○", "●"]
    assert rows["cuda118"]["sm_120"] == "~"


def test_the_grid_names_models_and_the_common_gpus_with_no_code(markdown):
    page = inert(
        markdown(
            "show",
            make_wheel(
                "dist", libraries=cuda_library("sm_70", "sm_80", "sm_90", "sm_100"), platform=LINUX_2_28
            ),
        )
    )
    assert "sm_120\nRTX 5090" in page.tables[0][0]
    assert page.rows("CUDA")[0]["sm_120"] == "·"
    assert "No code for RTX 5090 (sm_120)." in page.text


def test_members_are_folded(markdown, project):
    text = markdown("check", make_wheel(project, too_new(), platform=LINUX))
    assert re.search(r"<details><summary>1 member</summary>[^<]*demo/lib\.so[^<]*</details>", text)


@pytest.mark.parametrize(("options", "result"), [((), "ok"), (("--strict",), "fails")])
def test_a_warning_fails_its_file_only_when_strict(markdown, project, options, result):
    (row,) = Rendered(markdown("check", make_wheel(project, WARNED_OF, platform=WINDOWS), *options)).rows(
        "Result"
    )
    assert result in row["Result"]


def test_everything_that_was_asked_for_is_shown(markdown, project):
    page = inert(markdown(*full_check(project)))
    assert "Reason: needs a newer distribution" in page.text
    assert "signature NOT checked" in page.text
    assert page.rows("GPU")[0]["GPU"] == "H100"
    assert any("loss" in row["Effect"] for row in page.rows("Effect"))
    assert (page.rows("File")[0]["File"], page.rows("File")[0]["Status"]) == (LINUX_WHEEL, "same")


def test_verify_names_a_changed_file(markdown, project):
    (project / "sums").write_text(f"{'0' * 64}  {LINUX_WHEEL}\n")
    page = inert(markdown("verify", BROKEN, "--digests", "sums"))
    assert "Not verified" in page.text
    assert "fails" in page.rows("Result")[0]["Result"]


def test_show(markdown):
    page = inert(markdown("show", GOOD))
    assert {path.name for path in GOOD.iterdir()} <= set(page.code)
    assert [row["CUDA"] for row in page.rows("CUDA")] == ["cuda118", "cuda126", "cuda130"] * 3


def test_matrix_agrees_with_json(markdown, wheelaudit):
    arguments = [
        "matrix",
        GOOD,
        "--python=3.12",
        "--platform=win_amd64",
        "--gpu=v100,h100",
        "--cuda=12.6,13.0",
    ]
    page = inert(markdown(*arguments))
    grid = {row[""]: row for row in page.rows("")}
    assert [grid[f"CUDA {cuda}"]["V100"].split()[1] for cuda in ("12.6", "13.0")] == ["yes", "no"]
    reasons = [row["reason"] for row in wheelaudit(*arguments, "--format=json").json["rows"]]
    assert [row["Reason"] for row in page.rows("GPU")] == reasons


def test_diff(markdown):
    rows = inert(markdown("diff", GOOD, BROKEN)).rows("Effect")
    assert any("loss" in row["Effect"] and "win" in row["Platform"].lower() for row in rows)
    assert "Nothing changes" in markdown("diff", GOOD, GOOD)


def test_a_command_in_a_remedy_is_one_code_span(markdown, project, configure):
    configure('[[tool.wheelaudit.expect]]\nmax-size = "1 KiB"')
    assert "wheelaudit diff" in Rendered(markdown("check", BROKEN)).code


@pytest.mark.parametrize("text", HOSTILE)
def test_names_and_metadata_stay_text(markdown, project, text):
    page = inert(markdown("check", make_wheel(project, **quoting(text))))
    assert page.tags.count("h2") == page.tags.count("h3") == 1
    assert page.tags.count("strong") == page.text.count("Fix: ")
    assert any("dlopen" in row.get("Evidence", "") for row in page.rows("Member"))


@pytest.mark.parametrize(
    "name", ["a|b.so", "a*b*_c_.so", "<b>&amp;.so", "`a`.so", "@octocat #1.so", "模块.so"]
)
def test_a_member_reads_as_it_is_named(markdown, project, name):
    rows = Rendered(markdown("check", make_wheel(project, too_new([name]), platform=LINUX))).rows("Member")
    assert {row["Member"] for row in rows} == {name}


@pytest.mark.parametrize("text", HOSTILE)
def test_descriptions_stay_text(markdown, project, text):
    needed = text.encode()[:25].decode(errors="ignore").encode().ljust(26, b"x")
    members = {
        f"{text.replace('/', '')}.so": binary("cuda/sm90.so"),
        "demo/needs.so": binary("elf/needs-absolute.so").replace(b"/opt/vendor/lib/libleaf.so", needed),
    }
    old = make_wheel(project / "old", too_new(), platform=LINUX)
    new = make_wheel(project / "new", members, tag=f"py3-none-{LINUX}")
    assert inert(markdown("show", new)).rows("CUDA")[0]["sm_90"] == "●"
    assert inert(markdown("diff", old, new)).rows("Effect")
    assert inert(markdown("matrix", new, "--python=3.12", "--gpu=t4")).rows("GPU")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file names")
@pytest.mark.parametrize("command", ["check", "show"])
@pytest.mark.parametrize("text", HOSTILE)
def test_file_names_stay_text(markdown, project, command, text):
    path = shutil.copy(BROKEN / LINUX_WHEEL, project / f"{text.replace('/', '')}{LINUX_WHEEL}")
    assert len(inert(markdown(command, path)).rows("CUDA")) == 3


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"`\\|*_~<>[]()&#@$:!.' a\n", "www", "//", "``"]), max_size=20).map("".join))
def test_any_sentence_stays_text(markdown, project, configure, reason):
    configure(f'[[tool.wheelaudit.waive]]\nrule = "symbol-*"\nreason = {json.dumps(f"x {reason} END")}')
    page = inert(markdown("check", make_wheel(project, too_new(), platform=LINUX), "--select=symbol-*"))
    assert page.tags.count("strong") == 1
    assert page.prose.count(" END") == 1


def test_a_long_list_says_how_much_is_left_out(markdown, project):
    wheel = make_wheel(project, too_new([f"demo/lib{number}.so" for number in range(60)]), platform=LINUX)
    page = Rendered(markdown("check", wheel, "--select=symbol-*"))
    assert len(page.rows("Member")) == 50
    assert "Left out: 10 more rows" in page.text
    assert len(Rendered(markdown("check", wheel, "--select=symbol-*", "--verbose")).rows("Member")) == 60


def test_a_huge_report_keeps_every_error_and_stays_under_the_limit(markdown, project):
    members = [f"demo/{number}{'語' * 480}.so" for number in range(50)]
    for number in range(16):
        make_wheel(project / "dist", too_new(members), platform=LINUX, name=f"demo{number}")
    text = markdown("check", "dist", "--select=symbol-*")
    assert MIB * 0.9 < len(text.encode()) < MIB
    assert text.count("**error**") == 16
    assert re.search(r"Left out.*1 MiB.* \d member lists?\.", text.splitlines()[-1])
    assert text.count("<details") == text.count("</details>")
