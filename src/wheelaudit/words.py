"""Small helpers for the sentences that users read."""

import re
from collections.abc import Iterable

VersionTuple = tuple[int, ...]


def natural_key(text: str) -> tuple[str, str]:
    """Sorts sm_90 before sm_100."""
    return re.sub(r"\d+", lambda digits: digits[0].rjust(12, "0"), text), text


def sorted_unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(texts), key=natural_key))


def join_words(items: Iterable[str], at_most: int = 4, last: str = "and") -> str:
    """'a, b and c', shortened to 'a, b and 7 more' when long."""
    shown = list(items)
    if len(shown) > at_most:
        shown[at_most - 1 :] = [f"{len(shown) - at_most + 1:,} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(count: int, noun: str) -> str:
    if count != 1:
        noun = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun}"


def suggestion(word: str, known: Iterable[str], count: int = 1) -> str:
    """' (did you mean ...?)', or nothing when no spelling is near."""
    import difflib

    by_folded = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_folded, count, cutoff=0.5)
    return f" (did you mean {join_words((by_folded[name] for name in near), last='or')}?)" if near else ""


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
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
