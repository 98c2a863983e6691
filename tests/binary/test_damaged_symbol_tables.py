"""Damage in a table is refused when it is read, or gives a quick answer when it is asked."""

import random

import pytest

from support.symbol_tools import facts_of
from support.wheels import binary, make_wheel
from wheelaudit.binary.macho.symbols import ExportTrie, chained_binds, opcode_binds
from wheelaudit.binary.model import Binary
from wheelaudit.binary.names import StringTable
from wheelaudit.binary.view import BytesView
from wheelaudit.errors import Malformed, OverLimit


@pytest.mark.parametrize(
    "name",
    [
        "elf/libversions.so",
        "elf/ext-versions.so",
        "elf/x86_64-tls-foreign.so",
        "macho/ext-api.so",
        "macho/ext-api-weak-definitions.so",
        "macho/libapi-forwarding.dylib",
        "macho/ext-api-classic.so",
        "pe/api-forwarding.dll",
        "pe/ext-api-delayed.pyd",
        "wasm/ext-emscripten.so",
    ],
)
def test_changed_bytes_are_refused_or_answered(name):
    whole, chance = binary(name), random.Random(name)
    places = [place for place in range(4, len(whole)) if whole[place]]
    answered = refused = 0
    for _ in range(250):
        data = bytearray(whole)
        for place in chance.sample(places, 3):
            data[place] = chance.choice((0, 1, 0x7F, 0x80, 0xFF, chance.randrange(256)))
        try:
            found = facts_of(bytes(data))
        except (Malformed, OverLimit):
            refused += 1
            continue
        for image in found.images if isinstance(found, Binary) else ():
            exports = image.symbols.exports
            for export in [*exports.starting_with(""), "api_added", "#7"]:
                answered += exports.defines(export, "DEMO_1") or bool(exports.forwarded(export))
    assert answered
    assert refused


@pytest.mark.parametrize(
    "trie",
    [
        b"\0\1\0\0",
        b"\0\1_\0\0",
        b"\0\2_\0\0a\0\0",
        b"\0\xff_",
        b"\x7f",
        b"\0\1_a\0\xff\xff\xff\x7f",
        b"\x80" * 99,
    ],
    ids=["empty-cycle", "cycle", "two-cycles", "cut-edge", "cut-record", "far-child", "endless-number"],
)
def test_a_damaged_trie_defines_nothing(trie):
    exports = ExportTrie(trie, dylibs=())
    assert not exports.defines("a")
    assert not exports.defines("_" * 10_000)
    assert exports.forwarded("a") is None
    assert list(exports.starting_with("")) == []


@pytest.mark.parametrize("stream", [b"\x40_unended", b"\x20\x80", b"\xe0"])
def test_damaged_bind_opcodes_are_refused(stream):
    with pytest.raises(Malformed):
        list(opcode_binds(stream, lazy=False))


@pytest.mark.parametrize("fixups", [b"", bytes(28)])
def test_damaged_chained_fixups_are_refused(fixups):
    with pytest.raises(Malformed):
        list(chained_binds(fixups))


def test_an_import_from_a_library_that_is_not_loaded_is_unreadable(check, project):
    data = binary("macho/ext-api.so").replace(b"\x11\x40_api_first", b"\x19\x40_api_first")
    run = check(make_wheel(project, {"demo/demo.so": data}, tag="py3-none-macosx_11_0_arm64"))
    finding = run.only("binary-unreadable")
    assert "library number 9" in " ".join([finding["message"], *finding.get("details", ())])


def test_names_that_overlap_cannot_multiply_the_work():
    table = StringTable(BytesView(b"a" * 60_000 + b"\0"), 0, 60_001)
    with pytest.raises(OverLimit):
        for _ in table.scan(range(60_000)):
            pass
