"""Whether an installed wheel runs on a machine, judged by what its libraries really need."""

from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import choose_variants, nearest_version
from wheelaudit.linking.placement import Loadable, built_for
from wheelaudit.policy.platforms import Platform
from wheelaudit.release.gpu_verdict import BEST_FIRST, STACK_NAMES, Machine, judge_gpu
from wheelaudit.release.obstacles import obstacles
from wheelaudit.report import Answer
from wheelaudit.words import VersionTuple, format_version, join_words


class Verdict(NamedTuple):
    answer: Answer
    reason: str
    variant: str | None = None


def judge(wheel: Distribution, machine: Machine) -> Verdict:
    """The answer for this machine, with the variant that the wheel would load there."""
    for problem in wheel.contents.problems:
        if problem.hides_content:
            return Verdict("unknown", f"the wheel cannot be read in full: {problem}")
    backend = machine.gpu.backend if machine.gpu else None
    offered = {variant.version for variant in wheel.variants.values() if variant.backend == backend}
    if not backend or not offered:
        return _judge_variant(wheel, machine, None)
    if not machine.stack:
        return _judge_best_variant(wheel, machine, offered)
    return _judge_nearest_variant(wheel, machine, offered, STACK_NAMES[backend])


def _judge_best_variant(wheel: Distribution, machine: Machine, offered: set[VersionTuple]) -> Verdict:
    verdicts = [_judge_variant(wheel, machine, version) for version in sorted(offered, reverse=True)]
    best = min(verdicts, key=lambda verdict: BEST_FIRST.index(verdict.answer))
    if best.answer == "no" and len(verdicts) > 1:
        return best._replace(reason=f"none of its {len(verdicts)} variants runs there; {best.reason}")
    return best


def _judge_nearest_variant(
    wheel: Distribution, machine: Machine, offered: set[VersionTuple], stack_name: str
) -> Verdict:
    nearest = nearest_version(machine.stack, offered)
    if nearest is None:
        known = join_words(map(format_version, sorted(offered)), at_most=12)
        return Verdict("no", f"it has no variant for {stack_name} {machine.stack[0]}, only for {known}")
    verdict = _judge_variant(wheel, machine, nearest)
    if nearest[: len(machine.stack)] == machine.stack[: len(nearest)]:
        return verdict
    stack = f"{stack_name} {format_version(machine.stack)}"
    return verdict._replace(reason=f"{verdict.variant} is the nearest variant to {stack}; {verdict.reason}")


def _judge_variant(wheel: Distribution, machine: Machine, version: VersionTuple | None) -> Verdict:
    variants = choose_variants(
        wheel.variants.values(), machine.gpu.backend if machine.gpu else "cpu", version
    )
    labels = {variant.label for variant in variants}
    label = max(labels - {"cpu"} or labels, default=None)
    passed_over = {name for name, variant in wheel.variants.items() if variant not in variants}
    chosen = [loadable for loadable in wheel.loadables if loadable.name not in passed_over]
    used = [loadable for loadable in chosen if _is_used_on(machine.platform, loadable)]
    doubts = []
    for obstacle in obstacles(wheel, chosen, used, machine.python, machine.platform):
        if obstacle.is_certain:
            return Verdict("no", obstacle.reason, label)
        doubts.append(obstacle.reason)
    if machine.gpu:
        answer, reason = judge_gpu(wheel, used, machine, machine.gpu)
    else:
        answer, reason = "yes", _why_it_loads(wheel, used)
    if doubts and answer != "no":
        return Verdict("unknown", doubts[0], label)
    return Verdict(answer, reason, label)


def _is_used_on(machine: Platform, loadable: Loadable) -> bool:
    return loadable.fit in ("native", "unbound") and built_for(loadable.image, machine)


def _why_it_loads(wheel: Distribution, used: list[Loadable]) -> str:
    if not used and wheel.variants:
        return "it has no variant for a CPU alone, but installs"
    if not used:
        return "it has no binary to load"
    subject = f"{used[0].file_name} loads" if len(used) == 1 else f"its {len(used):,} binaries load"
    links = [link for loadable in used for link in wheel.links_of[loadable]]
    if any(link.provider.kind == "driver" and not link.need.optional for link in links):
        return f"{subject} there, given a GPU driver"
    return f"{subject} there"
