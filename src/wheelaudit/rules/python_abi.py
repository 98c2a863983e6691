"""Whether every Python that the tags admit can load the extension modules."""

import re
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.extensions import importable, modules, only_python, suffix_of
from wheelaudit.linking.linkage import Link
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python, admitted_by, is_stable_abi, stable_since
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import format_version, join_words


@wheel_rule("extension-suffix", "error")
def extension_suffix(wheel: Distribution) -> Iterator[Fault]:
    """Some Python that the tags admit cannot import an extension module, because of its file name.

    `_core.cpython-310-x86_64-linux-gnu.so` in a `cp310-abi3` wheel is found by Python 3.10 alone. Bare `.so` and
    `.pyd` names, libraries for ctypes, and one copy for each Python are fine.
    """
    remedy = (
        "build it with the Python that the tag names, or name it .abi3.so or .pyd if it uses the stable ABI"
    )
    # Beside native binaries, a module for another system is only a spare, unless it is named for this one.
    foreign = [each for each in wheel.loadables if each.fit == "other-system"]
    foreign = [each for each in foreign if not wheel.native or _is_named_for(wheel, each)]
    for copies in modules(wheel.linkage, wheel.native + foreign):
        for platform in wheel.platforms:
            own = [each for each in copies if platform in each.platforms or not each.platforms]
            if own and platform.has_known_suffixes and (who := _left_out(wheel, own, platform)):
                yield from (binary_fault(each, f"cannot be imported by {who}", remedy) for each in own)


def _is_named_for(wheel: Distribution, loadable: Loadable) -> bool:
    pairs = ((python, platform) for python in wheel.pythons for platform in wheel.platforms)
    return bool(only_python(loadable)) and any(importable([loadable], *pair) for pair in pairs)


def _left_out(wheel: Distribution, copies: list[Loadable], platform: Platform) -> str:
    copies = [each for each in copies if each.platforms]
    for tag in wheel.parts.pythons:
        fitting = (".so", ".pyd", f".pypy{tag[2:]}-", ".pypy-", ".pypy3-")
        if tag.startswith("pp") and not any(suffix_of(each).startswith(fitting) for each in copies):
            return "the PyPy that the tag names"
    wanted = wheel.pythons
    served = [python for python in wanted if importable(copies, python, platform)]
    if len(served) > 1 and all(map(only_python, copies)) and wheel.parts.abis == ("none",):
        # One copy for each Python cannot reach into the future, nor back to 3.0.
        oldest = served[0] if wanted[0].version == (3, 0) else wanted[0]
        is_open_ended = len(wanted) > len(wheel.parts.pythons)
        wanted = [python for python in wanted if oldest <= python <= served[-1] or not is_open_ended]
    return _describe([python for python in wanted if python not in served], served)


def _describe(left_out: list[Python], served: list[Python]) -> str:
    if len(left_out) <= 3:
        return f"Python {join_words(map(str, left_out))}, which the tag admits" if left_out else ""
    return "any Python that the tag admits" + (f" but {join_words(map(str, served))}" if served else "")


@wheel_rule("abi3-violation", "error")
def abi3_violation(wheel: Distribution) -> Iterator[Fault]:
    """A library in an `abi3` wheel uses symbols outside the stable ABI of the tag's version.

    It may fail to import, or crash, on other Pythons. It is a warning where Requires-Python already keeps the
    older Pythons out, or where the symbol may come from another package's library.
    """
    pairs = (admitted_by(python, abi) for python, abi, _ in wheel.parts.tags if is_stable_abi(abi))
    tagged = min((admitted.oldest.version for admitted in pairs if admitted), default=None)
    if not tagged:
        return
    installable = wheel.pythons[0].version if wheel.pythons else tagged
    defined = {
        name for each in wheel.native for name in each.image.c_exports if name.startswith(("Py", "_Py"))
    }
    for each in wheel.native:
        if only_python(each):
            continue  # Only one Python loads it, which extension-suffix judges.
        kinds = {link.provider.kind for link in wheel.links_of[each]}
        found: dict[tuple[str, Severity], list[str]] = {}
        for name in sorted(each.image.c_imports):
            if not name.startswith(("Py", "_Py")) or name in defined:
                continue
            since = stable_since(name)
            if since is None:
                doubt = each.image.format != "pe" and bool(kinds & {"sibling", "external"})
                found.setdefault(("outside the stable ABI", "warning" if doubt else "error"), []).append(name)
            elif since > tagged:
                key = f"that the stable ABI of Python {format_version(tagged)} lacks"
                found.setdefault((key, "error" if since > installable else "warning"), []).append(
                    f"{name} ({format_version(since)})"
                )
        remedy = "define Py_LIMITED_API as the tag's version, or change the tag"
        for (what, severity), names in found.items():
            yield binary_fault(each, f"use symbols {what}", remedy, join_words(names), severity=severity)


@wheel_rule("links-libpython", "error")
def links_libpython(wheel: Distribution) -> Iterator[Fault]:
    """A binary links to a libpython that many users do not have.

    On Linux and macOS the interpreter supplies those symbols, and many Pythons have no shared library at all.
    On Windows the DLL must be the one of every Python that the tag admits. Android and iOS wheels must link it.
    """
    links = [link for link in wheel.links if link.provider.kind == "python" and link.importer.fit == "native"]
    on_windows = {link.need.name.lower() for link in links if link.importer.image.format == "pe"}
    for link in links:
        name, family = base_name(link.need.name), link.importer.platform.family
        severity: Severity = "warning" if link.need.optional else "error"
        if family == "windows" and not _dll_fits(
            wheel, link, one_per_python=len(on_windows - {"python3.dll"}) > 1
        ):
            message = f"import {NAMES}, which not every Python that the tag admits has"
            remedy = "build it with the Python that the tag names; for abi3, link python3.dll"
            yield binary_fault(link.importer, message, remedy, names=(name,), severity=severity)
        elif family not in ("windows", "android", "ios") and "pypy" not in name:
            remedy = "do not link libpython; with CMake, use Python::Module"
            message = f"need {NAMES}, which many Pythons do not have"
            yield binary_fault(link.importer, message, remedy, names=(link.need.name,), severity=severity)


def _dll_fits(wheel: Distribution, link: Link, one_per_python: bool) -> bool:
    match = re.fullmatch(r"python(\d+t?)\.dll", link.need.name.lower())
    if match and all(tag.startswith("pp") for tag in wheel.parts.pythons):
        return False
    if not match or not wheel.pythons:
        return not link.need.name.lower().endswith("_d.dll")
    if match[1] in ("3", "3t"):
        return match[1] == "3t" or not any("t" in python.flags for python in wheel.pythons)
    if named := only_python(link.importer):
        return named == match[1]  # Only the Python of its suffix loads it.
    admitted = {str(python).replace(".", "") for python in wheel.pythons}
    return admitted == {match[1]} or (one_per_python and len(admitted) > 1)
