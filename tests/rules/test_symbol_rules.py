"""Symbols inside one wheel. Where this machine can, each wheel is really imported too."""

import platform

import pytest

from support import compiler
from support.compiler import HOST_TAG, SUFFIX, library, module
from support.damage import renamed
from support.environments import plain_venv
from support.importing import import_error
from support.wheels import binary, make_wheel

CORE = f"demo/_core{SUFFIX}"
IMPORT = "from . import _core\n"
STRING_FUNCTION = "#include <string>\nint size(const std::string &text)"
MAC_TAG, WINDOWS_TAG, LINUX_TAG = (
    f"cp311-cp311-{tag}" for tag in ("macosx_14_0_arm64", "win_amd64", "manylinux_2_17_x86_64")
)
with_gcc = compiler.needs("gcc", "g++")


def package(core, members=(), init=IMPORT, tag=HOST_TAG, **options):
    return make_wheel("dist", {"demo/__init__.py": init, CORE: core, **dict(members)}, tag=tag, **options)


def fixtures(tag, members, init="from . import demo\n", **options):
    files = {f"demo/{name}": binary(fixture) for name, fixture in members.items()}
    return make_wheel("dist", {"demo/__init__.py": init, **files}, tag=tag, **options)


@with_gcc
def test_a_source_file_left_out(check):
    wheel = package(module(calls=[f"lost_{number}" for number in range(300)]))
    assert "undefined symbol: lost_" in import_error("import demo", wheel)
    finding = check(wheel).only("symbol-undefined")
    assert (finding["severity"], finding["members"]) == ("error", [CORE])
    assert finding["message"] == "1 library needs 300 symbols that nothing defines"
    assert finding["details"][0].endswith("; and 295 more")
    assert "source file" in finding["remedy"]


@with_gcc
@pytest.mark.parametrize(
    "source",
    [
        "__attribute__((weak)) int absent(void); int use(void) { return absent ? absent() : 0; }",
        "double erfc(double); double use(double x) { return erfc(x); }",  # libm, which is not linked.
    ],
)
def test_names_that_need_no_library_of_their_own(check, source):
    wheel = package(module(source))
    assert import_error("import demo", wheel) is None
    assert check(wheel).rules == {}


@with_gcc
def test_cxx_linked_without_its_runtime(check):
    wheel = package(module(calls=["_Znwm"]))
    assert "undefined symbol" in import_error("import demo", wheel)
    finding = check(wheel).only("symbol-undefined")
    assert (finding["severity"], finding["details"]) == ("error", ["operator new(unsigned long)"])
    assert "from libstdc++.so.6 without linking" in finding["message"]


@with_gcc
@pytest.mark.parametrize(("glibc", "rules"), [("2_28", {"symbol-undefined": "warning"}), ("2_34", {})])
def test_shm_open_needs_librt_before_glibc_2_34(check, glibc, rules):
    tag = HOST_TAG.replace(compiler.GLIBC, glibc)
    assert check(package(module("", "-nostdlib", calls=["shm_open"]), tag=tag)).rules == rules


@with_gcc
@pytest.mark.parametrize(
    ("glibc", "other", "requires", "is_fault"),
    [
        ("2_28", "", [], True),
        ("2_35", "", [], False),
        ("2_28", "libtvm_ffi.so", ["apache-tvm-ffi>=0.1"], True),
        ("2_28", "libtvm_ffi.so", ["apache-tvm-ffi==0.1"], False),
        ("2_28", "libc10.so", ["torch"], False),
    ],
)
def test_an_unversioned_name_of_a_newer_libstdcxx(check, glibc, other, requires, is_fault):
    links = dict.fromkeys(filter(None, ["libstdc++.so.6", other]), library("", "-nostdlib"))
    core = module("", "-nostdlib", calls=["_ZSt28__throw_bad_array_new_lengthv"], links=links)
    run = check(package(core, init="", tag=HOST_TAG.replace(compiler.GLIBC, glibc), requires=requires))
    errors = [finding for finding in run.findings("symbol-undefined") if finding["severity"] != "note"]
    expected = ["std::__throw_bad_array_new_length() (since GLIBCXX_3.4.29)"]
    assert [finding["details"] for finding in errors] == [expected] * is_fault


