"""The files that an sdist's build cannot do without, as far as its build files name them outright.

Nothing is run. A name that is computed, or that stands under a condition, is left out.
"""

import ast
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.names import base_name, folder_of

COMPILED_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".hip", ".m", ".mm", ".pyx", ".i", ".sip"),
    *(".f", ".f90", ".f95", ".pyf", ".rs", ".go", ".zig", ".nim", ".d", ".swift"),
)
_BUILD_FILES = frozenset(
    {"pyproject.toml", "setup.py", "setup.cfg", "CMakeLists.txt", "meson.build", "Makefile", "build.rs"}
)
_FIRST_READ = ("pyproject.toml", "setup.py")
_READ_IF_NAMED = ("CMakeLists.txt", "meson.build")
_MOST_DOTS = 200  # In one line. tomllib's memory grows with the square of a dotted key's length.
_PLAIN_PATH = re.compile(r"[\w.][\w./+-]*")

_CMAKE_COMMENT = re.compile(r"#\[\[.*?(?:\]\]|\Z)|#[^\n]*", re.DOTALL)
_CMAKE_COMMAND = re.compile(r"^[ \t]*(?P<name>\w+)[ \t]*\((?P<arguments>[^()]*)", re.MULTILINE)
_CMAKE_BLOCKS = ("if", "foreach", "while", "function", "macro")
_CMAKE_TARGET = re.compile(r"(?:\w+_)?add_(?:library|executable|module)|target_sources")
_MESON_STRING = re.compile(r"'([^'\n]*)'")
_MESON_SUBFOLDER = re.compile(r"subdir\('([^']*)'\)")


class NamedFile(NamedTuple):
    path: str  # From the sdist's top folder.
    named_in: str


def is_build_file(path: str) -> bool:
    return base_name(path) in _BUILD_FILES or path.endswith(".cmake")


def named_files(read: Callable[[str], str]) -> Iterator[NamedFile]:
    """`read` gives the text of a build file by its path, or nothing if it is absent."""
    waiting = list(_FIRST_READ)
    seen = set(waiting)
    while waiting:
        build_file = waiting.pop()
        text = read(build_file)
        if len(text) > limits.BUILD_FILE_SIZE.maximum:
            continue
        try:
            names = names_in(build_file, text)
        except Malformed:
            continue
        for name in names:
            path = posixpath.normpath(posixpath.join(folder_of(build_file), name))
            if not _PLAIN_PATH.fullmatch(name) or path in seen:
                continue
            seen.add(path)
            yield NamedFile(path, build_file)
            if base_name(path) in _READ_IF_NAMED:
                waiting.append(path)


def used_build_files(read: Callable[[str], str]) -> list[str]:
    """Those in which `named_files` looks."""
    named = (each.path for each in named_files(read))
    return [*_FIRST_READ, *(path for path in named if base_name(path) in _READ_IF_NAMED)]


def names_in(build_file: str, text: str) -> list[str]:
    """From the build file's own folder. Raises `Malformed` if it cannot be parsed."""
    return list(_READERS[base_name(build_file)](text))


def _in_pyproject(text: str) -> Iterator[str]:
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise Malformed(f"a line with over {_MOST_DOTS} dots")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError):
        raise Malformed("invalid TOML") from None

    def texts(keys: str) -> list[str]:
        return [value for value in _values(document, keys.split()) if isinstance(value, str)]

    for keys in (
        "project readme",
        "project readme file",
        "project license file",
        "tool poetry readme",
        "tool hatch version path",
        "tool setuptools ext-modules sources",
        "tool setuptools dynamic version file",
        "tool setuptools dynamic dependencies file",
    ):
        yield from texts(keys)

    back_end = "".join(texts("build-system build-backend"))
    if back_end == "mesonpy":
        yield "meson.build"
    elif back_end == "maturin":
        yield from texts("tool maturin manifest-path") or ["Cargo.toml"]
    elif back_end == "scikit_build_core.build":
        may_skip_cmake = _values(document, ["tool", "scikit-build", "wheel", "cmake"]) == [False]
        if not may_skip_cmake and not texts("tool scikit-build overrides cmake source-dir"):
            yield posixpath.join(*texts("tool scikit-build cmake source-dir"), "CMakeLists.txt")


