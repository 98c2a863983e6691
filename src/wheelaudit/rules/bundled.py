"""What a wheel says of the libraries that it bundles."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed
from wheelaudit.inspection import bundled_files, license_files, sbom_files
from wheelaudit.metadata.sbom import Component, parse_sbom
from wheelaudit.names import base_name
from wheelaudit.rules.faults import Fault, advice
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.sources.model import Contents, Member


@wheel_rule("bundled-license", "warning")
def bundled_license(wheel: Distribution) -> Iterator[Fault]:
    """A bundled library is under a copyleft or a vendor's licence, and no licence file or SBOM mentions it.

    A small table names such libraries: readline, FFmpeg, GSL, libgfortran, NVIDIA's, MKL and some more. Repair
    tools copy them in without their licences. This states a fact, and is no legal advice. The project's own
    libraries do not count.
    """
    listed = [(file, file.known) for file in bundled_files(wheel) if file.known]
    if not listed:
        return
    contents = wheel.contents
    notices = [*license_files(wheel), *sbom_files(contents)]
    texts = [
        wheel.fields.get("license", ""),
        *(f"{each.name} {contents.read_text(each)}" for each in notices),
    ]
    text = " ".join(" ".join(texts).lower().split())
    mentioned = {known.name for file, known in listed if _mentions(text, [file.stem, *known.words])}
    for file, known in listed:
        if known.name not in mentioned:
            yield Fault(
                message="is bundled under terms that no licence file or SBOM of the wheel mentions",
                remedy="add the library's licence to the wheel's licence files"
                + advice(wheel, setuptools="license-files in [project], or license_files in setup.cfg")
                + ", or do not bundle it",
                member=file.member.name,
                detail=f"{known.name}: {known.license}",
                noun="library",
            )


def _mentions(text: str, words: Sequence[str]) -> bool:
    return any(
        word in text and re.search(rf"(?:lib|(?<![a-z])){re.escape(word)}(?![a-z])", text) for word in words
    )


@wheel_rule("sbom-invalid", "warning")
def sbom_invalid(wheel: Distribution) -> Iterator[Fault]:
    """A file in `.dist-info/sboms` cannot be read, or gives one of the wheel's files another digest.

    The second happens when the SBOM is written before the wheel is repaired, stripped or signed. CycloneDX and
    SPDX 2 are read as JSON. Other formats are left alone.
    """
    contents = wheel.contents
    for sbom in sbom_files(contents):
        if sbom.size > limits.TEXT_MEMBER_SIZE.maximum:
            yield Fault(
                message=f"was not read: {limits.TEXT_MEMBER_SIZE.exceeded}",
                remedy="validate it with its format's own tool",
                member=sbom.name,
                noun="SBOM",
                severity="note",
            )
        if (data := contents.read_small(sbom)) is None:
            continue
        try:
            components = parse_sbom(sbom.name, data)
        except Malformed as error:
            yield Fault(
                message="cannot be read",
                remedy="generate it again, or leave it out",
                member=sbom.name,
                detail=str(error),
                noun="SBOM",
            )
            continue
        for member in _with_other_digests(contents, components):
            yield Fault(
                message=f"has another digest than {base_name(sbom.name)} states",
                remedy="write the SBOM after the last step that changes the wheel's files",
                member=member.name,
                noun="file",
            )


def _with_other_digests(contents: Contents, components: Sequence[Component]) -> Iterator[Member]:
    """A component names a file by its path, or a binary by its file name. One entry that agrees is enough."""
    members = contents.by_name
    binaries: dict[str, list[Member]] = {}
    for member in members.values():
        file_name = base_name(member.name)
        if member.binary and "." in file_name:  # A bare word may be a package, with its own digest.
            binaries.setdefault(file_name, []).append(member)

    stated: dict[str, dict[str, set[str]]] = {}
    for component in components:
        name = component.name.removeprefix(".").removeprefix("/")
        named = [members[name]] if name in members else binaries.get(name, [])
        if len(named) != 1:
            continue
        for algorithm, digest in component.digests:
            stated.setdefault(named[0].name, {}).setdefault(algorithm, set()).add(digest)

    for name, digests in stated.items():
        member = members[name]
        algorithm = "sha256" if "sha256" in digests else max(digests)
        actual = member.sha256
        if algorithm != "sha256":
            data = contents.read_small(member)
            actual = b"" if data is None else hashlib.new(algorithm, data, usedforsecurity=False).digest()
        if actual and actual.hex() not in digests[algorithm]:
            yield member
