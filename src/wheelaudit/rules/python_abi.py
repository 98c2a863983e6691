"""Whether every Python that the tags admit can load the extension modules."""

from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.extensions import (
    DefinesModuleByStruct,
    NeedsPythonLibrary,
    NeedsSharedPython,
    importable,
    is_other_interpreters,
    modules,
    only_python,
    suffix_of,
)
from wheelaudit.placement import Loadable
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python, admitted_by, has_dll, is_stable_abi, stable_since
from wheelaudit.rules.faults import Fault, advice, binary_fault, load_fault
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import VersionTuple, format_version, join_words

_PYTHON_PREFIXES = ("Py", "_Py")
_STABLE_DLLS = ("python3.dll", "python3t.dll")
_MOST_PYTHONS_NAMED = 3


@audit_rule("extension-suffix", "error")
def extension_suffix(audit: Audit) -> Iterator[Fault]:
    """Some Python that the tags admit cannot import an extension module, because of its file name.

    `_core.cpython-310-x86_64-linux-gnu.so` in a `cp310-abi3` wheel is found by Python 3.10 alone. Bare `.so` and
    `.pyd` names, libraries for ctypes, and one copy for each Python are fine.
    """
    wheel = audit.distribution
    for copies in modules(audit.linkage, wheel.native + _foreign_modules(wheel)):
        for platform in wheel.platforms:
            own = [copy for copy in copies if platform in copy.platforms or not copy.platforms]
            if not own or not platform.has_known_suffixes:
                continue
            if left_out := _left_out(wheel, own, platform):
                yield from (_unimportable(copy, left_out) for copy in own)


def _unimportable(copy: Loadable, left_out: str) -> Fault:
    remedy = (
        "build it with the Python that the tag names, or name it .abi3.so or .pyd if it uses the stable ABI"
    )
    if copy.fit == "other-system":
        remedy = "build it for the system that the tag names"
    return binary_fault(
        copy,
        message=f"cannot be imported by {left_out}",
        remedy=remedy,
    )


def _foreign_modules(wheel: Distribution) -> list[Loadable]:
    """Beside native binaries, a module for another system is only a spare, unless it is named for this one."""
    foreign = [loadable for loadable in wheel.loadables if loadable.fit == "other-system"]
    return [loadable for loadable in foreign if not wheel.native or _has_suffix_for(wheel, loadable)]


def _has_suffix_for(wheel: Distribution, loadable: Loadable) -> bool:
    if not only_python(loadable):
        return False
    return any(
        importable([loadable], python, platform) for python in wheel.pythons for platform in wheel.platforms
    )


def _left_out(wheel: Distribution, copies: list[Loadable], platform: Platform) -> str | None:
    """The admitted Pythons that import none of a module's copies, in words."""
    copies = [copy for copy in copies if copy.platforms]
    for tag in wheel.parts.pythons:
        pypy_suffixes = (".so", ".pyd", f".pypy{tag[2:]}-", ".pypy-", ".pypy3-")
        if tag.startswith("pp") and not any(suffix_of(copy).startswith(pypy_suffixes) for copy in copies):
            return "the PyPy that the tag names"
    wanted = wheel.pythons
    served = [python for python in wanted if importable(copies, python, platform)]
    has_copy_for_each = len(served) > 1 and all(map(only_python, copies)) and wheel.parts.abis == ("none",)
    is_open_ended = len(wanted) > len(wheel.parts.pythons)
    if has_copy_for_each and is_open_ended:  # Copies cannot reach into the future, nor back to 3.0.
        oldest = served[0] if wanted[0].version == (3, 0) else wanted[0]
        wanted = [python for python in wanted if oldest <= python <= served[-1]]
    left_out = [python for python in wanted if python not in served]
    return _describe(left_out, served) if left_out else None


def _describe(left_out: list[Python], served: list[Python]) -> str:
    if len(left_out) <= _MOST_PYTHONS_NAMED:
        return f"Python {join_words(map(str, left_out))}, which the tag admits"
    if served:
        return f"any Python that the tag admits but {join_words(map(str, served))}"
    return "any Python that the tag admits"


@audit_rule("abi3-violation", "error")
def abi3_violation(audit: Audit) -> Iterator[Fault]:
    """A library in an `abi3` wheel uses symbols outside the stable ABI of the tag's version.

    It may fail to import, or crash, on other Pythons. It is a warning where Requires-Python already keeps the
    older Pythons out, or where the symbol may come from another package's library. Under `abi3t` a module
    must be defined by a `PyModExport` hook: free-threaded Python cannot use its `PyModuleDef`.
    """
    wheel = audit.distribution
    tagged = _stable_abi_version(wheel)
    if not tagged:
        return
    defined_in_wheel = _python_names_defined(audit)
    for loadable in wheel.native:
        if only_python(loadable):
            continue  # Only one Python loads it, which extension-suffix judges.
        imports = [name for name in loadable.image.c_imports if name.startswith(_PYTHON_PREFIXES)]
        yield from _unstable_imports(audit, loadable, sorted(set(imports) - defined_in_wheel), tagged)

    for failure in audit.failures(DefinesModuleByStruct):
        yield load_fault(
            failure,
            "define the module with a PyModExport hook and build with Py_TARGET_ABI3T, or drop the abi3t tag",
        )


