"""Lists, counts, versions and sizes, as people read and write them."""

import re
from collections.abc import Iterable, Sequence

VersionTuple = tuple[int, ...]

_IRREGULAR_VERBS = {
    "is": "are",
    "was": "were",
    "has": "have",
    "does": "do",
    "tries": "try",
    "searches": "search",
    "flushes": "flush",
    "matches": "match",
}
_DIGITS = re.compile(r"\d+")
_NUMBER_WIDTH = 12

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": KIB, "mib": MIB, "gib": GIB}
_SIZE = re.compile(r"(?P<number>\d{1,15}(?:\.\d+)?)\s*(?P<unit>[a-z]*)")


def natural_key(text: str) -> tuple[str, str]:
    """Sorts sm_90 before sm_100."""
    return _DIGITS.sub(lambda digits: digits.group().zfill(_NUMBER_WIDTH), text), text


def sorted_unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(texts), key=natural_key))


def join_words(items: Iterable[str], at_most: int = 4, last: str = "and") -> str:
    """'a, b and c', shortened to 'a, b and 7 more' when long."""
    words = list(items)
    if len(words) > at_most:
        kept = words[: at_most - 1]
        words = [*kept, f"{len(words) - len(kept):,} more"]
    if len(words) <= 1:
        return "".join(words)
    *leading, final = words
    return f"{', '.join(leading)} {last} {final}"


def counted(count: int, noun: str) -> str:
    """'1 library' or '2 libraries'."""
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y"):
        return f"{count:,} {noun.removesuffix('y')}ies"
    return f"{count:,} {noun}s"


def suggestion(word: str, known: Iterable[str], count: int = 1) -> str:
    """' (did you mean ...?)', or nothing when no spelling is near."""
    import difflib  # Only errors need it.

    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=count, cutoff=0.5)
    if not nearest:
        return ""
    spellings = [by_lower_case[name] for name in nearest]
    return f" (did you mean {join_words(spellings, last='or')}?)"


def format_version(version: Iterable[int]) -> str:
    return ".".join(map(str, version))


def parse_version(text: str) -> VersionTuple | None:
    """(12, 6) for '12.6'; None for anything but dotted digits."""
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,4}", text):
        return None
    return tuple(map(int, text.split(".")))


def printable(text: str) -> str:
    """Spell out control and invisible characters, so that text from a wheel stays text."""
    if text.isprintable():
        return text
    return "".join(map(_spelled_out, text))


def _spelled_out(character: str) -> str:
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode("ascii")


def format_size(size: float) -> str:
    """'1.5 MiB', in the largest unit that fits."""
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            number = f"{size / unit:.1f}".removesuffix(".0")
            return f"{number} {name}"
    return f"{size:.0f} B"


def with_total_size(sizes: Sequence[int | None], noun: str) -> str:
    """'3 wheels (1.2 MiB)', as far as their sizes are known."""
    known = [size for size in sizes if size is not None]
    if not known:
        return counted(len(sizes), noun)
    more = "" if len(known) == len(sizes) else " or more"
    return f"{counted(len(sizes), noun)} ({format_size(sum(known))}{more})"


def parse_size(text: str) -> int | None:
    """The bytes in '70 MiB' or '1.5GB'; None for anything else."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or match["unit"] not in _UNITS:
        return None
    return round(float(match["number"]) * _UNITS[match["unit"]])


def in_plural(predicate: str) -> str:
    """'need X' for 'needs X'."""
    verb, space, rest = predicate.partition(" ")
    return _IRREGULAR_VERBS.get(verb, verb.removesuffix("s")) + space + rest
