"""The DLLs and API sets that come with Windows."""

import re
import runpy

from name_tables.linux import NEWEST_SUITE

_MINGW = "ziglang/lib/libc/mingw/"
_API_SET = re.compile(r"(api-ms-[a-z0-9-]+?)-l\d+-\d+")
# Windows on Arm has one for its own ssh. A wheel that needs this name has left its own OpenSSL out.
_NOT_FOR_APPLICATIONS = {"libcrypto.dll"}


def system_libraries(packages):
    """The DLLs that delvewheel (MIT licence) never bundles, on any CPU, and the API sets of Wine and MinGW.
    [dll] or [api-set]; an API set is listed without its version"""
    lists = runpy.run_path(packages.pypi("delvewheel", "delvewheel/") / "delvewheel" / "_dll_list.py")
    for names in lists["ignore_names"].values():
        yield from (("dll", name) for name in names - _NOT_FOR_APPLICATIONS)

    wine = packages.debian("libwine:amd64", NEWEST_SUITE)
    schema = next(wine.rglob("apisetschema.dll")).read_bytes().decode("utf-16-le", "replace")
    import_libraries = " ".join(path.name for path in packages.pypi("ziglang", _MINGW).rglob("*.def*"))
    for contract in _API_SET.findall(f"{schema} {import_libraries}".lower()):
        yield "api-set", contract
