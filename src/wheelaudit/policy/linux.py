"""The manylinux and musllinux policies, read from auditwheel's data files."""

import functools
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.policy.platforms import Platform
from wheelaudit.words import VersionTuple, format_version, parse_version


class Policy(NamedTuple):
    version: VersionTuple
    libraries: frozenset[str]
    forbidden: Mapping[str, list[str]]  # Library to symbols.
    symbol_versions: Mapping[str, Mapping[str, list[str]]]  # CPU to family to versions.


@functools.cache
def policies(family: str) -> list[Policy]:
    """Oldest first. The files are read directly because importing auditwheel is slow."""
    spec = importlib.util.find_spec("auditwheel")
    try:
        path = Path(spec.origin if spec and spec.origin else "").parent / "policy" / f"{family}-policy.json"
        found = [
            Policy(
                tuple(map(int, entry["name"].split("_")[1:])),
                frozenset(entry["lib_whitelist"]),
                dict(entry["blacklist"]),
                {cpu: dict(families) for cpu, families in entry["symbol_versions"].items()},
            )
            for entry in json.loads(path.read_bytes())
            if entry["name"] != "linux"
        ]
        if not found:
            raise ValueError("it lists none")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AuditError(f"cannot read auditwheel's {family} policies ({error}): reinstall it") from None
    return sorted(found, key=lambda policy: policy.version)


def policy_for(family: str, version: VersionTuple, arch: str) -> Policy:
    """The tag's own policy, else the next newer one, so that a tag between two gets the benefit of doubt."""
    known = policies(family)
    known = [policy for policy in known if arch in policy.symbol_versions] or known
    return next((policy for policy in known if version and policy.version >= version), known[-1])


@functools.cache
def ceilings(glibc: VersionTuple, arch: str) -> dict[str, VersionTuple]:
    """The newest version of each family (GLIBC, GLIBCXX, ...) that a system with this glibc has."""
    policy = policy_for("manylinux", glibc, arch)
    newest: dict[str, VersionTuple] = {}
    if policy.version >= glibc:  # Past the known policies, only glibc's own number is certain.
        for family, versions in policy.symbol_versions.get(arch, {}).items():
            newest[family] = max(filter(None, map(parse_version, versions)), default=())
    # A policy may allow more than its own number: CentOS 7 for aarch64 has GLIBC_2.18.
    return newest | {"GLIBC": max(glibc, newest["GLIBC"]) if policy.version == glibc and newest else glibc}


@functools.lru_cache(maxsize=4096)
def provides(glibc: VersionTuple, arch: str, symbol_version: str) -> bool:
    family, _, rest = symbol_version.partition("_")
    ceiling = ceilings(glibc, arch).get(family)
    if ceiling is None:
        return True
    if number := parse_version(rest):
        return number <= ceiling
    # A named version, such as GLIBC_ABI_DT_RELR, comes with the first policy that lists it.
    listing = (
        policy.version
        for policy in policies("manylinux")
        if rest in policy.symbol_versions.get(arch, {}).get(family, ())
    )
    if first := next(listing, None):
        return first <= policy_for("manylinux", glibc, arch).version
    return rest != "PRIVATE" and not (family == "GLIBC" and glibc <= policies("manylinux")[-1].version)


def promised(platform: Platform, family: str) -> str:
    ceiling = ceilings(platform.version, platform.arches[0])[family]
    return f"{family}_{format_version(ceiling)}" if ceiling else f"no {family}"


def oldest_glibc(arch: str, symbol_versions: set[str]) -> VersionTuple | None:
    """The oldest manylinux tag that has all these versions. None if no tag does."""
    candidates = {policy.version for policy in policies("manylinux") if arch in policy.symbol_versions}
    newest_known = max(candidates, default=())
    for version in symbol_versions:
        if (number := parse_version(version.removeprefix("GLIBC_"))) and number > newest_known:
            candidates.add((*number, 0)[:2])
    fitting = (glibc for glibc in candidates if all(provides(glibc, arch, each) for each in symbol_versions))
    return min(fitting, default=None)
