"""Windows wheels: but for two known cases, the verdict is an error where CPython under Wine cannot import them.

    WINDOWS_PYTHON=/path/to/python.exe scripts/test -m wine

It needs Wine, MinGW-w64 and a 64-bit CPython 3.8 or later.
"""

import functools
import os
import random
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from support import compiler
from support.wheels import make_wheel

pytestmark = pytest.mark.wine

TAG = "cp38-abi3-win_amd64"
INIT = "demo/__init__.py"
PREAMBLE = """\
import ctypes, os
site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
"""


@pytest.fixture(scope="module")
def imports(tmp_path_factory):
    """Whether a wheel's package imports in a new process."""
    python = os.environ.get("WINDOWS_PYTHON")
    if not python:
        pytest.fail("set WINDOWS_PYTHON to the python.exe of a Windows CPython", pytrace=False)
    environment = os.environ | {
        "WINEPREFIX": str(tmp_path_factory.mktemp("wine")),
        "WINEDEBUG": "-all",
        # Wine would offer to download the first two, and wait in its debugger after a crash.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=",
    }

    def control(*command):
        # Wine's services inherit the output and outlive the command, so a pipe would stay open.
        subprocess.run(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )

    def succeeds(wheel):
        site = wheel.parent / "site"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        code = f"import site; print('started', flush=True); site.addsitedir('Z:{site}'); import demo; print('imported')"
        command = ["wine", python, "-ISB", "-c", code]
        done = subprocess.run(command, env=environment, input="", capture_output=True, text=True)
        assert "started" in done.stdout, done.stderr
        return "imported" in done.stdout

    control("wineserver", "--persistent")
    control("wine", "winecfg", "-v", "win10")
    yield succeeds
    control("wineserver", "--kill")


@functools.cache
def _link(name, source, exports, libraries):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "exports.def").write_text("\n".join([f'LIBRARY "{name}"', "EXPORTS", *exports]))
        inputs = [Path(folder, f"{number}.dll") for number in range(len(libraries))]
        for path, data in zip(inputs, libraries, strict=True):
            path.write_bytes(data)
        command = ["x86_64-w64-mingw32-gcc", "-shared", "-nostdlib", "-s", "-Wl,--entry=0", "-o", "out.dll"]
        command += ["-xc", "-", "-xnone", "exports.def", *inputs]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
        return Path(folder, "out.dll").read_bytes()


def _calling(stems):
    """C that calls each DLL's function. Wine notices a missing export only then, where Windows refuses the file."""
    declarations = "".join(f"__declspec(dllimport) void in_{stem}(void);" for stem in stems)
    return declarations + "static void call_all(void) {" + "".join(f"in_{stem}();" for stem in stems) + "}"


def dll(stem, *needed, defines=None):
    """STEM.dll, whose function in_STEM calls the functions of the DLLs that it needs."""
    function = defines or f"in_{stem}"
    source = _calling(needed) + f"void {function}(void) {{ call_all(); }}"
    return _link(f"{stem}.dll", source, (function,), tuple(map(dll, needed)))


def forwarder(stem, target):
    return _link(f"{stem}.dll", "", (f"in_{stem} = {target}.in_{target}",), ())


def module(name, *needed):
    """An extension module that calls the functions of the DLLs that it needs when it is imported."""
    source = _calling(needed) + compiler.init_source(name).replace("return", "call_all(); return")
    libraries = (dll("python3", defines="PyModuleDef_Init"), *map(dll, needed))
    return _link(f"{name}.pyd", source, (f"PyInit_{name}",), libraries)


def _path(member):
    return f"os.path.join(site, {', '.join(map(repr, member.split('/')))})"


def add_folder(folder):
    return f"added = os.add_dll_directory({_path(folder)})"


def extend_path(folder):
    return f"os.environ['PATH'] = {_path(folder)} + ';' + os.environ['PATH']"


def preload(member):
    return f"ctypes.CDLL({_path(member)})"


IMPORT = "from . import _core"
IMPORT_PLUGIN = "from .plugins import _plugin"
LIBS = "demo.libs"


