"""`--with`, and what the requirements say without it."""

import pytest

import wheelaudit as api
from support import compiler
from support.compiler import HOST_TAG, library, module
from support.damage import renamed
from support.importing import import_error
from support.wheels import binary, make_wheel

with_gcc = compiler.needs("gcc")
TAGS = {
    "elf": "cp311-cp311-manylinux_2_17_x86_64",
    "macho": "cp311-cp311-macosx_14_0_arm64",
    "pe": "cp311-cp311-win_amd64",
}
NAMES = {"elf": ("so", "libapi", "so"), "macho": ("so", "libapi", "dylib"), "pe": ("pyd", "api", "dll")}


def user(form="elf", requires=("base",), folder="dist"):
    suffix = NAMES[form][0]
    members = {
        "demo/__init__.py": "import base\nfrom . import demo\n",
        f"demo/demo.{suffix}": binary(f"{form}/ext-api.{suffix}"),
    }
    return make_wheel(folder, members, tag=TAGS[form], requires=requires)


def base(version, age, form="elf", folder="deps", tag=None, file=None, **options):
    _, stem, suffix = NAMES[form]
    file = file or f"{stem}.{suffix}"
    members = {
        "base/__init__.py": f"import ctypes\nctypes.CDLL(__path__[0] + '/{file}')\n",
        f"base/{file}": binary(f"{form}/{stem}-{age}.{suffix}"),
    }
    return make_wheel(folder, members, name="base", version=version, tag=tag or TAGS[form], **options)


@pytest.mark.parametrize("form", TAGS)
def test_each_admitted_version_is_tried(check, form):
    base("1.0", "old", form), base("2.0", "new", form)
    run = check(user(form), "--with", "deps")
    assert run.rules == {"symbol-undefined": "error"}
    finding = run.only("symbol-undefined")
    assert "2 symbols" in finding["message"]
    assert "base 1.0" in finding["message"]
    assert "api::added(" in finding["details"][0]
    assert finding["remedy"] == "it links with base 2.0: tighten the requirement, at least to base>=2.0"
    trials = {
        trial["version"]: (trial["links"], trial["missing_symbols"]) for trial in run.json["link_trials"]
    }
    assert trials == {"1.0": (False, 2), "2.0": (True, 0)}


def test_a_newer_version_that_dropped_it(check):
    base("1.0", "new"), base("2.0", "old")
    assert check(user(), "--with", "deps").only("symbol-undefined")["remedy"].endswith("base<2.0")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"version": "0.9"}, "is excluded by base>=1"),
        ({"tag": "cp312-cp312-manylinux_2_17_x86_64"}, "is for another Python"),
        ({"tag": "cp311-cp311-manylinux_2_17_aarch64"}, "is for another platform"),
        ({"tag": "cp311-cp311-musllinux_1_2_x86_64"}, "is for another platform"),
    ],
)
def test_what_does_not_count(check, options, reason):
    wheel = user(requires=["base>=1"])
    base(**{"version": "1.5", "age": "old"} | options)
    alone = check(wheel, "--with", "deps").only("dependency-passed-over")
    assert (alone["severity"], alone["details"]) == ("warning", [reason])
    base("2.0", "new")
    run = check(wheel, "--with", "deps")
    assert (run.rules, run.only("dependency-passed-over")["severity"]) == ({}, "note")


@pytest.mark.parametrize("tag", ["py3-none-manylinux_2_28_x86_64", "cp39-abi3-linux_x86_64"])
def test_other_tags_that_one_machine_takes(check, tag):
    assert check(user(), "--with", base("1.0", "old", tag=tag)).rules == {"symbol-undefined": "error"}


def test_an_unnamed_dependency_counts_if_the_wheel_uses_it(check):
    run = check(user(requires=()), "--with", base("1.0", "old"))
    assert "require the version that it was built for" in run.only("symbol-undefined")["remedy"]


def test_an_unrelated_wheel_lends_nothing(check):
    stranger = make_wheel(
        "deps", {"other/libapi.so": binary("elf/libapi-new.so")}, name="other", tag=TAGS["elf"]
    )
    assert check(user(), "--with", stranger).rules == {"library-missing": "error"}