@with_gcc
@pytest.mark.parametrize(("python", "is_fault"), [("311", True), ("313", False), ("399", False)])
def test_a_function_of_a_later_python(check, python, is_fault):
    tag = HOST_TAG.replace(compiler.VERSION, python)
    members = {"demo/__init__.py": IMPORT, "demo/_core.so": module(calls=["PyDict_GetItemRef"])}
    findings = check(make_wheel("dist", members, tag=tag)).findings("symbol-undefined")
    expected = ("1 library needs 1 symbol missing from Python 3.11", ["PyDict_GetItemRef (since 3.13)"])
    assert [(finding["message"], finding["details"]) for finding in findings] == [expected] * is_fault


@with_gcc
def test_the_stable_abi_has_a_rule_of_its_own(check):
    tag = "cp311-abi3-" + HOST_TAG.rpartition("-")[2]
    members = {"demo/__init__.py": IMPORT, "demo/_core.abi3.so": module(calls=["PyDict_GetItemRef"])}
    assert check(make_wheel("dist", members, tag=tag)).rules == {"abi3-violation": "error"}


@with_gcc
def test_the_device_link_left_out_even_beside_unread_libraries(check):
    links = {"libcuda.so.1": library()}
    run = check(package(module(calls=["__cudaRegisterLinkedBinary_1a2b_4_k_cu_g"], links=links)))
    assert run.rules == {"symbol-undefined": "error"}
    assert "-dlink" in run.only("symbol-undefined")["remedy"]


@with_gcc
@pytest.mark.parametrize(("ours", "theirs"), [(0, 1), (1, 0), (0, 0), (1, 1)])
def test_the_other_string_abi(check, ours, theirs):
    def built(abi):
        flag = f"-D_GLIBCXX_USE_CXX11_ABI={abi}"
        return library(STRING_FUNCTION + "{ return text.size(); }", flag, compiler="g++")

    source, flag = STRING_FUNCTION + '; int use() { return size("x"); }', f"-D_GLIBCXX_USE_CXX11_ABI={ours}"
    core = module(source, flag, links={"libtext.so": built(ours)}, rpath="$ORIGIN", compiler="g++")
    wheel = package(core, {"demo/libtext.so": built(theirs)})
    assert (import_error("import demo", wheel) is None) == (ours == theirs)
    remedies = [finding["remedy"] for finding in check(wheel).findings("symbol-undefined")]
    assert remedies == [f"compile with -D_GLIBCXX_USE_CXX11_ABI={theirs}, as the library was"] * (
        ours != theirs
    )


@with_gcc
@pytest.mark.parametrize(("libc", "rules"), [("manylinux", {"symbol-undefined": "error"}), ("musllinux", {})])
def test_a_version_that_the_bundled_library_lacks(check, project, libc, rules):
    def versioned(version):
        (project / version).write_text(f"{version} {{ global: *; }};")
        return library("", "-nostdlib", f"-Wl,--version-script={project / version}", defines=["work"])

    core = module("", "-nostdlib", calls=["work"], links={"libwork.so": versioned("V2")}, rpath="$ORIGIN")
    members = {"demo/__init__.py": IMPORT, "demo/_core.so": core, "demo/libwork.so": versioned("V1")}
    tag = (
        HOST_TAG if libc == "manylinux" else HOST_TAG.replace(f"manylinux_{compiler.GLIBC}", "musllinux_1_2")
    )
    wheel = make_wheel("dist", members, tag=tag)
    assert "version `V2' not found" in import_error("import demo", wheel)  # By glibc.
    assert check(wheel).rules == rules


@with_gcc
@pytest.mark.parametrize("is_global", [False, True])
def test_a_library_that_is_packed_but_not_linked(check, is_global):
    preload = "import ctypes\nctypes.CDLL(__path__[0] + '/libwork.so', ctypes.RTLD_GLOBAL)\n" * is_global
    wheel = package(module(calls=["work"]), {"demo/libwork.so": library(defines=["work"])}, preload + IMPORT)
    assert (import_error("import demo", wheel) is None) == is_global
    assert check(wheel).rules == ({} if is_global else {"symbol-undefined": "error"})


@with_gcc
@pytest.mark.parametrize(("defined", "rules"), [("host_api", {}), ("other", {"symbol-undefined": "warning"})])
def test_a_plugin_takes_symbols_from_its_host_program(check, defined, rules):
    host = compiler.program(
        f"int {defined}(void) {{ return 1; }} int main(void) {{ return 0; }}", "-rdynamic"
    )
    members = {"demo/__init__.py": "", "demo/host": host, "demo/plugin.so": library(calls=["host_api"])}
    assert check(make_wheel("dist", members, tag=HOST_TAG, executable=["demo/host"])).rules == rules


