"""What was read of an installed environment."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.sources.model import Contents, Member

LayoutKind = Literal["venv", "conda", "system", "user", "target"]
# Where something was learnt. "packages" stands for the tags or binaries of the installed distributions.
Evidence = Literal["tree", "packages", "none"]


class PythonProfile(NamedTuple):
    candidates: Sequence[Python]  # Each build that fits what the tree shows, likeliest first.
    evidence: Evidence
    full_version: str | None = None  # Such as 3.12.4.
    implementation: str = "cpython"


class OtherPython(NamedTuple):
    """What a virtual environment runs, where that is not the Python that its site-packages is for."""

    version: str | None  # Such as 3.12. None if the links to the interpreter lead nowhere.
    is_certain: bool


class PlatformProfile(NamedTuple):
    candidates: Sequence[Platform]  # Each kind of machine that fits what the tree shows, likeliest first.
    evidence: Evidence
    has_exact_version: bool = False  # Otherwise it is only the least that the packages ask for.


class Surroundings(NamedTuple):
    """What lies in the tree besides the distributions, as far as their binaries need it."""

    library_folders: Sequence[str]  # Where the loader looks after a binary's own search path.
    libraries: Sequence[Member]  # By absolute path. One with no `binary` is there but could not be read.
    interpreter: Member | None
    c_libraries: Sequence[Member]  # An image's glibc or musl. With one, what is not found is really missing.


class EnvironmentContents(NamedTuple):
    label: str  # Its path as the user would give it.
    kind: LayoutKind
    distributions: Sequence[Contents]
    inherited: Sequence[Contents]  # Those of its base Python, which are judged with that.
    shadowed: Sequence[Contents]  # Those that another of the same project hides, earlier on `sys.path`.
    leftovers: Sequence[str]  # The folders of half-removed distributions.
    unsearched: Sequence[str]  # Folders of the searched path that could not be listed, and may hide more.
    may_see_more: bool  # Whether it may also import from folders that were not read.
    python: PythonProfile
    other_python: OtherPython | None
    platform: PlatformProfile
    surroundings: Surroundings