# Each has the package's code, its DLLs, and whether it imports. `_core` needs one.dll.
CASES = {
    "beside the module": ([IMPORT], lambda: {"demo/one.dll": dll("one")}, True),
    "in other letter case": ([IMPORT], lambda: {"demo/ONE.DLL": dll("one")}, True),
    "left out": ([IMPORT], dict, False),
    "left out, and the failure is caught": ([f"try: {IMPORT}", "except ImportError: pass"], dict, True),
    "folder never added": ([IMPORT], lambda: {f"{LIBS}/one.dll": dll("one")}, False),
    "folder added": ([add_folder(LIBS), IMPORT], lambda: {f"{LIBS}/one.dll": dll("one")}, True),
    "folder added too late": ([IMPORT, add_folder(LIBS)], lambda: {f"{LIBS}/one.dll": dll("one")}, False),
    "folder taken away again": (
        [add_folder(LIBS), "added.close()", IMPORT],
        lambda: {f"{LIBS}/one.dll": dll("one")},
        False,
    ),
    "folder added for a block": (
        [f"with os.add_dll_directory({_path(LIBS)}): {IMPORT}"],
        lambda: {f"{LIBS}/one.dll": dll("one")},
        True,
    ),
    "added folder does not exist": (
        [add_folder("demo/bin"), IMPORT],
        lambda: {"demo/one.dll": dll("one")},
        False,
    ),
    "folder only on PATH": ([extend_path(LIBS), IMPORT], lambda: {f"{LIBS}/one.dll": dll("one")}, False),
    "loaded first": ([preload(f"{LIBS}/one.dll"), IMPORT], lambda: {f"{LIBS}/one.dll": dll("one")}, True),
    "another loaded first": (
        [preload(f"{LIBS}/two.dll"), IMPORT],
        lambda: {f"{LIBS}/one.dll": dll("one"), f"{LIBS}/two.dll": dll("two")},
        False,
    ),
    "ctypes library left out": (
        [preload("demo/two.dll"), IMPORT],
        lambda: {"demo/one.dll": dll("one")},
        False,
    ),
    "export missing": ([IMPORT], lambda: {"demo/one.dll": dll("one", defines="other")}, False),
    "export in other letter case": ([IMPORT], lambda: {"demo/one.dll": dll("one", defines="IN_ONE")}, False),
    "second step present": (
        [IMPORT],
        lambda: {"demo/one.dll": dll("one", "two"), "demo/two.dll": dll("two")},
        True,
    ),
    "second step left out": ([IMPORT], lambda: {"demo/one.dll": dll("one", "two")}, False),
    "forwarded": (
        [add_folder(LIBS), IMPORT],
        lambda: {"demo/one.dll": forwarder("one", "two"), f"{LIBS}/two.dll": dll("two")},
        True,
    ),
    "forwarded out of reach": (
        [IMPORT],
        lambda: {"demo/one.dll": forwarder("one", "two"), f"{LIBS}/two.dll": dll("two")},
        False,
    ),
    "a lesser copy loaded first": (
        [preload(f"{LIBS}/one.dll"), IMPORT],
        lambda: {"demo/one.dll": dll("one"), f"{LIBS}/one.dll": dll("one", defines="other")},
        False,
    ),
    "a lesser copy never loaded": (
        [IMPORT],
        lambda: {"demo/one.dll": dll("one"), f"{LIBS}/one.dll": dll("one", defines="other")},
        True,
    ),
    "named like a DLL that Python has loaded": (
        [IMPORT],
        lambda: {"demo/one.dll": dll("one", "version"), "demo/version.dll": dll("version")},
        False,
    ),
    "loaded by an earlier module": (
        [IMPORT, IMPORT_PLUGIN],
        lambda: {"demo/one.dll": dll("one"), "demo/plugins/_plugin.pyd": module("_plugin", "one")},
        True,
    ),
    "loaded only by a later module": (
        [IMPORT_PLUGIN, IMPORT],
        lambda: {"demo/one.dll": dll("one"), "demo/plugins/_plugin.pyd": module("_plugin", "one")},
        False,
    ),
}
KNOWN_DIFFERENCES = {
    "left out, and the failure is caught": "an extension module that can never load is an error all the same",
    "folder taken away again": "an added folder is taken to stay",
}


def package(folder, steps, binaries):
    code = {INIT: PREAMBLE + "\n".join(steps) + "\n", "demo/plugins/__init__.py": ""}
    return make_wheel(folder, code | binaries, tag=TAG).resolve()


@pytest.mark.parametrize("case", CASES)
def test_one_fault_at_a_time(check, imports, case):
    steps, binaries, is_healthy = CASES[case]
    wheel = package("dist", steps, {"demo/_core.pyd": module("_core", "one"), **binaries()})
    assert imports(wheel) == is_healthy
    run = check(wheel)
    agrees = run.status == (0 if is_healthy else 1)
    assert agrees == (case not in KNOWN_DIFFERENCES), run.json["findings"]


FOLDERS = ("demo", "demo/plugins", LIBS)
STEMS = ("one", "two", "three")
TRIALS = 60


def random_package(seed):
    """Two modules and three DLLs in any folders, with what may help to find them in any order."""
    choose = random.Random(seed)
    binaries = {
        "demo/_core.pyd": module("_core", *sorted(choose.sample(STEMS, choose.randint(1, 2)))),
        "demo/plugins/_plugin.pyd": module("_plugin", choose.choice(STEMS)),
    }
    for position, stem in enumerate(STEMS):
        needed = [later for later in STEMS[position + 1 :] if choose.random() < 0.3]
        binaries[f"{choose.choice(FOLDERS)}/{stem}.dll"] = dll(stem, *needed)

    dlls = [member for member in binaries if member.endswith(".dll")]
    folders = sorted({member.rpartition("/")[0] for member in dlls})
    steps = [add_folder(folder) for folder in folders if choose.random() < 0.7]
    steps += [extend_path(folder) for folder in folders if choose.random() < 0.3]
    steps += [preload(member) for member in dlls if choose.random() < 0.3]
    choose.shuffle(steps)
    for step in (IMPORT, IMPORT_PLUGIN):
        steps.insert(choose.randint(len(steps) * 2 // 3, len(steps)), step)
    return steps, binaries


def test_random_layouts_and_orders(check, imports):
    outcomes, disagreements = [], []
    for seed in range(TRIALS):
        wheel = package(f"{seed}", *random_package(seed))
        outcomes.append(imports(wheel))
        if check(wheel).status != (0 if outcomes[-1] else 1):
            disagreements.append((seed, "imports" if outcomes[-1] else "fails"))
    assert disagreements == []
    assert TRIALS // 5 < sum(outcomes) < TRIALS * 4 // 5  # Both answers are well tried.
