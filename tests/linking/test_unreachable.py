"""A library off the search path is an error only where nothing could have loaded it first."""

import pytest

from support import compiler
from support.compiler import HOST_TAG, library, module
from support.importing import import_error
from support.wheels import binary, make_wheel

with_gcc = compiler.needs("gcc")
PRELOAD = "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libwork.so')\n"


def two_modules(init):
    """Both need libwork.so, and only `finder` has a path to it."""
    work = library(defines=["work"], soname="libwork.so")
    options = {"calls": ["work"], "links": {"libwork.so": work}}
    return {
        "demo/__init__.py": init,
        "demo/finder.so": module(name="finder", rpath="$ORIGIN/lib", **options),
        "demo/user.so": module(name="user", **options),
        "demo/lib/libwork.so": work,
    }


@with_gcc
@pytest.mark.parametrize(
    ("init", "imports", "severity"),
    [
        ("from . import finder\nfrom . import user\n", True, None),
        ("from . import user\nfrom . import finder\n", False, "error"),
        ("if True:\n    from . import finder\nfrom . import user\n", True, None),
        ("__import__('demo.finder')\nfrom . import user\n", True, None),
        (
            "import os\n__import__(os.environ.get('FIRST', 'demo.finder'))\nfrom . import user\n",
            True,
            "warning",
        ),
    ],
)
def test_another_module_may_load_it_first(check, init, imports, severity):
    wheel = make_wheel("dist", two_modules(init), tag=HOST_TAG)
    assert (import_error("import demo", wheel) is None) == imports
    assert check(wheel).rules.get("library-unreachable") == severity


@with_gcc
@pytest.mark.parametrize(
    ("preload", "requires", "severity"),
    [
        ("", [], "error"),
        ("", ["numpy"], "error"),
        (PRELOAD, [], None),
        ("", ["libdemo==1.0"], "error"),
        ("import libdemo\n", ["libdemo"], "error"),
        ("import libdemo\n", ["libdemo==1.0"], "warning"),
    ],
)
def test_code_may_load_it_first(check, preload, requires, severity):
    members = two_modules(preload + "from . import user\n")
    del members["demo/finder.so"]
    wheel = make_wheel("dist", members, tag=HOST_TAG, requires=requires)
    assert (import_error("import demo", wheel) is None) == (severity is None)
    assert check(wheel).rules.get("library-unreachable") == severity


@with_gcc
@pytest.mark.parametrize(("host", "severity"), [(True, "note"), (False, "warning")])
def test_a_plugin_needs_what_its_host_has_loaded(check, host, severity):
    members = two_modules("")
    members["demo/plugin.so"] = library(calls=["work"], links={"libwork.so": members["demo/lib/libwork.so"]})
    del members["demo/user.so"]
    if not host:
        del members["demo/finder.so"]
    assert (
        check(make_wheel("dist", members, tag=HOST_TAG)).only("library-unreachable")["severity"] == severity
    )


def test_an_absent_auxiliary_filter_is_no_fault(check):
    members = {"demo/libapi.so": binary("elf/libapi-auxiliary.so")}
    assert check(make_wheel("dist", members, tag="py3-none-manylinux_2_17_x86_64")).rules == {}


@pytest.mark.parametrize(
    ("folder", "init", "rules"),
    [
        ("demo", "", {}),
        ("demo.libs", "", {"library-unreachable": "error"}),
        ("demo.libs", "import os\nos.add_dll_directory(__path__[0] + '.libs')\n", {}),
    ],
)
def test_windows_needs_its_folder_added(check, folder, init, rules):
    members = {
        "demo/__init__.py": init + "from . import demo\n",
        "demo/demo.pyd": binary("pe/ext-api.pyd"),
        f"{folder}/api.dll": binary("pe/api-new.dll"),
    }
    assert check(make_wheel("dist", members, tag="cp311-cp311-win_amd64")).rules == rules


def user_of(needed, requirement, init="", rpath="", path="demo/_core.so"):
    core = module(links={needed: library()}, rpath=rpath)
    members = {"demo/__init__.py": init + "from . import _core\n" * ("/" in path), path: core}
    return make_wheel("dist", members, tag=HOST_TAG, requires=[requirement])


