"""The HTML report, as a real Chromium shows it."""

import hashlib
import json
import os
import random
import re
import shutil
import zipfile

import pytest

from support.attestations import attest
from support.gpu import fatbin
from support.platforms import LINUX
from support.sections import with_section
from support.wheels import FIXTURES, binary, make_sdist, make_wheel

BROKEN = next((FIXTURES / "broken").glob("*.whl"))
HOSTILE = "\"'><img src=x onerror=alert(1)><script>alert(2)<\\script>{{7*7}}&amp;<!--"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--no-sandbox"] * is_root)


@pytest.fixture
def report(browser, wheelaudit, project):
    """Run a command and open its page. No page may make a request, log anything or throw."""
    path, pages, requests, complaints = project / "report.html", [], [], []

    def open_page(*arguments, status, **options):
        result = wheelaudit(*arguments, "--format", "html", "--output", path)
        assert result.status == status, result.err
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: complaints.append(message))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert set(requests) == {path.as_uri()}
    assert complaints == []


@pytest.fixture
def faulty(project, configure):
    """A wheel with one finding of each level."""
    configure("""
        [tool.wheelaudit]
        severity = { executable-stack = "warning", build-path-leak = "note" }
        waive = [{ rule = "symbol-version-too-new", member = "*excused*", reason = "an optional plug-in" }]
    """)
    members = {
        "demo/libnew.so": binary("elf/x86_64-glibc2.34.so"),
        "demo/libexcused.so": binary("elf/x86_64-glibc2.34.so"),
        "demo/libstack.so": binary("elf/x86_64-execstack.so"),
        "demo/libtop.so": binary("elf/top-runpath-cuda.so"),
    }
    rules = "symbol-version-too-new,executable-stack,build-path-leak"
    return "check", make_wheel(project, members, platform=LINUX), "--select", rules


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def shown_levels(page):
    return [card.get_attribute("data-level") for card in page.locator(".finding:visible").all()]


def tab_to(page, selector):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"the keyboard never reaches {selector}")


def noise(size):
    return random.Random(size).randbytes(size)


def test_a_good_release_has_its_verdict_files_and_a_heat_map_for_each_gpu_platform(report):
    page = report("check", FIXTURES / "dist", status=0)
    assert texts(page, "h1") == ["Ready to publish"]
    assert "samplelib 1.0.0" in page.title()
    assert texts(page, "h2") == ["Files", "Findings", "GPU code", "Where the bytes go"]
    for wheel in (FIXTURES / "dist").glob("*.whl"):
        (row,) = texts(page, f".files li:has-text('{wheel.name}')")
        assert hashlib.sha256(wheel.read_bytes()).hexdigest() in row
        assert f"{wheel.stat().st_size / 1024:.1f}".removesuffix(".0") + " KiB" in row
    assert texts(page, "#gpus h3") == ["manylinux_2_24_aarch64", "manylinux_2_24_x86_64", "win_amd64"]


def test_the_failing_file_leads_and_says_so_in_words(report, project):
    (project / "zzz-1.0-py3-none-any.whl").touch()
    page = report("check", make_wheel(project, {"demo.py": ""}), "zzz-1.0-py3-none-any.whl", status=1)
    assert texts(page, "h1") == ["Not ready to publish"]
    assert texts(page, ".files .badge") == ["✕fails", "✓ok"]
    assert texts(page, "#bytes h3") == ["demo-1.0-py3-none-any.whl"]


def test_the_policy_stops_a_script_that_is_not_the_page_s_own(browser, wheelaudit):
    page = browser.new_page()
    html = wheelaudit("check", BROKEN, "--format", "html").out
    page.set_content(html.replace("</main>", "</main><script>document.title = 'ran'</script>"))
    assert page.title().startswith("Not ready")
    assert page.get_attribute("[http-equiv]", "content").startswith("default-src 'none';")
    page.close()


def test_findings_are_filtered_and_unfolded_by_keyboard(report, faulty):
    page = report(*faulty, status=1)
    assert shown_levels(page) == ["error", "warning", "waived"]
    tab_to(page, "[value=error]")
    page.keyboard.press("Space")
    tab_to(page, "[value=note]")
    page.keyboard.press("Space")
    assert shown_levels(page) == ["warning", "note", "waived"]
    tab_to(page, "[type=search]")
    page.keyboard.type("LIBSTACK demo")  # In a folded list of members.
    assert shown_levels(page) == ["warning"]
    assert texts(page, "#shown") == ["1 of 4 shown"]
    assert "libstack.so" not in page.inner_text("#findings")
    tab_to(page, ".members summary")
    page.keyboard.press("Enter")
    assert "demo/libstack.so" in page.inner_text("#findings")
    tab_to(page, ".help summary")
    page.keyboard.press("Enter")
    assert "stack" in page.inner_text("[data-level=warning] .help p")