@with_gcc
def test_a_program_has_no_host(check):
    source = "int lost(void); int main(void) { return lost(); }"
    tool = compiler.program(source, "-Wl,--unresolved-symbols=ignore-all", "-rdynamic")
    wheel = make_wheel(
        "dist", {"demo/__init__.py": "", "demo/tool": tool}, tag=HOST_TAG, executable=["demo/tool"]
    )
    assert check(wheel).rules == {"symbol-undefined": "error"}


@with_gcc
def test_a_library_for_ctypes_has_no_host(check):
    init = "import ctypes\nctypes.CDLL(__path__[0] + '/libwork.so')\n"
    wheel = make_wheel(
        "dist", {"demo/__init__.py": init, "demo/libwork.so": library(calls=["lost"])}, tag=HOST_TAG
    )
    assert "undefined symbol: lost" in import_error("import demo", wheel)
    assert check(wheel).rules == {"symbol-undefined": "error"}


@with_gcc
@pytest.mark.parametrize(
    ("name", "severities"),
    [
        ("_ZN3c106detail4failEv", ["note"]),
        ("aoti_torch_empty", ["note"]),
        ("_Z11my_launcheri", ["warning", "note"]),
        ("_ZN4demo6kernelEv", ["warning", "note"]),
    ],
)
def test_beside_a_torch_that_was_not_given(check, name, severities):
    core = module(calls=[name], defines=["_ZN4demo5otherEv"], links={"libc10.so": library()})
    findings = check(package(core, init="import torch\n" + IMPORT, requires=["torch==2.9.1"])).json[
        "findings"
    ]
    assert [finding["severity"] for finding in findings] == severities
    assert "--with" in findings[-1]["remedy"]


@with_gcc
@pytest.mark.parametrize(("name", "severity"), [("TA_ADD", "error"), ("frames_open", "warning")])
def test_a_plugin_may_take_only_its_hosts_names_unlinked(check, name, severity):
    wheel = package(
        module(calls=[name]), init="import frames\n" + IMPORT, name="frames-talib", requires=["frames>=1"]
    )
    assert check(wheel).rules == {"symbol-undefined": severity}


@with_gcc
def test_a_false_tag_is_one_finding(check):
    core = module("", "-nostdlib", calls=["_ZNSt12system_errorD1Ev"], links={"libstdc++.so.6": library()})
    members = {"demo/new.so": binary("elf/x86_64-glibcxx3.4.30.so")}
    tag = HOST_TAG.replace(compiler.GLIBC, "2_5")
    assert check(package(core, members, tag=tag)).rules == {"symbol-version-too-new": "error"}


@with_gcc
def test_torch_may_load_a_library_globally(check):
    wheel = package(module(calls=["cblas_sgemm"]), init="import torch\n" + IMPORT, requires=["torch"])
    assert check(wheel).rules == {"symbol-undefined": "warning"}


@pytest.mark.parametrize("form", ["", "-chained", "-flat-namespace"])
@pytest.mark.parametrize(("version", "rules"), [("new", {}), ("old", {"symbol-undefined": "error"})])
def test_macho_imports(check, form, version, rules):
    members = {"demo.so": f"macho/ext-api{form}.so", "libapi.dylib": f"macho/libapi-{version}.dylib"}
    run = check(fixtures(MAC_TAG, members))
    assert run.rules == rules
    assert all(
        finding["details"] == ["api::added(); api_added"] for finding in run.findings("symbol-undefined")
    )


@pytest.mark.parametrize("form", ["-weak", "-weak-chained", "-weak-library"])
def test_weak_macho_imports(check, form):
    members = {"demo.so": f"macho/ext-api{form}.so", "libapi.dylib": "macho/libapi-old.dylib"}
    assert check(fixtures(MAC_TAG, members)).rules == {}


@pytest.mark.parametrize("front", ["umbrella", "forwarding"])
@pytest.mark.parametrize(
    ("behind", "rules"), [("libimpl", {}), ("libapi-old", {"symbol-undefined": "error"})]
)
def test_macho_reexports(check, front, behind, rules):
    members = {
        "demo.so": "macho/ext-api.so",
        "libapi.dylib": f"macho/libapi-{front}.dylib",
        "libimpl.dylib": f"macho/{behind}.dylib",
    }
    assert check(fixtures(MAC_TAG, members)).rules == rules


