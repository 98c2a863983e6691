"""Whether an installed wheel runs on a machine, judged by what its libraries really need."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import Variant
from wheelaudit.linking.linkage import Link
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
    if unread := [each for each in wheel.contents.problems if each.hides_content]:
        return Verdict("unknown", f"the wheel cannot be read in full: {unread[0]}")
    gpu = machine.gpu
    offered = {each.version for each in wheel.variants.values() if gpu and each.backend == gpu.backend}
    if not gpu or not offered:
        return _judge_with(wheel, machine, None)
    if not machine.stack:
        verdicts = [_judge_with(wheel, machine, version) for version in sorted(offered, reverse=True)]
        best = min(verdicts, key=lambda verdict: BEST_FIRST.index(verdict.answer))
        if best.answer == "no" and len(verdicts) > 1:
            return best._replace(reason=f"none of its {len(verdicts)} variants runs there; {best.reason}")
        return best
    stack = f"{STACK_NAMES[gpu.backend]} {format_version(machine.stack)}"
    nearest = _nearest(machine.stack, offered)
    if nearest is None:
        known = join_words(map(format_version, sorted(offered)), at_most=12)
        return Verdict("no", f"it has no variant for {stack.partition('.')[0]}, only for {known}")
    verdict = _judge_with(wheel, machine, nearest)
    if nearest[: len(machine.stack)] == machine.stack[: len(nearest)]:
        return verdict
    return verdict._replace(reason=f"{verdict.variant} is the nearest variant to {stack}; {verdict.reason}")


def _nearest(wanted: VersionTuple, offered: set[VersionTuple]) -> VersionTuple | None:
    """The same version, else the nearest lower one of its major, else the nearest higher one."""
    same_major = sorted(version for version in offered if version[0] == wanted[0])
    lower = [version for version in same_major if version[: len(wanted)] <= wanted]
    return lower[-1] if lower else next(iter(same_major), None)


def _chosen_variants(wheel: Distribution, backend: str, version: VersionTuple | None) -> dict[str, Variant]:
    """One build from each family of variants: the one for this back end, else the CPU's."""
    families: dict[str, list[Variant]] = {}
    for variant in wheel.variants.values():
        families.setdefault(variant.family, []).append(variant)
    chosen = []
    for family in families.values():
        own = [variant for variant in family if variant.backend == backend]
        nearest = _nearest(version, {variant.version for variant in own}) if version else None
        fitting = [variant for variant in own if variant.version == nearest]
        chosen += sorted(fitting or (variant for variant in family if variant.backend == "cpu"))[:1]
    return {member: variant for member, variant in wheel.variants.items() if variant in chosen}


def _judge_with(wheel: Distribution, machine: Machine, version: VersionTuple | None) -> Verdict:
    chosen = _chosen_variants(wheel, machine.gpu.backend if machine.gpu else "cpu", version)
    labels = {variant.label for variant in chosen.values()}
    label = max(labels - {"cpu"} or labels, default=None)
    meant = [each for each in wheel.loadables if each.name in chosen or each.name not in wheel.variants]
    used = _used_on(machine.platform, meant)
    if obstacle := next(obstacles(wheel, meant, used, machine.python, machine.platform), None):
        return Verdict("no", obstacle, label)
    if machine.gpu:
        answer, reason = judge_gpu(wheel, used, machine, machine.gpu)
    else:
        answer, reason = "yes", _loads(wheel, used)
    if answer != "no" and (unprovided := _unprovided(wheel, used)):
        return Verdict("unknown", unprovided, label)
    return Verdict(answer, reason, label)


def _used_on(platform: Platform, meant: list[Loadable]) -> list[Loadable]:
    if not platform.format:
        return []
    return [each for each in meant if each.fit in ("native", "unbound") and built_for(each.image, platform)]


def _required_links(wheel: Distribution, used: list[Loadable]) -> Iterator[Link]:
    return (link for each in used for link in wheel.links_of[each] if not link.need.optional)


def _unprovided(wheel: Distribution, used: list[Loadable]) -> str:
    for link in _required_links(wheel, used):
        if link.provider.kind in ("missing", "absolute"):
            return f"{link.importer.file_name} needs {link.need.name}, which nothing provides"
    return ""


def _loads(wheel: Distribution, used: list[Loadable]) -> str:
    if not used and wheel.variants:
        return "it has no variant for a CPU alone, but installs"
    if not used:
        return "it has no binary to load"
    subject = f"{used[0].file_name} loads" if len(used) == 1 else f"its {len(used):,} binaries load"
    if any(link.provider.kind == "driver" for link in _required_links(wheel, used)):
        return f"{subject} there, given a GPU driver"
    return f"{subject} there"
