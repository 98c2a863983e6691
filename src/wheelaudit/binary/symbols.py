"""The names that an image takes from others, and those that it offers them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAIN_PROGRAM = "<main program>"  # The `library` of a Mach-O import that only the host program can supply.

_ORDINAL = re.compile(r"#([0-9]{1,10})")


def parse_ordinal(name: str) -> int | None:
    """The number in a name such as "#12", by which a PE file imports or forwards without a name."""
    match = _ORDINAL.fullmatch(name)
    return int(match[1]) if match else None


class Import(NamedTuple):
    """A symbol that the loader must find elsewhere.

    The name is as the compiler mangled it, without Mach-O's leading underscore. A PE ordinal is "#12".
    """

    name: str
    library: str = ""  # As its `Need` spells it. Empty where any loaded image may supply the symbol.
    version: str = ""
    weak: bool = False  # The image loads without it.

    @property
    def is_ordinal(self) -> bool:
        return parse_ordinal(self.name) is not None


class Forward(NamedTuple):
    """Where an export really is."""

    library: str
    name: str


class Exports:
    """What an image defines. This base defines nothing; each format answers from its own tables."""

    versions: frozenset[str] = frozenset()  # ELF version definitions, without the file's own name.

    def defines(self, name: str, version: str = "") -> bool:
        """Whether the loader would bind an import to this image. A forwarded name counts."""
        return False

    def starting_with(self, prefix: str) -> Iterator[str]:
        """Each exported name with this prefix, once. It may search the whole table, so ask sparingly."""
        return iter(())

    def forwarded(self, name: str) -> Forward | None:
        """Where a PE forwarder or a Mach-O re-exported name leads."""
        return None


NO_EXPORTS = Exports()


class Symbols(NamedTuple):
    imports: Sequence[Import] = ()
    exports: Exports = NO_EXPORTS
