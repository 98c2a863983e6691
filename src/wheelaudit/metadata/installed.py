"""The metadata that only an installed distribution has, and that of the older .egg-info form."""

import json
from collections.abc import Iterable

from wheelaudit.metadata.filenames import FileName, split_file_name

_PURE_TAG = ("py3", "none", "any")


def installed_name(project: str, version: str, tags: Iterable[str]) -> FileName:
    """The name that its wheel had, from the Tag lines of WHEEL. With none, it claims to run anywhere."""
    names = [name for tag in tags if (name := split_file_name(f"project-0-{tag}.whl"))]
    if not names:
        python, abi, platform = _PURE_TAG
        return FileName(project, version, pythons=(python,), abis=(abi,), platforms=(platform,))
    return FileName(
        project,
        version,
        pythons=tuple(dict.fromkeys(python for name in names for python in name.pythons)),
        abis=tuple(dict.fromkeys(abi for name in names for abi in name.abis)),
        platforms=tuple(dict.fromkeys(platform for name in names for platform in name.platforms)),
    )


def is_editable(direct_url: str) -> bool:
    """From the text of direct_url.json."""
    try:
        return json.loads(direct_url)["dir_info"]["editable"] is True
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def egg_requirements(requires_text: str) -> list[str]:
    """Requires-Dist lines from requires.txt, whose sections are `[extra:marker]`."""
    requirements = []
    markers: list[str] = []
    for line in filter(None, map(str.strip, requires_text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            markers = [f"({marker})"] if marker else []
            if extra:
                markers.append(f'extra == "{extra}"')
        elif markers:
            requirements.append(f"{line} ; {' and '.join(markers)}")
        else:
            requirements.append(line)
    return requirements
