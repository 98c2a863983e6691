"""What `show`, `matrix` and `diff` print in a terminal."""

import pytest

from support.gpu import fatbin
from support.gpu_libraries import PLAIN_ELF, cuda_library, cuda_variants, rocm_library, with_cuda
from support.platforms import LINUX_2_28
from support.wheels import FIXTURES, binary, make_wheel

RELEASE = FIXTURES / "dist"


def line_of(text, start):
    """The words of the first line that starts so."""
    return next(line.split() for line in text.splitlines() if line.strip().startswith(start))


def test_the_variant_grid(wheelaudit):
    libraries = {
        "libdemo_cuda118.so": cuda_library("sm_80", "compute_80", toolkit="11.8"),
        "libdemo_cuda126.so": with_cuda(fatbin("sm_86", "sm_90a"), fatbin("sm_90a")),
        "libdemo_cuda128.so": binary(PLAIN_ELF),
    }
    out = wheelaudit("show", make_wheel("dist", libraries=libraries, platform=LINUX_2_28)).out
    assert line_of(out, "CUDA")[4:] == ["70", "75", "80", "86", "89", "90", "100", "120"]
    assert line_of(out, "cuda118")[1] == "11.8"
    assert line_of(out, "cuda118")[4:] == ["·", "·", "●", "○", "○", "~", "~", "~", "PTX", "80"]
    assert line_of(out, "cuda126")[4:] == ["·", "·", "·", "◐", "◐", "●a", "·", "·"]
    assert line_of(out, "no device code")[-1] == "cuda128"
    assert "some kernels only" in out


def test_common_gpus_with_no_code_are_drawn_and_named(wheelaudit):
    out = wheelaudit(
        "show", make_wheel("dist", libraries=cuda_library("sm_80", "sm_90a", "sm_100f"), platform=LINUX_2_28)
    ).out
    assert line_of(out, "V100") == ["V100", "T4", "A100", "A10", "L4", "H100", "B200", "RTX", "5090"]
    assert line_of(out, "libkernels.so")[4:] == ["·", "·", "●", "○", "○", "●a", "●f", "·"]
    assert " ".join(line_of(out, "no code for")[3:]) == "V100 (sm_70), T4 (sm_75) and RTX 5090 (sm_120)"


def test_a_gpu_that_some_variant_serves_is_not_called_missing(wheelaudit):
    libraries = {
        "libdemo_cuda118.so": cuda_library("sm_70"),
        "libdemo_cuda128.so": cuda_library("compute_80"),
    }
    assert (
        "no code for"
        not in wheelaudit("show", make_wheel("dist", libraries=libraries, platform=LINUX_2_28)).out
    )


@pytest.mark.parametrize(
    "library",
    [
        with_cuda(fatbin("sm_80"), fatbin("sm_86")),
        with_cuda(fatbin("sm_80") * 3, fatbin("sm_90a") * 3),
        with_cuda(fatbin("sm_75", "compute_75"), fatbin("sm_90")),
        *(path.read_bytes() for path in sorted((FIXTURES / "bin" / "cuda").glob("*rdc*.so"))),
    ],
    ids=lambda _: "library",
)
def test_the_grid_gives_the_answers_of_the_matrix(wheelaudit, library):
    wheel = make_wheel("dist", libraries=library, platform=LINUX_2_28)
    out = wheelaudit("show", wheel).out
    gpus = ",".join(f"sm_{number}" for number in line_of(out, "CUDA")[4:])
    rows = wheelaudit("matrix", wheel, "--python=3.12", f"--gpu={gpus}", "--format=json").json["rows"]
    answers = {"●": "yes", "○": "yes", "~": "jit", "◐": "partial", "·": "no"}
    marks = [word for word in line_of(out, "libkernels.so") if word[0] in answers]
    assert [answers[mark[0]] for mark in marks] == [row["answer"] for row in rows]


def test_a_lone_library_is_described_without_an_archives_figures(wheelaudit, project):
    (project / "libkernels.so").write_bytes(cuda_library("sm_90"))
    out = wheelaudit("show", "libkernels.so").out
    assert " ".join(line_of(out, "is")).startswith("is ELF for x86_64, with CUDA code;")
    assert "●" in out
    assert "largest" not in out
    assert "ELF for x86_64" in wheelaudit("show", "libkernels.so", "--format=markdown").out


def test_a_wide_grid_merges_neighbours_that_are_alike(wheelaudit):
    targets = [f"gfx{base + step}" for base in (1010, 1030, 1100, 1150) for step in range(6)]
    libraries = {"libdemo_rocm71.so": rocm_library("gfx1030"), "libdemo_rocm72.so": rocm_library(*targets)}
    out = wheelaudit("show", make_wheel("dist", libraries=libraries, platform=LINUX_2_28)).out
    assert line_of(out, "ROCm")[4:] == [
        "90a",
        "942",
        "950",
        "1010-5",
        "1030",
        "1031-5",
        "1100-5",
        "1150-5",
        "1201",
    ]
    assert line_of(out, "rocm71")[3:] == ["·", "·", "·", "·", "●", "·", "·", "·", "·"]


