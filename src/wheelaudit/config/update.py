"""Add waivers to a settings file, or bring what `init` wrote up to date, and keep everything that the user wrote.

tomlkit gathers the blocks of an array of tables in one place, and gives the comment above a table to the one
before. So the file is split into its tables, and editing one at a time leaves the rest exactly as it was.
"""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from wheelaudit.config import PYPROJECT, has_tool_table, parse_toml
from wheelaudit.config.keys import SETTINGS_KEYS
from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.policy.gpus import model_of, needs_jit
from wheelaudit.settings import Waiver
from wheelaudit.words import join_words

_MARK = "# from init"
_TOOL_TABLE = ("tool", "wheelaudit")
_DRAFTED_KEYS = {"wheel", "sdist", "member", "variants", "max-size", "architectures"}
_SIZE_COMMENT = re.compile(r"# [\d.]+ (B|[KMG]iB) now")


@dataclass
class Section:
    lead: str  # The blank lines and comments above the header.
    text: str  # From the header to the last value. The first section of a file has no header.

    def value_at(self, *keys: str) -> Any:
        """What this section puts under these keys; None if it is about something else."""
        value: Any = tomllib.loads(self.text)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def editable(self, *keys: str) -> tuple[tomlkit.TOMLDocument, Any]:
        """Its own document, and the table at these keys, which is the block if they name an array of tables."""
        document = tomlkit.parse(self.text)
        table: Any = document
        for key in keys:
            table = table[key]
        return document, table[0] if isinstance(table, list) else table


def split_sections(text: str) -> list[Section]:
    """`text` must be valid TOML. A last section without text holds the comments at the end."""
    sections = []
    lead = ""
    lines: list[str] = []

    for line in text.removesuffix("\n").split("\n") if text else ():
        # A bracket may also start a line within an array or a string.
        if line.lstrip().startswith("[") and _is_whole("".join(lines)):
            body, tail = _split_tail(lines)
            sections.append(Section(lead, body))
            lead = tail
            lines = []
        lines.append(line + "\n")
    body, tail = _split_tail(lines)
    return [*sections, Section(lead, body), Section(tail, "")]


def _split_tail(lines: list[str]) -> tuple[str, str]:
    """A table's text, and the blank lines and comments after its last value."""
    end = len(lines)
    while end and _is_blank_or_comment(lines[end - 1]) and _is_whole("".join(lines[: end - 1])):
        end -= 1
    return "".join(lines[:end]), "".join(lines[end:])


def join_sections(sections: list[Section]) -> str:
    return "".join(section.lead + section.text for section in sections)


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def header_comment(architectures: Sequence[str] = ()) -> str:
    """What marks a block as init's own. A user who removes it takes the block over."""
    gpus = _gpu_range(architectures)
    return f"{_MARK} ({gpus})" if gpus else _MARK


def _gpu_range(architectures: Sequence[str]) -> str:
    """Such as 'T4 to H100'."""
    native = [target for target in architectures if not needs_jit(target)]
    models = [model for target in native or architectures if (model := model_of(target))]
    oldest_and_newest = dict.fromkeys(models[:1] + models[-1:])
    return join_words(oldest_and_newest, last="to")


def updated_settings(path: Path, draft: str) -> str:
    """The text that the file should have once it holds `draft`, which is all under [tool.wheelaudit]."""
    if not path.is_file():
        return draft
    text = read_text(path)
    before = parse_toml(text, path)
    if has_tool_table(before):
        updated = _merged(text, draft, _TOOL_TABLE)
    elif path.name.lower() != PYPROJECT and not SETTINGS_KEYS.keys().isdisjoint(before):
        at_top = draft.removeprefix("[tool.wheelaudit]\n").replace("[[tool.wheelaudit.expect]]", "[[expect]]")
        updated = _merged(text, at_top, home=())
    else:
        updated = f"{text.rstrip()}\n\n{draft}".lstrip()
    try:
        tomllib.loads(updated)
    except tomllib.TOMLDecodeError:
        raise AuditError(
            f"cannot add to {path}, whose settings are not all written as tables and [[expect]] blocks; "
            "run init without --output, and paste what it prints"
        ) from None
    return updated.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else updated


def with_waivers(path: Path, waivers: Sequence[Waiver]) -> str:
    """The text that the settings file should have with these added, after its other settings."""
    text = read_text(path) if path.is_file() else ""
    has_table = has_tool_table(parse_toml(text, path))
    home = _TOOL_TABLE if has_table or path.name.lower() == PYPROJECT else ()
    blocks = "\n".join(_waive_block(waiver, home) for waiver in waivers)

    sections = split_sections(text)
    own = [
        position for position, section in enumerate(sections) if home and section.value_at(*home) is not None
    ]
    sections.insert(own[-1] + 1 if own else len(sections), Section("\n" if text.strip() else "", blocks))
    updated = join_sections(sections)
    if not _is_whole(updated):
        raise AuditError(
            f"cannot add waivers to {path}: write its settings as tables, and its waivers as blocks"
        )
    return updated.replace("\n", "\r\n") if text and b"\r\n" in path.read_bytes() else updated


