"""Whether the libraries that will be there define what is needed."""

from collections.abc import Iterator, Sequence

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.linking import mangling
from wheelaudit.linking.diagnosis import Diagnosis, UndefinedSymbols
from wheelaudit.linking.extensions import NoInitFunction, only_python
from wheelaudit.linking.linkage import Link
from wheelaudit.linking.linux import NewerSymbolVersions
from wheelaudit.linking.symbols import is_python_name
from wheelaudit.policy.pythons import is_stable_abi
from wheelaudit.rules.dependencies import dependency_remedy
from wheelaudit.rules.faults import Fault, advice, binary_fault, load_fault
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import natural_key


@audit_rule("symbol-undefined", "error", installed=True, serves="dependencies")
def symbol_undefined(audit: Audit) -> Iterator[Fault]:
    """A binary needs a symbol that nothing defines where the loader looks.

    Importing it fails with "undefined symbol", "symbol not found" or "DLL load failed". The symbol is looked for
    in the wheel, in each dependency given with `--with`, in the oldest system that the tag admits and in each
    Python that it admits. It is a warning where something that was not read could supply the symbol, and a note
    says which dependencies were not given. Weak imports are left alone.
    """
    wheel = audit.distribution
    too_new = _versions_beyond_the_tag(audit)
    for failure in audit.failures(UndefinedSymbols):
        if not _is_abi3_violation(wheel, failure) and not _follows_from(too_new, failure.diagnosis):
            yield load_fault(failure, _remedy(audit, failure.diagnosis, failure.undefined))
    if not wheel.is_installed:
        yield from map(_unchecked_note, audit.unchecked_links)


def _unchecked_note(link: Link) -> Fault:
    return binary_fault(
        link.importer,
        message=f"takes symbols from {NAMES}, which were not checked",
        remedy="add --resolve, or give each dependency's wheel with --with",
        names=(link.home,),
        severity="note",
    )


def _is_abi3_violation(wheel: Distribution, failure: UndefinedSymbols) -> bool:
    """That rule holds Python's names to the stable ABI, which is stricter."""
    is_held_to_it = any(map(is_stable_abi, wheel.parts.abis)) and not only_python(failure.loadable)
    return is_held_to_it and not wheel.is_installed and all(map(is_python_name, failure.undefined))


def _versions_beyond_the_tag(audit: Audit) -> set[str]:
    failures = [failure for failure in audit.failures(NewerSymbolVersions) if failure.platform]
    return {need.version for failure in failures for need in failure.needs}


def _follows_from(too_new: set[str], diagnosis: Diagnosis) -> bool:
    """symbol-version-too-new already says that the wheel needs at least that version."""
    if diagnosis.cause != "newer-system" or not diagnosis.since:
        return False
    family = diagnosis.since.partition("_")[0]
    same_family = [version for version in too_new if version.partition("_")[0] == family]
    return any(natural_key(version) >= natural_key(diagnosis.since) for version in same_family)


def _remedy(audit: Audit, cause: Diagnosis, names: Sequence[str]) -> str:
    match cause.cause:
        case "not-in-library" | "no-such-version" if cause.dependency:
            return dependency_remedy(audit, cause.dependency)
        case "not-in-library" | "no-such-version":
            return "bundle the very library that it was linked to, and check that the library exports them"
        case "string-abi":
            return _string_abi_remedy(names, cause.dependency)
        case "not-linked":
            return "add that library to the link line with -l"
        case "newer-system":
            return "link with -Wl,--no-undefined against the system of the tag, or use a newer tag"
        case "shadowed":
            return "a process loads one library of each name: give this one a name of its own"
        case "glibc-only":
            return (
                "something in it was compiled for glibc: build all its parts, static libraries too, on musl"
            )
        case "other-python":
            return (
                "it was compiled with another Python's headers: build in a clean folder with the tag's Python"
            )
        case "device-link":
            how = advice(
                audit.distribution, cmake="CUDA_RESOLVE_DEVICE_SYMBOLS", setuptools="dlink=True with torch"
            )
            return f"add the device link step, nvcc -dlink{how}, or drop -rdc"
        case "nowhere" if cause.dependency:
            return f"{dependency_remedy(audit, cause.dependency)}; if they are your own, a source file was left out"
        case "nowhere":
            return "a source file, or a library's -l, was probably left out of the build"


def _string_abi_remedy(names: Sequence[str], dependency: Distribution | None) -> str:
    wanted = 0 if any(map(mangling.uses_new_string_abi, names)) else 1
    other = dependency.release_name if dependency else "the library"
    return f"compile with -D_GLIBCXX_USE_CXX11_ABI={wanted}, as {other} was"


@audit_rule("extension-init-missing", "error", installed=True)
def extension_init_missing(audit: Audit) -> Iterator[Fault]:
    """An extension module does not export the function that Python starts it with.

    Importing it fails with "dynamic module does not define module export function". `PyInit_NAME` must match the
    file's name, and must not be hidden. Libraries that are loaded by ctypes or `torch.ops.load_library` are left
    alone, whatever their suffix. It is a warning for a file with an interpreter's suffix that nothing shows to be
    imported.
    """
    remedy = "give the module the same name in its source and in the build, and keep PyInit_* visible"
    return (load_fault(failure, remedy) for failure in audit.failures(NoInitFunction))