def test_a_two_level_import_looks_in_no_other_library(check):
    members = {
        "demo.so": "macho/ext-api.so",
        "libapi.dylib": "macho/libapi-old.dylib",
        "libimpl.dylib": "macho/libimpl.dylib",
    }
    assert (
        "missing from libapi.dylib" in check(fixtures(MAC_TAG, members)).only("symbol-undefined")["message"]
    )


@pytest.mark.parametrize(
    ("others", "preload", "rules"),
    [
        ({}, "", {"symbol-undefined": "error"}),
        ({"libapi.dylib": "macho/libapi-new.dylib"}, "", {"symbol-undefined": "error"}),
        (
            {"libapi.dylib": "macho/libapi-new.dylib"},
            "import ctypes\nctypes.CDLL(__path__[0] + '/libapi.dylib')\n",
            {},
        ),
    ],
)
def test_dynamic_lookup_hides_a_forgotten_library(check, others, preload, rules):
    members = {"demo.so": "macho/ext-api-unlinked.so", **others}
    assert check(fixtures(MAC_TAG, members, preload + "from . import demo\n")).rules == rules


@pytest.mark.parametrize(
    ("importer", "libraries", "is_fault"),
    [
        ("ext-api", {"api.dll": "api-new"}, False),
        ("ext-api", {"api.dll": "api-old"}, True),
        ("ext-api-ordinals", {"api.dll": "api-ordinals-only"}, False),
        ("ext-api-ordinals", {"api.dll": "api-old"}, True),
        ("ext-api", {"api.dll": "api-ordinals-only"}, True),
        ("ext-api", {"api.dll": "api-forwarding", "impl.dll": "api-new"}, False),
        ("ext-api", {"api.dll": "api-forwarding", "impl.dll": "api-old"}, True),
        ("ext-api", {"api.dll": "api-forwarding", "impl.dll": "api-forwarding"}, True),
    ],
)
def test_windows_imports(check, importer, libraries, is_fault):
    members = {name: f"pe/{fixture}.dll" for name, fixture in libraries.items()}
    run = check(fixtures(WINDOWS_TAG, {"demo.pyd": f"pe/{importer}.pyd", **members}))
    assert run.rules == ({"symbol-undefined": "error"} if is_fault else {})


@pytest.mark.parametrize(("version", "answer"), [("new", "yes"), ("old", "no")])
def test_matrix_agrees(wheelaudit, version, answer):
    wheel = fixtures(
        MAC_TAG, {"demo.so": "macho/ext-api.so", "libapi.dylib": f"macho/libapi-{version}.dylib"}
    )
    assert [row["answer"] for row in wheelaudit("matrix", wheel, "--format", "json").json["rows"]] == [answer]


@with_gcc
@pytest.mark.parametrize("suffix", [".so", SUFFIX])
def test_a_module_under_another_name(check, suffix):
    members = {"demo/__init__.py": IMPORT, f"demo/_core{suffix}": module(name="core")}
    wheel = make_wheel("dist", members, tag=HOST_TAG)
    assert "does not define module export function" in import_error("import demo", wheel)
    finding = check(wheel).only("extension-init-missing")
    assert (finding["severity"], finding["details"]) == ("error", ["no PyInit__core, only PyInit_core"])


@pytest.mark.parametrize(
    ("name", "init", "rules"),
    [
        ("work.so", "from . import work\n", {"extension-init-missing": "error"}),
        ("work.so", "", {}),
        ("work.abi3.so", "def f():\n    from . import work\n", {"extension-init-missing": "error"}),
        ("work.abi3.so", "import ctypes\nctypes.CDLL('work.abi3.so')\n", {}),
        ("work.abi3.so", "", {"extension-init-missing": "warning"}),
    ],
)
def test_a_plain_library_is_a_fault_only_where_it_is_imported(check, name, init, rules):
    assert check(fixtures(LINUX_TAG, {name: "elf/x86_64-plain.so"}, init)).rules == rules


