"""What -march=native leaves on a build machine with AVX-512."""

import platform
import sys

import pytest

from support.compiler import HOST_TAG, library, needs
from support.damage import without_section_headers
from support.wheels import make_wheel
from wheelaudit.words import MIB

pytestmark = [needs("gcc"), pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for x86-64")]

RULE = "cpu-level-too-new"
LOOP = "void scale(float *x) { for (int i = 0; i < 4096; i++) x[i] = x[i] * 3 + 1; }"
NATIVE = ("-O3", "-march=skylake-avx512", "-mprefer-vector-width=512")
LOOK_ALIKE = "0x62, 0xf1, 0x7c, 0x48, 0x10, 0x07, 0x90, 0x90"  # vmovups zmm0, [rdi]


def wheel_of(data, name="libscale.so"):
    return make_wheel(adding={f"demo/{name}": data, "demo/libother.so": library(LOOP)}, tag=HOST_TAG)


@pytest.mark.parametrize(
    "build",
    [
        lambda: library(LOOP, *NATIVE),
        lambda: without_section_headers(library(LOOP, *NATIVE)),
        lambda: library("double convert(unsigned long n) { return n; }", "-O2", "-march=skylake-avx512"),
        lambda: library(f'__asm__(".text; .fill {5 * MIB}, 1, 0x90");' + LOOP, *NATIVE),
    ],
    ids=["wide vectors", "no section table", "one scalar instruction", "deep in a large library"],
)
def test_avx512_that_nothing_guards(check, build):
    run = check(wheel_of(build()))
    assert run.verdicts(RULE) == [("warning", "demo/libscale.so")]
    assert "x86-64-v4" in run.only(RULE)["message"]


@pytest.mark.parametrize(
    "question",
    [
        'int has(void) { return __builtin_cpu_supports("avx512f"); }',
        "#include <cpuid.h>\nint has(unsigned l, unsigned s) { unsigned a, b, c, d; __cpuid_count(l, s, a, b, c, d);"
        " return b; }",
        'int has(unsigned n) { int low; __asm__("xgetbv" : "=a"(low) : "c"(n) : "edx"); return low; }',
        'static void *pick(void) { return scale; } void any(float *) __attribute__((ifunc("pick")));',
        "int cpuinfo_initialize(void) __attribute__((weak)); int has(void) { return cpuinfo_initialize(); }",
    ],
    ids=["builtin", "cpuid", "xgetbv", "ifunc", "library"],
)
def test_a_library_that_asks_first(check, question):
    assert not check(wheel_of(library(f"{LOOP}\n{question}", *NATIVE))).findings(RULE)


@pytest.mark.parametrize(
    "source",
    [
        f'int one(void) {{ return 1; }} __asm__(".text; .byte {LOOK_ALIKE}");',
        f'void load(void) {{ __asm__(".byte 0x48, 0xb8, {LOOK_ALIKE}" ::: "rax"); }}',
        f"const unsigned char table[] = {{{LOOK_ALIKE}}};",
    ],
    ids=["between functions", "inside an instruction", "a constant"],
)
def test_data_that_looks_like_avx512(check, source):
    assert not check(wheel_of(library(source, "-O2"))).findings(RULE)


def test_avx2_alone_and_a_build_that_is_named_for_its_level(check):
    assert not check(wheel_of(library(LOOP, "-O3", "-march=haswell", "-mno-fma"))).findings(RULE)
    assert not check(wheel_of(library(LOOP, *NATIVE), "libscale_avx512.so")).findings(RULE)


def test_a_host_without_the_disassembler_says_what_it_could_not_confirm(check, monkeypatch):
    monkeypatch.setitem(sys.modules, "capstone", None)
    run = check(wheel_of(library(LOOP, *NATIVE)))
    assert run.verdicts(RULE) == [("note", "demo/libscale.so")]
    assert "1 library may use AVX-512, which was not checked" in run.only(RULE)["message"]
