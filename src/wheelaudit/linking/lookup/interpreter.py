"""The names that a binary takes from the Python that loads it."""

import functools

from wheelaudit.linking.extensions import only_python
from wheelaudit.linking.failures.undefined import Diagnosis
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import python_symbols
from wheelaudit.policy.pythons import Python
from wheelaudit.words import format_version


def is_python_name(name: str) -> bool:
    return name.startswith(("Py", "_Py", "PY_"))


class Interpreters:
    """The Pythons that may load one binary."""

    def __init__(self, linkage: Linkage, importer: Loadable, *, stable_dll: bool = False) -> None:
        """With `stable_dll`, names are taken from python3.dll, which has only the stable ABI."""
        installation = linkage.installation
        self._stable_dll = stable_dll
        self._system = importer.platform.system
        self._pythons = tuple(installation.pythons)
        suffixes = {only_python(load.root) for load in linkage.loads[importer]}
        if None not in suffixes:  # Each module that loads it is named for one Python.
            self._pythons = tuple(python for python in self._pythons if _as_in_suffix(python) in suffixes)
        # A tag that names no ABI leaves it to the package to load such a file, or the right copy of it.
        self._is_one_enough = "none" in installation.parts.abis

    def diagnose(self, name: str) -> Diagnosis | None:
        """None if they all have the name, or if the tables cannot tell.

        A name that no Python has ever had gets the cause "nowhere", since a library may well define it.
        """
        return _diagnose(name, self._pythons, self._system, self._stable_dll, self._is_one_enough)


def _as_in_suffix(python: Python) -> str:
    return python.digits + python.threading_flag


@functools.lru_cache(maxsize=8192)
def _diagnose(
    name: str, pythons: tuple[Python, ...], system: str, stable_dll: bool, is_one_enough: bool
) -> Diagnosis | None:
    if name.startswith("PyFPE_"):  # forbidden-symbol reports these.
        return None
    answers = {
        python: python_symbols.python_defines(name, python, system, stable_dll=stable_dll)
        for python in pythons
    }
    lacking = tuple(python for python, is_defined in answers.items() if is_defined is False)
    if not lacking or (is_one_enough and any(answers.values())):
        return None
    lifetime = python_symbols.lifetime(name, system, stable_dll=stable_dll)
    if not lifetime:
        return Diagnosis("nowhere")
    if lifetime.first and lifetime.first > lacking[0].version:
        return Diagnosis("other-python", pythons=lacking, since=format_version(lifetime.first))
    return Diagnosis("other-python", pythons=lacking)
