"""Whether the libraries that will be there define what is needed."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking import mangling
from wheelaudit.linking.environment import Installation, release_name
from wheelaudit.linking.extensions import only_python
from wheelaudit.linking.failures.linux import NewerSymbolVersions
from wheelaudit.linking.failures.module_init import NoInitFunction
from wheelaudit.linking.failures.undefined import Diagnosis, UndefinedSymbols
from wheelaudit.linking.linkage import Link
from wheelaudit.linking.lookup.interpreter import is_python_name
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy.pythons import is_stable_abi
from wheelaudit.release.dependencies import home_of, unchecked_links
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.rules.remedies import dependency_remedy
from wheelaudit.words import counted, join_words, natural_key

_NAMES_SHOWN = 5


@wheel_rule("symbol-undefined", "error", installed=True, serves="dependencies")
def symbol_undefined(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a symbol that nothing defines where the loader looks.

    Importing it fails with "undefined symbol", "symbol not found" or "DLL load failed". The symbol is looked for
    in the wheel, in each dependency given with `--with`, in the oldest system that the tag admits and in each
    Python that it admits. It is a warning where something that was not read could supply the symbol, and a note
    says which dependencies were not given. Weak imports are left alone.
    """
    by_cause: dict[Diagnosis, list[UndefinedSymbols]] = {}
    too_new = _versions_beyond_the_tag(wheel)
    for failure in wheel.failures(UndefinedSymbols):
        if not _is_abi3_violation(wheel, failure) and not _follows_from(too_new, failure.diagnosis):
            by_cause.setdefault(_cause_of(failure), []).append(failure)
    for cause, failures in by_cause.items():
        yield from _faults_of_one_cause(wheel, cause, failures)
    if not wheel.host:
        yield from map(_unchecked_note, unchecked_links(wheel))


def _faults_of_one_cause(
    wheel: Distribution, cause: Diagnosis, failures: list[UndefinedSymbols]
) -> Iterator[Fault]:
    names = {name for failure in failures for name in failure.names}
    what = _what_is_needed(cause, len(names))
    if cause.unless:
        what += f", unless {cause.unless}"
    remedy = _remedy(wheel, cause, names)

    by_binary: dict[Loadable, list[UndefinedSymbols]] = {}
    for failure in failures:
        by_binary.setdefault(failure.loadable, []).append(failure)
    for loadable, own in by_binary.items():
        yield binary_fault(
            loadable,
            message=f"needs {what}",
            plural=f"need {what}",
            remedy=remedy,
            detail=_evidence(own),
            names=tuple(name for failure in own for name in _subjects(failure.diagnosis)),
            severity=_severity(wheel, cause),
        )


def _unchecked_note(link: Link) -> Fault:
    return binary_fault(
        link.importer,
        message=f"takes symbols from {NAMES}, which were not checked",
        plural=f"take symbols from {NAMES}, which were not checked",
        remedy="give each dependency's wheel with --with; `wheelaudit fetch --requirements-of` gets them",
        names=(home_of(link),),
        severity="note",
    )


def _is_abi3_violation(wheel: Distribution, failure: UndefinedSymbols) -> bool:
    """That rule holds Python's names to the stable ABI, which is stricter."""
    is_held_to_it = any(map(is_stable_abi, wheel.parts.abis)) and not only_python(failure.loadable)
    return is_held_to_it and not wheel.host and all(map(is_python_name, failure.names))


def _versions_beyond_the_tag(wheel: Distribution) -> set[str]:
    failures = [failure for failure in wheel.failures(NewerSymbolVersions) if failure.platform]
    return {need.version for failure in failures for need in failure.needs}


def _follows_from(too_new: set[str], diagnosis: Diagnosis) -> bool:
    """symbol-version-too-new already says that the wheel needs at least that version."""
    if diagnosis.cause != "newer-system" or not diagnosis.since:
        return False
    family = diagnosis.since.partition("_")[0]
    same_family = [version for version in too_new if version.partition("_")[0] == family]
    return any(natural_key(version) >= natural_key(diagnosis.since) for version in same_family)


def _cause_of(failure: UndefinedSymbols) -> Diagnosis:
    """What the failures of one finding share. Their libraries and Pythons are listed in its message."""
    return failure.diagnosis._replace(library="", since=None, pythons=())


def _subjects(diagnosis: Diagnosis) -> tuple[str, ...]:
    return tuple(map(str, diagnosis.pythons)) or (diagnosis.library,)


