"""The values of expressions, and the calls that an import makes."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from wheelaudit.imports import doubts, library, summary
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.library import Call
from wheelaudit.imports.process import Frame
from wheelaudit.imports.summary import bound_names
from wheelaudit.imports.values import (
    ABSENT,
    LONGEST_LIST,
    OPERATORS,
    UNKNOWN,
    FilePath,
    Function,
    Items,
    Made,
    Method,
    Module,
    Named,
    Namespace,
    Special,
    Value,
    Varying,
    bounded,
    common_value,
    is_constant,
    lose_sight_of,
)

if TYPE_CHECKING:
    from wheelaudit.imports.importer import Importer
    from wheelaudit.imports.interpreter import Interpreter

_DEEPEST_CALL = 4
_MOST_CALLS = 6  # Of one function from one module.
_MOST_CALLS_IN_ALL = 24
_LONGEST_FUNCTION = 12_000  # Characters.
_WRITES_TO_ARGUMENT = tuple(map(Named, ["functools.partial", "functools.update_wrapper"]))
_UNION_OF_TYPES = (3, 10)


class Evaluator:
    """Has one method for each kind of expression."""

    def __init__(self, importer: "Importer", interpreter: "Interpreter") -> None:
        self._importer, self._interpreter, self._process = importer, interpreter, importer.process
        self._machines = importer.process.machines
        self._methods: dict[type, Callable[[Any], Value]] = {
            kind: getattr(self, f"_{kind.__name__}") for kind in summary.EXPRESSIONS
        }
        self._calling: list[tuple[Module, Function]] = []
        self._calls: Counter[object] = Counter()

    def value(self, expression: summary.Expression) -> Value:
        return self._methods[type(expression)](expression)

    def _Constant(self, expression: summary.Constant) -> Value:
        return expression.value

    def _Name(self, expression: summary.Name) -> Value:
        name, frame = expression.name, self._process.frame
        if frame.names is not frame.module.names and name not in frame.global_names:
            for names in (frame.names, *frame.enclosing):
                if name in names:
                    return names[name]
            if frame.local_names and name in frame.local_names:
                return UNKNOWN
        value = self._importer.lookup(frame.module, name)
        if value is ABSENT:
            value = library.builtin(self._process, name)
        if value is ABSENT:
            self._undefined(frame, name)
            value = UNKNOWN
        self._process.guesses += value is UNKNOWN  # It may not be bound.
        return False if name == "TYPE_CHECKING" and not is_constant(value) else value

    def _undefined(self, frame: Frame, name: str) -> None:
        process = self._process
        is_open = frame.has_unknown_names or frame.enclosing or frame.module.compiler
        if not is_open and not self._may_be_added(frame.module, name):
            cause = doubts.absent_name(process, frame.module, name, is_global=True)
            if cause:
                process.fail(cause)
        process.guesses += 1

    def _may_be_added(self, module: Module, name: str) -> bool:
        """As gettext adds `_` to the built-in names, and the import of a submodule binds it in its package."""
        if name == "_" or doubts.is_assigned_unseen(self._process, "builtins", name):
            return True
        return module.has_imported_unseen and any(self._process.finder.candidates(name, module.folders))

    def _Attribute(self, expression: summary.Attribute) -> Value:
        return self.attribute(self.value(expression.owner), expression.name)

    def attribute(self, owner: Value, name: str) -> Value:
        if name == "TYPE_CHECKING":
            return False
        if isinstance(owner, Module):
            return self._importer.attribute(owner, name)
        return library.attribute(self._process, owner, name)

    def _Opaque(self, expression: summary.Opaque) -> Value:
        for part in expression.parts:
            self._process.frame.line = part.line
            value = self.value(part.value)
            if isinstance(value, Namespace | Function | Items):
                lose_sight_of([value])
        return Special.TABLE if expression.is_table else UNKNOWN

    def _Display(self, expression: summary.Display) -> Value:
        values: list[Value] = []
        is_complete = True
        for item in expression.items:
            if expression.unpacks and isinstance(item, summary.Operation) and item.operator == "Starred":
                inner = self._process.items_of(self.value(item.operands[0]))
                values += inner or ()
                is_complete = is_complete and inner is not None and len(values) < LONGEST_LIST
            else:
                values.append(self.value(item))
        lose_sight_of(value for value in values if isinstance(value, Function))
        if expression.is_list:
            return Items(values[:LONGEST_LIST], is_complete)
        return bounded(tuple(values)) if is_complete else UNKNOWN

    def _Walrus(self, expression: summary.Walrus) -> Value:
        value = self.value(expression.value)
        self._interpreter.bind(expression.name, value if self._process.is_certain else UNKNOWN)
        return value

    def _Comprehension(self, expression: summary.Comprehension) -> Value:
        names = self._process.frame.names
        hidden = {name: names.get(name, ABSENT) for name in bound_names([expression.loop])}
        self._interpreter.block((expression.loop,))
        for name, value in hidden.items():
            self._process.bind(names, name, value)
        return UNKNOWN

    def _Choice(self, expression: summary.Choice) -> Value:
        truth = self._machines.truth(self.value(expression.test))
        if truth is not None:
            return self.value(expression.if_true if truth else expression.if_false)
        values = [self._maybe(expression.if_true), self._maybe(expression.if_false)]
        lose_sight_of(values)
        return common_value(values)

    def _Shortcut(self, expression: summary.Shortcut) -> Value:
        first = self.value(expression.first)
        truth = self._machines.truth(first)
        if truth is not None:
            return first if truth == expression.stops_at else self.value(expression.rest)
        rest = self._maybe(expression.rest)
        lose_sight_of([first, rest])
        if self._machines.truth(rest) == expression.stops_at:
            return Special.TRUTHY if expression.stops_at else Special.FALSY
        return UNKNOWN

    def _maybe(self, expression: summary.Expression) -> Value:
        return self._interpreter.maybe(functools.partial(self.value, expression))

    def _Operation(self, expression: summary.Operation) -> Value:
        operands = [self.value(operand) for operand in expression.operands]
        operator, first = expression.operator, operands[0] if operands else UNKNOWN
        if operator == "Not":
            truth = self._machines.truth(first)
            return UNKNOWN if truth is None else not truth
        if operator in ("Is", "IsNot"):
            is_same = self._is_same(*operands)
            return UNKNOWN if is_same is None else is_same == (operator == "Is")
        if operator == "Subscript" and not is_constant(first) and not isinstance(first, Varying):
            if isinstance(first, Items):
                first = tuple(self._process.items_of(first) or ())
            return library.item(self._process, first, operands[1])
        if operator == "BitOr" and any(isinstance(each, str) for each in operands):
            self._quoted_union(operands)
        if operator == "BitOr" and all(map(self._is_type, operands)):
            return self._union()
        if operator == "Add" and any(isinstance(operand, Items) for operand in operands):
            return self._joined(operands)
        is_template = operator == "Mod" and isinstance(first, str) and first.startswith("%s")
        if is_template and isinstance(operands[1], FilePath):
            ending = str(first).removeprefix("%s")
            return UNKNOWN if "%" in ending else library.path_operation("Add", operands[1], [ending])
        if isinstance(first, FilePath):
            others = [self._machines.settled(each) for each in operands[1:]]
            return library.path_operation(operator, first, others)
        if operator in ("In", "NotIn") and isinstance(expression.operands[1], summary.Display):
            operands[1] = tuple(self._process.items_of(operands[1]) or [UNKNOWN])
        if operator == "Starred":
            lose_sight_of(each for each in operands if isinstance(each, Namespace))
        value = self._machines.compute(OPERATORS[operator], operands) if operator in OPERATORS else UNKNOWN
        self._process.guesses += value is UNKNOWN
        return value

    def _is_same(self, first: Value, second: Value) -> bool | None:
        if second is not None and not isinstance(second, bool):
            return None
        first = self._machines.settled(first)
        is_known = is_constant(first) or isinstance(first, Module | Function | FilePath)
        return first is second if is_known or (isinstance(first, Named) and first.is_module) else None

    def _is_type(self, value: Value) -> bool:
        is_special = value is None or value is Special.TYPE or value == Named("typing.Any")
        return is_special or library.is_plain_class(self._process, value)

    def _quoted_union(self, operands: Sequence[Value]) -> None:
        is_plain = [each is None or library.is_plain_class(self._process, each) for each in operands]
        if any(is_plain) and not self._process.frame.module.compiler:
            self._process.fail(Cause("quoted-union", "|"))

    def _union(self) -> Value:
        is_too_old = self._machines.decide(
            lambda machine: machine.python.version < _UNION_OF_TYPES, key="union"
        )
        if is_too_old and self._machines.are_known and not self._process.frame.module.compiler:
            self._process.fail(Cause("union", "|"))
        return Special.TYPE

    def _joined(self, operands: Sequence[Value]) -> Items:
        """As in `__all__ += [...]`."""
        joined = Items([])
        for operand in operands:
            joined.values += (
                operand.values if isinstance(operand, Items) else self._process.items_of(operand) or ()
            )
            joined.is_complete &= self._process.items_of(operand) is not None
        self._process.work += len(joined.values) // 16
        if len(joined.values) > LONGEST_LIST:
            return Items([], is_complete=False)
        path = self._process.path
        if path is operands[0]:  # `+=` changes it in place.
            path.values = joined.values
            if not joined.is_complete or len(path.paths) < len(path.values):
                self._process.hooks[self._process.frame.module] = None
            joined = path
        elif isinstance(operands[0], Items) and not operands[0].paths:
            operands[0].is_complete = False  # With `+=`, its other names see the change.
        return joined

    def _Call(self, expression: summary.Call) -> Value:
        frame = self._process.frame
        line = frame.line
        function = self.value(expression.function)
        arguments = [self.value(argument) for argument in expression.arguments]
        keywords = {name: self.value(value) for name, value in expression.keywords}
        frame.line = line
        call = Call(self._importer, arguments, keywords)
        if not expression.unpacks:
            if isinstance(function, Function) and self._is_worth_following(function):
                value = self.follow(function, call)
            else:
                value = library.call(function, call)
            if value is not ABSENT:
                return value
        return self._unfollowed(function, call)

    def _is_worth_following(self, function: Function) -> bool:
        """A helper of the same distribution, or one that another offers for loading its libraries."""
        current, body, code = self._process.current, function.definition.body, function.module.code
        if body is None or len(body.text) > _LONGEST_FUNCTION or function.module.compiler == "cython":
            return False
        if function.definition.name == "__getattr__":
            return False
        is_loader = code is not None and (code.may_load_libraries or code.may_add_folders)
        is_start_up = not current.name
        if function.module.distribution is not current.distribution and not is_loader and not is_start_up:
            return False
        if not is_loader and not self._process.is_certain and not body.may_open_files:
            return False  # No failure in it would count.
        calling = [each for module, each in self._calling if module is current]
        self._calls.update([(current, body), body])
        is_often_called = self._calls[current, body] > _MOST_CALLS or self._calls[body] > _MOST_CALLS_IN_ALL
        is_within_limits = len(calling) < _DEEPEST_CALL and not is_often_called
        return is_within_limits and function not in calling and self._interpreter.has_time

    def follow(self, function: Function, call: Call) -> Value:
        """ABSENT if calling it does not run its body, as with a generator."""
        process, body = self._process, function.definition.body
        if body is None or body.summary is None:
            return ABSENT
        names = self._bind_arguments(function, call)
        if names is None:
            return ABSENT
        block, local_names, global_names = body.summary
        outer = process.frame
        frame = Frame(function.module, names, function.closure, local_names, global_names)
        process.current.called.add(function.module)
        process.frame = frame
        self._calling.append((process.current, function))
        try:
            flow = self._interpreter.block(block)
        finally:
            self._calling.pop()
            process.frame = outer
        values = frame.returned if flow and flow.is_certain else [*frame.returned, None]
        value = common_value(values or [UNKNOWN])
        if value is UNKNOWN:
            lose_sight_of(values)
            return Made(function.module)
        return value

    def _bind_arguments(self, function: Function, call: Call) -> dict[str, Value] | None:
        """None if some go to `*args` or `**kwargs`, or to no parameter at all."""
        parameters = function.definition.parameters
        positional = [each.name for each in parameters if each.is_positional]
        names = {each.name: function.defaults.get(each.name, UNKNOWN) for each in parameters}
        if len(call.arguments) > len(positional) or not call.keywords.keys() <= names.keys():
            return None
        given = dict(zip(positional, call.arguments, strict=False)) | call.keywords
        self._process.guesses += any(
            name not in given and name not in function.defaults for name in positional
        )
        return names | given

    def _unfollowed(self, function: Value, call: Call) -> Value:
        process = self._process
        process.guesses += 1
        owner = function.owner if isinstance(function, Method) else function
        is_standard = isinstance(owner, Named) and owner.is_standard
        if isinstance(owner, Function | Made):
            process.enter(owner.module)
        elif function is UNKNOWN and process.frame.module.has_lost_functions:
            process.enter(process.frame.module)
        passed = (function, *call.arguments, *call.keywords.values())
        for value in _flattened(passed, looks_inside=self._interpreter.has_time):
            process.work += 1
            if isinstance(value, Namespace | Items | Method):
                lose_sight_of([value])
            elif isinstance(value, Module) and (not is_standard or function in _WRITES_TO_ARGUMENT):
                value.has_unknown_names = True
            elif isinstance(value, Function):
                process.enter(value.module)
            elif isinstance(value, FilePath):
                process.touched_paths.add(value.path)
            elif is_standard:
                continue
            elif isinstance(value, Named) and value.is_module:
                process.assigned.add(f"{value.name}.*")
            elif value is process.current.name and not isinstance(owner, Function | Made):
                process.current.has_given_its_name = True
        return Made(owner.module) if isinstance(owner, Function | Made) else UNKNOWN


def _flattened(values: Iterable[Value], looks_inside: bool) -> Iterable[Value]:
    for value in values:
        yield value
        if looks_inside and isinstance(value, tuple | Items):
            yield from value.values if isinstance(value, Items) else value
