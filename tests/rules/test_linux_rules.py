import pytest

from support.damage import PT_GNU_STACK, PT_LOAD, patched, program_header, renamed
from support.platforms import LINUX, MUSL
from support.wheels import binary, make_wheel, member_of

TOO_NEW = "symbol-version-too-new"


@pytest.mark.parametrize(
    ("fixture", "platform", "needed", "honest"),
    [
        ("x86_64-glibc2.34.so", "manylinux_2_28_x86_64", "GLIBC_2.34", "manylinux_2_34_x86_64"),
        ("x86_64-glibc2.34.so", "manylinux_2_33_x86_64", "GLIBC_2.34", "manylinux_2_34_x86_64"),
        ("x86_64-glibc2.34.so", "manylinux2014_x86_64", "GLIBC_2.34", "manylinux_2_34_x86_64"),
        ("x86_64-glibc2.34.so", f"manylinux_2_34_x86_64.{LINUX}", "GLIBC_2.34", "manylinux_2_34_x86_64"),
        ("x86_64-program-glibc2.34", LINUX, "GLIBC_2.34", "manylinux_2_34_x86_64"),
        ("aarch64-glibc2.34.so", "manylinux_2_28_aarch64", "GLIBC_2.34", "manylinux_2_34_aarch64"),
        ("x86_64-glibc2.17.so", "manylinux1_x86_64", "GLIBC_2.17", LINUX),
        ("x86_64-glibc2.17.so", "manylinux2010_x86_64", "GLIBC_2.17", LINUX),
        ("x86_64-glibcxx3.4.30.so", "manylinux_2_34_x86_64", "GLIBCXX_3.4.30", "manylinux_2_35_x86_64"),
    ],
)
def test_symbol_version_above_the_tag(check, fixture, platform, needed, honest):
    run = check(make_wheel(fixture=f"elf/{fixture}", platform=platform))
    assert run.verdicts(TOO_NEW) == [("error", member_of(fixture))]
    assert needed in run.only(TOO_NEW)["message"]
    assert honest in run.only(TOO_NEW)["remedy"]


def test_one_finding_names_every_file_and_its_symbols(check, wheelaudit):
    members = dict.fromkeys(["demo/a.so", "demo/b.so"], binary("elf/x86_64-glibc2.34.so"))
    path = make_wheel(adding={**members, "demo/c.so": binary("elf/x86_64-plain.so")}, platform=LINUX)
    assert check(path).verdicts(TOO_NEW) == [("error", *members)]
    assert wheelaudit("check", path).out.count("dlopen") == 2


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("x86_64-glibc2.17.so", LINUX),
        ("x86_64-glibc2.17.so", "manylinux2014_x86_64"),
        ("x86_64-glibc2.17.so", "manylinux_2_20_x86_64"),
        ("x86_64-glibc2.34.so", "manylinux_2_34_x86_64"),
        ("x86_64-glibc2.34.so", "manylinux_2_70_x86_64"),
        ("x86_64-glibcxx3.4.30.so", "manylinux_2_35_x86_64"),
        ("x86_64-plain.so", "manylinux1_x86_64"),
        ("i686-plain.so", "manylinux1_i686"),
        ("riscv64-plain.so", "manylinux_2_31_riscv64"),
        *(
            (f"{cpu}-plain.so", f"manylinux2014_{cpu}")
            for cpu in ("aarch64", "armv7l", "ppc64", "ppc64le", "s390x")
        ),
    ],
)
def test_symbol_version_within_the_tag(check, fixture, platform):
    assert check(make_wheel(fixture=f"elf/{fixture}", platform=platform), "--ignore", "pypi-*").rules == {}


@pytest.mark.parametrize(("cpu", "rules"), [("aarch64", {}), ("x86_64", {TOO_NEW: "error"})])
def test_ceiling_varies_by_cpu(check, cpu, rules):
    data = renamed(binary(f"elf/{cpu}-glibc2.34.so"), "GLIBC_2.34", "GLIBC_2.18")
    assert check(make_wheel(adding={"demo/a.so": data}, platform=f"manylinux_2_17_{cpu}")).rules == rules


@pytest.mark.parametrize("version", ["CXXABI_1.3.13", "GCC_12.0.0", "GLIBC_PRIVATE"])
def test_other_version_families(check, version):
    data = renamed(binary("elf/x86_64-glibcxx3.4.30.so"), "GLIBCXX_3.4.30", version)
    assert version in check(make_wheel(adding={"demo/a.so": data}, platform=LINUX)).only(TOO_NEW)["message"]


def test_version_that_a_bundled_library_supplies(check):
    members = {
        "demo/top.so": binary("elf/top-rpath.so"),
        "demo.libs/libmid.so.1": binary("elf/x86_64-glibcxx3.4.30.so"),
        "demo.libs/libstdc++.so.6": binary("elf/x86_64-plain.so"),
    }
    assert check(make_wheel(adding=members, platform=LINUX), "--ignore", "symbol-undefined").rules == {}


@pytest.mark.parametrize(("fixture", "symbol"), [("pyfpe", "PyFPE_jbuf"), ("zlib-blacklisted", "zcalloc")])
def test_forbidden_symbol(check, fixture, symbol):
    run = check(make_wheel(fixture=f"elf/x86_64-{fixture}.so", platform=LINUX))
    assert run.rules == {"forbidden-symbol": "error"}
    assert symbol in run.only("forbidden-symbol")["message"]


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("x86_64-plain.so", MUSL),
        ("x86_64-program-dynamic", MUSL),
        ("x86_64-musl.so", LINUX),
        ("x86_64-musl.so", f"{LINUX}.{MUSL}"),
        ("x86_64-plain.so", f"{LINUX}.{MUSL}"),
    ],
)
def test_libc_mismatch(check, fixture, platform):
    assert check(make_wheel(fixture=f"elf/{fixture}", platform=platform)).rules == {"libc-mismatch": "error"}


