"""A call of something that is modelled, and the tables in which the models register."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from wheelaudit.environment.model import Machine
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import UNKNOWN, Named, Value

if TYPE_CHECKING:
    from wheelaudit.imports.importer import Importer


SYS_MODULES = Named("sys.modules")
RTLD_GLOBAL = 0x100
STRING_METHODS = frozenset(
    {"startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip", "removeprefix", "removesuffix"}
    | {"split", "rsplit", "partition", "rpartition", "replace", "find", "join", "format"}
)
# These load a library whoever has them: ctypes, cffi, torch or NumPy.
LOADING_METHODS = frozenset({"LoadLibrary", "LoadLibraryExW", "LoadLibraryW", "dlopen", "load_library"})
FOLDER_METHODS = frozenset({"AddDllDirectory", "SetDllDirectoryW", "SetDllDirectoryA"})


class Call(NamedTuple):
    importer: "Importer"
    arguments: list[Value]
    keywords: dict[str, Value]

    @property
    def process(self) -> Process:
        return self.importer.process

    def get(self, position: int, keyword: str = "", default: Value = UNKNOWN) -> Value:
        value = (
            self.arguments[position]
            if position < len(self.arguments)
            else self.keywords.get(keyword, default)
        )
        return self.process.machines.settled(value)

    def on(self, owner: Value) -> "Call":
        """With the owner of a method as the first argument."""
        return self._replace(arguments=[owner, *self.arguments])


Model: TypeAlias = Callable[[Call], Value]  # It returns ABSENT to leave the call unfollowed.
FUNCTIONS: dict[str, Model] = {}
METHODS: dict[tuple[type, str], Model] = {}


def models_function(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        FUNCTIONS.update(dict.fromkeys(names, model))
        return model

    return register


def models_method(kind: type, *names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        METHODS.update({(kind, name): model for name in names})
        return model

    return register


def ask(process: Process, question: Callable[..., bool | None], *names: str) -> bool | None:
    """A question of the table, for the machines that remain."""

    def answer_on(machine: Machine) -> bool | None:
        return question(*names, machine.python.version, machine.platform.system)

    answer = process.machines.decide(answer_on, key=(question, names)) if process.machines.are_known else None
    process.guesses += answer is None
    return answer
