"""What the names of files and folders say about their purpose."""

import re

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
_NOT_FOR_IMPORT = re.compile(
    r"_*(?:.*templates?|examples?|samples?|demos|docs?|benchmarks?|tutorials?|snippets|skeletons?|.*data|resources)"
)
_VENDORED = re.compile(r"_*(?:vendor(?:ed)?|third_?party|extern(?:als?)?|bundled|.*_vendor(?:ed)?)")


def is_test(path: str) -> bool:
    return any(_TEST.fullmatch(part) for part in _parts(path))


def is_auxiliary(path: str) -> bool:
    """Whether it is a test, an example or a template, or lies among them."""
    top, *folders = path.lower().split("/")[:-1] or [""]
    if top in STRAY_TOP_FOLDERS or is_test(path):
        return True
    return any(_NOT_FOR_IMPORT.fullmatch(folder) for folder in folders)


def is_vendored(path: str) -> bool:
    return any(_VENDORED.fullmatch(part) for part in _parts(path)[1:])


def _parts(path: str) -> list[str]:
    return path.lower().removesuffix(".py").split("/")