def test_wheels_of_one_run_supply_each_other(check):
    user(), base("1.0", "old", folder="dist")
    assert check("dist").rules == {"symbol-undefined": "error"}


def test_an_empty_folder_is_no_fault(check, project):
    (project / "deps").mkdir()
    assert check(make_wheel("dist", {"demo/__init__.py": ""}), "--with", "deps", "--strict").status == 0


@pytest.mark.parametrize("damage", ["archive", "library"])
def test_an_unreadable_dependency_is_no_pass(check, damage):
    if damage == "archive":
        path = base("2.0", "new")
        path.write_bytes(path.read_bytes()[:900])
    else:
        make_wheel(
            "deps", {"base/libapi.so": binary("elf/libapi-new.so")[:300]}, name="base", tag=TAGS["elf"]
        )
    run = check(user(), "--with", "deps", "--select", "tag-*")
    assert run.only("dependency-unreadable")["severity"] == "error"
    assert "does not have" not in run.out


def test_matrix_targets_and_the_api_agree(wheelaudit, check, configure):
    wheel, old, new = user(), base("1.0", "old"), base("2.0", "new")
    for dependency, answer in ((old, "no"), (new, "yes")):
        rows = wheelaudit("matrix", wheel, "--with", dependency, "--format", "json").json["rows"]
        assert {row["answer"] for row in rows} == {answer}
        assert api.check(wheel, dependencies=[dependency]).passed == (answer == "yes")
    configure('[[tool.wheelaudit.target]]\npython = "3.11"')
    assert (
        "missing from libapi.so of base 1.0"
        in check(wheel, "--with", old).only("target-not-covered")["message"]
    )


def linking_to(needed, *calls, requires, rpath="$ORIGIN/../base", others=(), init="import base\n"):
    core = module(calls=calls, links=dict.fromkeys(needed, library()), rpath=rpath)
    members = {"demo/__init__.py": init + "from . import _core\n", "demo/_core.so": core, **dict(others)}
    return make_wheel("dist", members, tag=HOST_TAG, requires=requires)


def supplying(libraries, name="base", init="", **options):
    members = {f"{name}/__init__.py": init, **{f"{name}/{file}": data for file, data in libraries.items()}}
    return make_wheel("deps", members, name=name, tag=HOST_TAG, **options)


@with_gcc
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("libbase.so.6", "which base 1.0 has only in another version"),
        ("libother.so", "which base 1.0 does not have"),
    ],
)
def test_the_dependency_lacks_the_library(check, file, words):
    wheel, dependency = (
        linking_to(["libbase.so.4"], requires=["base"]),
        supplying({file: library(soname=file)}),
    )
    assert "libbase.so.4: cannot open" in import_error("import demo", wheel, dependency)
    assert check(wheel).rules == {"library-missing": "warning"}
    finding = check(wheel, "--with", dependency).only("library-missing")
    assert (finding["severity"], words in finding["message"]) == ("error", True)


def test_only_a_later_version_has_the_library(check):
    base("2.0", "new")
    make_wheel("deps", {"base/__init__.py": ""}, name="base", version="0.5")
    run = check(user(requires=["base", "numpy"]), "--with", "deps")
    assert "which base 0.5 does not have" in run.only("library-missing")["message"]
    assert [trial["links"] for trial in run.json["link_trials"] if trial["version"] == "0.5"] == [False]


@with_gcc
def test_a_requirement_of_the_dependency_may_have_it(check):
    wheel = linking_to(["libbase.so"], requires=["base"])
    assert check(wheel, "--with", supplying({}, requires=["base-libs"])).rules == {
        "library-missing": "warning"
    }


@with_gcc
@pytest.mark.parametrize(
    ("name", "is_fault"),
    [
        ("_ZN3c104cuda4goneEv", True),
        ("aoti_torch_gone", True),
        ("cudaMalloc", False),
        ("_ZN4nccl1fEv", False),
    ],
)
def test_unread_libraries_do_not_excuse_what_is_plainly_torchs(check, name, is_fault):
    c10 = library(defines=["_ZN3c105otherEv", "aoti_torch_other"], links={"libcudart.so.12": library()})
    wheel = linking_to(
        ["libc10.so"], name, requires=["torch==1.0"], rpath="$ORIGIN/../torch", init="import torch\n"
    )
    run = check(wheel, "--with", supplying({"libc10.so": c10}, name="torch"))
    assert run.rules == ({"symbol-undefined": "error"} if is_fault else {})