@pytest.mark.parametrize(
    "fixture", ["x86_64-program-static", "x86_64-program-static-pie", "x86_64-no-libc.so"]
)
def test_code_that_needs_no_libc_fits_both(check, fixture):
    assert check(make_wheel(fixture=f"elf/{fixture}", platform=f"{LINUX}.{MUSL}")).rules == {}


@pytest.mark.parametrize(
    ("fixture", "platform", "rules"),
    [
        ("x86_64-pyfpe-weak.so", LINUX, {}),
        ("x86_64-zlib-allowed.so", LINUX, {}),
        ("x86_64-musl.so", MUSL, {}),
        ("x86_64-execstack.so", LINUX, {"executable-stack": "error"}),
        ("aarch64-align4k.so", "manylinux_2_17_aarch64", {"load-alignment": "warning"}),
        ("aarch64-align64k.so", "manylinux_2_17_aarch64", {}),
        ("x86_64-isa-v3.so", LINUX, {"cpu-level-too-new": "warning"}),
        ("x86_64-isa-baseline.so", LINUX, {}),
        ("x86_64-fast-math.so", LINUX, {"fast-math": "warning"}),
        ("x86_64-fast-math-unstripped.so", LINUX, {"fast-math": "warning"}),
        ("aarch64-fast-math.so", "manylinux_2_17_aarch64", {"fast-math": "warning"}),
        ("x86_64-constructor.so", LINUX, {}),
    ],
)
def test_faults_beside_their_look_alikes(check, fixture, platform, rules):
    assert check(make_wheel(fixture=f"elf/{fixture}", platform=platform)).rules == rules


def test_glibc_version_without_a_minor(check):
    library = binary("elf/x86_64-glibc2.34.so").replace(b"GLIBC_2.34", b"GLIBC_3\0\0\0")
    assert (
        "manylinux_3_0_x86_64"
        in check(make_wheel(adding={"demo/liba.so": library}, platform=LINUX)).only(TOO_NEW)["remedy"]
    )


def test_program_may_have_an_executable_stack(check):
    data = binary("elf/x86_64-program-dynamic")
    data = patched(data, program_header(data, PT_GNU_STACK) + 4, "<I", 7)
    assert check(make_wheel(adding={"demo/tool": data}, platform=LINUX, executable=["demo/tool"])).rules == {}


@pytest.mark.parametrize(("cpu", "rules"), [("x86_64", {"executable-stack": "error"}), ("aarch64", {})])
def test_library_that_says_nothing_of_its_stack(check, cpu, rules):
    data = binary(f"elf/{cpu}-plain.so")
    data = patched(data, program_header(data, PT_GNU_STACK), "<I", 0)
    assert check(make_wheel(adding={"demo/a.so": data}, platform=f"manylinux_2_17_{cpu}")).rules == rules


@pytest.mark.parametrize(
    ("cpu", "alignment", "expected"), [("x86_64", 1 << 24, "error"), ("ppc64le", 4096, "warning")]
)
def test_segment_alignment(check, cpu, alignment, expected):
    data = binary(f"elf/{cpu}-plain.so")
    data = patched(data, program_header(data, PT_LOAD) + 48, "<Q", alignment)
    assert check(make_wheel(adding={"demo/a.so": data}, platform=f"manylinux_2_17_{cpu}")).rules == {
        "load-alignment": expected
    }


@pytest.mark.parametrize(("cpu", "rules"), [("x86_64", {}), ("aarch64", {TOO_NEW: "error"})])
def test_libgcc_ceiling_varies_by_cpu(check, cpu, rules):
    data = renamed(binary(f"elf/{cpu}-glibc2.34.so"), "GLIBC_2.34", "GCC_4.8.0")
    assert check(make_wheel(adding={"demo/a.so": data}, platform=f"manylinux_2_17_{cpu}")).rules == rules


@pytest.mark.parametrize(
    ("fixture", "rules"),
    [
        ("x86_64-used-v3.so", {"cpu-level-too-new": "warning"}),
        ("x86_64-used-v3-cpuid.so", {}),
        ("x86_64-used-v3-cpuinfo.so", {}),
        ("x86_64-used-v3-ifunc.so", {}),
    ],
)
def test_newer_instructions_with_and_without_dispatch(check, fixture, rules):
    assert check(make_wheel(fixture=f"elf/{fixture}", platform=LINUX)).rules == rules


@pytest.mark.parametrize("fixture", ["x86_64-used-v3.so", "x86_64-isa-v3.so"])
@pytest.mark.parametrize(
    ("name", "is_reported"),
    [("libk_avx2.so", False), ("x86-64-v3/libk.so", False), ("libk-haswell.so", False), ("libmore.so", True)],
)
def test_one_of_several_builds_named_for_its_level(check, fixture, name, is_reported):
    members = {"demo/libk.so": binary("elf/x86_64-plain.so"), f"demo/{name}": binary(f"elf/{fixture}")}
    assert (
        bool(check(make_wheel(adding=members, platform=LINUX)).findings("cpu-level-too-new")) == is_reported
    )


@pytest.mark.parametrize(
    ("fixture", "words"),
    [("isa-v3", "needs an x86-64-v3 CPU"), ("used-v3", "uses x86-64-v3 instructions")],
)
def test_a_needed_level_is_told_from_a_used_one(check, fixture, words):
    run = check(make_wheel(fixture=f"elf/x86_64-{fixture}.so", platform=LINUX))
    assert words in run.only("cpu-level-too-new")["message"]