@with_gcc
@pytest.mark.parametrize(
    ("options", "severity"),
    [
        ({}, "error"),
        ({"rpath": "$ORIGIN"}, "error"),
        ({"rpath": "$ORIGIN/../nvidia/cu13/lib"}, None),
        ({"init": "import ctypes\nctypes.CDLL('libcudart.so.13')\n"}, "warning"),
        ({"init": "import torch\n"}, None),
        ({"init": "import numpy\n"}, "warning"),
    ],
)
def test_the_required_cuda_runtime(check, options, severity):
    wheel = user_of("libcudart.so.13", "nvidia-cuda-runtime>=13", **options)
    assert check(wheel).rules.get("library-unreachable") == severity


@with_gcc
@pytest.mark.parametrize(
    ("options", "severity"), [({}, "error"), ({"init": "import torch\n"}, None), ({"path": "_core.so"}, None)]
)
def test_torch_must_be_imported_before_its_extension(check, options, severity):
    assert check(user_of("libc10.so", "torch==2.9.1", **options)).rules.get("library-unreachable") == severity


@with_gcc
@pytest.mark.parametrize(
    ("init", "severity"),
    [
        ("import torch\nfrom . import _core\n", None),
        ("from . import helper\nfrom . import _core\n", None),
        ("try:\n    from . import helper\nfinally:\n    pass\nfrom . import _core\n", None),
        ("from . import _core\nimport torch\n", "error"),
        ("from . import ops\nfrom . import helper\n", "error"),
        ("import other\nfrom . import _core\nimport torch\n", "warning"),
    ],
)
@pytest.mark.parametrize("is_given", [False, True])
def test_torch_is_imported_too_late(check, init, severity, is_given):
    c10 = library(soname="libc10.so")
    loading = "import ctypes\nctypes.CDLL(__path__[0] + '/libc10.so')\n"
    torch_files = {"torch/__init__.py": loading, "torch/libc10.so": c10}
    torch = make_wheel("deps", torch_files, name="torch", tag=HOST_TAG)
    members = {
        "demo/__init__.py": init,
        "demo/helper.py": "import torch\n",
        "demo/ops.py": "from . import _core\n",
        "demo/_core.so": module(links={"libc10.so": c10}),
    }
    wheel = make_wheel("dist", members, tag=HOST_TAG, requires=["torch==1.0", "other"])
    other = make_wheel("others", {"other.py": ""}, name="other")
    assert (import_error("import demo", wheel, torch, other) is None) == (severity is None)
    run = check(wheel, *["--with", torch] * is_given)
    assert run.rules.get("library-unreachable") == severity


@with_gcc
def test_later_modules_with_the_same_fault_are_one_finding(check):
    members = two_modules("from . import user, later, finder\n")
    members["demo/later.so"] = module(name="later", links={"libwork.so": members["demo/lib/libwork.so"]})
    finding = check(make_wheel("dist", members, tag=HOST_TAG)).only("library-unreachable")
    assert (finding["severity"], finding["members"]) == ("error", ["demo/later.so", "demo/user.so"])


@with_gcc
@pytest.mark.parametrize("order", [("libfinder.so", "libuser.so"), ("libuser.so", "libfinder.so")])
def test_a_library_that_the_same_import_finds_too_late(check, order):
    work = {"libwork.so": library(soname="libwork.so")}
    both = {"libfinder.so": library(links=work, runpath="$ORIGIN/lib"), "libuser.so": library(links=work)}
    core = module(links={name: both[name] for name in order}, runpath="$ORIGIN")
    files = {"_core.so": core, "lib/libwork.so": work["libwork.so"]}
    wheel = make_wheel(libraries=files | both, tag=HOST_TAG)
    is_too_late = order[0] == "libuser.so"
    assert (import_error("import demo._core", wheel) is not None) == is_too_late
    assert check(wheel).rules == ({"library-unreachable": "error"} if is_too_late else {})


@with_gcc
def test_a_plain_linux_tag_is_no_excuse(check):
    tag = HOST_TAG.replace(f"manylinux_{compiler.GLIBC}", "linux")
    wheel = make_wheel("dist", two_modules("from . import user\n"), tag=tag)
    assert import_error("import demo", wheel)
    assert check(wheel).only("library-unreachable")["severity"] == "error"
