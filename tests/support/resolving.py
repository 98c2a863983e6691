"""An index on loopback that the real uv resolves from."""

import zipfile
from pathlib import Path

from support.platforms import LINUX
from support.wheels import binary, make_sdist, make_wheel

THING = "thing = 1\n"


class Shelf:
    """Each release that is added is served at once."""

    def __init__(self, server):
        self.server, self.url = server, server.url
        self._entries = {}

    def add(self, name, version, text=THING, *, members=None, listed=None, with_metadata=False, **options):
        """`listed` changes what the page says of the wheel. `with_metadata` serves that beside it, as PyPI does."""
        members = {f"{name.replace('-', '_')}/__init__.py": text, **(members or {})}
        wheel = make_wheel("served", members, name=name, version=version, **options)
        if with_metadata:
            info = zipfile.Path(wheel, f"{name}-{version}.dist-info/METADATA")
            self.server.answer((200, "text/plain", info.read_bytes()), path=f"/files/{wheel.name}.metadata")
        self._list(name, self.server.offer(wheel) | {"core-metadata": with_metadata} | (listed or {}))
        return wheel

    def add_sdist(self, name, version):
        """Building it would leave the file `built` in the project."""
        setup = f"open({str(Path('built').absolute())!r}, 'w')"
        sdist = make_sdist("served", {"setup.py": setup}, name=name, version=version, omit=["pyproject.toml"])
        self._list(name, self.server.offer(sdist))

    def add_library(self, version, has_symbol, name="base", **options):
        members = {"demo/libapi.so": binary(f"elf/libapi-{'new' if has_symbol else 'old'}.so")}
        return self.add(name, version, members=members, tag=f"py3-none-{LINUX}", **options)

    def _list(self, name, entry):
        self._entries.setdefault(name, []).append(entry)
        self.server.serve(*self._entries[name], project=name)

    @property
    def downloads(self):
        return [path for path, _ in self.server.seen if path.startswith("/files/")]


def pure_user(*requires, text="", requires_python=">=3.10", **options):
    members = {"demo/__init__.py": text}
    return make_wheel("dist", members, requires=requires, requires_python=requires_python, **options)


def linking_user(*requires, python="py3-none", **options):
    """Its library needs a symbol that only some releases of `Shelf.add_library` have."""
    members = {"demo/demo.so": binary("elf/ext-api.so")}
    options.setdefault("requires_python", ">=3.11")
    return make_wheel("dist", members, tag=f"{python}-{LINUX}", requires=requires, **options)
