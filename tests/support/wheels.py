"""Packs valid, reproducible wheels and sdists, and damages them on request."""

import base64
import csv
import gzip
import hashlib
import io
import itertools
import re
import stat
import tarfile
import warnings
import zipfile
from pathlib import Path
from unittest import mock

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
ZIP_TIMESTAMP = (2020, 1, 1, 0, 0, 0)
TAR_TIMESTAMP = 1577836800


def binary(name):
    """Return a compiled fixture, such as "elf/x86_64-plain.so". fixtures/README.md lists them."""
    return (FIXTURES / "bin" / name).read_bytes()


def member_of(fixture):
    return f"demo/{Path(fixture).name}"


def make_wheel(
    folder=None,
    members=None,
    *,
    adding=None,
    libraries=None,
    fixture=None,
    platform="any",
    python="py3-none",
    tag=None,
    name="demo",
    version="1.0",
    build="",
    requires=(),
    requires_python="",
    metadata=(),
    description="",
    entry_points=None,
    executable=(),
    wheel_text=None,
    metadata_text=None,
    record_text=None,
    after_record=None,
    extra_entries=(),
    dist_info=None,
    filename=None,
    compression=zipfile.ZIP_DEFLATED,
    zip64=False,
):
    """Write a wheel into `folder`, by default the test's project, and return its path.

    `members` maps archive names to bytes or text; a name that ends in "/" is a folder entry.
    Without it the wheel holds an empty package, `demo`. Three arguments add to either:

    adding: more members.
    libraries: files of the package by their own names, or the bytes of a lone library.
    fixture: a compiled fixture, which becomes the executable member `member_of(fixture)`.

    `tag` is the whole tag, in place of `python` and `platform`.
    `metadata` holds extra header lines, as a sequence or as one string.
    `entry_points` is the content of entry_points.txt, and `executable` names the members with an execute bit.

    The remaining arguments damage the wheel or vary its form:

    wheel_text, metadata_text, record_text: new content, or a function from the valid text to it.
        RECORD still matches a replaced WHEEL or METADATA.
    after_record: members to add, replace or (with None) delete once RECORD is sealed.
    extra_entries: (name or ZipInfo, content) pairs to append, which may repeat a name.
    dist_info, filename: names to use in place of the valid ones.
    """
    members = _all_members(members, adding, libraries)
    if fixture:
        members[member_of(fixture)] = binary(fixture)
        executable = [*executable, member_of(fixture)]
    tag = tag or f"{python}-{platform}"
    stem = _file_stem(name, version)
    dist_info = dist_info or f"{stem}.dist-info"
    valid_metadata = core_metadata(name, version, requires, requires_python, metadata, description)

    contents = {path: _as_bytes(content) for path, content in members.items()}
    contents[f"{dist_info}/METADATA"] = _overridden(valid_metadata, metadata_text)
    contents[f"{dist_info}/WHEEL"] = _overridden(_wheel_file(tag, build), wheel_text)
    if entry_points is not None:
        contents[f"{dist_info}/entry_points.txt"] = _as_bytes(entry_points)
    record_path = f"{dist_info}/RECORD"
    contents[record_path] = _overridden(_record_file(contents, record_path), record_text)
    for path, content in (after_record or {}).items():
        if content is None:
            del contents[path]
        else:
            contents[path] = content

    filename = filename or "-".join(filter(None, [stem, str(build), tag])) + ".whl"
    entries = [(_zip_info(path, compression, path in executable), data) for path, data in contents.items()]
    entries += extra_entries
    return write_zip(Path(folder or Path.cwd(), filename), entries, compression=compression, zip64=zip64)


def make_sdist(
    folder,
    members=None,
    *,
    name="demo",
    version="1.0",
    requires=(),
    requires_python="",
    metadata=(),
    description="",
    metadata_text=None,
    omit=(),
    extra_entries=(),
    filename=None,
):
    """Write a .tar.gz sdist into `folder` and return its path.

    Names in `members` and `omit` are relative to the top folder, which also gets a PKG-INFO and a
    pyproject.toml. `extra_entries` are (name or TarInfo, content) pairs, stored exactly as named.
    The other arguments are those of `make_wheel`.
    """
    stem = _file_stem(name, version)
    valid_metadata = core_metadata(name, version, requires, requires_python, metadata, description)
    contents = {
        "PKG-INFO": _overridden(valid_metadata, metadata_text),
        "pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\n',
        **(members or {}),
    }
    entries = [(f"{stem}/{path}", content) for path, content in contents.items() if path not in omit]
    return write_tar(Path(folder) / (filename or f"{stem}.tar.gz"), [*entries, *extra_entries])