def test_verbose_shows_notes_from_the_start(report, faulty):
    assert "note" in shown_levels(report(*faulty, "--verbose", status=1))


def test_without_scripts_every_finding_shows_and_no_dead_control_does(report, faulty):
    page = report(*faulty, status=1, java_script_enabled=False)
    assert shown_levels(page) == ["error", "warning", "note", "waived"]
    assert page.locator("input:visible, button:visible").count() == 0
    assert "manylinux_2_34_x86_64" in page.inner_text("[data-level=error] .advice")
    assert "an optional plug-in" in page.inner_text("[data-level=waived]")
    assert page.locator(".tile:visible").count() >= 4


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_the_keyboard_changes_it(report, scheme):
    page = report("check", BROKEN, status=1, color_scheme=scheme)

    def is_dark():
        style = "getComputedStyle(document.body)"
        paper, ink = (page.evaluate(f"{style}.{name}") for name in ("backgroundColor", "color"))
        contrast = sum(map(int, re.findall(r"\d+", ink))) - sum(map(int, re.findall(r"\d+", paper)))
        assert abs(contrast) > 500
        assert page.get_attribute("#theme", "aria-pressed") == json.dumps(contrast > 0)
        return contrast > 0

    assert is_dark() == (scheme == "dark")
    tab_to(page, "#theme")
    page.keyboard.press("Enter")
    assert is_dark() == (scheme == "light")


def test_hostile_names_and_metadata_stay_text(report, project):
    member = f"demo/{HOSTILE}\x1b[31m\u202e.so".replace("\\", "")
    spelled = member.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")
    library = with_section(binary("elf/x86_64-glibc2.34.so"), ".nv_fatbin", fatbin("sm_80"))
    breakout = "demo/</style></script></title><b id=forged>.py"
    members = {member: library, breakout: noise(9000)}
    wheel = make_wheel(project, members, platform=LINUX, metadata=[f"Classifier: {HOSTILE}"])
    page = report("check", wheel, status=1)
    assert page.locator("img, #forged").count() == 0
    assert page.locator("script").count() == 1
    assert spelled in texts(page, ".finding dt")
    assert texts(page, ".heat tbody th") == [spelled.removeprefix("demo/")]
    assert {spelled, breakout} <= set(texts(page, "#bytes tbody th"))
    assert any(tile.get_attribute("title").startswith(spelled) for tile in page.locator(".tile").all())
    assert "<img src=x onerror=alert(1)>" in page.inner_text(".finding:has-text('classifier')")
    assert not re.search("[\x1b\u202e]", page.content())


def test_heat_map_cells_have_a_mark_and_a_name_as_well_as_a_colour(report, project):
    code = {
        "cuda118": fatbin("sm_80", "compute_80", toolkit="11.8"),
        "cuda126": fatbin("sm_75", "sm_86", "sm_90a") + fatbin("sm_86", "sm_90a"),
    }
    host = binary("elf/x86_64-plain.so")
    members = {f"demo/libk_{label}.so": with_section(host, ".nv_fatbin", code[label]) for label in code}
    wheels = [make_wheel(project, members, tag=f"{python}-none-{LINUX}") for python in ("py311", "py312")]
    page = report("check", *wheels, "--select", "archive-corrupt", status=0)
    assert "and 1 more" in page.inner_text("#gpus summary")
    assert texts(page, ".arch") == [
        *("sm_70 V100", "sm_75 T4", "sm_80 A100", "sm_86 A10"),
        *("sm_89 L4", "sm_90 H100", "sm_100 B200", "sm_120 RTX 5090"),
    ]
    assert " ".join(texts(page, ".heat .cell")) == "· · ● ○ ○ ~ ~ ~ · ◐ · ● ○ ●a · ·"
    assert texts(page, ".gaps") == ["No code for V100 (sm_70)."]
    for name in ("sm_90: by JIT only", "sm_75: some kernels only", "sm_86: runs compatible code"):
        assert page.get_by_role("img", name=name).count() == 1