def _severity(wheel: Distribution, cause: Diagnosis) -> Severity:
    if not cause.unless:
        return "error"
    return "note" if wheel.host else "warning"  # Whoever installed it cannot settle the doubt.


def _what_is_needed(cause: Diagnosis, count: int) -> str:
    symbols = counted(count, "symbol")
    owner = f" of {release_name(cause.dependency)}" if cause.dependency else ""
    match cause.cause:
        case "not-in-library":
            return f"{symbols} missing from {NAMES}{owner}"
        case "no-such-version":
            return f"{counted(count, 'symbol version')} missing from {NAMES}{owner}"
        case "string-abi":
            return f"{symbols} found in {NAMES}{owner} only for the other C++ string ABI"
        case "not-linked":
            return f"{symbols} from {NAMES} without linking to it"
        case "newer-system":
            return f"{symbols} from a newer {NAMES} than the tag promises"
        case "other-python":
            return f"{symbols} missing from Python {NAMES}"
        case "device-link":
            return f"{symbols} from a CUDA device link that was left out"
        case "nowhere" if cause.dependency:
            return f"{symbols} that nothing defines, not even {release_name(cause.dependency)}"
        case "nowhere":
            return f"{symbols} that nothing defines"


def _remedy(wheel: Distribution, cause: Diagnosis, names: set[str]) -> str:
    match cause.cause:
        case "not-in-library" | "no-such-version" if cause.dependency:
            return dependency_remedy(wheel, cause.dependency)
        case "not-in-library" | "no-such-version":
            return "bundle the very library that it was linked to, and check that the library exports them"
        case "string-abi":
            return _string_abi_remedy(names, cause.dependency)
        case "not-linked":
            return "add that library to the link line with -l"
        case "newer-system":
            return "link with -Wl,--no-undefined against the system of the tag, or use a newer tag"
        case "other-python":
            return (
                "it was compiled with another Python's headers: build in a clean folder with the tag's Python"
            )
        case "device-link":
            return "add the device link step (nvcc -dlink; CMake: CUDA_RESOLVE_DEVICE_SYMBOLS), or drop -rdc"
        case "nowhere" if cause.dependency:
            return f"{dependency_remedy(wheel, cause.dependency)}; if they are your own, a source file was left out"
        case "nowhere":
            return "a source file, or a library's -l, was probably left out of the build"


def _string_abi_remedy(names: set[str], dependency: Installation | None) -> str:
    wanted = 0 if any(map(mangling.uses_new_string_abi, names)) else 1
    other = release_name(dependency) if dependency else "the library"
    return f"compile with -D_GLIBCXX_USE_CXX11_ABI={wanted}, as {other} was"


def _evidence(failures: list[UndefinedSymbols]) -> str:
    """The first names, demangled. C++ signatures have commas, so semicolons stand between them."""
    since_by_name = {name: failure.diagnosis.since for failure in failures for name in failure.names}
    shown = []
    for name in sorted(since_by_name)[:_NAMES_SHOWN]:
        since = since_by_name[name]
        shown.append(f"{mangling.demangle(name)} (since {since})" if since else mangling.demangle(name))
    if len(since_by_name) > len(shown):
        shown.append(f"and {len(since_by_name) - len(shown):,} more")
    return "; ".join(shown)


@wheel_rule("extension-init-missing", "error", installed=True)
def extension_init_missing(wheel: Distribution) -> Iterator[Fault]:
    """An extension module does not export the function that Python starts it with.

    Importing it fails with "dynamic module does not define module export function". `PyInit_NAME` must match the
    file's name, and must not be hidden. Libraries that are loaded by ctypes or `torch.ops.load_library` are left
    alone, whatever their suffix. It is a warning for a file with an interpreter's suffix that nothing shows to be
    imported.
    """
    doubt: Severity = "note" if wheel.host else "warning"
    for failure in wheel.failures(NoInitFunction):
        detail = f"no {failure.expected}"
        if failure.exported:
            detail += f", only {join_words(failure.exported)}"
        yield binary_fault(
            failure.loadable,
            message="cannot be imported, for lack of an init function",
            plural="cannot be imported, for lack of an init function",
            remedy="give the module the same name in its source and in the build, and keep PyInit_* visible",
            detail=detail,
            severity="error" if failure.is_imported else doubt,
        )