def core_metadata(name, version, requires=(), requires_python="", extra_lines=(), description=""):
    lines = ["Metadata-Version: 2.4", f"Name: {name}", f"Version: {version}"]
    if requires_python:
        lines.append(f"Requires-Python: {requires_python}")
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    lines += extra_lines.splitlines() if isinstance(extra_lines, str) else extra_lines
    headers = "".join(f"{line}\n" for line in lines)
    return f"{headers}\n{description}" if description else headers


def record_digest(content, algorithm="sha256"):
    """Return the digest column of a RECORD row."""
    digest = hashlib.new(algorithm, content).digest()
    return f"{algorithm}={base64.urlsafe_b64encode(digest).rstrip(b'=').decode()}"


def write_zip(path, entries, *, compression=zipfile.ZIP_DEFLATED, zip64=False):
    """Write (name or ZipInfo, content) pairs in order, without judging the names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # zipfile writes ZIP64 central records only past this limit, and has no option to force them.
    limit = 0 if zip64 else zipfile.ZIP64_LIMIT
    with mock.patch.object(zipfile, "ZIP64_LIMIT", limit), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate name")
        with zipfile.ZipFile(path, "w") as archive:
            for entry, content in entries:
                info = entry if isinstance(entry, zipfile.ZipInfo) else _zip_info(entry, compression)
                archive.writestr(info, _as_bytes(content))
    return path


def write_tar(path, entries):
    """Write (name or TarInfo, content) pairs in order as a .tar.gz, without judging the names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tar_bytes = io.BytesIO()
    with tarfile.open(fileobj=tar_bytes, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for entry, content in entries:
            info = entry if isinstance(entry, tarfile.TarInfo) else tarfile.TarInfo(entry)
            data = _as_bytes(content)
            info.size, info.mtime = len(data), TAR_TIMESTAMP
            archive.addfile(info, io.BytesIO(data))
    path.write_bytes(gzip.compress(tar_bytes.getvalue(), mtime=0))
    return path


def _all_members(members, adding, libraries):
    if members is None:
        members = {"demo/__init__.py": ""}
    if isinstance(libraries, bytes):
        libraries = {"kernels.dll" if libraries.startswith(b"MZ") else "libkernels.so": libraries}
    in_package = {f"demo/{name}": content for name, content in (libraries or {}).items()}
    return {**members, **(adding or {}), **in_package}


def _zip_info(name, compression, executable=False):
    info = zipfile.ZipInfo(name, ZIP_TIMESTAMP)
    info.create_system = 3  # Unix, so that every host writes the same bytes
    if name.endswith("/"):
        info.external_attr = (stat.S_IFDIR | 0o755) << 16
    else:
        info.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
        info.compress_type = compression
    return info


def _wheel_file(tag, build):
    lines = [
        "Wheel-Version: 1.0",
        "Generator: wheelaudit-tests",
        f"Root-Is-Purelib: {'true' if tag.endswith('-any') else 'false'}",
    ]
    if build:
        lines.append(f"Build: {build}")
    single_tags = itertools.product(*(part.split(".") for part in tag.split("-")))
    lines += [f"Tag: {'-'.join(parts)}" for parts in single_tags]
    return "".join(f"{line}\n" for line in lines)


def _record_file(contents, record_path):
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, content in contents.items():
        if not path.endswith("/"):
            rows.writerow([path, record_digest(content), len(content)])
    rows.writerow([record_path, "", ""])
    return text.getvalue()


def _file_stem(name, version):
    return f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"


def _overridden(valid_text, override):
    if override is None:
        return _as_bytes(valid_text)
    return _as_bytes(override(valid_text) if callable(override) else override)


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content
