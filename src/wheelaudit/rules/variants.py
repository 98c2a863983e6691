"""Whether the variants are there, and are what they are called."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.binary.model import Need
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.gpu.coverage import device_code, toolkits, variants_without_code
from wheelaudit.gpu.verdict import STACK_NAMES
from wheelaudit.metadata.variants import Variant, label_of_wheel, library_stem, normalised_label
from wheelaudit.names import members_by_glob, without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import cuda, providers
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault, binary_fault
from wheelaudit.rules.registry import file_rule, is_opened, wheel_rule
from wheelaudit.words import VersionTuple, format_version, join_words, parse_version, sorted_unique

_RELABEL = "check which toolkit the build job used, and which file was copied to this name"
_COMPILER_MADE = re.compile(r"_|cuda[A-Z]|hostRef[A-Z]|fatbinData|.*__device_stub")


class _Claim(NamedTuple):
    """A label, and how a message refers to where it stands."""

    label: Variant
    source: str


def _lists_contents(release: Release) -> bool:
    return any(block.variants is not None or block.member for block in release.settings.expect)


@file_rule("variant-missing", "error", is_opened, has_work=_lists_contents)
def variant_missing(wheel: Distribution) -> Iterator[Fault]:
    """A variant or member that the settings expect is not in the wheel.

    A variant is a library named for its back end, such as `libfoo_cuda126.so`. The usual cause is a build job
    that failed, or whose artifact was not downloaded.
    """
    remedy = (
        "check that its build job ran and its artifact was copied into the wheel; "
        "if it was dropped on purpose, run `wheelaudit init` again"
    )
    absent = absent_variants(wheel)
    for label in absent:
        yield Fault(
            message=f"it lacks the variant {NAMES}",
            plural=f"it lacks the variants {NAMES}",
            remedy=remedy,
            member=label,
            names=(label,),
        )

    globs = [glob for block in wheel.expectations for glob in block.member]
    names = [member.name for member in wheel.contents.members]
    # A glob for an absent variant is part of that finding.
    names += [f"_{label}.so" for label in absent]
    for glob, matching in members_by_glob(names, globs).items():
        if not matching:
            message = f"no member matches {NAMES}, which the settings expect"
            yield Fault(message=message, remedy=remedy, names=(glob,))


def _expected_variants(wheel: Distribution) -> set[str] | None:
    """None where no `expect` block lists any."""
    lists = [block.variants for block in wheel.expectations if block.variants is not None]
    if not lists:
        return None
    return {normalised_label(label) for labels in lists for label in labels}


def absent_variants(wheel: Distribution) -> tuple[str, ...]:
    expected = _expected_variants(wheel)
    if not expected:
        return ()
    stems = [library_stem(member.name) for member in wheel.own_binaries]
    absent = []
    for label in expected.difference(wheel.variant_labels):
        # A file that is named for the label will do, even where it is not chosen at run time like a variant.
        if not any(stem.endswith((f"_{label}", f"-{label}")) for stem in stems):
            absent.append(label)
    return sorted_unique(absent)


@wheel_rule("variant-unexpected", "warning", has_work=_lists_contents)
def variant_unexpected(wheel: Distribution) -> Iterator[Fault]:
    """The wheel has a variant that the settings do not list.

    It may be left over from an earlier build. This is judged only where an `expect` block lists variants.
    """
    expected = _expected_variants(wheel)
    if expected is None:
        return
    for member, variant in wheel.variants.items():
        if variant.label not in expected:
            yield Fault(
                message=f"is for {NAMES}, which the settings do not list",
                remedy="remove it, or if it is meant, run `wheelaudit init` again",
                member=member,
                noun="library",
                names=(variant.label,),
            )


@wheel_rule("variant-mislabeled", "error", installed=True)
def variant_mislabeled(wheel: Distribution) -> Iterator[Fault]:
    """A library's or wheel's label contradicts what is inside.

    `_cuda126` must link a CUDA 12 runtime and hold code that toolkit 12.6 built, and `_cpu` must need no GPU
    runtime. The same holds for wheels labelled `+cu126`, `-cu12` or `+cpu`. Code from other toolkits beside the
    named one is a warning. A variant must have device code if its siblings do.
    ROCm labels are ambiguous, so a mismatch is only noted.
    """
    for loadable in wheel.loadables:
        if variant := wheel.variants.get(loadable.name):
            yield from _against_its_name(loadable, variant)
    if label := label_of_wheel(wheel.parts):
        yield from _against_the_wheels_label(wheel, label)
    yield from _variants_without_code(wheel)


def _against_its_name(loadable: Loadable, variant: Variant) -> Iterator[Fault]:
    claim = _Claim(variant, source="its name")
    backends = [backend for backend in STACK_NAMES if device_code(loadable.member, backend)]
    if backends and variant.backend not in backends:
        yield binary_fault(
            loadable,
            message="has device code for another back end than the name says",
            remedy=_RELABEL,
            detail=STACK_NAMES[backends[0]],
        )
    else:
        yield from _wrong_runtime(loadable, claim)
    yield from _wrong_toolkit([loadable], claim)


def _against_the_wheels_label(wheel: Distribution, label: Variant) -> Iterator[Fault]:
    claim = _Claim(label, source=f"the wheel's label {label.label}")
    unlabelled = {member.name for member in wheel.own_binaries}.difference(wheel.variants)
    loadables = [loadable for loadable in wheel.loadables if loadable.name in unlabelled]
    for loadable in loadables:
        yield from _wrong_runtime(loadable, claim)
    yield from _wrong_toolkit([loadable for loadable in loadables if not is_third_party(loadable)], claim)


def is_third_party(loadable: Loadable) -> bool:
    """What a repair tool bundled, and NVIDIA's own libraries, may hold code of any toolkit."""
    was_bundled = without_repair_hash(loadable.name) != loadable.name
    return was_bundled or bool(providers.known_providers(loadable.file_name))


