"""In an image, its own system libraries count."""

import platform
from pathlib import Path

import pytest

from support import compiler
from support.damage import renamed
from support.environments import api_user, link, needs_links, package, plain_venv, write
from support.wheels import binary

NEW_API = binary("elf/libapi-new.so")
STAND_IN = renamed(
    binary("elf/x86_64-no-libc.so"), "demo_value", "atoi"
)  # All that the fixtures need of libc.


@pytest.fixture
def image():
    """Its one module needs libapi.so, which no package brings."""
    write("image/usr/lib/x86_64-linux-gnu/libc.so.6", STAND_IN)
    plain_venv("image/opt/venv", api_user())
    return Path("image")


def test_a_library_that_the_image_lacks(env, image):
    assert env(image).rules == {"library-missing": "error"}


@pytest.mark.parametrize("folder", ["usr/lib", "usr/lib64", "usr/lib/x86_64-linux-gnu", "lib"])
def test_the_loaders_default_folders(env, image, folder):
    write(image / folder / "libapi.so", NEW_API)
    assert env(image).rules == {}
    write(image / folder / "libapi.so", binary("elf/libapi-old.so"))
    assert env(image).rules == {"symbol-undefined": "error"}


def test_ld_so_conf_and_the_library_path(env, image):
    write(image / "opt/api/lib/libapi.so", NEW_API)
    assert env(image).status == 1
    assert env(image, "--library-path", "/opt/other:/opt/api/lib/").rules == {}
    write(image / "etc/ld.so.conf", "include ld.so.conf.d/*.conf\n")
    write(
        image / "etc/ld.so.conf.d/api.conf",
        "# The API\n/opt/api/lib/  # Its folder\ninclude /etc/ld.so.conf\n",
    )
    assert env(image).rules == {}


@needs_links
def test_links_to_a_library(env, image):
    write(image / "opt/api/libapi.so.2.0", NEW_API)
    link(image / "etc/alternatives/libapi.so", "/opt/api/libapi.so.2.0")
    link(image / "usr/lib/libapi.so", "/etc/alternatives/libapi.so")
    link(image / "lib", "usr/lib")
    assert env(image).rules == {}


def test_what_a_system_library_needs_in_turn(env, image):
    write(image / "usr/lib/libapi.so", renamed(NEW_API, "libc.so.6", "libx.so.1"))
    assert "libx.so.1" in env(image).only("library-missing")["message"]
    write(image / "usr/lib/libx.so.1", STAND_IN)
    assert env(image).json["findings"] == []


def test_a_damaged_system_library_is_no_pass(env, image):
    write(image / "usr/lib/libapi.so", NEW_API[:600])
    run = env(image)
    assert run.rules
    assert "libapi.so" in run.out


def test_a_musl_image(env):
    write("image/lib/ld-musl-x86_64.so.1", STAND_IN)
    write("image/etc/ld-musl-x86_64.path", "/lib:/opt/lib\n")
    plain_venv("image/opt/venv", api_user())
    assert "not for Linux x86_64 with musl" in env("image").only("requirement-unmet")["message"]


@compiler.needs("gcc")
@pytest.mark.parametrize(("minor", "rules"), [(28, {}), (31, {"requirement-unmet": "error"})])
def test_the_version_of_the_images_glibc(env, project, minor, rules):
    script = write(project / "versions", "GLIBC_2.17 { }; GLIBC_2.28 { atoi; }; GLIBC_PRIVATE { };")
    write("image/lib64/libc.so.6", compiler.library("", f"-Wl,--version-script={script}", defines=["atoi"]))
    plain_venv("image/opt/venv", package("demo", tag=f"py3-none-manylinux_2_{minor}_{platform.machine()}"))
    run = env("image")
    assert run.rules == rules
    assert run.json["environments"][0]["platform"] == f"manylinux_2_28_{platform.machine()}"
