"""Absolute paths that an installer wrote into an environment, and that no longer lead anywhere.

Only their existence is asked. Nothing outside the environment is read.
"""

import json
import posixpath
import re
import urllib.parse
from collections.abc import Iterator, Sequence

from wheelaudit.environment.discovery import Layout
from wheelaudit.environment.model import GonePaths
from wheelaudit.environment.records import is_script
from wheelaudit.names import base_name
from wheelaudit.sources.folder import is_inside
from wheelaudit.sources.model import Contents

_SCRIPT_HEAD_SIZE = 1024
# For a path that is long or has spaces, installers let the shell start Python.
_INTERPRETER = re.compile(
    rb"""#!/bin/sh\n'''exec' (?P<quote>["']?)(?P<quoted>/.*?)(?P=quote) "\$0"|#! ?(?P<plain>/\S+)"""
)
_PYTHON_NAME = re.compile(r"(python|pypy|graalpy)[\d.]*[a-z]?")


def gone_paths(layout: Layout, distributions: Sequence[Contents], has_system: bool) -> GonePaths:
    """`has_system` is for an image that has its own system, unlike a folder that was only searched."""
    is_in_use = any(map(layout.tree.is_file, layout.interpreter_paths))
    sources = {}
    scripts: dict[str, list[str]] = {}
    for contents in distributions:
        if contents.install.is_editable:
            paths = list(_source_paths(layout, contents))
            if paths and all(_is_gone(layout, path, has_system) for path in paths):
                sources[contents.name] = posixpath.commonpath(paths)
        for member in contents.members:
            if is_script(member.name) and not member.binary:
                path = posixpath.normpath(f"{contents.site_packages}/{member.name}")
                scripts.setdefault(_interpreter_of(layout, path), []).append(base_name(path))

    # An environment from another machine has no Python that works here, and its paths are that machine's.
    def is_local(path: str) -> bool:
        return is_in_use or (is_inside(path, layout.prefix) and not layout.tree.is_image)

    interpreters = {
        path: names
        for path, names in scripts.items()
        if path and is_local(path) and _is_gone(layout, path, has_system)
    }
    return GonePaths(sources, interpreters, is_certain=is_in_use and not layout.tree.is_image)


def _is_gone(layout: Layout, path: str, has_system: bool) -> bool:
    tree = layout.tree
    if tree.is_image and not has_system:
        return False  # The path may be one of the machine around the folder.
    return not any(tree.is_file(each) or tree.is_folder(each) for each in (path, f"{path}.py"))


def _interpreter_of(layout: Layout, script: str) -> str:
    """The Python that its first lines name. Empty for any other script."""
    match = _INTERPRETER.match(layout.tree.head(script, _SCRIPT_HEAD_SIZE))
    path = (match["quoted"] or match["plain"]).decode(errors="replace") if match else ""
    return path if _PYTHON_NAME.fullmatch(base_name(path)) else ""


def _source_paths(layout: Layout, contents: Contents) -> Iterator[str]:
    """The lines of its .pth files, and the paths into its project that a generated finder holds."""
    project = _project_folder(layout, contents)
    for member in contents.members:
        if "/" in member.name or not member.name.endswith((".pth", ".py")):
            continue
        text = layout.tree.text(f"{contents.site_packages}/{member.name}")
        if member.name.endswith(".pth"):
            yield from (line.rstrip() for line in text.splitlines() if line.startswith("/"))
        if project:
            yield from re.findall(rf"""["']({re.escape(project)}(?:/[^"'\\\n]*)?)["']""", text)


def _project_folder(layout: Layout, contents: Contents) -> str:
    text = layout.tree.text(f"{contents.site_packages}/{contents.info.folder}/direct_url.json")
    try:
        path = urllib.parse.unquote(urllib.parse.urlsplit(json.loads(text)["url"]).path)
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
    return path.rstrip("/") if path.startswith("/") else ""
