"""Which GPUs one wheel serves better or worse than another."""

import re
from collections.abc import Iterator, Sequence, Set

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.gpu.coverage import (
    architecture_order,
    coverage,
    device_code,
    overall,
    targets_in,
    without_repeats,
)
from wheelaudit.gpu.verdict import BEST_FIRST
from wheelaudit.policy.gpus import (
    DEFAULT_GPUS,
    GPU_BACKENDS,
    architecture_of,
    backend_of,
    find_gpu,
    is_embedded,
    known_architectures,
    model_of,
)
from wheelaudit.report import Answer, Difference, Effect, Subject
from wheelaudit.words import join_words

_Support = dict[str, dict[str, Answer]]  # By variant, or for the whole wheel, then by architecture.

_WHOLE_WHEEL = "the wheel"
_MACHINE_CODE = re.compile(r"sm_\d+[af]?|gfx[0-9a-f]+")
_MOST_NAMED = 14
VARIANTS_DROPPED = f"variants dropped: {NAMES}"
_NEW_STATE = {
    "yes": "now has machine code for",
    "jit": "now runs by JIT only on",
    "partial": "now runs only in part on",
    "unknown": "can no longer be confirmed on",
    "no": "no longer runs on",
}


def gpu_differences(old: Distribution, new: Distribution, cpu: str) -> Iterator[Difference]:
    """What holds for the whole wheel is not repeated for each variant."""
    arches = _architectures_to_compare([old, new], cpu)
    if not arches:
        return
    before = _support(old, arches)
    after = _support(new, arches)
    for label in after:
        if label not in before:
            continue
        changed = [arch for arch in arches if before[label][arch] != after[label][arch]]
        if label == _WHOLE_WHEEL:
            arches = [arch for arch in arches if arch not in changed]
            dropped = before.keys() - after.keys()
            with_variants = [arch for arch in changed if _goes_with(dropped, arch, before, after)]
            for difference in _describe(label, with_variants, before[label], after[label]):
                subjects = tuple(Subject(variant, detail=difference.text) for variant in sorted(dropped))
                yield difference._replace(subjects=subjects, wording=VARIANTS_DROPPED)
            changed = [arch for arch in changed if arch not in with_variants]
        yield from _describe(label, changed, before[label], after[label])


def _goes_with(dropped: Set[str], arch: str, before: _Support, after: _Support) -> bool:
    """Whether only the dropped variants served this GPU better than the new wheel does."""
    now = BEST_FIRST.index(after[_WHOLE_WHEEL][arch])
    better = {
        label for label in before if label != _WHOLE_WHEEL and BEST_FIRST.index(before[label][arch]) < now
    }
    return bool(better) and better <= dropped


def _architectures_to_compare(wheels: Sequence[Distribution], cpu: str) -> list[str]:
    """The known ones and any newer that the wheels are built for. None if they have no device code."""
    built: set[str] = set()
    for wheel in wheels:
        for member in wheel.own_binaries:
            built.update(targets_in(member))
    if not built:
        return []
    arches = set(known_architectures())
    arches.update(architecture_of(target) for target in built if _MACHINE_CODE.fullmatch(target))
    if cpu != "aarch64":
        arches = {arch for arch in arches if not is_embedded(arch)}
    return sorted(arches, key=architecture_order)


def _describe(
    label: str, changed: Sequence[str], before: dict[str, Answer], after: dict[str, Answer]
) -> Iterator[Difference]:
    """One sentence for the architectures that changed alike."""
    groups: dict[tuple[Effect, Answer], list[str]] = {}
    for arch in changed:
        is_worse = BEST_FIRST.index(after[arch]) > BEST_FIRST.index(before[arch])
        effect: Effect = "loss" if is_worse else "gain"
        groups.setdefault((effect, after[arch]), []).append(arch)
    for (effect, answer), arches in groups.items():
        subjects = tuple(Subject(arch, _with_model(arch)) for arch in arches)
        start = f"{label} {_NEW_STATE[answer]}"
        yield Difference(effect, "gpu", f"{start} {_name_gpus(arches)}", subjects, wording=f"{start} {NAMES}")


def _name_gpus(arches: Sequence[str]) -> str:
    """Where there are too many to name, those of common GPUs come first."""
    if len(arches) > _MOST_NAMED:
        common = {find_gpu(model).arch for models in DEFAULT_GPUS.values() for model in models}
        arches = sorted(arches, key=lambda arch: arch not in common)
    return join_words(map(_with_model, arches), at_most=_MOST_NAMED)


def _with_model(arch: str) -> str:
    return f"{arch} ({model_of(arch)})" if model_of(arch) else arch


def _support(wheel: Distribution, arches: Sequence[str]) -> _Support:
    """Each GPU's answer for the wheel at its best, then for each variant with the libraries that all share."""
    support: _Support = {label: {} for label in (_WHOLE_WHEEL, *wheel.variant_labels)}
    for backend in GPU_BACKENDS:
        shared, by_variant = _code_by_variant(wheel, backend)
        for arch in arches:
            if backend_of(arch) != backend:
                continue
            shared_answers = _answers(shared, arch)
            answers = {
                label: overall(shared_answers + _answers(codes, arch)) for label, codes in by_variant.items()
            }
            answers[_WHOLE_WHEEL] = min(
                answers.values(), key=BEST_FIRST.index, default=overall(shared_answers)
            )
            for label in support:
                support[label][arch] = answers.get(label, "no")
    return support


def _answers(codes: Sequence[DeviceCode], arch: str) -> list[Answer]:
    return [coverage(code, arch).answer for code in codes]


def _code_by_variant(
    wheel: Distribution, backend: str
) -> tuple[list[DeviceCode], dict[str, list[DeviceCode]]]:
    """The code that is in no variant, and that of each variant by its label."""
    shared = []
    by_variant: dict[str, list[DeviceCode]] = {}
    for member in wheel.own_binaries:
        code = device_code(member, backend)
        if not code:
            continue
        if variant := wheel.variants.get(member.name):
            by_variant.setdefault(variant.label, []).append(without_repeats(code))
        else:
            shared.append(without_repeats(code))
    return shared, by_variant
