"""Which GPUs one wheel serves better or worse than another."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import architecture_order, coverage, device_code, overall, targets_in
from wheelaudit.policy.gpus import backend_of, is_embedded, known_architectures, model_of
from wheelaudit.release.gpu_verdict import BEST_FIRST
from wheelaudit.report import Answer
from wheelaudit.words import join_words

_WHOLE_WHEEL = "the wheel"
_NOW = {
    "yes": "now has machine code for",
    "jit": "now runs by JIT only on",
    "partial": "now runs only in part on",
    "unknown": "can no longer be confirmed on",
    "no": "no longer runs on",
}


def gpu_differences(
    old: Distribution, new: Distribution, cpu: str
) -> Iterator[tuple[Literal["loss", "gain"], str, str]]:
    """What holds for the whole wheel is not repeated for each variant."""
    built = {target for wheel in (old, new) for member in wheel.own_binaries for target in targets_in(member)}
    if not built:
        return
    unlisted = filter(None, (re.fullmatch(r"(sm_\d+)[af]?|(gfx[0-9a-f]+)", target) for target in built))
    arches = sorted(
        {*known_architectures(), *(match[1] or match[2] for match in unlisted)}, key=architecture_order
    )
    arches = [arch for arch in arches if cpu == "aarch64" or not is_embedded(arch)]
    before, after = _support(old, arches), _support(new, arches)
    told: set[str] = set()
    for label in (label for label in after if label in before):
        moved: dict[tuple[bool, Answer], list[str]] = {}
        for arch in arches:
            was, now = before[label][arch], after[label][arch]
            if was != now and arch not in told:
                moved.setdefault((BEST_FIRST.index(now) > BEST_FIRST.index(was), now), []).append(arch)
        for (worse, answer), own in moved.items():
            names = [
                f"{arch} ({model_of(arch)})" if model_of(arch) and len(own) <= 8 else arch for arch in own
            ]
            yield (
                "loss" if worse else "gain",
                "gpu",
                f"{label} {_NOW[answer]} {join_words(names, at_most=12)}",
            )
            told.update(own if label == _WHOLE_WHEEL else ())


def _support(wheel: Distribution, arches: Sequence[str]) -> dict[str, dict[str, Answer]]:
    """Each GPU's answer for the wheel at its best, then for each variant with the libraries that all share."""
    support: dict[str, dict[str, Answer]] = {label: {} for label in (_WHOLE_WHEEL, *wheel.variant_labels)}
    for backend in ("cuda", "rocm"):
        shared: list[DeviceCode] = []
        own: dict[str, list[DeviceCode]] = {}
        for member in wheel.own_binaries:
            if code := device_code(member, backend):
                variant = wheel.variants.get(member.name)
                (own.setdefault(variant.label, []) if variant else shared).append(code)
        for arch in (arch for arch in arches if backend_of(arch) == backend):
            common = [coverage(code, arch).answer for code in shared]
            answers = {
                label: overall([*common, *(coverage(code, arch).answer for code in codes)])
                for label, codes in own.items()
            }
            answers[_WHOLE_WHEEL] = min(answers.values(), key=BEST_FIRST.index, default=overall(common))
            for label, row in support.items():
                row[arch] = answers.get(label, "no")
    return support
