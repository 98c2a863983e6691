"""No changed byte of a member goes unnoticed."""

import zipfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.damage import flipped
from support.platforms import LINUX
from support.wheels import binary, make_wheel

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflate": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}
MEMBERS = {"demo/__init__.py": b"value = 1\n" * 30, "demo/lib.so": binary("elf/x86_64-plain.so")}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
masks = st.integers(1, 255)


def named_by(run, *rules):
    errors = [each for rule in rules for each in run.findings(rule) if each["severity"] == "error"]
    return {member for finding in errors for member in finding["members"]}


@settings(max_examples=40)
@given(name=st.sampled_from([*MEMBERS, "demo-1.0.dist-info/METADATA"]), place=st.integers(0), mask=masks)
def test_a_changed_byte_is_caught_although_the_crc_fits(check, project, name, place, mask):
    with zipfile.ZipFile(make_wheel(project, MEMBERS, platform=LINUX)) as wheel:
        content = wheel.read(name)
    changed = {name: flipped(content, place % len(content), mask)}
    assert named_by(
        check(make_wheel(project, MEMBERS, platform=LINUX, after_record=changed)), "record-mismatch"
    ) == {name}


@each_method
@settings(max_examples=30)
@given(name=st.sampled_from(list(MEMBERS)), place=st.integers(), mask=masks)
@example(name="demo/__init__.py", place=2, mask=1)  # The size of LZMA's properties.
def test_a_changed_byte_of_the_stored_form_is_caught(check, project, method, name, place, mask):
    path = make_wheel(project, MEMBERS, platform=LINUX, compression=method)
    with zipfile.ZipFile(path) as wheel:
        entry = wheel.getinfo(name)
    start = entry.header_offset + 30 + len(name)
    path.write_bytes(flipped(path.read_bytes(), start + place % entry.compress_size, mask))
    caught = named_by(check(path), "archive-corrupt")
    if caught != {name}:  # Compressed data has bits that say nothing, such as deflate's padding.
        assert (caught, method == zipfile.ZIP_STORED) == (set(), False)
        with zipfile.ZipFile(path) as wheel:
            assert wheel.read(name) == MEMBERS[name]
