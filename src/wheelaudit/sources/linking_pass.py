"""A pass that reads only what linking against a distribution needs: its libraries' names and symbols."""

import re

from zlib_ng import zlib_ng

from wheelaudit.binary.formats import read_for_linking
from wheelaudit.binary.view import BytesView, View, require_inside
from wheelaudit.problems import Problem
from wheelaudit.sizes import MIB
from wheelaudit.sources.member import (
    IN_MEMORY_SIZE,
    Identity,
    Plan,
    identify,
    read_checked,
    require_crc,
    unread_member,
)
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Pool
from wheelaudit.sources.source import Entry, EntryT, LargeMember, Reader

_MAY_BE_LIBRARY = re.compile(
    r"""
      \.(so(\.\w+)*|dylib|dll|pyd)$
    | \.framework/(.*/)?[^./]+$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WORTH_FINISHING = 16 * MIB  # With no more than this left to inflate, the CRC is checked after all.


class LinkingPass:
    """Hashes nothing, and leaves each library once its tables have been read."""

    def __init__(self, pool: Pool, only_libraries: bool = True) -> None:
        self.pool = pool
        self._only_libraries = only_libraries

    def wants(self, entry: Entry) -> bool:
        return not self._only_libraries or bool(_MAY_BE_LIBRARY.search(entry.name))

    def read(self, reader: Reader[EntryT], entry: EntryT, plan: Plan, problems: list[Problem]) -> Member:
        if entry.size <= IN_MEMORY_SIZE:
            identity = _identify(entry, BytesView(read_checked(reader, entry)), problems)
        else:
            with reader.open_large(entry) as member:
                if entry.is_plain_file:
                    identity = _identify(entry, member, problems)
                else:
                    view = _OnDemand(member)
                    identity = _identify(entry, view, problems)
                    if view.size - view.reached <= _WORTH_FINISHING:
                        view.inflate_to(view.size + 1)
                        require_crc(entry, view.crc)
        return unread_member(entry)._replace(kind=identity.kind, binary=identity.binary)


def _identify(entry: Entry, view: View, problems: list[Problem]) -> Identity:
    return identify(entry.name, view, lambda form: read_for_linking(form, view), problems)


class _OnDemand:
    """Makes the first pass over a member only as far as it is read."""

    def __init__(self, member: LargeMember) -> None:
        self.size = member.size
        self.reached = 0
        self.crc = 0
        self._member = member
        self._pieces = member.pieces()

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        self.inflate_to(offset + length)
        return self._member.read(offset, length)

    def inflate_to(self, offset: int) -> None:
        while self.reached < offset and (piece := next(self._pieces, None)):
            self.crc = zlib_ng.crc32(piece, self.crc)
            self.reached += len(piece)
            del piece  # So that the next one can grow in place.