@with_gcc
def test_one_build_for_each_version_of_a_dependency(check):
    links = {"libbase.so": library()}
    builds = {
        f"demo/addon_v{number}.so": library(calls=[f"_ZN4base2v{number}Ev"], links=links) for number in (1, 2)
    }
    wheel = make_wheel("dist", {"demo/__init__.py": "", **builds}, tag=HOST_TAG, requires=["base"])
    assert check(wheel, "--with", supplying({"libbase.so": library(defines=["_ZN4base2v2Ev"])})).rules == {}
    neither = supplying({"libbase.so": library(defines=["_ZN4base2v3Ev"])})
    assert check(wheel, "--with", neither).only("symbol-undefined")["members"] == sorted(builds)


@with_gcc
@pytest.mark.parametrize(
    ("requires", "severity"),
    [
        (["nvidia-cuda-runtime-cu12"], "error"),
        (["nvidia-cuda-runtime>=14"], "error"),
        (["cuda-toolkit[cudart]==12.*"], "error"),
        (["nvidia-cuda-runtime-cu12; extra == 'gpu'"], "warning"),
        (["nvidia-cuda-runtime-cu12", "torch"], "warning"),
        (["nvidia-cuda-runtime==13.0.96"], None),
        (["nvidia-cuda-runtime-cu12; extra == 'a'", "nvidia-cuda-runtime; extra == 'b'"], None),
        (["cuda-toolkit[cudart]>=13.1,<14"], None),
    ],
)
def test_the_required_cuda_major(check, requires, severity):
    wheel = linking_to(["libcudart.so.13"], requires=requires, rpath="$ORIGIN/../nvidia/cu13/lib", init="")
    assert check(wheel).rules.get("library-missing") == severity


def test_one_variant_among_several_may_need_another_cuda(check):
    members = {f"demo/libdemo_{major}.so": binary(f"elf/needs-cudart{major}.so") for major in (11, 12)}
    wheel = make_wheel("dist", members, tag=TAGS["elf"], requires=["nvidia-cuda-runtime-cu12"])
    assert check(wheel).rules == {}


@pytest.mark.parametrize(("requires", "severity"), [(["cmeel-api"], "warning"), (["numpy"], "error")])
def test_a_prefix_that_requirements_share(check, requires, severity):
    members = {"cmeel.prefix/lib/libtop.so": binary("elf/top-rpath-origin.so")}
    assert check(make_wheel("dist", members, tag=TAGS["elf"], requires=requires)).rules == {
        "library-missing": severity
    }


@pytest.mark.parametrize(("marker", "rules"), [("linux", {}), ("win32", {"library-undeclared": "warning"})])
def test_markers_are_evaluated(check, marker, rules):
    members = {"demo/libops.so": binary("elf/needs-libtorch.so")}
    wheel = make_wheel("dist", members, tag=TAGS["elf"], requires=[f"torch; sys_platform == '{marker}'"])
    assert check(wheel).rules == rules


def test_the_verdict_names_what_was_not_checked(wheelaudit):
    members = {"demo/libops.so": binary("elf/needs-libtorch.so")}
    wheel = make_wheel("dist", members, tag=TAGS["elf"], requires=["torch"])
    assert "Symbols from torch were not checked" in wheelaudit("check", wheel).out


@with_gcc
def test_modules_that_are_all_imported_are_no_alternatives(check):
    links = {"libbase.so": library()}
    members = {"demo/__init__.py": "import base\nfrom . import conv2\nfrom . import conv3\n"}
    for name in ("conv2", "conv3"):
        members[f"demo/{name}.so"] = module(name=name, calls=[name], links=links, rpath="$ORIGIN/../base")
    wheel = make_wheel("dist", members, tag=HOST_TAG, requires=["base"])
    dependency = supplying({"libbase.so": library(defines=["conv2"])})
    assert "undefined symbol: conv3" in import_error("import demo", wheel, dependency)
    assert check(wheel, "--with", dependency).rules == {"symbol-undefined": "error"}


