"""What the names of files and folders say about their purpose."""

import re
from functools import lru_cache

# At the top of site-packages, these collide with every other project that ships them by mistake.
STRAY_TOP_FOLDERS = frozenset(
    {
        *("test", "tests", "build", "dist", "doc", "docs", "example", "examples", "sample", "samples"),
        *("benchmark", "benchmarks", "scripts", "notebooks", "tutorials", "venv", ".venv"),
    }
)
DEVELOPMENT_SCRIPTS = frozenset({"setup", "conftest", "noxfile", "tasks", "versioneer", "build", "manage"})

_TEST = re.compile(
    r"_*(?:(?:unit_?)?tests?(?:[_-].*|data|suite|cases?)?|.*[_-]tests?|testing|conftest|fixtures?)_*"
)
_EXAMPLES = re.compile(r"_*(?:examples?|samples?|demos|docs?|benchmarks?|tutorials?)")
_DATA = re.compile(r"_*(?:.*templates?|snippets|skeletons?|scaffolds?|(?:.*_)?data|resources|assets)")
_VENDORED = re.compile(r"_*(?:vendor(?:ed)?|third_?party|extern(?:als?)?|bundled|.*_vendor(?:ed)?)")


def is_test(name: str) -> bool:
    """Whether a folder, or a module, is named like tests."""
    return _TEST.fullmatch(name.lower()) is not None


def is_development_only(path: str) -> bool:
    """Whether it is a test, an example or documentation."""
    parts = _parts(path)
    if len(parts) > 1 and parts[0] in STRAY_TOP_FOLDERS:
        return True
    return any(map(is_test, parts)) or any(map(_EXAMPLES.fullmatch, parts[1:-1]))


@lru_cache(maxsize=4096)  # Each wheel of a release asks about the same paths, more than once.
def is_auxiliary(path: str) -> bool:
    """The same, or in a folder of templates or data, where a Python file may not be meant for import."""
    return is_development_only(path) or any(map(_DATA.fullmatch, _parts(path)[1:-1]))


def is_private(path: str) -> bool:
    return any(part.startswith("_") and not part.startswith("__") for part in path.split("/"))


def is_vendored(path: str) -> bool:
    return any(_VENDORED.fullmatch(part) for part in _parts(path)[1:])


def _parts(path: str) -> list[str]:
    return path.lower().removesuffix(".py").split("/")
