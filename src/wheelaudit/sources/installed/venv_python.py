"""Whether a virtual environment's Python is still the one that its packages were installed for."""

import re

from wheelaudit.names import base_name
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.installed.model import OtherPython

_VERSIONED_NAME = re.compile(r"python(3\.\d{1,2})")
_MINOR_VERSION = re.compile(r"3\.\d{1,2}")


def other_python(layout: Layout, has_system: bool) -> OtherPython | None:
    """The interpreter's links are followed only in an image with a system, since others lead to the host."""
    own = _VERSIONED_NAME.match(layout.interpreter or "")
    if layout.kind != "venv" or not own:
        return None
    if has_system:
        present = layout.tree.names(f"{layout.prefix}/bin")
        links = [path for path in layout.interpreter_paths if base_name(path) in present]
        programs = [layout.tree.resolve(link) for link in links if layout.tree.is_file(link)]
        if links and not programs:
            return OtherPython(version=None, is_certain=False)
        versions = [match[1] for path in programs if (match := _VERSIONED_NAME.match(base_name(path)))]
        if versions:
            return None if own[1] in versions else OtherPython(versions[0], is_certain=True)

    # A second `venv` in the same folder rewrites pyvenv.cfg, and may leave the first Python in place.
    configured = _MINOR_VERSION.match(layout.configured_version)
    if configured and configured[0] != own[1]:
        return OtherPython(configured[0], is_certain=False)
    return None
