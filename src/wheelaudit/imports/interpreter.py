"""Step through a module's summary as Python would through the module, with values where they are known.

Where a test is not known, each side runs as a branch that may not be taken: a failure there is no finding, and
afterwards a name has the value that all sides agree on.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wheelaudit import limits
from wheelaudit.environment.model import Machine
from wheelaudit.imports import library, summary
from wheelaudit.imports.expressions import Evaluator
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.process import Abandoned, Catcher, Frame, Raised, Write
from wheelaudit.imports.summary import Block, Handler, bound_names
from wheelaudit.imports.values import (
    ABSENT,
    UNKNOWN,
    Function,
    Gives,
    Items,
    Made,
    Module,
    Named,
    Namespace,
    Suppress,
    Value,
    common_value,
    lose_sight_of,
)
from wheelaudit.modules import top_of

if TYPE_CHECKING:
    from wheelaudit.imports.importer import Importer

_WAYS_OUT = ("continue", "break", "return")
_LONGEST_LOOP = 100
_DEFERRED_ANNOTATIONS = (3, 14)
_LAZY_IMPORTS = (3, 15)
_ANY_EXCEPTION = Named("builtins.BaseException")


class Flow(NamedTuple):
    """How a block is left before its end."""

    how: str  # "return", "break" or "continue".
    is_certain: bool = True


class _Side(NamedTuple):
    """What became of one side of a branch."""

    values: dict[tuple[int, str], tuple[dict[str, Value], Value]]  # Of each name that it bound.
    flow: Flow | None = None
    has_failed: bool = False
    cause: Cause | None = None


class Interpreter:
    """Has one method for each kind of statement."""

    def __init__(self, importer: "Importer") -> None:
        self._importer, self._process = importer, importer.process
        self.evaluator = Evaluator(importer, self)
        self._value = self.evaluator.value
        self._methods: dict[type, Callable[[Any], Flow | None]] = {
            kind: getattr(self, f"_{kind.__name__}") for kind in summary.STATEMENTS
        }

    def block(self, block: Block) -> Flow | None:
        frame = self._process.frame
        self._process.work += len(block)
        for index, statement in enumerate(block):
            frame.line, frame.guesses = statement.line, self._process.guesses
            if flow := self._methods[type(statement)](statement):
                if flow.is_certain:
                    return flow
                later = self.either(block[index + 1 :], ())
                return _furthest([flow, later])
        return None

    @property
    def has_time(self) -> bool:
        """Only loops and calls multiply the work, so only they ask."""
        if self._process.work > limits.IMPORT_STEPS.maximum:
            self._process.current.is_cut_short = True
            return False
        return True

    # Branches.

    def either(self, *blocks: Block) -> Flow | None:
        """One of them runs."""
        return self._merge([self._side(block) for block in blocks])

    def maybe(self, evaluate: Callable[[], Value]) -> Value:
        """The value of an expression that may not be evaluated."""
        self._process.guard(None)
        try:
            return evaluate()
        except (Raised, Abandoned):
            self._process.guesses += 1
            return UNKNOWN
        finally:
            self._process.guards.pop()

    def _side(self, block: Block, unsure: Sequence[tuple[dict[str, Value], str]] = ()) -> _Side:
        """Run it and undo it. The names in `unsure` are unknown when it begins."""
        if not block and not unsure:
            return _Side({})
        process = self._process
        journal: list[Write] = []
        outer, process.journal = process.journal, journal
        process.guard(None)
        flow, cause, has_failed = None, None, False
        try:
            for names, name in unsure:
                process.bind(names, name, UNKNOWN)
            flow = self.block(block)
        except Abandoned:
            has_failed = True
        except Raised as raised:
            cause, has_failed = raised.cause, True
            if raised.cause.kind != "raise" and not raised.cause.is_explained:
                self._allow_names_of(block)
        finally:
            process.guards.pop()
            process.journal = outer
        process.guesses += has_failed
        return _Side(_undo(journal), flow, has_failed, cause)

    def _allow_names_of(self, block: Block) -> None:
        """The branch fails only as far as the importer knows the values, so its names are not certainly absent."""
        names = self._process.frame.names
        for name in bound_names(block):
            if name == "*":
                self._process.frame.module.has_unknown_names = True
            else:
                names.setdefault(name, UNKNOWN)

    def _merge(self, sides: Sequence[_Side]) -> Flow | None:
        working = [side for side in sides if not side.has_failed]
        if not working:
            causes = [side.cause for side in sides if side.cause]
            if len(causes) == len(sides) and len({cause.site for cause in causes}) == 1:
                self._process.meet(causes[0])
            raise Abandoned
        written = {key: names for side in working for key, (names, _) in side.values.items()}
        for key, names in written.items():
            before = names.get(key[1], ABSENT)
            values = [side.values[key][1] if key in side.values else before for side in working]
            merged = common_value(values)
            if merged is UNKNOWN:
                lose_sight_of(values)
            self._process.bind(names, key[1], merged)
        flows = [side.flow for side in working]
        if all(flow == flows[0] for flow in flows):
            return flows[0]
        return _furthest(flows)

    def _If(self, statement: summary.If) -> Flow | None:
        truth = self._process.machines.truth(self._value(statement.test))
        if truth is None:
            return self.either(statement.body, statement.otherwise)
        return self.block(statement.body if truth else statement.otherwise)

    def _For(self, statement: summary.For) -> Flow | None:
        items = self._process.items_of(self._value(statement.items))
        if items is None or len(items) > _LONGEST_LOOP:
            return self._unknown_loop(statement)
        for item in items:
            if not self.has_time:
                return self._unknown_loop(statement)
            self._process.work += 1
            self.assign(statement.target, item)
            flow = self.block(statement.body)
            if flow and flow.how != "continue":
                if not flow.is_certain:
                    return self._unknown_loop(statement) or (flow if flow.how == "return" else None)
                return flow if flow.how == "return" else None
        return self.block(statement.otherwise)

    def _unknown_loop(self, statement: summary.For) -> Flow | None:
        """An earlier round may have bound any of the loop's names."""
        frame = self._process.frame
        body = (summary.Assign(statement.line, (statement.target,), summary.Opaque()), *statement.body)
        unsure = [(frame.names, name) for name in bound_names(body)]
        flows = [self._merge([self._side(body, unsure), _Side({})]), self.either(statement.otherwise, ())]
        may_return = any(flow and flow.how == "return" for flow in flows)
        return Flow("return", is_certain=False) if may_return else None

    def _Leave(self, statement: summary.Leave) -> Flow:
        if statement.how == "return":
            self._process.frame.returned.append(self._value(statement.value))
        return Flow(statement.how)

    # Exceptions.

    def _Try(self, statement: summary.Try) -> Flow | None:
        catchers = [Catcher(self._caught_by(handler), handler.raises_again) for handler in statement.handlers]
        try:
            flow = self._guarded(statement, catchers)
        except Raised:
            self.block(statement.finally_)
            raise
        return self.block(statement.finally_) or flow

    def _With(self, statement: summary.With) -> Flow | None:
        manager = self._value(statement.manager)
        self.assign(statement.target, manager.value if isinstance(manager, Gives) else UNKNOWN)
        if isinstance(manager, Gives):
            return self.block(statement.body)
        catches = manager.catches if isinstance(manager, Suppress) else (UNKNOWN,)
        attempt = summary.Try(statement.line, statement.body, (Handler(None, None, ()),), (), ())
        return self._guarded(attempt, [Catcher(catches)])

    def _caught_by(self, handler: Handler) -> Sequence[Value]:
        if handler.catches is None:
            return (_ANY_EXCEPTION,)
        guesses = self._process.guesses
        value = self.maybe(functools.partial(self._value, handler.catches))
        self._process.guesses = guesses
        return value if isinstance(value, tuple) else (value,)

    def _guarded(self, statement: summary.Try, catchers: Sequence[Catcher]) -> Flow | None:
        process = self._process
        journal: list[Write] = []
        outer, process.journal = process.journal, journal
        guard = process.guard(catchers)
        flow, cause = None, None
        try:
            flow = self.block(statement.body)
        except Raised as raised:
            if raised.guard is not guard:
                raise
            cause = raised.cause
        finally:
            process.guards.pop()
            process.journal = outer
            if outer is not None:
                outer += journal

        if cause:
            for handler, catcher in zip(statement.handlers, catchers, strict=True):
                if matches := catcher.matches(cause.exception):
                    if process.guesses > guard.guesses_before:
                        self._doubt_writes(journal)
                    return self._handle(handler, cause)
                if matches is None:
                    break
            self._allow_names_of(statement.body)
        elif not process.may_have_left(guard):
            return flow or self.block(statement.otherwise)

        # It is not known which way it goes.
        finished = _Side({}, flow) if flow or cause else self._side(statement.otherwise)
        unsure = [(write.names, write.name) for write in journal]
        sides = [self._side(_with_name(handler, statement.line), unsure) for handler in statement.handlers]
        return self._merge([finished, *sides])

    def _doubt_writes(self, journal: Sequence[Write]) -> None:
        """The block may have been left before them."""
        for write in list(journal):
            self._process.bind(write.names, write.name, UNKNOWN)

    def _handle(self, handler: Handler, cause: Cause) -> Flow | None:
        handling = self._process.handling
        handling.append(cause)
        self._process.handled.append(cause)
        if cause.is_whole_package:
            self._process.current.did_without = cause
        try:
            return self.block(_with_name(handler, self._process.frame.line))
        finally:
            handling.pop()

    def _Raise(self, statement: summary.Raise) -> None:
        raised = statement.exception
        arguments = raised.arguments if isinstance(raised, summary.Call) else ()
        message = self.maybe(functools.partial(self._value, arguments[0])) if arguments else ""
        named = raised.function if isinstance(raised, summary.Call) else raised
        if isinstance(named, summary.Name | summary.Attribute):
            self.throw(named.name, message)
        self.throw("" if raised is None else "an error", message)

    def throw(self, exception: str, message: Value) -> None:
        """With no `exception`, the one that is being handled."""
        process = self._process
        if process.handling:  # The first failure is the cause, and this only words it.
            cause = process.handling[-1]
            process.meet(cause._replace(raises=exception, is_explained=True) if exception else cause)
        elif exception:
            remark = " ".join(message.split()) if isinstance(message, str) else ""
            process.fail(Cause("raise", exception, remark=remark, raises=exception))
        raise Abandoned

    # Names.

    def _Evaluate(self, statement: summary.Evaluate) -> None:
        self._value(statement.value)

    def _Annotations(self, statement: summary.Annotations) -> None:
        """The Pythons that defer them are told apart only once one fails."""
        process, frame = self._process, self._process.frame
        if process.machines.oldest >= _DEFERRED_ANNOTATIONS or frame.module.compiler:
            return
        guesses, has_unknown_names = process.guesses, frame.has_unknown_names
        frame.has_unknown_names = False
        for part in statement.parts:
            frame.line, cause = part.line, None
            process.guard(None)
            try:
                self._value(part.value)
            except Raised as raised:
                cause = raised.cause
            finally:
                process.guards.pop()
            process.guesses = guesses
            if cause and process.machines.decide(_evaluates_annotations):
                process.meet(cause)
        frame.has_unknown_names = has_unknown_names

    def _Assign(self, statement: summary.Assign) -> None:
        value = self._value(statement.value)
        for target in statement.targets:
            self.assign(target, value)

    def _Delete(self, statement: summary.Delete) -> None:
        for target in statement.targets:
            if isinstance(target, summary.Name):
                self.bind(target.name, ABSENT)
            elif isinstance(target, summary.Operation):
                lose_sight_of([self._value(target.operands[0])])

    def assign(self, target: summary.Expression, value: Value) -> None:
        if isinstance(target, summary.Name):
            self.bind(target.name, value)
        elif isinstance(target, summary.Attribute):
            library.set_attribute(self._process, self._value(target.owner), target.name, value)
        elif isinstance(target, summary.Display):
            values = self._process.items_of(self._process.machines.settled(value))
            if values is None or target.unpacks or len(values) != len(target.items):
                values = [UNKNOWN] * len(target.items)
                self._process.guesses += 1
            for item, each in zip(target.items, values, strict=True):
                self.assign(item, each)
        elif isinstance(target, summary.Operation) and target.operator == "Starred":
            self.assign(target.operands[0], UNKNOWN)
        elif isinstance(target, summary.Operation):
            container, key = map(self._value, target.operands)
            library.set_item(self._process, container, key, value)

    def bind(self, name: str, value: Value) -> None:
        frame = self._process.frame
        names = frame.module.names if name in frame.global_names else frame.names
        if isinstance(value, Namespace) and frame.local_names is None:
            value.module.has_unknown_names = True  # Any function may write to it later.
        elif isinstance(value, Items) and frame.local_names is None:
            value.module = value.module or frame.module
            value.is_complete &= value.module is frame.module  # The functions of either could change it.
        self._process.bind(names, name, value)

    def _DefineFunction(self, statement: summary.DefineFunction) -> None:
        frame = self._process.frame
        decorators = self._decorators(statement.decorators)
        frame.line = statement.line
        defaults = {
            each.name: self._value(each.default) for each in statement.parameters if each.default is not None
        }
        if frame.local_names is not None:  # It may change the lists around it whenever it is called.
            lose_sight_of(each for each in frame.names.values() if isinstance(each, Items))
        function = Function(statement, frame.module, defaults, frame.scopes)
        self.bind(statement.name, self._decorated(function, decorators))

    def _DefineClass(self, statement: summary.DefineClass) -> None:
        process, outer = self._process, self._process.frame
        decorators = self._decorators(statement.decorators)
        outer.line = statement.line
        bases = [self._value(base) for base in statement.bases]
        keywords = [self._value(keyword) for keyword in statement.keywords]
        is_plain = not keywords and all(library.is_plain_class(process, base) for base in bases)
        process.frame = Frame(outer.module, {}, outer.scopes, has_unknown_names=not is_plain)
        try:
            self.block(statement.body)
        finally:
            process.frame = outer
        process.guesses += bool(bases)
        for maker in (each for each in (*bases, *keywords) if isinstance(each, Made)):
            code = maker.module.code
            if not maker.is_plain_class or maker in keywords or (code and code.has("__init_subclass__")):
                process.enter(maker.module)  # A metaclass or a base class may register or export the new one.
        made = Made(outer.module, is_class=True, is_plain_class=is_plain)
        self.bind(statement.name, self._decorated(made, decorators))

    def _decorators(self, decorators: Sequence[summary.Evaluate]) -> list[Value]:
        values = []
        for decorator in decorators:
            self._process.frame.line = decorator.line
            values.append(self._value(decorator.value))
        return values

    def _decorated(self, value: Function | Made, decorators: Sequence[Value]) -> Function | Made:
        for decorator in reversed(decorators):
            if isinstance(decorator, Function | Made):
                self._process.enter(decorator.module)
            if decorator == Named("enum.global_enum"):
                value.module.has_unknown_names = True
            if not library.keeps_behaviour(decorator):
                value = Made(value.module)
        return value

    # Imports.

    def _is_deferred(self, statement: summary.Import | summary.ImportFrom) -> bool:
        process, module = self._process, self._process.frame.module
        if not module.is_running or process.frame.names is not module.names:
            return False
        is_lazy = statement.is_lazy
        if not is_lazy and "__lazy_modules__" in module.names and not process.guards:
            is_lazy = process.machines.decide(lambda machine: machine.python.version >= _LAZY_IMPORTS)
        if is_lazy:
            for name in bound_names([statement]):
                self.bind(name, UNKNOWN)
            if not process.guards:
                self._importer.defer(module, statement)
        return is_lazy

    def _Import(self, statement: summary.Import) -> None:
        if self._is_deferred(statement):
            return
        top = top_of(statement.module)
        value = self._imported(statement.module)
        if statement.alias is None and top != statement.module:
            value = library.top_level_of(self._process, value, top)
        elif isinstance(value, Module) and "." in statement.module:
            parent_name, _, last = statement.module.rpartition(".")
            if parent := self._process.modules.get(parent_name):
                value = parent.names.get(last, value)
        self.bind(statement.alias or top, value)

    def _ImportFrom(self, statement: summary.ImportFrom) -> None:
        if self._is_deferred(statement):
            return
        importer, module = self._importer, self._process.frame.module
        name = self.absolute(statement.module, statement.level, module.names.get("__package__"))
        owner = self._imported(name) if name else UNKNOWN
        is_own_package = importer.is_own_package(owner)
        for imported, alias in statement.names:
            if imported == "*":
                importer.import_star(owner, module)
            else:
                self.bind(alias, importer.import_from(owner, imported, is_own_package and imported.islower()))

    def _imported(self, name: str) -> Value:
        if self._process.frame.module.compiler == "cython" and top_of(name) == "cython":
            return UNKNOWN  # The compiler has taken it out.
        return self._importer.import_module(name)

    def absolute(self, name: str, level: int, package: Value) -> str | None:
        if level and not isinstance(package, str):
            return None
        absolute = summary.absolute_name(name, level, package)
        if absolute is None:
            self._process.fail(Cause("above-top", "." * level + name))
        return absolute


def _evaluates_annotations(machine: Machine) -> bool:
    return machine.python.version < _DEFERRED_ANNOTATIONS


def _furthest(flows: Sequence[Flow | None]) -> Flow:
    """Of several ways in which a block may be left."""
    return Flow(max((flow.how for flow in flows if flow), key=_WAYS_OUT.index), is_certain=False)


def _with_name(handler: Handler, line: int) -> Block:
    if handler.name is None:
        return handler.body
    return (summary.Assign(line, (summary.Name(handler.name),), summary.Opaque()), *handler.body)


def _undo(journal: Sequence[Write]) -> dict[tuple[int, str], tuple[dict[str, Value], Value]]:
    """The last value of each name."""
    values = {
        (id(write.names), write.name): (write.names, write.names.get(write.name, ABSENT)) for write in journal
    }
    for names, name, before in reversed(journal):
        if before is ABSENT:
            names.pop(name, None)
        else:
            names[name] = before
    return values
