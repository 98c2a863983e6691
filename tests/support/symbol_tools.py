"""A binary's symbols as readelf and LLVM list them, and as our readers do, in one form."""

import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from wheelaudit.binary.formats import FirstPass, format_of, read_binary
from wheelaudit.binary.model import MAIN_PROGRAM, Import
from wheelaudit.binary.view import BytesView

_ELF_SYMBOL = re.compile(
    r"^ *\d+: \S+ +\S+ (?:<OS specific>: )?\w+ +(?P<binding>GLOBAL|WEAK|UNIQUE|<OS specific>: 10) +"
    r"(?:DEFAULT|PROTECTED)(?: +\[.*\])? +(?P<section>\w+) (?P<name>[^@\s]+)(?:@+(?P<version>\S+))?",
    re.MULTILINE,
)
_MACHO_SYMBOL = re.compile(
    r"^[0-9a-f ]*\((?P<section>\w+)[^)]*\) .*?(?P<weak>weak )?external (?:\[[^]]+\] )*_?(?P<name>.+?)"
    r"(?: \((?:from (?P<library>.+)|dynamically looked up|for .+)\))?$",
    re.MULTILINE,
)


class Listing(NamedTuple):
    imports: set[Import]
    exports: set[tuple[str, str]]  # With the version, if any.


def facts_of(data):
    form = format_of(data, "libdemo.so")
    first_pass = FirstPass(form, len(data))
    first_pass.feed(data)
    return read_binary(form, BytesView(data), first_pass)


def _run(tool, *arguments):
    path = shutil.which(tool) or shutil.which(f"{tool}-14")
    if not path:
        pytest.skip(f"{tool} is not installed")
    return subprocess.run([path, *arguments], capture_output=True, text=True, check=True, timeout=120).stdout


def _list_elf(path, image):
    libraries = {}
    needs = _run("readelf", "--wide", "--version-info", path).partition("Version needs")[2]
    for entry in needs.split("File: ")[1:]:
        for index in re.findall(r"Flags: .* Version: (\d+)", entry):
            libraries[f"({index})"] = entry.split()[0]
    listing = Listing(set(), set())
    for line in _run("readelf", "--wide", "--dyn-syms", path).splitlines():
        if not (symbol := _ELF_SYMBOL.match(line)):
            continue
        name, version = symbol["name"], symbol["version"] or ""
        library = libraries.get(line.split()[-1], "")
        if symbol["section"] == "UND":
            listing.imports.add(Import(name, library, version, weak=symbol["binding"] == "WEAK"))
        elif not library:  # With one, it is a program's copy of that library's variable.
            listing.exports.add((name, version))
    return listing


def _short_name(install_name):
    return install_name.rpartition("/")[2].partition(".")[0]


def _list_macho(path, image):
    """llvm-nm reads the symbol table, which our reader uses only for old files."""
    libraries = {"executable": MAIN_PROGRAM}
    for need in image.needs:
        libraries[_short_name(need.name)] = need.name
    listing = Listing(set(), set())
    for symbol in _MACHO_SYMBOL.finditer(
        _run("llvm-nm", "-m", "-g", "--no-dyldinfo", f"--arch={image.arch}", path)
    ):
        if symbol["section"] == "undefined":
            library = libraries[_short_name(symbol["library"])] if symbol["library"] else ""
            listing.imports.add(Import(symbol["name"], library, weak=bool(symbol["weak"])))
        else:
            listing.exports.add((symbol["name"], ""))
    return listing


def _list_pe(path, image):
    spellings = {need.name.lower(): need.name for need in image.needs}
    listing = Listing(set(), set())
    text = _run("llvm-readobj", "--coff-imports", "--coff-exports", path)
    for kind, body in re.findall(r"^(\w+) \{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL):
        name = re.search(r"Name: ?(.*)", body)[1]
        if kind != "Export":
            for symbol, ordinal in re.findall(r"Symbol: (.*) \((\d+)\)", body):
                weak = kind == "DelayImport"
                listing.imports.add(Import(symbol or f"#{ordinal}", spellings[name.lower()], weak=weak))
        elif "RVA: 0x0\n" not in body:
            ordinal = re.search(r"Ordinal: (\d+)", body)[1]
            listing.exports.update((key, "") for key in (name, f"#{ordinal}") if key)
    return listing


def listed_by_tools(path, image):
    return {"elf": _list_elf, "macho": _list_macho, "pe": _list_pe}[image.format](path, image)
