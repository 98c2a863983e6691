"""Bounds on the work that one input can cause. docs/contributing/limits.md lists them."""

from typing import NamedTuple

from wheelaudit.errors import OverLimit
from wheelaudit.words import GIB, KIB, MIB, format_size


class Limit(NamedTuple):
    subject: str
    maximum: int
    in_bytes: bool = False

    def describe(self, amount: int) -> str:
        return format_size(amount) if self.in_bytes else f"{amount:,}"

    @property
    def exceeded(self) -> str:
        return f"{self.subject} is over the limit of {self.describe(self.maximum)}"

    def enforce(self, amount: int) -> None:
        if amount > self.maximum:
            raise OverLimit(self.exceeded)


MEMBERS = Limit("the number of members", 250_000)
DIRECTORY_SIZE = Limit("the size of the member list", 64 * MIB, in_bytes=True)
PATH_DEPTH = Limit("the number of folders in a path", 256)
FOLDER_NAMES_SIZE = Limit("the size of the folders' paths", 64 * MIB, in_bytes=True)
UNPACKED_SIZE = Limit("the unpacked size", 32 * GIB, in_bytes=True)
METADATA_SIZE = Limit("the size of a metadata file or tar header", 8 * MIB, in_bytes=True)
METADATA_FIELDS = Limit("the number of metadata fields", 50_000)
METADATA_FIELD_NAMES = Limit("the number of different metadata field names", 250)
RECORD_SIZE = Limit("the size of RECORD", 64 * MIB, in_bytes=True)
HEADER_ENTRIES = Limit("the number of entries in a header table", 65_535)
SYMBOLS = Limit("the number of symbols", 2_000_000)
NAME_BYTES = Limit("the size of a binary's names", 32 * MIB, in_bytes=True)
TABLE_SIZE = Limit("the size of a table in a binary", 64 * MIB, in_bytes=True)
GPU_ENTRIES = Limit("the number of device code entries", 500_000)
GPU_DECOMPRESSED = Limit("the amount of device code to decompress", 2 * GIB, in_bytes=True)
TEXT_INPUT_SIZE = Limit("the size of a listing, attestation or settings file", 32 * MIB, in_bytes=True)

# These refuse nothing. They bound what is compared with an sdist, and searched for secrets.
TEXT_MEMBER_SIZE = Limit("the size of a text file to look into", 8 * MIB, in_bytes=True)
SDIST_MODULES_SIZE = Limit("the size of an sdist's modules to keep", 48 * MIB, in_bytes=True)
SDIST_BUILD_FILES_SIZE = Limit("the size of an sdist's build files to keep", 16 * MIB, in_bytes=True)
BUILD_FILE_SIZE = Limit("the size of a build file to parse", 256 * KIB, in_bytes=True)
SDIST_SECRETS_SIZE = Limit("the size of an sdist's files with secrets to keep", 16 * MIB, in_bytes=True)

# These refuse nothing. They bound how much of a distribution's Python code is looked at.
SOURCE_SIZE = Limit("the size of a Python file", 4 * MIB, in_bytes=True)
SOURCES_SIZE = Limit("the size of a distribution's Python files that are read", 128 * MIB, in_bytes=True)
UNREACHED_SOURCES_SIZE = Limit(
    "the size of the unreached modules to search for new syntax", 8 * MIB, in_bytes=True
)
PUBLIC_SOURCES_SIZE = Limit(
    "the size of the modules to follow that no package imports", 4 * MIB, in_bytes=True
)
ALL_PUBLIC_SOURCES_SIZE = Limit("the size of those modules in a whole environment", 24 * MIB, in_bytes=True)
COMPILED_PUBLIC_SIZE = Limit("the size of those modules to compile in full", 512 * KIB, in_bytes=True)
GUARDED_MODULES = Limit("the number of modules behind a test to look into", 500)
IMPORT_DEPTH = Limit("the number of imports within one another", 200)
IMPORT_STEPS = Limit("the number of statements that one module's loops and calls run", 100_000)
SEARCHED_BINARIES_SIZE = Limit("the size of the binaries to search for a name", 48 * MIB, in_bytes=True)

# Python's own parser needs these. A file that is past one is unread, or has a part cut out.
CODE_TOKENS = Limit("the number of operators, brackets and lines in a Python file", 300_000)
NAMESAKES = Limit("the number of functions of one name in a Python file", 5_000)
CODE_DEPTH = Limit("the depth of a Python file's statements and expressions", 100)
BRACKET_DEPTH = Limit("the number of brackets within one another", 50)
STRING_NESTING = Limit("the number of f-string fields within one another", 12)
TABLE_ITEMS = Limit("the number of items in a table of literals", 1_000)
