"""Whether the variants are there, and are what they are called."""

import re
from collections import Counter
from collections.abc import Iterator

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution, variants_without_code
from wheelaudit.gpu.coverage import device_code, toolkits
from wheelaudit.gpu.variants import Variant, label_of_wheel, normalised_label
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name, member_matches, without_repair_hash
from wheelaudit.policy import cuda, providers
from wheelaudit.release.gpu_verdict import STACK_NAMES
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import VersionTuple, format_version, join_words, parse_version, sorted_unique

_RELABEL = "check which toolkit the build job used, and which file was copied to this name"
_OTHER_TOOLKIT = "were built by another toolkit than {} says"
_COMPILER_MADE = re.compile(r"_|cuda[A-Z]|hostRef[A-Z]|fatbinData|.*__device_stub")


def _expected_variants(wheel: Distribution) -> set[str] | None:
    lists = [block.variants for block in wheel.expectations if block.variants is not None]
    return {normalised_label(label) for labels in lists for label in labels} if lists else None


@wheel_rule("variant-missing", "error")
def variant_missing(wheel: Distribution) -> Iterator[Fault]:
    """A variant or member that the settings expect is not in the wheel.

    A variant is a library named for its back end, such as `libfoo_cuda126.so`. The usual cause is a build job
    that failed, or whose artifact was not downloaded.
    """
    remedy = "check that its build job ran, and that its artifact was copied into the wheel"
    # A file that is named for the label will do, even where it is not chosen at run time like a variant.
    stems = tuple(
        without_repair_hash(base_name(each.name).lower()).partition(".")[0] for each in wheel.own_binaries
    )
    unseen = (_expected_variants(wheel) or set()) - set(wheel.variant_labels)
    absent = [
        label for label in unseen if not any(stem.endswith((f"_{label}", f"-{label}")) for stem in stems)
    ]
    if absent:
        noun = "variants" if len(absent) > 1 else "variant"
        yield Fault(f"it lacks the {noun} {join_words(sorted_unique(absent), at_most=100)}", remedy)
    for pattern in dict.fromkeys(pattern for block in wheel.expectations for pattern in block.member):
        if not any(member_matches(member.name, pattern) for member in wheel.contents.members):
            yield Fault(f"no member matches {NAMES}, which the settings expect", remedy, names=(pattern,))


@wheel_rule("variant-unexpected", "warning")
def variant_unexpected(wheel: Distribution) -> Iterator[Fault]:
    """The wheel has a variant that the settings do not list.

    It may be left over from an earlier build. This is judged only where an `expect` block lists variants.
    """
    expected = _expected_variants(wheel)
    if expected is None:
        return
    message = f"are for {NAMES}, which the settings do not list"
    remedy = "remove it, or add it to `variants`"
    for member, variant in wheel.variants.items():
        if variant.label not in expected:
            yield Fault(message, remedy, member, noun="library", names=(variant.label,))


@wheel_rule("variant-mislabeled", "error")
def variant_mislabeled(wheel: Distribution) -> Iterator[Fault]:
    """A library's or wheel's label contradicts what is inside.

    `_cuda126` must link a CUDA 12 runtime and hold code that toolkit 12.6 built, and `_cpu` must need no GPU
    runtime. The same holds for wheels labelled `+cu126`, `-cu12` or `+cpu`. Code from other toolkits beside the
    named one is a warning. A variant must have device code if its siblings do.
    ROCm labels are ambiguous, so a mismatch is only noted.
    """
    own = {member.name for member in wheel.own_binaries}
    wheel_label, unlabelled = label_of_wheel(wheel.parts), []
    for each in wheel.loadables:
        if variant := wheel.variants.get(each.name):
            yield from list(_wrong_backend(each, variant)) or _wrong_runtime(each, variant, "its name")
            yield from _wrong_toolkit([each], variant, "its name")
        elif wheel_label and each.name in own:
            # What a repair tool bundled, and NVIDIA's own libraries, may hold code of any toolkit.
            if without_repair_hash(each.name) == each.name and not providers.known_providers(each.file_name):
                unlabelled.append(each)
            yield from _wrong_runtime(each, wheel_label, f"the wheel's label {wheel_label.label}")
    if wheel_label:
        yield from _wrong_toolkit(unlabelled, wheel_label, f"the wheel's label {wheel_label.label}")
    yield from _hollow(wheel)


def _hollow(wheel: Distribution) -> Iterator[Fault]:
    hollow = {*variants_without_code(wheel, "cuda"), *variants_without_code(wheel, "rocm")}
    for each in wheel.loadables:
        if each.name in hollow:
            # One that links the runtime may only call the vendor's kernels. One that does not is a CPU build.
            on_gpu = any(
                providers.in_group(without_repair_hash(need.name), "gpu-runtime") for need in each.image.needs
            )
            message = "lack the device code that the other variants have"
            yield binary_fault(each, message, _RELABEL, severity="warning" if on_gpu else "error")