def _waive_block(waiver: Waiver, home: tuple[str, ...]) -> str:
    values: dict[str, object] = {"rule": waiver.rule}
    for key, globs in (("wheel", waiver.wheel), ("member", waiver.member)):
        if globs:
            values[key] = globs[0] if len(globs) == 1 else tomlkit.item(list(globs)).multiline(True)
    return f"[[{'.'.join((*home, 'waive'))}]]\n{tomlkit.dumps(values | {'reason': waiver.reason})}"


def _merged(text: str, draft: str, home: tuple[str, ...]) -> str:
    """`home` has the keys of the table that holds the settings."""
    sections = split_sections(text)
    drafted = split_sections(draft)
    _add_missing_values(sections, drafted[1 if home else 0], home)

    keys = (*home, "expect")
    new = {_subject(section, keys): section for section in drafted if _is_block(section, keys)}
    blocks = [position for position, section in enumerate(sections) if _is_block(section, keys)]
    for position in blocks:
        _update_block(sections[position], new, keys)

    own = [position for position, section in enumerate(sections) if section.value_at(*home) is not None]
    last = (blocks or own)[-1]
    for section in new.values():
        if section.lead in text:  # Its heading is there already.
            section.lead = "\n"
    sections[last + 1 : last + 1] = new.values()
    return join_sections(sections)


def _add_missing_values(sections: list[Section], drafted: Section, home: tuple[str, ...]) -> None:
    """These are only guesses, so the user's own values stay."""
    present = Section("", join_sections(sections)).value_at(*home)
    document, missing = drafted.editable(*home)
    for key in list(missing):
        if isinstance(present, dict) and key in present:
            del missing[key]
    if not missing:
        return
    for section in sections:
        if not home or re.match(r"\s*\[\s*tool\.wheelaudit\s*\]", section.text):
            section.text += missing.as_string()
            return
    sections.insert(-1, Section("\n", tomlkit.dumps(document)))  # A table may follow its own blocks.


def _is_block(section: Section, keys: tuple[str, ...]) -> bool:
    return section.text.lstrip().startswith("[[") and isinstance(section.value_at(*keys), list)


def _subject(section: Section, keys: tuple[str, ...]) -> str:
    """The files and members that a block is about."""
    (block,) = section.value_at(*keys)
    return repr([block.get("wheel"), block.get("sdist"), block.get("member")])


def _update_block(section: Section, new: dict[str, Section], keys: tuple[str, ...]) -> None:
    """Refresh or remove a block if it is init's own, and take what it covers out of `new`."""
    subject = _subject(section, keys)
    document, block = section.editable(*keys)
    _, draft = new[subject].editable(*keys) if subject in new else (None, None)
    if not block.trivia.comment.startswith(_MARK):
        if draft is not None and set(draft) <= set(block):  # The user has taken it over.
            del new[subject]
    elif draft is not None:
        _refresh(block, draft)
        section.text = tomlkit.dumps(document)
        del new[subject]
    elif set(block) <= _DRAFTED_KEYS:  # Its wheel or library is gone, and the user added nothing to it.
        comments = [line for line in section.text.splitlines(keepends=True) if line.lstrip().startswith("#")]
        section.text = "".join(comments)
        if not section.lead.strip():
            section.lead = ""


def _refresh(block: Table, draft: Table) -> None:
    """Keys and comments that the user added to the block stay."""
    architectures = _architectures(block)
    if block.trivia.comment == header_comment(architectures):
        _set_comment(block, draft.trivia.comment)
    if "variants" in block and "variants" not in draft:
        del block["variants"]
    for key, value in draft.items():
        comment = _comment_on(block, key)
        if _SIZE_COMMENT.fullmatch(comment):
            comment = _comment_on(draft, key)
        if block.get(key) != value:
            block[key] = value
        _set_comment(block[key], comment)


def _architectures(block: Table) -> list[str]:
    value = block.get("architectures")
    return [str(item) for item in value] if isinstance(value, list) else []


def _comment_on(block: Table, key: str) -> str:
    item = block.get(key)
    return item.trivia.comment if isinstance(item, Item) else ""


def _set_comment(item: Item, comment: str) -> None:
    if item.trivia.comment != comment:
        item.trivia.comment_ws = "  " if comment else ""
        item.trivia.comment = comment
