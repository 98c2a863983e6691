"""What a Python file does when it is imported, boiled down from its syntax tree to what an importer can use.

Whatever is not modelled becomes `Opaque`: its parts are still evaluated, and its value is unknown.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from wheelaudit.imports.parsing import Body, Parsed
from wheelaudit.imports.rewriting import UNKNOWN as UNKNOWN_NAME

_LONGEST_DISPLAY = 64  # A longer one keeps its value only if it is all strings, as `__all__` is.
_LONGEST_STRING = 300

Expression: TypeAlias = (
    "Constant | Name | Attribute | Call | Operation | Choice | Shortcut | Display | Walrus | Comprehension"
    " | Opaque"
)
Statement: TypeAlias = (
    "Evaluate | Annotations | Assign | Delete | Import | ImportFrom | If | For | Try | With | Raise | Leave"
    " | DefineFunction | DefineClass"
)
Block: TypeAlias = tuple[Statement, ...]


class Constant(NamedTuple):
    value: object


class Name(NamedTuple):
    name: str


class Attribute(NamedTuple):
    owner: Expression
    name: str


class Call(NamedTuple):
    function: Expression
    arguments: tuple[Expression, ...]
    keywords: tuple[tuple[str, Expression], ...]
    unpacks: bool  # It has a * or **, so what goes to which parameter is not known.


class Operation(NamedTuple):
    operator: str  # As `ast` names it, or "Subscript", "Slice" or "Format".
    operands: tuple[Expression, ...]


class Choice(NamedTuple):
    test: Expression
    if_true: Expression
    if_false: Expression


class Shortcut(NamedTuple):
    stops_at: bool  # True for `or`, and False for `and`.
    first: Expression
    rest: Expression


class Display(NamedTuple):
    items: tuple[Expression, ...]
    is_list: bool
    unpacks: bool = False


class Walrus(NamedTuple):
    name: str
    value: Expression


class Comprehension(NamedTuple):
    loop: "For"


class Opaque(NamedTuple):
    parts: tuple["Evaluate", ...] = ()
    is_table: bool = False


class Evaluate(NamedTuple):
    line: int
    value: Expression


class Annotations(NamedTuple):
    """Python evaluates these at once before 3.14."""

    line: int
    parts: tuple[Evaluate, ...]


class Assign(NamedTuple):
    line: int
    targets: tuple[Expression, ...]
    value: Expression


class Delete(NamedTuple):
    line: int
    targets: tuple[Expression, ...]


class Import(NamedTuple):
    line: int
    module: str
    alias: str | None
    is_lazy: bool = False


class ImportFrom(NamedTuple):
    line: int
    module: str
    level: int
    names: tuple[tuple[str, str], ...]  # Each with the name that it is bound to.
    is_lazy: bool = False


class If(NamedTuple):
    line: int
    test: Expression
    body: Block
    otherwise: Block


class For(NamedTuple):
    line: int
    target: Expression
    items: Expression
    body: Block
    otherwise: Block = ()


class Handler(NamedTuple):
    catches: "Expression | None"
    name: str | None
    body: Block

    @property
    def raises_again(self) -> bool:
        return bool(self.body) and isinstance(self.body[-1], Raise) and not _may_leave(self.body)


class Try(NamedTuple):
    line: int
    body: Block
    handlers: tuple[Handler, ...]
    otherwise: Block
    finally_: Block


class With(NamedTuple):
    line: int
    manager: Expression
    target: Expression
    body: Block


class Raise(NamedTuple):
    line: int
    exception: "Expression | None"


class Leave(NamedTuple):
    line: int
    how: Literal["return", "break", "continue"]
    value: Expression


class Parameter(NamedTuple):
    name: str
    default: "Expression | None"
    is_positional: bool


class FunctionBody:
    """It is parsed only when an import calls the function."""

    def __init__(self, source: Body | None, parsed: Sequence[ast.stmt] = ()) -> None:
        self._source, self._parsed = source, parsed

    @property
    def text(self) -> str:
        return self._source.text if self._source else self._unparsed

    @cached_property
    def _unparsed(self) -> str:
        return "\n".join(map(ast.unparse, self._parsed))

    @cached_property
    def may_open_files(self) -> bool:
        text = self.text
        return "open(" in text or "read_text(" in text or "read_bytes(" in text or "get_data(" in text

    @cached_property
    def summary(self) -> tuple[Block, frozenset[str], frozenset[str]] | None:
        """Its statements, its local names, and those that it declares global. None if a call would not run it."""
        statements = self._source.parse() if self._source else self._parsed
        if statements is None:
            return None
        bound, declared = set(), set()
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Yield | ast.YieldFrom | ast.Nonlocal):
                return None
            if isinstance(node, ast.Global):
                declared.update(node.names)
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                bound.add(node.id)
            elif isinstance(node, ast.alias):
                bound.add(node.asname or node.name.partition(".")[0])
            elif isinstance(name := getattr(node, "name", None), str):
                bound.add(name)
        return (
            _Summariser(None, evaluates_annotations=False).block(statements),
            frozenset(bound),
            frozenset(declared),
        )


class DefineFunction(NamedTuple):
    line: int
    name: str
    decorators: tuple[Evaluate, ...]
    parameters: tuple[Parameter, ...]
    body: FunctionBody | None  # None for a coroutine.


class DefineClass(NamedTuple):
    line: int
    name: str
    decorators: tuple[Evaluate, ...]
    bases: tuple[Expression, ...]
    keywords: tuple[Expression, ...]
    body: Block


class ModuleSummary(NamedTuple):
    body: Block
    functions: tuple[DefineFunction, ...]  # With methods.

    def imported_names(self, package: str) -> list[tuple[str, bool]]:
        """What its top level may import, each with whether that is under a test or a handler."""
        found = []
        for statement, is_guarded in _imports(self.body, is_guarded=False):
            if isinstance(statement, Import):
                found.append((statement.module, is_guarded))
            elif base := absolute_name(statement.module, statement.level, package):
                found += [
                    (name, is_guarded) for name in (base, *(f"{base}.{name}" for name, _ in statement.names))
                ]
        return found


STATEMENTS = (
    *(Evaluate, Annotations, Assign, Delete, Import, ImportFrom, If, For, Try, With, Raise, Leave),
    *(DefineFunction, DefineClass),
)
EXPRESSIONS = (
    Constant,
    Name,
    Attribute,
    Call,
    Operation,
    Choice,
    Shortcut,
    Display,
    Walrus,
    Comprehension,
    Opaque,
)

_UNKNOWN = Opaque()
_NONE = Constant(None)


def summarise(parsed: Parsed) -> ModuleSummary:
    futures = (
        node for node in parsed.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"
    )
    is_postponed = any(alias.name == "annotations" for node in futures for alias in node.names)
    summariser = _Summariser(parsed, evaluates_annotations=not is_postponed)
    body = summariser.block(parsed.body)
    return ModuleSummary(body, tuple(summariser.functions))


def absolute_name(name: str, level: int, package: str) -> str | None:
    """None for a relative import that leads out of the top-level package."""
    if not level:
        return name
    parts = package.split(".") if package else []
    if level > len(parts):
        return None
    return ".".join(filter(None, [*parts[: len(parts) - level + 1], name]))


def _blocks_in(statement: Statement) -> tuple[Block, ...]:
    """Those that run in the same scope."""
    if isinstance(statement, If | For):
        return statement.body, statement.otherwise
    if isinstance(statement, Try):
        return (
            statement.body,
            statement.otherwise,
            statement.finally_,
            *(each.body for each in statement.handlers),
        )
    return (statement.body,) if isinstance(statement, With) else ()


def _may_leave(block: Block) -> bool:
    return any(isinstance(each, Leave) or any(map(_may_leave, _blocks_in(each))) for each in block)


def _imports(block: Block, is_guarded: bool) -> Iterator[tuple[Import | ImportFrom, bool]]:
    for statement in block:
        if isinstance(statement, Import | ImportFrom):
            yield statement, is_guarded
        elif not (isinstance(statement, If) and getattr(statement.test, "name", "") == "TYPE_CHECKING"):
            for inner in _blocks_in(statement):
                yield from _imports(inner, is_guarded=True)


def bound_names(block: Iterable[Statement]) -> set[str]:
    """Those that it may bind, with `*` for a star import."""
    names: set[str] = set()
    for statement in block:
        if isinstance(statement, Import):
            names.add(statement.alias or statement.module.partition(".")[0])
        elif isinstance(statement, ImportFrom):
            names.update(alias for _, alias in statement.names)
        elif isinstance(statement, DefineFunction | DefineClass):
            names.add(statement.name)
        elif isinstance(statement, Assign):
            names.update(_target_names(statement.targets))
        elif isinstance(statement, For | With):
            names.update(_target_names([statement.target]))
        for inner in _blocks_in(statement):
            names |= bound_names(inner)
    return names


def _target_names(targets: Iterable[Expression]) -> Iterator[str]:
    for target in targets:
        if isinstance(target, Name):
            yield target.name
        elif isinstance(target, Display):
            yield from _target_names(target.items)
        elif isinstance(target, Operation) and target.operator == "Starred":
            yield from _target_names(target.operands)


class _Summariser:
    """Has one method for each kind of node, named as `ast` names it."""

    def __init__(self, parsed: Parsed | None, evaluates_annotations: bool) -> None:
        """`parsed` is None inside a function, whose tree is whole."""
        self.functions: list[DefineFunction] = []
        self._parsed, self._evaluates_annotations = parsed, evaluates_annotations
        self._annotations_seen: set[Expression] = set()

    def block(self, nodes: Iterable[ast.stmt]) -> Block:
        statements: list[Statement] = []
        for node in nodes:
            if method := getattr(self, f"_{type(node).__name__}", None):
                statements += method(node)
        return tuple(statements)

    def _branch(self, nodes: Iterable[ast.stmt]) -> Block:
        """What it evaluates does not count as seen afterwards."""
        seen, self._annotations_seen = self._annotations_seen, set()
        block = self.block(nodes)
        self._annotations_seen = seen
        return block

    def _expression(self, node: ast.expr | None) -> Expression:
        if isinstance(node, ast.Name):
            return _UNKNOWN if node.id == UNKNOWN_NAME else Name(node.id)
        if isinstance(node, ast.Constant):
            is_long = isinstance(node.value, str | bytes) and len(node.value) > _LONGEST_STRING
            return _UNKNOWN if is_long else Constant(node.value)
        if node is None:
            return _NONE
        if method := getattr(self, f"_{type(node).__name__}", None):
            expression: Expression = method(node)
            return expression
        return self._opaque(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))

    def _expressions(self, nodes: Iterable[ast.expr | None]) -> tuple[Expression, ...]:
        return tuple(map(self._expression, nodes))

    def _opaque(self, nodes: Iterable[ast.expr | None]) -> Opaque:
        return Opaque(self._evaluations(nodes))

    def _evaluations(self, nodes: Iterable[ast.expr | None]) -> tuple[Evaluate, ...]:
        """Of those that could fail or do anything."""
        parts: list[Evaluate] = []
        for node in nodes:
            if node is not None and not isinstance(node, ast.Constant):
                value = self._expression(node)
                parts += value.parts if isinstance(value, Opaque) else [Evaluate(node.lineno, value)]
        return tuple(parts)

    def _annotations(self, line: int, nodes: Iterable[ast.expr | None]) -> Iterator[Annotations]:
        """A module repeats a few types hundreds of times, and the first use tells all."""
        if not self._evaluates_annotations:
            return
        parts = []
        for part in self._evaluations(nodes):
            if part.value not in self._annotations_seen:
                self._annotations_seen.add(part.value)
                parts.append(part)
        if parts:
            yield Annotations(line, tuple(parts))

    def _type_parameters(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> Iterator[Assign]:
        for name in self._parsed.type_parameters.get(node.lineno, ()) if self._parsed else ():
            yield Assign(node.lineno, (Name(name),), _UNKNOWN)

    def _parameters(
        self, nodes: Sequence[ast.arg], defaults: Sequence[ast.expr | None], is_positional: bool
    ) -> list[Parameter]:
        return [
            Parameter(node.arg, self._expression(default) if default else None, is_positional)
            for node, default in zip(nodes, defaults, strict=True)
        ]

    def _decorators(self, nodes: Iterable[ast.expr]) -> tuple[Evaluate, ...]:
        return tuple(Evaluate(node.lineno, self._expression(node)) for node in nodes)

    # Statements.

    def _Expr(self, node: ast.Expr) -> Iterable[Statement]:
        return self._evaluations([node.value])

    def _Assign(self, node: ast.Assign) -> Iterator[Statement]:
        yield Assign(node.lineno, self._expressions(node.targets), self._expression(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> Iterator[Statement]:
        target, value = self._expression(node.target), self._expression(node.value)
        yield Assign(node.lineno, (target,), Operation(type(node.op).__name__, (target, value)))

    def _AnnAssign(self, node: ast.AnnAssign) -> Iterator[Statement]:
        if node.value:
            yield Assign(node.lineno, (self._expression(node.target),), self._expression(node.value))
        yield from self._annotations(node.lineno, [node.annotation])

    def _Delete(self, node: ast.Delete) -> Iterator[Statement]:
        yield Delete(node.lineno, self._expressions(node.targets))

    def _Import(self, node: ast.Import) -> Iterator[Statement]:
        for alias in node.names:
            yield Import(node.lineno, alias.name, alias.asname, self._is_lazy(node))

    def _ImportFrom(self, node: ast.ImportFrom) -> Iterator[Statement]:
        names = tuple((alias.name, alias.asname or alias.name) for alias in node.names)
        yield ImportFrom(node.lineno, node.module or "", node.level, names, self._is_lazy(node))

    def _is_lazy(self, node: ast.Import | ast.ImportFrom) -> bool:
        return self._parsed is not None and node in self._parsed.lazy_imports

    def _If(self, node: ast.If) -> Iterator[Statement]:
        yield If(node.lineno, self._expression(node.test), self._branch(node.body), self._branch(node.orelse))

    def _For(self, node: ast.For) -> Iterator[Statement]:
        target, items = self._expression(node.target), self._expression(node.iter)
        yield For(node.lineno, target, items, self._branch(node.body), self._branch(node.orelse))

    def _While(self, node: ast.While) -> Iterator[Statement]:
        test = self._opaque([node.test])
        yield For(node.lineno, _UNKNOWN, test, self._branch(node.body), self._branch(node.orelse))

    def _Match(self, node: ast.Match) -> Iterator[Statement]:
        yield from self._evaluations([node.subject])
        for case in node.cases:
            captured = [
                getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(case.pattern)
            ]
            bind = Assign(node.lineno, tuple(Name(name) for name in captured if name), _UNKNOWN)
            yield If(
                node.lineno, _UNKNOWN, (bind, *self._evaluations([case.guard]), *self._branch(case.body)), ()
            )

    def _Try(self, node: ast.Try | ast.TryStar) -> Iterator[Statement]:
        handlers = tuple(
            Handler(self._expression(each.type) if each.type else None, each.name, self._branch(each.body))
            for each in node.handlers
        )
        yield Try(
            node.lineno,
            self._branch(node.body),
            handlers,
            self._branch(node.orelse),
            self.block(node.finalbody),
        )

    _TryStar = _Try

    def _With(self, node: ast.With) -> Block:
        body = self._branch(node.body)
        for item in reversed(node.items):
            manager = self._expression(item.context_expr)
            body = (With(node.lineno, manager, self._expression(item.optional_vars), body),)
        return body

    def _Raise(self, node: ast.Raise) -> Iterator[Statement]:
        yield Raise(node.lineno, self._expression(node.exc) if node.exc else None)

    def _Assert(self, node: ast.Assert) -> Iterator[Statement]:
        yield If(node.lineno, self._expression(node.test), (), (Raise(node.lineno, Name("AssertionError")),))

    def _Return(self, node: ast.Return) -> Iterator[Statement]:
        yield Leave(node.lineno, "return", self._expression(node.value))

    def _Break(self, node: ast.Break) -> Iterator[Statement]:
        yield Leave(node.lineno, "break", _NONE)

    def _Continue(self, node: ast.Continue) -> Iterator[Statement]:
        yield Leave(node.lineno, "continue", _NONE)

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Statement]:
        yield from self._type_parameters(node)
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        starred = [each for each in (signature.vararg, signature.kwarg) if each]
        defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults]
        parameters = (
            *self._parameters(positional, defaults, is_positional=True),
            *self._parameters(signature.kwonlyargs, signature.kw_defaults, is_positional=False),
            *(Parameter(each.arg, None, is_positional=False) for each in starred),
        )
        body = None
        if isinstance(node, ast.FunctionDef):
            body = (
                FunctionBody(self._parsed.source_of(node)) if self._parsed else FunctionBody(None, node.body)
            )
        decorators = self._decorators(node.decorator_list)
        function = DefineFunction(node.lineno, node.name, decorators, parameters, body)
        self.functions.append(function)
        annotated = (*positional, *signature.kwonlyargs, *starred)
        yield from self._annotations(node.lineno, [*(each.annotation for each in annotated), node.returns])
        yield function

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> Iterator[Statement]:
        yield from self._type_parameters(node)
        decorators = self._decorators(node.decorator_list)
        keywords = self._expressions(keyword.value for keyword in node.keywords)
        yield DefineClass(
            node.lineno, node.name, decorators, self._expressions(node.bases), keywords, self.block(node.body)
        )

    # Expressions.

    def _Attribute(self, node: ast.Attribute) -> Expression:
        return Attribute(self._expression(node.value), node.attr)

    def _Call(self, node: ast.Call) -> Expression:
        keywords = tuple((keyword.arg or "", self._expression(keyword.value)) for keyword in node.keywords)
        has_star = any(isinstance(each, ast.Starred) for each in node.args)
        unpacks = has_star or any(keyword.arg is None for keyword in node.keywords)
        return Call(self._expression(node.func), self._expressions(node.args), keywords, unpacks)

    def _Starred(self, node: ast.Starred) -> Expression:
        return Operation("Starred", (self._expression(node.value),))

    def _BinOp(self, node: ast.BinOp) -> Expression:
        return Operation(type(node.op).__name__, self._expressions([node.left, node.right]))

    def _UnaryOp(self, node: ast.UnaryOp) -> Expression:
        return Operation(type(node.op).__name__, (self._expression(node.operand),))

    def _Compare(self, node: ast.Compare) -> Expression:
        sides = self._expressions([node.left, *node.comparators])
        if any(isinstance(inner, ast.Compare) for side in node.comparators[:-1] for inner in ast.walk(side)):
            # The steps would evaluate it twice.
            return Opaque((Evaluate(node.lineno, Display(sides, is_list=False)),))
        steps = [
            Operation(type(operator).__name__, sides[index : index + 2])
            for index, operator in enumerate(node.ops)
        ]
        return _chained(steps, stops_at=False)

    def _BoolOp(self, node: ast.BoolOp) -> Expression:
        return _chained(self._expressions(node.values), stops_at=isinstance(node.op, ast.Or))

    def _IfExp(self, node: ast.IfExp) -> Expression:
        return Choice(*self._expressions([node.test, node.body, node.orelse]))

    def _Subscript(self, node: ast.Subscript) -> Expression:
        return Operation("Subscript", self._expressions([node.value, node.slice]))

    def _Slice(self, node: ast.Slice) -> Expression:
        return Operation("Slice", self._expressions([node.lower, node.upper, node.step]))

    def _JoinedStr(self, node: ast.JoinedStr) -> Expression:
        return Operation("Format", self._expressions(node.values))

    def _FormattedValue(self, node: ast.FormattedValue) -> Expression:
        is_plain = node.conversion == -1 and not node.format_spec
        return self._expression(node.value) if is_plain else self._opaque([node.value])

    def _NamedExpr(self, node: ast.NamedExpr) -> Expression:
        return Walrus(node.target.id, self._expression(node.value))

    def _Lambda(self, node: ast.Lambda) -> Expression:
        if any(isinstance(each, ast.Name) and each.id == "globals" for each in ast.walk(node.body)):
            return Opaque((Evaluate(node.lineno, Call(Name("globals"), (), (), unpacks=False)),))
        return _UNKNOWN

    def _Dict(self, node: ast.Dict) -> Expression:
        return self._opaque([*node.keys, *node.values])._replace(is_table=True)

    def _Tuple(self, node: ast.Tuple | ast.List) -> Expression:
        is_all_strings = all(
            isinstance(each, ast.Constant) and isinstance(each.value, str) for each in node.elts
        )
        if len(node.elts) > _LONGEST_DISPLAY and not is_all_strings and isinstance(node.ctx, ast.Load):
            return self._opaque(node.elts)
        unpacks = any(isinstance(each, ast.Starred) for each in node.elts)
        return Display(self._expressions(node.elts), isinstance(node, ast.List), unpacks)

    _List = _Tuple

    def _ListComp(self, node: Any) -> Expression:
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inner = [*results, *(test for generator in node.generators for test in generator.ifs)]
        if not any(isinstance(each, ast.Call | ast.NamedExpr) for part in inner for each in ast.walk(part)):
            return self._opaque([node.generators[0].iter])
        body: Block = self._evaluations(results)
        if isinstance(node, ast.GeneratorExp):  # It runs later, or never.
            body = (If(node.lineno, _UNKNOWN, body, ()),)
        for generator in reversed(node.generators):
            for test in reversed(generator.ifs):
                body = (If(node.lineno, self._expression(test), body, ()),)
            loop = For(
                node.lineno, self._expression(generator.target), self._expression(generator.iter), body
            )
            body = (loop,)
        return Comprehension(loop)

    _SetComp = _DictComp = _GeneratorExp = _ListComp


def _chained(operands: Sequence[Expression], stops_at: bool) -> Expression:
    """Balanced, so that a long chain is not deep."""
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    return Shortcut(stops_at, _chained(operands[:middle], stops_at), _chained(operands[middle:], stops_at))