@with_gcc
def test_a_module_with_a_name_outside_ascii(check):
    core = library(compiler.init_source("caf").replace("PyInit_caf", "PyInitU_caf_dma"))
    wheel = make_wheel(
        "dist", {"demo/__init__.py": "from . import café\n", "demo/café.so": core}, tag=HOST_TAG
    )
    assert import_error("import demo", wheel) is None
    assert check(wheel).rules == {}


@with_gcc
@pytest.mark.parametrize(("calls", "severity"), [([], "error"), (["dlopen"], "warning")])
def test_a_library_that_a_function_opens_beside_a_module(check, calls, severity):
    init = IMPORT + "import ctypes\ndef run():\n    ctypes.CDLL(__path__[0] + '/libwork.so')\n"
    wheel = package(module(calls=calls), {"demo/libwork.so": library(calls=["lost"])}, init)
    assert "undefined symbol: lost" in import_error("import demo; demo.run()", wheel)
    assert check(wheel).rules == {"symbol-undefined": severity}


@with_gcc
@pytest.mark.parametrize(("init", "rules"), [("", {}), (IMPORT, {"symbol-undefined": "error"})])
def test_a_module_for_a_program_that_embeds_python(check, init, rules):
    host = compiler.program("int host_api(void) { return 1; } int main(void) { return 0; }", "-rdynamic")
    wheel = package(module(calls=["host_api"]), {"demo/host": host}, init, executable=["demo/host"])
    assert (import_error("import demo", wheel) is None) == (not rules)
    assert check(wheel).rules == rules


@with_gcc
def test_a_module_may_open_a_library_for_the_next(check):
    opener = module(calls=["dlopen"], name="opener")
    members = {"demo/opener.so": opener, "demo/libwork.so": library(defines=["work"])}
    wheel = package(module(calls=["work"]), members, "from . import opener\n" + IMPORT)
    assert check(wheel).rules == {"symbol-undefined": "warning"}


@with_gcc
@pytest.mark.parametrize(
    ("name", "severities"),
    [("_Z11my_launcheri", ["warning", "note"]), ("cudaMalloc", ["note"]), ("_Z14cudaGLMapBufferi", ["note"])],
)
def test_beside_a_cuda_runtime_that_was_not_given(check, name, severities):
    core = module(calls=[name], links={"libcudart.so.13": library()}, rpath="$ORIGIN/../nvidia/cu13/lib")
    findings = check(package(core, requires=["nvidia-cuda-runtime>=13"])).json["findings"]
    assert [finding["severity"] for finding in findings] == severities


@with_gcc
def test_the_string_abi_is_told_among_many_names(check):
    old, new = "_ZN4demo{}ERKSs", "_ZN4demo{}ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    functions = [f"4f{number}" for number in range(100, 200)]
    text = library(defines=map(new.format, functions[:60]))
    core = module(calls=[*map(old.format, functions)], links={"libtext.so": text}, rpath="$ORIGIN")
    findings = check(package(core, {"demo/libtext.so": text})).findings("symbol-undefined")
    assert sorted(finding["message"] for finding in findings) == [
        "1 library needs 40 symbols that nothing defines",
        "1 library needs 60 symbols found in libtext.so only for the other C++ string ABI",
    ]


@with_gcc
def test_an_unlinked_library_is_found_among_many_binaries(check):
    others = {f"demo/lib{number}.so": library() for number in range(200)}
    core = module(calls=[*(f"lost_{number}" for number in range(300)), *(f"work_{n}" for n in range(300))])
    others["demo/libwork.so"] = library(defines=[f"work_{number}" for number in range(300)])
    findings = check(package(core, others)).findings("symbol-undefined")
    assert sorted(finding["message"] for finding in findings) == [
        "1 library needs 300 symbols from libwork.so without linking to it",
        "1 library needs 300 symbols that nothing defines",
    ]


@pytest.mark.parametrize(
    ("dll", "rules"), [("python311.dll", {}), ("python3.dll", {"symbol-undefined": "error"})]
)
def test_python3_dll_has_only_the_stable_abi(check, dll, rules):
    core = renamed(
        renamed(binary("pe/ext-python311.pyd"), "python311.dll", dll), "PyLong_FromLong", "PyCode_New"
    )
    assert check(make_wheel("dist", {"demo/demo.pyd": core}, tag=WINDOWS_TAG)).rules == rules


