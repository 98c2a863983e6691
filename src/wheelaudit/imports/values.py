"""The values that the importer knows, and the machines that one of its runs stands for.

Numbers, strings, None and tuples are themselves.
"""

import enum
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.imports.code import Code
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.summary import DefineFunction
from wheelaudit.metadata.requirements import marker_environments
from wheelaudit.trace import Traced
from wheelaudit.words import VersionTuple

_SMALL_MODULE = 40  # Names.
LONGEST_LIST = 20_000
_LARGEST_RESULT = 4096  # Characters or items, so that no arithmetic in a module can fill the memory.

Value: TypeAlias = Any
Answer = TypeVar("Answer")


class Special(enum.Enum):
    UNKNOWN = enum.auto()
    ABSENT = enum.auto()  # Of a name that is not bound.
    TYPE = enum.auto()  # A subscripted class, such as `list[int]`.
    TRUTHY = enum.auto()  # No more is known of it.
    FALSY = enum.auto()
    TABLE = enum.auto()  # A dictionary that is no module's.
    SEPARATOR = enum.auto()  # Of the parts of a path.


UNKNOWN, ABSENT = Special.UNKNOWN, Special.ABSENT


@dataclass(eq=False, slots=True)
class Module:
    name: str
    traced: Traced
    distribution: Distribution | None = None
    member: str = ""
    code: Code | None = None
    names: dict[str, Value] = field(default_factory=dict)
    # With a compiler, its code is what that was given.
    compiler: Literal["cython", "mypyc", "other", None] = None
    chain: tuple[str, ...] | None = None  # The imports that led to it, unless one was in a branch or a `try`.
    is_running: bool = False
    is_namespace: bool = False  # Other distributions may add to it.
    has_unknown_names: bool = False
    has_unknown_submodules: bool = False
    has_guesses: bool = False  # Some of what it does was not followed.
    has_lost_functions: bool = False  # One went into a table, and may be whatever unknown thing is called.
    has_given_its_name: bool = False  # It passed `__name__` to a package that was not read.
    is_cut_short: bool = False  # It was not read, or not followed to its end, as when it is past a limit.
    has_imported_unseen: bool = False  # It imported a module whose name is not known.
    unwound_at: object = None  # The state of the import system when a handler caught its failure.
    rebound_names: set[str] = field(default_factory=set)  # Those that unseen code may bind at any time.
    called: set["Module"] = field(default_factory=set)  # Those whose functions or classes its import used.
    star_sources: list["Module"] = field(default_factory=list)  # Their unknown names may be its own too.
    standard_stars: list["Named"] = field(default_factory=list)
    failure: Cause | None = None
    did_without: Cause | None = None  # An absent package that it has a handler for.
    doubts: list[Cause] = field(default_factory=list)  # What may stop it, and a handler has hidden so far.

    @property
    def helpers(self) -> set["Module"]:
        """Those that it called, and what a small module of another distribution would call in turn."""
        foreign = (each for each in self.called if each.distribution is not self.distribution)
        values = (
            value for each in foreign if len(each.names) < _SMALL_MODULE for value in each.names.values()
        )
        return self.called | {value.module for value in values if isinstance(value, Function)}

    @property
    def folders(self) -> list[str]:
        """Those of its `__path__` that are known."""
        path = self.names.get("__path__")
        return path.paths if isinstance(path, Items) else []

    @property
    def has_unknown_folders(self) -> bool:
        path = self.names.get("__path__", Items([]))
        return not isinstance(path, Items) or not path.is_complete or len(path.paths) < len(path.values)


@dataclass(frozen=True, slots=True)
class Named:
    """Something of the standard library, or of a requirement that was not read, by its dotted name."""

    name: str
    is_standard: bool = True
    is_module: bool = False


@dataclass(frozen=True, slots=True)
class Made:
    """A class, an instance or the like. Calling it may do whatever its module's code can."""

    module: Module
    is_class: bool = False
    is_plain_class: bool = False


@dataclass(eq=False, slots=True)
class Function:
    definition: DefineFunction
    module: Module
    defaults: dict[str, Value]
    closure: "Sequence[dict[str, Value]]"


@dataclass(frozen=True, slots=True)
class FilePath:
    """A path that was made from `__file__`, as installed and in POSIX form."""

    path: str


@dataclass(frozen=True, slots=True)
class Namespace:
    """The dictionary of a module's names."""

    module: Module


@dataclass(eq=False, slots=True)
class Items:
    """A list. Code that is not followed may change it, so it decides no branch."""

    values: list[Value]
    is_complete: bool = True
    module: Module | None = None  # The one whose functions can reach it.

    @property
    def paths(self) -> list[str]:
        return [value.path for value in self.values if isinstance(value, FilePath)]


@dataclass(frozen=True, slots=True)
class Gives:
    """A context manager that lets every exception pass, such as a file."""

    value: Value = UNKNOWN


@dataclass(frozen=True, slots=True)
class Suppress:
    catches: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Method:
    owner: Value
    name: str


@dataclass(frozen=True, slots=True)
class Varying:
    """A constant that depends on the machine. Each has several, such as its first and its last patch release."""

    by_machine: dict[Machine, tuple[object, ...]]


def lose_sight_of(values: Iterable[Value]) -> None:
    """From here on, they may be changed under a name that the importer does not know."""
    for value in values:
        if isinstance(value, Namespace):
            value.module.has_unknown_names = True
        elif isinstance(value, Items):
            value.is_complete = False
        elif isinstance(value, Method):
            lose_sight_of([value.owner])
        elif isinstance(value, Function):
            value.module.has_lost_functions = True


