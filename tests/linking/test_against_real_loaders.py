"""Random graphs of libraries: the verdict is an error exactly where the real loader refuses the module."""

import posixpath
import random
import subprocess
import zipfile
from pathlib import Path

from support import compiler
from support.importing import import_error
from support.wheels import make_wheel

FOLDERS = ("demo", "demo.libs", "demo/lib")
LIBRARIES = ("one", "two", "three", "four")
TRIALS = 30
MUSL_TAG = compiler.HOST_TAG.replace(f"manylinux_{compiler.GLIBC}", "musllinux_1_2")
OPENER = "#include <dlfcn.h>\nint main(int count, char **words) { return !dlopen(words[1], RTLD_NOW); }"


def random_members(seed, init_source):
    """Each binary needs some of those after it. Search paths, sonames and definitions may or may not fit."""
    choose = random.Random(seed)
    folders = {"core": "demo"} | {name: choose.choice(FOLDERS) for name in LIBRARIES}
    members = {"demo/__init__.py": "from . import _core\n"}
    names = ["core", *LIBRARIES]
    for position, name in enumerate(names):
        later = names[position + 1 :]
        needed = choose.sample(
            later, min(len(later), choose.choice([1, 2, 2] if name == "core" else [0, 1, 2]))
        )
        searched = [folder for folder in FOLDERS if choose.random() < 0.7]
        path = ":".join(f"$ORIGIN/{posixpath.relpath(folder, folders[name])}" for folder in searched)
        unlinked = [other for other in later if choose.random() < 0.08]
        options = {
            "calls": [f"from_{other}" for other in sorted({*needed, *unlinked})],
            "links": {f"lib{other}.so": compiler.library("", "-nostdlib") for other in needed},
            choose.choice(["rpath", "runpath"]): path,
        }
        if name == "core":
            members["demo/_core.so"] = compiler.library(init_source, "-nostdlib", **options)
            continue
        options["defines"] = [f"from_{name}"] if choose.random() < 0.95 else []
        options["soname"] = choose.choice([f"lib{name}.so", ""])
        members[f"{folders[name]}/lib{name}.so"] = compiler.library("", "-nostdlib", **options)
    return members


def compare(check, tag, init_source, fails):
    outcomes = []
    for seed in range(TRIALS):
        wheel = make_wheel(f"{seed}", random_members(seed, init_source), tag=tag)
        really_fails = fails(wheel)
        run = check(wheel)
        assert (run.status == 1) == really_fails, (seed, run.json["findings"])
        outcomes.append(really_fails)
    assert TRIALS // 5 < sum(outcomes) < TRIALS * 4 // 5  # Both answers are well tried.


@compiler.needs("gcc")
def test_glibc(check):
    compare(
        check,
        compiler.HOST_TAG,
        compiler.init_source("_core"),
        lambda wheel: import_error("import demo", wheel) is not None,
    )


@compiler.needs("gcc", "musl-gcc")
def test_musl(check):
    opener = Path("opener").absolute()
    opener.write_bytes(compiler.program(OPENER, compiler="musl-gcc"))
    opener.chmod(0o755)

    def fails(wheel):
        site = wheel.parent.absolute() / "site"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        return subprocess.run([opener, site / "demo/_core.so"], cwd="/").returncode != 0

    compare(check, MUSL_TAG, "int PyInit__core(void) { return 0; }", fails)