def _variants_without_code(wheel: Distribution) -> Iterator[Fault]:
    without_code = {*variants_without_code(wheel, "cuda"), *variants_without_code(wheel, "rocm")}
    for loadable in wheel.loadables:
        if loadable.name not in without_code:
            continue
        # One that links the runtime may only call the vendor's kernels. One that does not is a CPU build.
        links_runtime = any(_is_gpu_runtime(need) for need in loadable.image.needs)
        yield binary_fault(
            loadable,
            message="lacks the device code that the other variants have",
            remedy=_RELABEL,
            severity="warning" if links_runtime else "error",
        )


def _is_gpu_runtime(need: Need) -> bool:
    return providers.in_group(without_repair_hash(need.name), "gpu-runtime")


def _wrong_runtime(loadable: Loadable, claim: _Claim) -> Iterator[Fault]:
    for need in loadable.image.needs:
        if _contradicts(need, claim.label):
            yield binary_fault(
                loadable,
                message=f"needs a runtime that contradicts {claim.source}",
                remedy=_RELABEL,
                detail=need.name,
            )


def _contradicts(need: Need, label: Variant) -> bool:
    if label.backend == "cpu":
        return not need.optional and _is_gpu_runtime(need)
    cuda_major = cuda.runtime_major(need.name)
    if cuda_major is None:
        return False
    return label.backend != "cuda" or cuda_major != label.version[0]


def _wrong_toolkit(loadables: list[Loadable], claim: _Claim) -> Iterator[Fault]:
    codes = {}
    for loadable in loadables:
        if code := device_code(loadable.member, claim.label.backend):
            codes[loadable] = code
    if claim.label.backend == "cuda":
        yield from _wrong_cuda(codes, claim)
    elif claim.label.backend == "rocm":
        yield from _wrong_rocm(codes, claim)


def _other_toolkit(
    loadable: Loadable, claim: _Claim, *, detail: str, severity: Severity | None = None
) -> Fault:
    return binary_fault(
        loadable,
        message=f"was built by another toolkit than {claim.source} says",
        remedy=_RELABEL,
        detail=detail,
        severity=severity,
    )


def _wrong_rocm(codes: dict[Loadable, DeviceCode], claim: _Claim) -> Iterator[Fault]:
    for loadable, code in codes.items():
        if code.version and not code.version.replace(".", "").startswith(claim.label.digits):
            yield _other_toolkit(loadable, claim, detail=f"ROCm {code.version}", severity="note")


def _wrong_cuda(codes: dict[Loadable, DeviceCode], claim: _Claim) -> Iterator[Fault]:
    """The libraries are judged together: a wheel's label holds if any of them bears it out."""
    named = claim.label.version
    borne_out = any(_is_version(toolkit, named) for code in codes.values() for toolkit in toolkits(code))
    for loadable, code in codes.items():
        built_by = toolkits(code)
        others = join_words(toolkit for toolkit in built_by if not _is_version(toolkit, named))
        if others and not borne_out:
            yield _other_toolkit(loadable, claim, detail=f"CUDA {others}")
        elif others:
            yield binary_fault(
                loadable,
                message=f"has code from other toolkits beside the one that {claim.source} says",
                remedy="nothing, if it comes from a vendor's static library; otherwise build in a clean folder",
                detail=f"CUDA {others}",
                severity="warning",
            )
        elif not built_by:
            oldest = _oldest_toolkit_for_ptx(code)
            if oldest and oldest[: len(named)] > named:
                yield _other_toolkit(
                    loadable, claim, detail=f"PTX from CUDA {format_version(oldest)} or later"
                )


def _is_version(toolkit: str, named: VersionTuple) -> bool:
    """A label with a major alone names each of its minors."""
    version = parse_version(toolkit) or ()
    return version[: len(named)] == named


def _oldest_toolkit_for_ptx(code: DeviceCode) -> VersionTuple | None:
    newest_isa = max((container.ptx_isa for container in code.containers), default=())
    toolkit = cuda.toolkit_of_ptx(newest_isa)
    return parse_version(toolkit) if toolkit else None


@wheel_rule("variant-exports-differ", "warning", installed=True)
def variant_exports_differ(wheel: Distribution) -> Iterator[Fault]:
    """A CUDA variant lacks C entry points that most of its siblings have.

    It was probably built from other sources, so calls fail on some CUDA versions only. Mangled C++ names and
    names that the compiler makes are not compared.
    """
    families: dict[tuple[str, str, str], dict[Loadable, set[str]]] = {}
    for loadable in wheel.loadables:
        variant = wheel.variants.get(loadable.name)
        if variant and variant.backend == "cuda":
            siblings = families.setdefault((variant.family, variant.flavour, loadable.image.arch), {})
            siblings[loadable] = _entry_points(loadable, variant)

    for siblings in families.values():
        counts = Counter(name for entry_points in siblings.values() for name in entry_points)
        usual = {name for name, count in counts.items() if count * 2 >= len(siblings)}
        for loadable, entry_points in siblings.items():
            if lacking := sorted_unique(usual - entry_points):
                yield binary_fault(
                    loadable,
                    message="lacks entry points that the other CUDA variants have",
                    remedy="build all variants from the same commit",
                    detail=join_words(lacking),
                )


def _entry_points(loadable: Loadable, variant: Variant) -> set[str]:
    """The exports that its siblings should have too."""
    entry_points = set()
    for name in loadable.image.c_exports:
        names_the_variant = variant.digits in name and "cu" in name  # PyInit_foo_cuda126
        if not names_the_variant and not _COMPILER_MADE.match(name):
            entry_points.add(name)
    return entry_points