class VersionInfo(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


class Machines:
    """Those that have all behaved alike so far. The ones that answer a question differently are left for later."""

    def __init__(self, machines: Sequence[Machine], are_known: bool) -> None:
        """The oldest Python comes first.

        Without `are_known` they only stand in for another interpreter, or one whose version is not known.
        """
        self.current, self.are_known = list(machines), are_known
        self.left: list[Machine] = []
        self._answers: dict[Hashable, Any] = {}

    @property
    def oldest(self) -> VersionTuple:
        return self.current[0].python.version

    def decide(self, question: Callable[[Machine], Answer], key: Hashable = None) -> Answer:
        """With a `key`, the question is asked only once."""
        if key is not None and key in self._answers:
            answer: Answer = self._answers[key]
            return answer
        answers = [question(machine) for machine in self.current]
        if answers.count(answers[0]) < len(answers):
            pairs = list(zip(self.current, answers, strict=True))
            self.left += [machine for machine, answer in pairs if answer != answers[0]]
            self.current = [machine for machine, answer in pairs if answer == answers[0]]
        self._answers[key] = answers[0]
        return answers[0]

    def varying(self, read: Callable[[dict[str, str]], object]) -> Value:
        """`read` is given the variables of environment markers."""
        if not self.are_known:
            return UNKNOWN
        environments = {
            machine: marker_environments(machine.python, machine.platform) for machine in self.current
        }
        return _collapsed({machine: tuple(map(read, each)) for machine, each in environments.items()})

    def compute(self, function: Callable[..., object], operands: Sequence[Value]) -> Value:
        """The result of a pure function of constants. Unknown if it raises, or if an operand is no constant."""
        if not all(is_constant(operand) or isinstance(operand, Varying) for operand in operands):
            return UNKNOWN
        varying = next((operand for operand in operands if isinstance(operand, Varying)), None)
        if varying is None:
            return _safely(function, operands)
        results = {}
        for machine in self.current:
            count = len(varying.by_machine[machine])
            columns = [
                each.by_machine[machine] if isinstance(each, Varying) else (each,) * count
                for each in operands
            ]
            results[machine] = tuple(_safely(function, row) for row in zip(*columns, strict=True))
        is_known = all(is_constant(result) for row in results.values() for result in row)
        return _collapsed(results) if is_known else UNKNOWN

    def settled(self, value: Value) -> Value:
        """The one constant that it is on the machines that remain."""
        if not isinstance(value, Varying):
            return value
        return self.decide(lambda machine: common_value(value.by_machine[machine]))

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Module | Function | FilePath) or (isinstance(value, Named) and value.is_module):
            return True
        if value is Special.TRUTHY or value is Special.FALSY:
            return value is Special.TRUTHY
        truth = self.settled(self.compute(bool, [value]))
        return truth if isinstance(truth, bool) else None


def _collapsed(by_machine: dict[Machine, tuple[object, ...]]) -> Value:
    common = common_value([value for values in by_machine.values() for value in values])
    return Varying(by_machine) if common is UNKNOWN else common


def _safely(function: Callable[..., object], operands: Sequence[Value]) -> Value:
    try:
        result = function(*operands)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return UNKNOWN
    if isinstance(result, list | tuple) and not isinstance(result, VersionInfo):
        result = bounded(tuple(result))
    if isinstance(result, str | bytes | tuple) and len(result) > _LARGEST_RESULT:
        return UNKNOWN
    if isinstance(result, int) and result.bit_length() > _LARGEST_RESULT:
        return UNKNOWN
    return result


def is_constant(value: Value) -> bool:
    if isinstance(value, tuple):
        return _item_count(value) <= _LARGEST_RESULT and all(map(is_constant, value))
    return value is None or isinstance(value, str | int | float | bytes | slice)


def _item_count(value: tuple[Value, ...]) -> int:
    """How many items it has, with those of the tuples in it. Counting stops past the largest result."""
    total, waiting = 0, [value]
    while waiting and total <= _LARGEST_RESULT:
        items = waiting.pop()
        total += len(items) + 1
        waiting += [item for item in items if isinstance(item, tuple)]
    return total


def bounded(value: tuple[Value, ...]) -> Value:
    """Doubling a tuple a few times would make comparing it take for ever."""
    is_nested = any(isinstance(item, tuple) for item in value)
    return UNKNOWN if is_nested and _item_count(value) > _LARGEST_RESULT // 16 else value


def common_value(values: Sequence[Value]) -> Value:
    first = values[0]
    is_common = all(value is first or (type(value) is type(first) and value == first) for value in values)
    return first if is_common else UNKNOWN


def _percent(template: Any, values: Any) -> object:
    """A width could ask for any amount of memory."""
    is_plain = isinstance(template, int) or (
        isinstance(template, str) and not any(map(str.isdigit, template))
    )
    return template % values if is_plain and "*" not in str(template) else UNKNOWN


OPERATORS: dict[str, Callable[..., object]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mod": _percent,
    "BitOr": operator.or_,
    "BitAnd": operator.and_,
    "RShift": operator.rshift,
    "USub": operator.neg,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, container: item in container,
    "NotIn": lambda item, container: item not in container,
    "Subscript": operator.getitem,
    "Slice": slice,
    "Format": lambda *parts: "".join(map(str, parts)),
}
