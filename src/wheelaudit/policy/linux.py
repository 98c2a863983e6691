"""The manylinux and musllinux policies, read from auditwheel's data files."""

import functools
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.policy.platforms import Platform
from wheelaudit.words import VersionTuple, format_version, parse_version


class Policy(NamedTuple):
    version: VersionTuple  # Of glibc or musl.
    libraries: frozenset[str]
    forbidden: Mapping[str, list[str]]  # Library to symbols.
    symbol_versions: Mapping[str, Mapping[str, list[str]]]  # CPU to family (GLIBC, CXXABI) to versions.


@functools.cache
def policies(family: str) -> list[Policy]:
    """The policies of "manylinux" or "musllinux", oldest first."""
    try:
        entries = json.loads(_policy_file(family).read_bytes())
        found = [_parse_policy(entry) for entry in entries if entry["name"] != "linux"]
        if not found:
            raise ValueError("it lists none")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AuditError(f"cannot read auditwheel's {family} policies ({error}): reinstall it") from None
    return sorted(found, key=lambda policy: policy.version)


def _policy_file(family: str) -> Path:
    # Found without importing auditwheel, which is slow.
    spec = importlib.util.find_spec("auditwheel")
    if spec is None or spec.origin is None:
        raise FileNotFoundError("it is not installed")
    return Path(spec.origin).parent / "policy" / f"{family}-policy.json"


def _parse_policy(entry: Mapping[str, Any]) -> Policy:
    _family, *numbers = entry["name"].split("_")
    return Policy(
        version=tuple(map(int, numbers)),
        libraries=frozenset(entry["lib_whitelist"]),
        forbidden=dict(entry["blacklist"]),
        symbol_versions={cpu: dict(families) for cpu, families in entry["symbol_versions"].items()},
    )


def policy_for(family: str, version: VersionTuple, arch: str) -> Policy:
    """The tag's own policy, else the next newer one, so that a tag between two gets the benefit of doubt.

    A tag with no version, or one past the known policies, gets the newest.
    """
    candidates = [policy for policy in policies(family) if arch in policy.symbol_versions]
    if not candidates:
        candidates = policies(family)

    for policy in candidates:
        if version and policy.version >= version:
            return policy
    return candidates[-1]


@functools.cache
def ceilings(glibc: VersionTuple, arch: str) -> dict[str, VersionTuple]:
    """The newest version of each family (GLIBC, GLIBCXX, ...) that a system with this glibc has."""
    policy = policy_for("manylinux", glibc, arch)
    if policy.version < glibc:  # Past the known policies, only glibc's own number is certain.
        return {"GLIBC": glibc}

    newest = {}
    for family, versions in policy.symbol_versions.get(arch, {}).items():
        numbers = [number for number in map(parse_version, versions) if number]
        newest[family] = max(numbers, default=())

    if policy.version == glibc:
        # A policy may allow more than its own number: CentOS 7 for aarch64 has GLIBC_2.18.
        newest["GLIBC"] = max(glibc, newest.get("GLIBC", glibc))
    else:
        newest["GLIBC"] = glibc
    return newest


@functools.lru_cache(maxsize=4096)
def provides(glibc: VersionTuple, arch: str, symbol_version: str) -> bool:
    """Whether every system with this glibc has a symbol version, such as GLIBCXX_3.4.21.

    True for a family that the policies do not govern.
    """
    family, _, version = symbol_version.partition("_")
    ceiling = ceilings(glibc, arch).get(family)
    if ceiling is None:
        return True

    number = parse_version(version)
    if number is not None:
        return number <= ceiling
    return _provides_named_version(glibc, arch, family=family, name=version)


def _provides_named_version(glibc: VersionTuple, arch: str, *, family: str, name: str) -> bool:
    """A version with no number, such as GLIBC_ABI_DT_RELR, comes with the first policy that lists it."""
    known = policies("manylinux")
    for policy in known:
        if name in policy.symbol_versions.get(arch, {}).get(family, ()):
            return policy.version <= policy_for("manylinux", glibc, arch).version

    if name == "PRIVATE":
        return False
    # The policies list all of glibc's names, as far as they reach.
    return family != "GLIBC" or glibc > known[-1].version


def promised(platform: Platform, family: str) -> str:
    """The newest symbol version of one family that a manylinux tag promises, for a message."""
    ceiling = ceilings(platform.version, platform.arches[0])[family]
    if not ceiling:
        return f"no {family}"
    return f"{family}_{format_version(ceiling)}"


def oldest_glibc(arch: str, symbol_versions: set[str]) -> VersionTuple | None:
    """The oldest manylinux tag that has all these versions. None if no tag does."""
    candidates = {policy.version for policy in policies("manylinux") if arch in policy.symbol_versions}
    newest_known = max(candidates, default=())
    for symbol_version in symbol_versions:
        number = parse_version(symbol_version.removeprefix("GLIBC_"))
        if number and number > newest_known:
            major, minor, *_ = (*number, 0)
            candidates.add((major, minor))

    for glibc in sorted(candidates):
        if all(provides(glibc, arch, symbol_version) for symbol_version in symbol_versions):
            return glibc
    return None