def test_a_grid_that_is_still_too_wide_continues_below(wheelaudit):
    numbers = range(100, 200, 2)
    out = wheelaudit(
        "show",
        make_wheel(
            "dist", libraries=cuda_library(*(f"sm_{number}" for number in numbers)), platform=LINUX_2_28
        ),
    ).out
    assert max(map(len, out.splitlines())) <= 100
    assert {str(number) for number in numbers} <= set(out.split())


def test_outside_libraries_by_provider(wheelaudit):
    names = ("needs-cudart11.so", "needs-cudart12.so", "needs-libcuda.so", "top-no-path.so")
    wheel = make_wheel(
        "dist",
        libraries={name: binary(f"elf/{name}") for name in names},
        platform=LINUX_2_28,
        requires=["torch"],
    )
    out = wheelaudit("show", wheel).out
    assert line_of(out, "from torch")[2:] == ["libcudart.so.{11.0,12}"]
    assert line_of(out, "from driver")[2:] == ["libcuda.so.1"]
    assert line_of(out, "from no provider")[3:] == ["libmid.so.1"]
    assert "libcudart.so.11.0, libcudart.so.12" in wheelaudit("show", wheel, "--verbose").out


@pytest.mark.parametrize(("minor", "flagged"), [(17, False), (34, True)])
def test_the_oldest_honest_tag(wheelaudit, minor, flagged):
    words = line_of(
        wheelaudit(
            "show", make_wheel("dist", libraries=binary(f"elf/x86_64-glibc2.{minor}.so"), platform=LINUX_2_28)
        ).out,
        "oldest tag",
    )
    assert (words[2].rstrip(","), "NEWER" in words) == (f"manylinux_2_{minor}_x86_64", flagged)


def test_where_the_bytes_go(wheelaudit):
    out = wheelaudit(
        "show", make_wheel("dist", libraries=binary("cuda/suffixes.so"), platform=LINUX_2_28)
    ).out
    assert line_of(out, "download")[1:3] == ["GPU", "libraries"]
    assert line_of(out, "largest")[1] == "libkernels.so"


@pytest.mark.parametrize(
    "arguments",
    [
        ["show"],
        ["show", "--verbose"],
        ["matrix"],
        ["matrix", "--verbose"],
        [
            "matrix",
            "--cuda=12.6",
            "--driver=550.54.14",
            "--gpu=" + ",".join(f"sm_{n}" for n in range(100, 130)),
        ],
        ["diff", FIXTURES / "broken"],
    ],
)
def test_a_release_fits_in_100_columns(wheelaudit, arguments):
    assert 0 < max(map(len, wheelaudit(*arguments, RELEASE).out.splitlines())) <= 100


def test_the_matrix_grid(wheelaudit):
    out = wheelaudit("matrix", RELEASE, "--platform=win_amd64").out
    assert line_of(out, "V100")[:2] == ["V100", "T4"]
    assert line_of(out, "CUDA 13.0")[2:4] == ["no", "yes"]
    assert "not from running code" in out


def test_a_small_matrix_gives_its_reasons(wheelaudit):
    out = wheelaudit(
        "matrix",
        make_wheel("dist", libraries=cuda_variants("12.4"), platform=LINUX_2_28),
        "--gpu=t4",
        "--cuda=12.6",
    ).out
    reason = " ".join(out.split())
    assert "no T4, CUDA 12.6: cuda124 is the nearest variant" in reason
    assert "has no code for sm_75, only sm_80" in reason


def test_a_grid_explains_what_holds_for_a_whole_line(wheelaudit):
    out = wheelaudit("matrix", FIXTURES / "broken").out
    assert "CUDA 13.0: libsample_cuda130.so needs GLIBC_2.34" in out


def test_no_wheel_is_said_once(wheelaudit):
    out = wheelaudit("matrix", RELEASE, "--platform=win32", "--cuda=12.6").out
    assert out.count("no wheel") == 1


@pytest.mark.parametrize(("format_", "words"), [("text", "3.12: other: "), ("markdown", "no wheel of other")])
def test_the_project_that_has_no_wheel_is_named_among_several(wheelaudit, project, format_, words):
    make_wheel("dist", {"demo.py": ""})
    make_wheel("dist", {"other.py": ""}, name="other", tag="py3-none-win32")
    machine = ("--python=3.12", "--platform=win_amd64")
    assert words in wheelaudit("matrix", "dist", *machine, "--format", format_).out


def test_diff_tells_a_shared_change_once(wheelaudit):
    for platform in ("win_amd64", "win32"):
        make_wheel(libraries={}, folder="old", platform=platform, python="cp311.cp312-none")
        make_wheel(libraries={}, folder="new", platform=platform, python="cp312.cp313-none")
    lines = wheelaudit("diff", "old", "new").out.splitlines()
    assert lines[:3] == ["windows x64 and windows x86", "  - Python dropped: 3.11", "  + Python added: 3.13"]
    assert lines[-1].startswith("1 loss, 1 gain")