@with_gcc
@pytest.mark.parametrize(
    ("path", "imports", "rules"),
    [
        ("None", False, {"symbol-undefined": "error"}),
        ("__path__[0] + '/libbase.so'", True, {}),
        ("__path__[0] + os.environ.get('LIBRARY', '/libbase.so')", True, {"symbol-undefined": "warning"}),
    ],
)
def test_a_dependencys_library_that_is_not_linked(check, path, imports, rules):
    wheel = linking_to([], "work", requires=["base"])
    init = f"import ctypes, os\nctypes.CDLL({path}, os.RTLD_GLOBAL)\n"
    dependency = supplying({"libbase.so": library(defines=["work"])}, init=init)
    assert (import_error("import demo", wheel, dependency) is None) == imports
    assert check(wheel, "--with", dependency).rules == rules


@with_gcc
@pytest.mark.parametrize(("name", "severity"), [("cublasCreate_v2", "warning"), ("lost", "error")])
def test_torch_loads_nvidias_libraries_for_all(check, name, severity):
    wheel = linking_to([], name, requires=["torch==1.0"], init="import torch\n")
    shared = library(links={"libcublas.so.13": library()}, rpath="$ORIGIN/../nvidia/cu13/lib")
    init = "import ctypes\nctypes.CDLL(__path__[0] + '/libshared.so', ctypes.RTLD_GLOBAL)\n"
    torch = supplying({"libshared.so": shared}, name="torch", init=init, requires=["nvidia-cublas"])
    assert check(wheel, "--with", torch).rules == {"symbol-undefined": severity}


def cuda_builds(requires, **needs_by_build):
    members = {
        f"demo/libdemo_{build}.so": library(links=dict.fromkeys(needs, library()))
        for build, needs in needs_by_build.items()
    }
    return make_wheel("dist", members, tag=HOST_TAG, requires=requires)


@with_gcc
def test_another_variant_may_need_a_library_whose_name_has_no_cuda_major(check):
    wheel = cuda_builds(
        ["nvidia-cusparse", "torch"],
        cuda118=["libcudart.so.11.0", "libcusparse.so.11"],
        cuda126=["libcudart.so.12", "libcusparse.so.12"],
    )
    cusparse = supplying({"libcusparse.so.13": library()}, name="nvidia_cusparse")
    assert check(wheel, "--with", cusparse).rules == {}


@with_gcc
@pytest.mark.parametrize(("others", "rules"), [({"cpu": []}, {}), ({}, {"library-missing": "error"})])
def test_a_cpu_build_serves_a_cpu_torch(check, others, rules):
    wheel = cuda_builds(["torch"], cuda126=["libcudart.so.12"], **others)
    assert check(wheel, "--with", supplying({"libc10.so": library()}, name="torch")).rules == rules


@with_gcc
def test_one_library_that_mixes_two_cuda_majors(check):
    wheel = cuda_builds(
        ["nvidia-cuda-runtime-cu12", "nvidia-cublas"], gpu=["libcudart.so.13", "libcublas.so.12"]
    )
    assert "libcudart.so.13" in check(wheel).findings("library-missing")[0]["details"][0]


@with_gcc
def test_what_torch_only_sometimes_carries_is_no_matter_of_version(check):
    wheel = linking_to(["libgomp.so.1"], requires=["torch==1.0"], init="import torch\n")
    finding = check(wheel, "--with", supplying({"libc10.so": library()}, name="torch")).only(
        "library-missing"
    )
    assert (finding["severity"], "bundle it" in finding["remedy"]) == ("warning", True)


@with_gcc
def test_a_package_that_was_given_is_no_longer_suspected(check):
    wheel = linking_to(["libother.so"], requires=["base", "extra"])
    run = check(wheel, "--with", supplying({"libbase.so": library()}, requires=["demo"]))
    assert run.only("library-missing")["message"].endswith("unless extra does")
    assert not run.findings("symbol-undefined")


