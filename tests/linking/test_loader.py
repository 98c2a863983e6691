"""Each loader's order and search, on images that say only what matters to it."""

from types import SimpleNamespace

import pytest

from wheelaudit.binary.model import Exports, Image, Need, Symbols
from wheelaudit.environment.model import Environment, Machine, System
from wheelaudit.linking.loader import Load
from wheelaudit.linking.process import loads_by_binary, traced_loads
from wheelaudit.placement import Loadable
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.policy.pythons import Python
from wheelaudit.sources.model import Member

SYSTEMS = {
    "glibc": ("elf", "manylinux_2_28_x86_64"),
    "musl": ("elf", "musllinux_1_2_x86_64"),
    "dyld": ("macho", "macosx_11_0_x86_64"),
    "windows": ("pe", "win_amd64"),
}


class ModuleExports(Exports):
    def defines(self, name, version=""):
        return name.startswith("PyInit_")


def file(system, path, *needs, rpath=(), runpath=(), soname="", arch=None, module=False, program=False):
    form, tag = SYSTEMS[system]
    platform = parse_platform(tag)
    image = Image(
        format=form,
        system=platform.system,
        arch=arch or platform.arches[0],
        is_program=program,
        soname=soname,
        needs=tuple(map(Need, needs)),
        rpath=tuple(runpath or rpath),
        rpath_inherited=not runpath,
        symbols=Symbols(exports=ModuleExports() if module else Exports()),
    )
    return Loadable(Member(path, 0, 0), image, f"/site/{path}", (platform,))


class Installed(SimpleNamespace):
    __hash__ = object.__hash__


def environment_of(files, host=None):
    machine = Machine(Python((3, 12)), files[0].platform)
    return Environment((Installed(project="demo", loadables=files),), (machine,), host or System())


def loaded(*files, host=None):
    """The members that loading the first one brings in, in order."""
    return [loadable.name for loadable in Load(files[0], environment_of(files, host)).order]


def load_all(files, environment):
    return loads_by_binary(files, traced_loads(environment.distributions[0], environment, roots=[]))


def test_glibc_loads_breadth_first():
    here = ["$ORIGIN"]
    assert loaded(
        file("glibc", "top", "a", "b", rpath=here),
        file("glibc", "a", "c"),
        file("glibc", "b", "d"),
        file("glibc", "c", "e"),
        file("glibc", "d"),
        file("glibc", "e"),
    ) == ["top", "a", "b", "c", "d", "e"]


def test_dyld_finishes_one_branch_before_the_next():
    assert loaded(
        file("dyld", "top", "@rpath/a", "@rpath/b", rpath=["@loader_path"]),
        file("dyld", "a", "@rpath/c"),
        file("dyld", "b", "@rpath/d"),
        file("dyld", "c", "@rpath/e"),
        file("dyld", "d"),
        file("dyld", "e"),
    ) == ["top", "a", "b", "c", "e", "d"]


@pytest.mark.parametrize(
    ("system", "kind", "is_inherited"),
    [
        ("glibc", "rpath", True),
        ("glibc", "runpath", False),
        ("musl", "rpath", True),
        ("musl", "runpath", True),
    ],
)
def test_inheritance_of_a_search_path(system, kind, is_inherited):
    top = file(system, "top", "a", **{kind: ["$ORIGIN/lib"]})
    assert ("lib/b" in loaded(top, file(system, "lib/a", "b"), file(system, "lib/b"))) == is_inherited


def test_runpath_hides_an_inherited_rpath_from_its_own_needs_only():
    assert loaded(
        file("glibc", "top", "a", rpath=["$ORIGIN/lib"]),
        file("glibc", "lib/a", "hidden", "b", runpath=["$ORIGIN/deep"]),
        file("glibc", "lib/hidden"),
        file("glibc", "lib/deep/b", "c"),
        file("glibc", "lib/c"),
    ) == ["top", "lib/a", "lib/deep/b", "lib/c"]


@pytest.mark.parametrize(("order", "is_met"), [(("finder", "user"), True), (("user", "finder"), False)])
def test_a_sibling_helps_only_if_it_comes_first(order, is_met):
    files = [
        file("glibc", "top", *order, runpath=["$ORIGIN"]),
        user := file("glibc", "user", "shared"),
        file("glibc", "finder", "shared", runpath=["$ORIGIN/lib"]),
        file("glibc", "lib/shared"),
    ]
    assert bool(Load(files[0], environment_of(files)).resolved[user]) == is_met


