"""The back-end labels in the names of libraries and wheels."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.metadata.filenames import FileName
from wheelaudit.names import base_name, folder_of, without_repair_hash
from wheelaudit.policy import cuda
from wheelaudit.words import VersionTuple

_LABEL = (
    r"(?P<backend>cuda|cu|rocm|xpu)(?:_(?=1\d\d\b))?(?P<digits>\d{1,6})(?P<flavour>(?:[_-]\w+)?)"
    r"|(?P<plain>cpu|xpu)(?P<instructions>(?:[_-](?:avx|sse|neon|sve|amx)\w*)?)"
)
_IN_FILE_NAME = re.compile(rf"(?P<family>.*?)[_-](?:{_LABEL})")
_IN_LOCAL_VERSION = re.compile(r"(?<![a-z])(?:(cuda|cu|rocm)\.?(\d{1,2}\.\d{1,2}(?!\d)|\d{1,4})|(cpu))")
_IN_PROJECT = re.compile(r"-(?:(cuda|cu|rocm)-?(\d{1,4})x?|(cpu))(?=-|$)")


class Variant(NamedTuple):
    backend: str
    digits: str = ""
    flavour: str = ""
    family: str = ""  # Shared by the libraries of which only one is loaded.

    @property
    def label(self) -> str:
        return self.backend + self.digits + self.flavour

    @property
    def version(self) -> VersionTuple:
        """For ROCm a guess: 714 could also be 7.1.4."""
        digits = self.digits
        if self.backend == "cuda":
            return cuda.version_of_digits(digits)
        if self.backend == "rocm":
            split = 2 if digits[0] in "12" else 1
            return tuple(int(part) for part in (digits[:split], digits[split:]) if part)
        return ()


def variant_of(member: str) -> Variant | None:
    match = _IN_FILE_NAME.fullmatch(without_repair_hash(base_name(member).lower()).partition(".")[0])
    if not match:
        return None
    family = f"{folder_of(member)}/{match['family']}"
    if match["plain"]:
        return Variant(match["plain"], "", match["instructions"], family)
    return Variant(_backend(match["backend"]), match["digits"], match["flavour"], family)


def label_of_wheel(parts: FileName) -> Variant | None:
    match = _IN_LOCAL_VERSION.search(parts.version.lower().partition("+")[2])
    match = match or _IN_PROJECT.search(canonicalize_name(parts.project))
    if not match:
        return None
    return Variant("cpu") if match[3] else Variant(_backend(match[1]), match[2].replace(".", ""))


def normalised_label(label: str) -> str:
    return re.sub(r"^_?cu(?=\d)", "cuda", label.lower()).lstrip("_").replace(".", "")


def _backend(spelled: str) -> str:
    return "cuda" if spelled == "cu" else spelled
