"""What stops an import or a load, and the one policy that says how severe that is."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wheelaudit.findings import Severity, Symbol
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import counted, join_words, sorted_unique

# In a message, these stand for what all the members of a finding contribute.
NAMES = "{names}"
SYMBOLS = "{symbols}"
SYMBOL_VERSIONS = "{symbol versions}"

Confidence = Literal[
    "certain",
    "likely",  # It fails unless something that was not seen steps in.
    "possible",  # Something that was not seen probably does step in.
]
Stakes = Literal[
    "essential",  # The package, a script, or a binary that the wheel offers for its platform.
    "secondary",  # Only some users meet it.
    "incidental",  # Tests, plugins, and what needs an extra.
]

# The gravest first.
CONFIDENCES: tuple[Confidence, ...] = ("certain", "likely", "possible")
STAKES: tuple[Stakes, ...] = ("essential", "secondary", "incidental")

_SEVERITIES: dict[Confidence, dict[Stakes, Severity]] = {
    "certain": {"essential": "error", "secondary": "warning", "incidental": "note"},
    "likely": {"essential": "warning", "secondary": "warning", "incidental": "note"},
    "possible": {"essential": "note", "secondary": "note", "incidental": "note"},
}


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Each kind has its facts and its one wording, which the rules and `matrix` both use."""

    confidence: Confidence = "certain"
    stakes: Stakes = "essential"

    @property
    def severity(self) -> Severity:
        return _SEVERITIES[self.confidence][self.stakes]

    @property
    def subject(self) -> str:
        """The file, as a sentence names it."""
        raise NotImplementedError

    @property
    def member(self) -> str:
        """The file, by a name that is the same in every release that has it."""
        return self.subject

    @property
    def message(self) -> str:
        """What the file does, beginning with a verb."""
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        return ()

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return ()

    @property
    def depends_on_machine(self) -> bool:
        """Whether a user's machine may happen to have what is lacking, although its kind does not promise it."""
        return False

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return True

    @property
    def sentence(self) -> str:
        sentence = f"{self.subject} {filled_in(self.message, self.names, self.symbols)}"
        return f"{sentence}, such as {self.symbols[0]}" if self.symbols else sentence


def filled_in(message: str, names: Collection[str], symbols: Collection[Symbol]) -> str:
    if symbols:
        count = len({symbol.name for symbol in symbols})
        message = message.replace(SYMBOLS, counted(count, "symbol"), 1)
        message = message.replace(SYMBOL_VERSIONS, counted(count, "symbol version"), 1)
    return message.replace(NAMES, join_words(sorted_unique(names)), 1) if names else message
