"""What dyld refuses in a file's load commands, by the SDK that built it."""

import struct

import pytest

from support.damage import patched
from support.wheels import binary, make_wheel

INTEL = "macosx_11_0_x86_64"
MEMBER = "demo/libdemo.dylib"
LIBRARY = binary("macho/x86_64-min11.0.dylib")  # It has no signature to keep in step.
LC_LOAD_DYLIB, LC_ID_DYLIB, LC_LOAD_DYLINKER, LC_UUID, LC_SPLIT_INFO = 0xC, 0xD, 0xE, 0x1B, 0x1E
LC_VERSION_MIN_MACOSX, LC_BUILD_VERSION, LC_RPATH = 0x24, 0x32, 0x8000001C
LC_DYSYMTAB, LC_DYLD_INFO_ONLY = 0xB, 0x80000022
MH_EXECUTE, MH_BUNDLE = 2, 8
INITIAL_PERMISSIONS, FLAGS = 52, 60  # From a segment's name.


def commands_of(data):
    (count,), offset, commands = struct.unpack_from("<I", data, 16), 32, []
    for _ in range(count):
        kind, size = struct.unpack_from("<2I", data, offset)
        commands.append((kind, data[offset + 8 : offset + size]))
        offset += size
    return commands


def rebuilt(data, without=(), adding=()):
    commands = [*(command for command in commands_of(data) if command[0] not in without), *adding]
    table = b"".join(struct.pack("<2I", kind, len(body) + 8) + body for kind, body in commands)
    return patched(data[:32], 16, "<2I", len(commands), len(table)) + table + data[32 + len(table) :]


def with_sdk(data, major, minor=0, platform=1):
    build = struct.pack("<4I", platform, 11 << 16, major << 16 | minor << 8, 0)
    return rebuilt(data, without=[LC_BUILD_VERSION], adding=[(LC_BUILD_VERSION, build)])


def with_segment_field(name, field, value):
    return patched(LIBRARY, LIBRARY.index(name.ljust(16, b"\0")) + field, "<I", value)


def as_program(data, is_static=False):
    loader = [] if is_static else [(LC_LOAD_DYLINKER, struct.pack("<I20s", 12, b"/usr/lib/dyld"))]
    data = rebuilt(data, without=[LC_ID_DYLIB, LC_LOAD_DYLINKER], adding=loader)
    return patched(data, 12, "<I", MH_EXECUTE)


def without_libraries(data):
    """With no bind opcodes either, which would name libSystem."""
    return rebuilt(data, without=[LC_LOAD_DYLIB, LC_DYLD_INFO_ONLY, LC_DYSYMTAB])


def wheel_of(data, platform=INTEL):
    return make_wheel(adding={MEMBER: data}, platform=platform, executable=[MEMBER])


NO_UUID = rebuilt(LIBRARY, without=[LC_UUID])
WRITABLE_CONSTANTS = with_segment_field(b"__DATA_CONST", FLAGS, 0)
TWO_RPATHS = rebuilt(LIBRARY, adding=[(LC_RPATH, struct.pack("<I20s", 12, b"@loader_path"))] * 2)
TWO_LIBRARIES = rebuilt(LIBRARY, adding=[each for each in commands_of(LIBRARY) if each[0] == LC_LOAD_DYLIB])
FAULTS = {  # The words of the finding, the file, the last SDK that dyld excuses, and the first that it does not.
    "LC_UUID": (NO_UUID, (11, 3), (12, 0)),
    "program has no LC_UUID": (as_program(NO_UUID), (15, 5), (26, 0)),
    "libSystem": (without_libraries(LIBRARY), (15, 2), (15, 4)),
    "SG_READ_ONLY": (WRITABLE_CONSTANTS, (15, 2), (15, 4)),
    "r-x": (with_segment_field(b"__TEXT", INITIAL_PERMISSIONS, 7), (10, 14), (10, 15)),
    "rw-": (with_segment_field(b"__DATA", INITIAL_PERMISSIONS, 7), (15, 5), (26, 0)),
    "r--": (with_segment_field(b"__LINKEDIT", INITIAL_PERMISSIONS, 3), (10, 10), (10, 11)),
    "two segments": (LIBRARY.replace(b"__DATA_CONST", b"__DATA\0\0\0\0\0\0"), (15, 5), (26, 0)),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_counts_from_its_sdk_on(check, words):
    data, excused, refused = FAULTS[words]
    assert check(wheel_of(with_sdk(data, *excused))).rules == {}
    for sdk in (refused, (0, 0)):
        run = check(wheel_of(with_sdk(data, *sdk)))
        assert run.rules == {"load-command-invalid": "error"}
        assert words in run.only("load-command-invalid")["message"]


@pytest.mark.parametrize(
    "data", [rebuilt(LIBRARY, without=[LC_ID_DYLIB]), patched(LIBRARY, 12, "<I", MH_BUNDLE)]
)
def test_a_dylib_has_an_install_name_and_nothing_else_does(check, data):
    assert "LC_ID_DYLIB" in check(wheel_of(with_sdk(data, 11))).only("load-command-invalid")["message"]


@pytest.mark.parametrize(
    "data",
    [
        LIBRARY,
        as_program(LIBRARY),
        as_program(without_libraries(NO_UUID), is_static=True),
        rebuilt(WRITABLE_CONSTANTS, adding=[(LC_SPLIT_INFO, bytes(8))]),
    ],
    ids=["library", "program", "static program", "for the shared cache"],
)
def test_what_the_newest_sdk_still_allows(check, data):
    assert check(wheel_of(with_sdk(data, 26))).rules == {}


def test_an_sdk_of_zero_in_the_old_command_is_the_minimum(check):
    old_command = (LC_VERSION_MIN_MACOSX, struct.pack("<2I", 0x0A0900, 0))
    assert check(wheel_of(rebuilt(NO_UUID, without=[LC_BUILD_VERSION], adding=[old_command]))).rules == {}


@pytest.mark.parametrize(("sdk", "rules"), [(14, {}), (15, {"load-command-invalid": "error"})])
def test_ios_numbers_its_sdks_otherwise(check, sdk, rules):
    simulator = with_sdk(NO_UUID, sdk, platform=7)
    assert check(wheel_of(simulator, "ios_13_0_x86_64_iphonesimulator")).rules == rules


@pytest.mark.parametrize(
    ("data", "sdk", "severity", "answers"),
    [
        (TWO_RPATHS, (15, 2), "warning", "yes yes yes"),
        (TWO_RPATHS, (15, 4), "error", "yes no yes"),
        (TWO_RPATHS, (26, 0), "error", "yes no no"),
        (TWO_LIBRARIES, (14, 5), "warning", "yes yes yes"),
        (TWO_LIBRARIES, (15, 0), "error", "yes no yes"),
        (NO_UUID, (12, 0), "error", "yes no no"),
        (as_program(NO_UUID), (26, 0), "error", "yes yes no"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_which_systems_refuse(check, wheelaudit, data, sdk, severity, answers):
    path = wheel_of(with_sdk(data, *sdk))
    assert list(check(path).rules.values()) == [severity]
    machines = [f"--platform=macosx_{version}_x86_64" for version in ("15_3", "15_4", "26_0")]
    rows = wheelaudit("matrix", path, "--python=3.12", *machines, "--format=json").json["rows"]
    assert [row["answer"] for row in rows] == answers.split()