def _python_names_defined(audit: Audit) -> set[str]:
    """Names that look like Python's, and are the wheel's own or a given dependency's."""
    names: set[str] = set()
    supplied = {link.supplied for link in audit.linkage.links if link.supplied}
    for loadable in (*audit.distribution.native, *supplied):
        for prefix in _PYTHON_PREFIXES:
            names.update(loadable.image.symbols.exports.starting_with(prefix))
    return names


def _stable_abi_version(wheel: Distribution) -> VersionTuple | None:
    stable = [admitted_by(python, abi) for python, abi, _ in wheel.parts.tags if is_stable_abi(abi)]
    return min((admitted.oldest.version for admitted in stable if admitted), default=None)


def _unstable_imports(
    audit: Audit, loadable: Loadable, imports: list[str], tagged: VersionTuple
) -> Iterator[Fault]:
    wheel = audit.distribution
    oldest_installable = wheel.pythons[0].version if wheel.pythons else tagged
    links_unknown = any(
        link.provider.kind in ("sibling", "external") for link in audit.linkage.links_of[loadable]
    )
    may_be_another_packages = links_unknown and loadable.image.format != "pe"
    groups: dict[tuple[str, Severity], list[str]] = {}
    for name in imports:
        since = stable_since(name)
        severity: Severity
        if since is None:
            severity = "warning" if may_be_another_packages else "error"
            groups.setdefault(("outside the stable ABI", severity), []).append(name)
        elif since > tagged:
            severity = "error" if since > oldest_installable else "warning"
            which = f"that the stable ABI of Python {format_version(tagged)} lacks"
            groups.setdefault((which, severity), []).append(f"{name} ({format_version(since)})")
    for (which, severity), names in groups.items():
        yield binary_fault(
            loadable,
            message=f"uses symbols {which}",
            remedy="define Py_LIMITED_API as the tag's version, or change the tag",
            detail=join_words(names),
            severity=severity,
        )


@audit_rule("links-libpython", "error")
def links_libpython(audit: Audit) -> Iterator[Fault]:
    """A binary links to a libpython that many users do not have.

    On Linux and macOS the interpreter supplies those symbols, and many Pythons have no shared library at all.
    On Windows the DLL must be the one of every Python that the tag admits: builds with the GIL have python3t.dll
    only from 3.15 on. Android and iOS wheels must link libpython.
    """
    for shared in audit.failures(NeedsSharedPython):
        if shared.loadable.fit == "native":
            how = advice(
                audit.distribution,
                cmake="link Python::Module, not Python::Python",
                meson="py.dependency() without embed",
                maturin="PyO3's extension-module feature",
                setuptools="take it out of libraries and LDFLAGS",
            )
            yield load_fault(shared, f"do not link libpython{how}")
    failures = [
        failure
        for failure in audit.failures(NeedsPythonLibrary)
        if failure.loadable.fit == "native" and failure.loadable.image.format == "pe"
    ]
    dlls = {failure.link.need.name.lower() for failure in failures}
    for failure in failures:
        if not _dll_fits(audit.distribution, failure.loadable, failure.link.need.name.lower(), all_dlls=dlls):
            yield load_fault(
                failure, "build it with the Python that the tag names; for abi3, link python3.dll"
            )


def _dll_fits(wheel: Distribution, importer: Loadable, dll: str, *, all_dlls: set[str]) -> bool:
    """Whether each Python that would load the importer has this DLL."""
    if is_other_interpreters(dll):
        return not all(tag.startswith("cp") for tag in wheel.parts.pythons)
    if not wheel.pythons:  # Python 2, or another interpreter.
        is_for_cpython = any(tag.startswith(("cp", "py")) for tag in wheel.parts.pythons)
        return is_for_cpython and not dll.endswith("_d.dll")

    if named := only_python(importer):
        loaders = [python for python in wheel.pythons if python.digits + python.threading_flag == named]
        return all(has_dll(python, dll) for python in loaders)
    if dll not in _STABLE_DLLS and len(all_dlls.difference(_STABLE_DLLS)) > 1 and len(wheel.pythons) > 1:
        return not dll.endswith("_d.dll")  # The package picks one of several builds.
    return all(has_dll(python, dll) for python in wheel.pythons)