@pytest.mark.parametrize("width", [1280, 360])
def test_tile_areas_are_in_proportion_to_compressed_bytes(report, project, width):
    sizes = {"demo/a.py": 90_000, "demo/deep/b.h": 40_000, "demo/deep/c.txt": 20_000, "other/d.py": 10_000}
    members = {name: noise(size) for name, size in sizes.items()} | {"demo/blank.txt": bytes(4_000_000)}
    with zipfile.ZipFile(wheel := make_wheel(project, members)) as archive:
        stored = {entry.filename: entry.compress_size for entry in archive.infolist()}
    page = report("check", wheel, status=0, viewport={"width": width, "height": 800})
    whole = page.locator(".treemap").bounding_box()
    for name in members:
        box = page.locator(f".tile[title^='{name} ']").bounding_box()
        share = box["width"] * box["height"] / (whole["width"] * whole["height"])
        assert share == pytest.approx(stored[name] / sum(stored.values()), rel=0.01)
    assert texts(page, "[aria-label='Largest members'] tbody th")[:4] == list(sizes)
    textures = page.eval_on_selector_all(
        ".swatch", "all => all.map(swatch => getComputedStyle(swatch).backgroundImage)"
    )
    assert len({re.sub(r"color\(.*?\)", "", texture) for texture in textures}) == 3


def test_an_sdist_is_mapped_by_unpacked_size(report, project):
    page = report("check", make_sdist(project, {"blank.py": bytes(90_000), "a.c": noise(10_000)}), status=0)
    assert texts(page, "#bytes .legend li")[:2] == ["Python 90%", "C and C++ source 10%"]


@pytest.mark.parametrize(
    ("factor", "status", "words", "filled"), [(4, 0, "25% of", 0.25), (0.999, 1, "Over: 101% of", 1)]
)
def test_the_gauge_measures_the_wheel_against_its_limit(
    report, project, configure, factor, status, words, filled
):
    wheel = make_wheel(project, {"demo/data.bin": noise(20_000)})
    configure(f'[[tool.wheelaudit.expect]]\nwheel = "*"\nmax-size = "{int(wheel.stat().st_size * factor)} B"')
    page = report("check", wheel, status=status)
    assert page.inner_text("#bytes .gauge").startswith(words)
    track, bar = (page.locator(f"#bytes .track {part}").bounding_box()["width"] for part in ("", "span"))
    assert bar / track == pytest.approx(filled, abs=0.01)


def test_the_matrix_baseline_and_trail_appear_when_asked_for_and_fit_a_phone(report, project, configure):
    configure("""
        [[tool.wheelaudit.target]]
        python = ["3.12"]
        platform = ["manylinux_2_28_x86_64"]
        gpu = ["V100", "H100", "RTX 5090"]
        cuda = ["11.8", "13.0"]
    """)
    (project / "built").mkdir()
    with zipfile.ZipFile(BROKEN) as archive:
        (name,) = (name for name in archive.namelist() if "_cpu" in name)
        (project / "built" / "libsample_cpu.so").write_bytes(archive.read(name))
    (project / "built" / "libsample_cuda128.so").write_bytes(binary("cuda/sm90.so"))
    asked = ("--baseline", FIXTURES / "dist" / BROKEN.name, "--artifacts", "built")
    page = report("check", BROKEN, *asked, status=1, viewport={"width": 320, "height": 640})
    assert texts(page, ".answers .badge") == ["✓yes", "✓yes", "ijit", "✕no", "✕no", "✕no"]
    assert "not from running code" in page.inner_text("#matrix")
    assert "2.34" in page.inner_text("#changes details:has-text('Users lose')")
    assert "same" in page.inner_text("#trail tr:has-text('libsample_cpu.so')")
    assert "dropped" in page.inner_text("#trail tr:has-text('libsample_cuda128.so')")
    page.eval_on_selector_all("details", "all => all.forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(("signed", "status", "digest"), [(b"", 0, "matches"), (b"other", 1, "differs")])
def test_an_attestation_s_digest_never_reads_as_a_verified_signature(report, project, signed, status, digest):
    wheel = make_wheel(project, {"demo.py": ""})
    path = attest(wheel, "publish", signed)
    page = report("verify", wheel, path, status=status)
    assert "signature NOT checked" in page.inner_text("header")
    assert [text[1:] for text in texts(page, "#attestations .badge")] == [digest, "NOT checked"]
    assert page.locator("#attestations .good").count() == 0
    assert "verified" not in page.inner_text("#attestations")