def _values(document: dict[str, Any], keys: list[str]) -> list[Any]:
    """What stands under these keys, through any lists on the way."""
    values = [document]
    for key in keys:
        found = [value[key] for value in values if isinstance(value, dict) and key in value]
        values = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return values


def _in_setup_script(text: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Malformed("syntax that is invalid, or too new for the Python that runs wheelaudit") from None
    if "chdir" in text:
        return
    has_own_build = "cmdclass" in text
    lists = {
        target.id: statement.value
        for statement in tree.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }
    for call in _calls_that_always_run(tree):
        called = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
        keywords = [keyword.value for keyword in call.keywords if keyword.arg == "sources"]
        if called.endswith("Extension"):
            sources = call.args[1:2] + keywords
        elif called == "cythonize":
            sources = call.args[:1]
        else:
            yield from _file_read_by(call)
            continue
        for source in sources:
            listed = lists.get(source.id, source) if isinstance(source, ast.Name) else source
            items = listed.elts if isinstance(listed, ast.List | ast.Tuple) else [listed]
            names = [name for name in map(_literal, items) if name.lower().endswith(COMPILED_SUFFIXES)]
            # A made-up extension, with one source beside setup.py, is how projects make their own command run.
            is_stand_in = has_own_build and len(items) == 1 and not any("/" in name for name in names)
            if not is_stand_in:
                yield from names


def _calls_that_always_run(tree: ast.Module) -> Iterator[ast.Call]:
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Call):
            yield node
        if isinstance(node, ast.If) and getattr(getattr(node.test, "left", None), "id", "") == "__name__":
            waiting += node.body
        elif not isinstance(node, ast.If | ast.IfExp | ast.Try | ast.FunctionDef | ast.ClassDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _file_read_by(call: ast.Call) -> Iterator[str]:
    """As in `open("README.md")` and `Path("README.md").read_text()`."""
    match call:
        case ast.Call(func=ast.Name("open"), args=[name, *modes]):
            modes += [keyword.value for keyword in call.keywords if keyword.arg == "mode"]
            if not modes or _literal(modes[0]).startswith("r"):
                yield _literal(name)
        case ast.Call(func=ast.Attribute(ast.Call(func=ast.Name("Path"), args=[name]), "read_text")):
            yield _literal(name)


def _literal(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _in_cmake(text: str) -> Iterator[str]:
    depth = 0
    for command in _CMAKE_COMMAND.finditer(_CMAKE_COMMENT.sub("", text)):
        name, arguments = command["name"].lower(), command["arguments"].replace('"', " ").split()
        if name == "return":
            return
        if name.removeprefix("end") in _CMAKE_BLOCKS:
            depth += -1 if name.startswith("end") else 1
        elif depth == 0 and name == "add_subdirectory" and arguments:
            yield f"{arguments[0]}/CMakeLists.txt"
        elif depth == 0 and _CMAKE_TARGET.fullmatch(name):
            yield from (
                argument for argument in arguments[1:] if argument.lower().endswith(COMPILED_SUFFIXES)
            )


def _in_meson(text: str) -> Iterator[str]:
    depth = 0
    for whole_line in text.splitlines():
        line = whole_line.partition("#")[0].strip()
        if "subdir_done" in line:
            return
        if re.match(r"(?:end)?(?:if|foreach)\b", line):
            depth += -1 if line.startswith("end") else 1
        elif depth == 0 and (subfolder := _MESON_SUBFOLDER.match(line)):
            yield f"{subfolder[1]}/meson.build"
        elif depth == 0 and not re.search(r"output|join_paths|[/+] ?'|' ?[/+]", line):
            yield from (
                name for name in _MESON_STRING.findall(line) if name.lower().endswith(COMPILED_SUFFIXES)
            )


_READERS: dict[str, Callable[[str], Iterator[str]]] = {
    "pyproject.toml": _in_pyproject,
    "setup.py": _in_setup_script,
    "CMakeLists.txt": _in_cmake,
    "meson.build": _in_meson,
}
