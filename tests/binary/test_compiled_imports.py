"""What Cython and mypyc modules state of themselves. Each is really built, and really imported."""

import gc
import tracemalloc

import pytest

from support.compiler import HOST_TAG, SUFFIX, module, needs
from support.extensions import cython_modules, mypyc_modules
from support.importing import import_error
from support.wheels import make_wheel
from wheelaudit.binary.compiled import with_compiler
from wheelaudit.binary.formats import FirstPass, read_binary, read_for_linking
from wheelaudit.binary.model import Exports, Image, Import, Symbols
from wheelaudit.binary.view import BytesView, Section

pytestmark = needs("gcc")

INIT = {"demo/__init__.py": ""}
CYTHON = {
    **INIT,
    "demo/shapes.pxd": "cdef class Shape:\n    cdef int sides\n",
    "demo/shapes.pyx": "cdef class Shape:\n    pass\n",
    "demo/sums.pxd": "cdef int add(int a, int b)\n",
    "demo/sums.pyx": "cdef int add(int a, int b):\n    return a + b\n",
    "demo/child.pyx": "from demo.shapes cimport Shape\ncdef class Child(Shape):\n    pass\n",
    "demo/inlined.pxd": "cdef inline int twice(int a):\n    return 2 * a\n",
    "demo/user.pyx": """
from cpython.module cimport PyImport_ImportModule
from demo.shapes cimport Shape
from demo.sums cimport add
from demo.inlined cimport twice
try:
    import demo.optional
except ImportError:
    pass
cdef class Square(Shape):
    def size(self):
        return twice(add(self.sides, 1))
def later():
    import demo.lazy
    return PyImport_ImportModule("demo.by_hand")
""",
}
MYPYC = {**INIT, "demo/a.py": "def f() -> int:\n    return 1\n", "demo/b.py": "from demo.a import f\n"}


def stated(data):
    """The same for a wheel and for its dependency."""
    (image,) = read_binary("elf", BytesView(data), FirstPass("elf", len(data))).images
    (for_linking,) = read_for_linking("elf", BytesView(data)).images
    assert (image.compiler, image.compiled_imports) == (for_linking.compiler, for_linking.compiled_imports)
    return image.compiler, image.compiled_imports


def error_without(name, binaries, imported):
    kept = {member: data for member, data in binaries.items() if member != name.replace(".", "/") + SUFFIX}
    return import_error(f"import {imported}", make_wheel(members=INIT | kept, tag=HOST_TAG))


@pytest.mark.parametrize("flags", ["-O2", "-Os -fno-plt"])
def test_a_cython_module_states_what_it_cimports_and_nothing_conditional(flags):
    binaries = cython_modules(CYTHON, flags)
    assert stated(binaries[f"demo/user{SUFFIX}"]) == ("cython", ("demo.shapes", "demo.sums"))
    assert stated(binaries[f"demo/child{SUFFIX}"]) == ("cython", ("demo.shapes",))
    assert stated(binaries[f"demo/sums{SUFFIX}"]) == ("cython", ())
    assert error_without("nothing", binaries, "demo.user") is None
    for name in ("demo.shapes", "demo.sums"):
        assert f"No module named '{name}'" in error_without(name, binaries, "demo.user")


def test_a_cython_modules_code_is_freed_without_a_garbage_collection():
    data = cython_modules(CYTHON, "-O2")[f"demo/user{SUFFIX}"]
    stated(data)  # Imports the reader.
    gc.disable()
    tracemalloc.start()
    try:
        stated(data)
        largest_kept = max((trace.size for trace in tracemalloc.take_snapshot().traces), default=0)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert largest_kept < 4096


def test_a_mypyc_shim_states_its_library():
    binaries = mypyc_modules(MYPYC)
    (library,) = (member.removesuffix(SUFFIX) for member in binaries if "__mypyc" in member)
    assert stated(binaries[f"demo/a{SUFFIX}"]) == ("mypyc", (library,))
    assert stated(binaries[library + SUFFIX]) == ("mypyc", ())
    assert error_without("nothing", binaries, "demo.b") is None
    assert f"No module named '{library}'" in error_without(library, binaries, "demo.b")


def test_a_mypyc_library_inside_the_package():
    binaries = mypyc_modules({**INIT, "demo/a.py": MYPYC["demo/a.py"]})
    assert stated(binaries[f"demo/a{SUFFIX}"]) == ("mypyc", ("demo.a__mypyc",))


def test_the_same_words_in_another_module_state_nothing():
    assert stated(module('const char *words[] = {"cython_runtime", "a__mypyc.init_a"};')) == (None, ())


# The compilers of the other systems are not at hand, so here is the code that they make, at address 0x1000.
STRINGS = b"demo.sums\0__pyx_capi__\0cython_runtime\0"  # At 0x2000.
STARTS = {
    "x64": """
        488d0d f90f0000  ff15 00400000  4885c0 7410  e8 09000000  909090909090909090
        488d15 {table}  ff15 00400000
    """,  # lea rcx; call [import]; test; je; call helper. There: lea rdx; call [import].
    "arm64": """
        000000b0 00000091 00400094 400000b4 02000094 c0035fd6
        010000b0 {table} 00400094
    """,  # adrp x0; add x0; bl stub; cbz; bl helper; ret. There: adrp x1; add x1; bl stub.
}


class Init(Exports):
    def starting_with(self, prefix):
        return iter(["PyInit_user"])


@pytest.mark.parametrize(
    ("arch", "table", "expected"),
    [
        ("x64", "e30f0000", ("demo.sums",)),
        ("x64", "f00f0000", ()),
        ("arm64", "21280091", ("demo.sums",)),
        ("arm64", "215c0091", ()),
    ],
)
def test_other_cpus_and_calling_conventions(arch, table, expected):
    """An import counts only if the helper then asks for the table of C functions, and not for another name."""
    code = bytes.fromhex(STARTS[arch].format(table=table))
    sections = [Section(".text", 0, len(code), 0x1000), Section(".rdata", len(code), len(STRINGS), 0x2000)]
    image = Image("pe", "windows", arch, False, symbols=Symbols([Import("PyTraceBack_Here")], Init()))
    assert with_compiler(image, BytesView(code + STRINGS), lambda: sections).compiled_imports == expected


@pytest.mark.parametrize(("argument", "expected"), [("Shape", ("demo.shapes",)), ("if x: y()", ())])
def test_a_helper_that_is_given_code_takes_no_type(argument, expected):
    """Cython patches `backports_abc` if it is there, with a helper that may lie next to the one for types."""
    strings = b"demo.shapes\0%.200s.%.200s is not a type object\0cython_runtime\0" + argument.encode() + b"\0"
    code = (
        bytes.fromhex("""
        488d0d f90f0000  ff15 00400000  4885c0 7410  488d15 25100000  e8 02000000  9090
        ff15 00400000  488d15 df0f0000  ff15 00400000
    """)
    )  # lea rcx; call [import]; test; je; lea rdx; call helper. There: call [import]; lea rdx; call [import].
    sections = [Section(".text", 0, len(code), 0x1000), Section(".rdata", len(code), len(strings), 0x2000)]
    image = Image("pe", "windows", "x64", False, symbols=Symbols([Import("PyTraceBack_Here")], Init()))
    assert with_compiler(image, BytesView(code + strings), lambda: sections).compiled_imports == expected
