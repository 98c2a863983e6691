"""Makes installed environments: with pip itself, or by unpacking wheels where the layout is the point."""

import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from support.wheels import binary, make_wheel

SITE = "lib/python3.12/site-packages"
# For each system: a platform tag, the name of a module, and the folder and names of the fixtures that it links to.
API_FIXTURES = {
    "linux": ("manylinux_2_17_x86_64", "demo.so", "elf/ext-api.so", "elf/libapi-{}.so", "libapi.so"),
    "macos": ("macosx_11_0_arm64", "demo.so", "macho/ext-api.so", "macho/libapi-{}.dylib", "libapi.dylib"),
    "windows": ("win_amd64", "demo.pyd", "pe/ext-api.pyd", "pe/api-{}.dll", "api.dll"),
}
needs_links = pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")


def package(name, members=None, **options):
    """A wheel that holds an empty package of its own name, unless other members are given."""
    members = {f"{name}/__init__.py": ""} if members is None else members
    return make_wheel(Path("wheels"), members, name=name, **options)


def api_user(system="linux", **options):
    """A wheel whose module needs the new release of libapi, from its own folder."""
    platform, module, fixture, _, _ = API_FIXTURES[system]
    members = {"shared/__init__.py": "from . import demo\n", f"shared/{module}": binary(fixture)}
    return package("user", members, tag=f"cp38-abi3-{platform}", **options)


def api_provider(release, system="linux"):
    """A wheel that puts the "old" or the "new" libapi beside that module."""
    platform, _, _, fixture, file_name = API_FIXTURES[system]
    return package(
        "base", {f"shared/{file_name}": binary(fixture.format(release))}, tag=f"py3-none-{platform}"
    )


def pip_venv(folder, *wheels):
    """Make a virtual environment of this Python, have pip install into it, and return its site-packages."""
    venv.create(folder, symlinks=os.name != "nt")
    for wheel in wheels:  # One by one, so that their order is known.
        _pip("--python", folder, "install", wheel)
    return next(path for path in Path(folder).glob("**/site-packages") if "lib64" not in path.parts)


def pip_target(folder, *wheels):
    _pip("install", "--target", folder, *wheels)
    return Path(folder)


def _pip(*arguments):
    command = [sys.executable, "-m", "pip", "--isolated", *map(str, arguments), "--no-index", "--no-deps"]
    subprocess.run(command, check=True, capture_output=True)


def unpack(site, *wheels, installer="pip"):
    """Install wheels that have no scripts or data, whatever they were built for."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
            dist_info = archive.namelist()[-1].partition("/")[0]
        if installer:
            write(Path(site, dist_info, "INSTALLER"), f"{installer}\n")
    return Path(site)


def plain_venv(folder, *wheels, site=SITE, config="home = /usr/bin\nversion = 3.12.4\n"):
    """The layout of a virtual environment, with no interpreter. Returns its site-packages."""
    write(Path(folder, "pyvenv.cfg"), config)
    Path(folder, site).mkdir(parents=True, exist_ok=True)
    return unpack(Path(folder, site), *wheels)


def mark_editable(dist_info):
    write(dist_info / "direct_url.json", json.dumps({"url": "file:///src", "dir_info": {"editable": True}}))


def write(path, content=""):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(target)