@with_gcc
def test_a_package_for_one_library_may_have_the_binarys_others(check):
    needed = ["libplayer.so", "libobjects.so"]
    wheel = linking_to(needed, requires=["demo-player"], rpath=None, init="import demo_player\n")
    findings = check(wheel).findings("library-missing")
    assert [finding["severity"] for finding in findings] == ["warning"]
    assert findings[0]["message"].endswith("unless demo-player does")

    lacking = supplying({"libplayer.so": library(soname="libplayer.so")}, name="demo_player")
    finding = check(wheel, "--with", lacking).only("library-missing")
    assert (finding["severity"], "libobjects.so" in finding["message"]) == ("error", True)


@with_gcc
@pytest.mark.parametrize("needed", [["libobjects.so"], ["libplayer.so", "libobjects-0a1b2c3d.so"]])
def test_a_package_does_not_excuse_an_unrelated_binary_or_a_repaired_library(check, needed):
    wheel = linking_to(needed, requires=["demo-player"], rpath=None, init="")
    findings = check(wheel).findings("library-missing")
    errors = [finding["message"] for finding in findings if finding["severity"] == "error"]
    assert len(errors) == 1
    assert needed[-1] in errors[0]


def test_a_damaged_library_is_one_finding(check):
    members = {"demo/demo.so": binary("elf/ext-api.so"), "demo/libapi.so": binary("elf/libapi-new.so")[:300]}
    assert check(make_wheel("dist", members, tag=TAGS["elf"])).rules == {"binary-unreadable": "error"}


def test_the_verdict_names_a_librarys_home_and_not_its_carrier(wheelaudit):
    members = {"demo/libops.so": binary("elf/needs-cudart12.so")}
    wheel = make_wheel("dist", members, tag=TAGS["elf"], requires=["torch"])
    assert "Symbols from nvidia-cuda-runtime were not checked" in wheelaudit("check", wheel).out


@pytest.mark.parametrize(
    ("library_by_cpu", "expected"),
    [
        ({"arm64": "a.so", "x86_64": "a.so"}, []),
        ({"arm64": "a.so"}, [("warning", "(x86_64)")]),
        ({"arm64": "a.so", "x86_64": "b.so"}, [("error", "(x86_64)")]),
        ({"arm64": "b.so", "x86_64": "a.so"}, [("error", "(arm64)")]),
    ],
)
def test_each_slice_links_with_the_dependency_for_its_cpu(check, library_by_cpu, expected):
    fat = renamed(binary("macho/universal2.dylib"), "/usr/lib/libSystem.B.dylib", "@loader_path/../base/a.so")
    wheel = make_wheel(
        "dist", {"demo/top.dylib": fat}, tag="py3-none-macosx_11_0_universal2", requires=["base"]
    )
    for cpu, file in library_by_cpu.items():
        members = {f"base/{file}": binary(f"macho/{cpu}-min11.0.dylib")}
        make_wheel("deps", members, name="base", tag=f"py3-none-macosx_11_0_{cpu}")
    findings = check(wheel, "--with", "deps").findings("library-missing")
    assert [(finding["severity"], finding["details"][0].split()[-1]) for finding in findings] == expected


@with_gcc
def test_a_carrier_that_was_not_given_may_have_the_other_version(check):
    wheel = cuda_builds(["torch", "base"], gpu=["libcudart.so.12"])
    assert check(wheel, "--with", supplying({"libcudart.so.13": library()})).rules == {}


@with_gcc
@pytest.mark.parametrize("requires", [["base", "toolkit"], ["toolkit", "base"]])
def test_an_extra_that_another_dependency_asks_for(check, requires):
    supplying({}, requires=["toolkit[work]"])
    supplying({}, name="toolkit", requires=["work; extra == 'work'"])
    supplying({"libwork.so": library()}, name="work")
    wheel = linking_to(
        ["libwork.so"], requires=requires, rpath="", init="import base, ctypes\nctypes.CDLL('a')\n"
    )
    assert check(wheel, "--with", "deps").findings("library-missing") == []
