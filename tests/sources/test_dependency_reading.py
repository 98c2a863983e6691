"""A dependency is read only as far as linking needs, and damage to that part is noticed."""

import random
import zipfile
from pathlib import Path

import pytest

from support.damage import flipped
from support.environments import api_provider, package, plain_venv, write
from support.wheels import binary, make_sdist, make_wheel
from wheelaudit.distribution import Distribution
from wheelaudit.environment.given import plan_environments
from wheelaudit.errors import AuditError
from wheelaudit.settings import Settings
from wheelaudit.sources import passes as linking_pass
from wheelaudit.sources.reading import scan_distributions

LIBRARY = binary("elf/libapi-new.so")
NOISE = random.Random(0).randbytes(6 << 20)


class Counter:
    bytes_read = 0

    def expect(self, amount):
        pass

    def advance(self, amount):
        self.bytes_read += amount


def read_dependencies(paths, progress=None):
    """What `--with` reads for a wheel that requires base."""
    (contents,) = scan_distributions([make_wheel("dist", {"demo.py": ""}, requires=["base"])])
    _, given = plan_environments([Distribution(contents, Settings())], paths, Settings(), progress=progress)
    return [dependency.contents for dependency in given.used]


def libraries(contents):
    return [member.name for member in contents.members if member.binary]


def test_what_no_wheel_needs_is_not_inflated():
    counter = Counter()
    assert read_dependencies([package("other", {"other/libapi.so": LIBRARY})], progress=counter) == []
    assert counter.bytes_read == 0


def test_any_version_may_follow_a_librarys_suffix():
    (contents,) = read_dependencies([package("base", {"base/libapi.so.5.7.0-0": LIBRARY})])
    assert libraries(contents) == ["base/libapi.so.5.7.0-0"]


def test_a_wheel_a_folder_a_glob_and_an_environment_give_the_same_library():
    wheel = api_provider("new")
    make_sdist("wheels")
    plain_venv("venv", wheel)
    for path in (wheel, "wheels", "wheels/*", "venv"):
        (contents,) = read_dependencies([path, path])
        assert libraries(contents) == ["shared/libapi.so"]
        assert contents.parts.platforms == ("manylinux_2_17_x86_64",)
        assert not any(member.sha256 for member in contents.members)


def test_data_and_the_tail_of_a_library_are_not_inflated(monkeypatch):
    monkeypatch.setattr(linking_pass, "_WORTH_FINISHING", 0)
    counter = Counter()
    wheel = package("base", {"base/libapi.so.1": LIBRARY + NOISE, "base/weights.bin": NOISE})
    (contents,) = read_dependencies([wheel], progress=counter)
    assert contents.members[0].binary.images[0].symbols.exports.defines("api_added")
    assert counter.bytes_read < 1 << 20


@pytest.mark.parametrize("content", [LIBRARY, LIBRARY + NOISE], ids=["small", "large"])
def test_a_damaged_library(content):
    wheel = package("base", {"libapi.so": content}, compression=zipfile.ZIP_STORED)
    wheel.write_bytes(flipped(wheel.read_bytes(), len(content) - 1, 1))
    (contents,) = read_dependencies([wheel])
    assert list(map(str, contents.errors)) == ["libapi.so: a bad CRC"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-30],
        lambda data: data.replace(b"METADATA", b"METADATB"),
        lambda data: data.replace(b".dist-info", b".dist-junk"),
    ],
    ids=["cut", "no metadata", "no dist-info"],
)
def test_a_damaged_wheel_has_read_errors(damage):
    wheel = package("base")
    wheel.write_bytes(damage(wheel.read_bytes()))
    (contents,) = read_dependencies([wheel])
    assert contents.errors


def test_an_empty_folder_gives_nothing_and_another_file_is_refused():
    Path("empty").mkdir()
    assert read_dependencies(["empty"]) == []
    with pytest.raises(AuditError, match="is no wheel"):
        read_dependencies([write("notes.txt")])