def _wrong_backend(loadable: Loadable, label: Variant) -> Iterator[Fault]:
    found = [backend for backend in STACK_NAMES if device_code(loadable.member, backend)]
    if found and label.backend not in found:
        message = "have device code for another back end than the name says"
        yield binary_fault(loadable, message, _RELABEL, STACK_NAMES[found[0]])


def _wrong_runtime(loadable: Loadable, label: Variant, whose: str) -> Iterator[Fault]:
    for need in loadable.image.needs:
        major = cuda.runtime_major(need.name)
        if label.backend == "cuda":
            wrong = major not in (None, label.version[0])
        elif label.backend == "cpu":
            wrong = not need.optional and providers.in_group(without_repair_hash(need.name), "gpu-runtime")
        else:
            wrong = major is not None
        if wrong:
            yield binary_fault(loadable, f"need a runtime that contradicts {whose}", _RELABEL, need.name)


def _wrong_toolkit(loadables: list[Loadable], label: Variant, whose: str) -> Iterator[Fault]:
    codes = {each: code for each in loadables if (code := device_code(each.member, label.backend))}
    if label.backend == "cuda":
        yield from _wrong_cuda(codes, label.version, whose)
    elif label.backend == "rocm":
        yield from _wrong_rocm(codes, label.digits, whose)


def _wrong_rocm(codes: dict[Loadable, DeviceCode], digits: str, whose: str) -> Iterator[Fault]:
    for each, code in codes.items():
        if code.version and not code.version.replace(".", "").startswith(digits):
            yield binary_fault(
                each, _OTHER_TOOLKIT.format(whose), _RELABEL, f"ROCm {code.version}", severity="note"
            )


def _wrong_cuda(codes: dict[Loadable, DeviceCode], named: VersionTuple, whose: str) -> Iterator[Fault]:
    """The libraries are judged together: a wheel's label holds if any of them bears it out."""

    def is_named(toolkit: str) -> bool:
        return (parse_version(toolkit) or ())[: len(named)] == named

    message = _OTHER_TOOLKIT.format(whose)
    borne_out = any(is_named(toolkit) for code in codes.values() for toolkit in toolkits(code))
    for each, code in codes.items():
        built_by = toolkits(code)
        others = [toolkit for toolkit in built_by if not is_named(toolkit)]
        if others and not borne_out:
            yield binary_fault(each, message, _RELABEL, f"CUDA {join_words(others)}")
        elif others:
            mixed = f"have code from other toolkits beside the one that {whose} says"
            remedy = "nothing, if it comes from a vendor's static library; otherwise build in a clean folder"
            yield binary_fault(each, mixed, remedy, f"CUDA {join_words(others)}", severity="warning")
        elif not built_by:
            oldest = _oldest_toolkit_for_ptx(code)
            if oldest and oldest[: len(named)] > named:
                yield binary_fault(
                    each, message, _RELABEL, f"PTX from CUDA {format_version(oldest)} or later"
                )


def _oldest_toolkit_for_ptx(code: DeviceCode) -> VersionTuple | None:
    return parse_version(cuda.toolkit_of_ptx(max((each.ptx_isa for each in code.containers), default=())))


@wheel_rule("variant-exports-differ", "warning")
def variant_exports_differ(wheel: Distribution) -> Iterator[Fault]:
    """A CUDA variant lacks C entry points that most of its siblings have.

    It was probably built from other sources, so calls fail on some CUDA versions only. Mangled C++ names and
    names that the compiler makes are not compared.
    """
    families: dict[tuple[str, str, str], dict[Loadable, set[str]]] = {}
    for each in wheel.loadables:
        variant = wheel.variants.get(each.name)
        if variant and variant.backend == "cuda":
            exports = {name for name in each.image.c_exports if not _COMPILER_MADE.match(name)}
            own = {name for name in exports if variant.digits in name and "cu" in name}  # PyInit_foo_cuda126
            families.setdefault((variant.family, variant.flavour, each.image.arch), {})[each] = exports - own
    for siblings in families.values():
        counts = Counter(name for exports in siblings.values() for name in exports)
        usual = {name for name, count in counts.items() if count * 2 >= len(siblings)}
        for each, exports in siblings.items():
            if lacking := sorted_unique(usual - exports):
                message = "lack entry points that the other CUDA variants have"
                yield binary_fault(
                    each, message, "build all variants from the same commit", join_words(lacking)
                )