@pytest.mark.parametrize(("system", "is_met"), [("glibc", True), ("musl", False)])
def test_a_loaded_library_answers_to_its_soname(system, is_met):
    files = [
        file(system, "top", "libx.so", "user", rpath=["$ORIGIN"]),
        user := file(system, "user", "libx.so.7"),
        file(system, "libx.so", soname="libx.so.7"),
    ]
    assert bool(Load(files[0], environment_of(files)).resolved[user]) == is_met


@pytest.mark.parametrize(
    ("system", "need", "rpath", "is_found"),
    [
        ("glibc", "$ORIGIN/lib/a", (), True),
        ("glibc", "${ORIGIN}/lib/a", (), True),
        ("musl", "$ORIGIN/lib/a", (), False),
        ("glibc", "lib/a", ["$ORIGIN"], False),
        ("glibc", "a", ["lib"], False),
        ("glibc", "a", ["@loader_path/lib"], False),
        ("glibc", "a", ["$ORIGIN/./other/../lib/"], True),
        ("dyld", "@rpath/a", ["@loader_path/lib"], True),
        ("dyld", "@rpath/lib/a", ["@loader_path"], True),
        ("dyld", "@loader_path/lib/a", (), True),
        ("dyld", "a", ["@loader_path/lib"], False),
        ("dyld", "@rpath/a", ["$ORIGIN/lib"], False),
        ("dyld", "@executable_path/lib/a", (), False),
    ],
)
def test_forms_of_a_name_and_a_path(system, need, rpath, is_found):
    assert ("lib/a" in loaded(file(system, "top", need, rpath=rpath), file(system, "lib/a"))) == is_found


def test_executable_path_is_that_of_the_program_being_started():
    assert loaded(
        file("dyld", "bin/tool", "@executable_path/../lib/a", program=True),
        file("dyld", "lib/a", "@executable_path/b"),
        file("dyld", "bin/b"),
    ) == ["bin/tool", "lib/a", "bin/b"]


@pytest.mark.parametrize(("install_name", "is_met"), [("@rpath/x", True), ("/build/x", False)])
def test_dyld_matches_a_loaded_library_by_its_whole_install_name(install_name, is_met):
    files = [
        file("dyld", "top", "@loader_path/lib/x", "@loader_path/user"),
        user := file("dyld", "user", "@rpath/x"),
        file("dyld", "lib/x", soname=install_name),
    ]
    assert bool(Load(files[0], environment_of(files)).resolved[user]) == is_met


def test_windows_looks_beside_the_module_in_any_case():
    assert loaded(
        file("windows", "demo/top.pyd", "NEAR.DLL", "far.dll"),
        file("windows", "demo/near.dll"),
        file("windows", "demo.libs/far.dll"),
    ) == ["demo/top.pyd", "demo/near.dll"]


def test_the_first_folder_wins_unless_its_file_is_for_another_cpu():
    top = file("glibc", "top", "a", rpath=["$ORIGIN/one", "$ORIGIN/two", "$ORIGIN/three"])
    files = [file("glibc", "three/a"), file("glibc", "two/a"), file("glibc", "one/a", arch="aarch64")]
    assert loaded(top, *files) == ["top", "two/a"]


def test_the_hosts_folders_come_after_the_search_path():
    host = System(library_folders=["/site/system"])
    top = file("glibc", "top", "a", "b", runpath=["$ORIGIN"])
    files = [file("glibc", "system/a"), file("glibc", "a"), file("glibc", "system/b")]
    assert loaded(top, *files, host=host) == ["top", "a", "system/b"]


@pytest.mark.parametrize(("is_module", "inherits"), [(False, True), (True, False)])
def test_an_extension_module_inherits_nothing(is_module, inherits):
    files = [
        file("glibc", "top.so", "middle.so", rpath=["$ORIGIN", "$ORIGIN/lib"], module=True),
        middle := file("glibc", "middle.so", "leaf", module=is_module),
        file("glibc", "lib/leaf"),
    ]
    loads = load_all(files, environment_of(files))[middle]
    assert [bool(load.resolved[middle]) for load in loads] == [inherits]


def test_a_cycle_is_loaded_once():
    here = ["$ORIGIN"]
    files = [file("glibc", "a", "b", rpath=here, soname="a"), file("glibc", "b", "a")]
    assert [len(loads) for loads in load_all(files, environment_of(files)).values()] == [1, 1]
