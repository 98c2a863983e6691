"""The generated tables, against facts from each project's release notes and against this machine."""

import ctypes
import sys

import pytest

from wheelaudit.policy import python_symbols, stdlib, system_symbols
from wheelaudit.policy.name_tables import read_sections
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.policy.pythons import Python, find_python

BAD_ARRAY_LENGTH = "_ZSt28__throw_bad_array_new_lengthv"


@pytest.mark.parametrize(
    ("name", "tag", "library"),
    [
        ("shm_open", "manylinux_2_28_x86_64", "librt.so.1"),
        ("pthread_create", "manylinux2014_aarch64", "libpthread.so.0"),
        ("clock_gettime", "manylinux2010_x86_64", "librt.so.1"),
        ("dlopen", "manylinux_2_31_s390x", "libdl.so.2"),
        ("__tls_get_addr", "manylinux1_x86_64", system_symbols.GLIBC_LOADER),
        (BAD_ARRAY_LENGTH, "manylinux_2_34_x86_64", "libstdc++.so.6"),
        ("_Znwj", "manylinux2014_i686", "libstdc++.so.6"),
        ("inflate", "musllinux_1_2_aarch64", "libz.so.1"),
        ("shm_open", "musllinux_1_1_x86_64", system_symbols.MUSL),
    ],
)
def test_the_one_library_that_has_a_name_on_the_oldest_system(name, tag, library):
    assert system_symbols.lookup(name, parse_platform(tag)).libraries == {library}


@pytest.mark.parametrize("tag", ["manylinux_2_34_x86_64", "manylinux_2_34_armv7l", "linux_x86_64"])
def test_names_moved_to_libc_in_2_34(tag):
    assert "libc.so.6" in system_symbols.lookup("shm_open", parse_platform(tag)).libraries


@pytest.mark.parametrize(
    ("name", "since"),
    [("getrandom", "GLIBC_2.25"), ("arc4random", "GLIBC_2.36"), (BAD_ARRAY_LENGTH, "GLIBCXX_3.4.29")],
)
def test_a_name_that_is_too_new_for_the_tag(name, since):
    symbol = system_symbols.lookup(name, parse_platform("manylinux2014_x86_64"))
    assert not symbol.libraries
    assert symbol.since == since


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("no_such_name", "manylinux2014_x86_64"),
        ("_Znwm", "manylinux2014_i686"),
        ("__memcpy_chk", "musllinux_1_2_x86_64"),
    ],
)
def test_an_unknown_name(name, tag):
    assert system_symbols.lookup(name, parse_platform(tag)) is None


def test_what_the_system_tables_cover():
    covered = ["manylinux1_i686", "manylinux_2_41_aarch64", "musllinux_1_2_x86_64"]
    others = ["manylinux_2_99_x86_64", "manylinux_2_36_loongarch64", "musllinux_1_2_s390x", "linux_x86_64"]
    assert [tag for tag in covered + others if system_symbols.covers(parse_platform(tag))] == covered


def test_every_library_in_the_tables_has_a_table():
    for table in ("glibc", "gcc", "zlib", "musl"):
        libraries = {section.heading[0] for section in read_sections(table)}
        assert all(map(system_symbols.table_name, libraries - {system_symbols.GLIBC_LOADER}))
    assert system_symbols.table_name("ld-linux-x86-64.so.2") == system_symbols.GLIBC_LOADER
    assert system_symbols.table_name("libc.musl-aarch64.so.1") == system_symbols.MUSL
    assert system_symbols.table_name("libX11.so.6") is None


def test_names_that_macos_may_define():
    present = ["malloc", "dispatch_async", "__gxx_personality_v0", "_ZNSt3__15mutex4lockEv", "objc_msgSend"]
    absent = ["SSL_new", "omp_get_num_threads", "_ZNSt8ios_base4InitC1Ev", "_ZN3c105ErrorD1Ev"]
    assert list(filter(system_symbols.apple_may_define, present + absent)) == present


@pytest.mark.parametrize(
    ("name", "python", "system", "defined"),
    [
        ("PyLong_AsInt", "3.12", "linux", False),
        ("PyLong_AsInt", "3.13", "macos", True),
        ("PyUnicode_AsUnicode", "3.7", "windows", True),
        ("PyUnicode_AsUnicode", "3.12", "windows", False),
        ("_Py_DecRefShared", "3.13", "linux", False),
        ("_Py_DecRefShared", "3.13t", "linux", True),
        ("PyErr_SetFromWindowsErr", "3.11", "linux", False),
        ("PyErr_SetFromWindowsErr", "3.11", "windows", True),
        ("PyList_New", "3.99", "linux", None),
        ("PyList_New", "3.4", "linux", None),
    ],
)
def test_names_of_each_python(name, python, system, defined):
    assert python_symbols.python_defines(name, find_python(python), system) is defined


def test_a_debug_build_may_have_more_names():
    assert python_symbols.python_defines("_Py_RefTotal", Python((3, 12)), "linux") is False
    assert python_symbols.python_defines("_Py_RefTotal", Python((3, 12), "d"), "linux") is None


def test_the_stable_dll_has_fewer_names():
    python = Python((3, 12))
    assert python_symbols.python_defines("PyFrame_New", python, "windows")
    assert not python_symbols.python_defines("PyFrame_New", python, "windows", stable_dll=True)
    assert python_symbols.python_defines("PyList_New", python, "windows", stable_dll=True)


def test_the_lifetime_of_a_name():
    assert python_symbols.lifetime("PyLong_AsInt", "linux") == ((3, 13), None, False)
    assert python_symbols.lifetime("PyUnicode_AsUnicode", "linux") == (None, (3, 11), False)
    assert python_symbols.lifetime("_Py_DecRefShared", "linux") == ((3, 13), None, True)
    assert python_symbols.lifetime("PyNothing", "linux") is None


def test_the_running_python_has_no_name_that_its_table_denies():
    system = "windows" if sys.platform == "win32" else "linux"
    python = Python(sys.version_info[:2], getattr(sys, "abiflags", ""))
    names = {name for section in read_sections("cpython-posix") for name in section.names}
    present = {name for name in names if hasattr(ctypes.pythonapi, name) and not name.startswith("PyInit_")}
    assert len(present) > 1000
    assert {name for name in present if python_symbols.python_defines(name, python, system) is False} == set()


def test_project_names_that_pypi_keeps_for_the_standard_library():
    refused = ["JSON", "urllib2", "os_path", "xml.dom", "thread"]
    assert list(filter(stdlib.pypi_refuses, [*refused, "numpy", "os-paths"])) == refused


@pytest.mark.parametrize(
    ("python", "system"), [("3.15", "windows"), ("3.15t", "windows"), ("3.15t", "linux")]
)
def test_the_inferred_builds(python, system):
    def defines(name, **options):
        return python_symbols.python_defines(name, find_python(python), system, **options)

    assert defines("PyBytesWriter_Create")
    assert defines("PyABIInfo_Check", stable_dll=True)
    assert defines("PyEval_ReInitThreads") is False
    assert defines("PyErr_SetFromWindowsErr") is (system == "windows")
    assert defines("_Py_DecRefShared") is python.endswith("t")