@with_gcc
@pytest.mark.parametrize(
    ("file", "source", "code"),
    [
        ("demo.so", compiler.init_source("other"), None),
        ("_demo.so", "", "import _demo\n"),
        (f"demo{SUFFIX}", "int _Z11PyInit_demov(void) { return 0; }", None),
    ],
)
def test_a_top_level_module_with_no_init_function(check, file, source, code):
    members = {file: library(source)} | ({"demo.py": code} if code else {})
    wheel = make_wheel("dist", members, tag=HOST_TAG)
    assert "does not define module export function" in import_error("import demo", wheel)
    assert check(wheel).rules == {"extension-init-missing": "error"}


@with_gcc
@pytest.mark.parametrize(
    "init",
    [
        "import ctypes\nctypes.CDLL(__path__[0] + '/libwork.so')\n",
        "def add(db): db.load_extension('plugin')\n",
    ],
)
def test_a_plugin_for_another_host_beside_code_that_loads_libraries(check, init):
    members = {
        "demo/__init__.py": init,
        "demo/libwork.so": library(),
        "demo/plugin.so": library(calls=["host_api"]),
    }
    wheel = make_wheel("dist", members, tag=HOST_TAG)
    assert import_error("import demo", wheel) is None
    assert check(wheel).rules == {"symbol-undefined": "warning"}


@with_gcc
@pytest.mark.parametrize(("is_linked", "rules"), [(False, {"symbol-undefined": "error"}), (True, {})])
def test_a_symbol_of_a_sibling_module(check, is_linked, rules):
    core = module(calls=["work"])
    links = {f"_core{SUFFIX}": core} if is_linked else {}
    first = module(name="first", defines=["work"], links=links, rpath="$ORIGIN")
    wheel = package(core, {"demo/first.so": first}, "from . import first\n" + IMPORT)
    assert (import_error("import demo", wheel) is None) == is_linked
    assert check(wheel).rules == rules


@pytest.mark.parametrize(
    ("platform", "is_judged"), [("manylinux_2_17_x86_64", True), ("android_24_x86_64", False)]
)
def test_symbols_are_not_judged_on_android(check, platform, is_judged):
    libraries = {"demo.so": binary("elf/ext-api.so"), "libapi.so": binary("elf/libapi-old.so")}
    run = check(make_wheel(libraries=libraries, platform=platform, python="cp313-cp313"))
    assert bool(run.findings("symbol-undefined")) == is_judged


@with_gcc
def test_a_doubt_is_only_noted_once_installed(check, env):
    members = {
        "demo/opener.so": module(calls=["dlopen"], name="opener"),
        "demo/libwork.so": library(defines=["work"]),
    }
    wheel = package(module(calls=["work"]), members, "from . import opener\n" + IMPORT)
    assert check(wheel).verdicts("symbol-undefined") == [("warning", CORE)]
    assert env(plain_venv("venv", wheel)).verdicts("symbol-undefined") == [("note", CORE)]


@with_gcc
def test_a_c_name_is_not_taken_for_a_mangled_type(check):
    wheel = make_wheel("dist", {"demo/__init__.py": "", "demo/_core.so": module(calls=["f"])}, tag=HOST_TAG)
    assert check(wheel).only("symbol-undefined")["details"] == ["f"]


@with_gcc
@pytest.mark.parametrize(("name", "severity"), [("gnu_get_libc_version", "error"), ("host_api", "warning")])
def test_no_host_lends_a_musl_library_glibcs_names(check, name, severity):
    members = {"demo/__init__.py": "", "demo/plugin.so": library("", "-nostdlib", calls=[name])}
    wheel = make_wheel("dist", members, tag=f"py3-none-musllinux_1_2_{platform.machine()}")
    assert check(wheel).rules == {"symbol-undefined": severity}


@pytest.mark.parametrize(
    ("name", "severity"), [("api_added", "error"), ("SecTrusts", "warning"), ("gss_added", "warning")]
)
def test_a_framework_excuses_only_names_like_its_own(check, name, severity):
    core = binary("macho/ext-api-unlinked.so").replace(b"_api_added\0", f"_{name}\0".encode())
    core = renamed(core, "/usr/lib/libSystem.B.dylib", "/usr/lib/lib.framework/GSS")
    run = check(make_wheel("dist", {"demo/__init__.py": "", "demo/demo.so": core}, tag=MAC_TAG))
    (finding,) = [each for each in run.findings("symbol-undefined") if name in each["details"][0]]
    assert finding["severity"] == severity
