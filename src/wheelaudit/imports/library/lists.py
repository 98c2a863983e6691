"""Strings, lists and context managers."""

import re
from collections.abc import Sequence

from wheelaudit.imports.library.calls import Call, models_function, models_method
from wheelaudit.imports.library.files import path_operation
from wheelaudit.imports.process import Abandoned
from wheelaudit.imports.values import (
    ABSENT,
    LONGEST_LIST,
    UNKNOWN,
    FilePath,
    Gives,
    Items,
    Method,
    Suppress,
    Value,
)

_LONGEST_SORTED = 1000


def string_method(method: Method, call: Call) -> Value:
    template, first = method.owner, call.get(0)
    if method.name == "format" and (not isinstance(template, str) or any(mark in template for mark in ":[")):
        return ABSENT  # A field could ask for any amount of memory.
    if method.name == "format" and isinstance(first, FilePath):
        is_plain = template.startswith("{}") and "{" not in template[2:]
        return path_operation("Add", first, [template[2:]]) if is_plain else ABSENT
    if method.name == "format" and re.search(r"{[^}]*\.", template):
        return ABSENT
    items = call.process.items_of
    arguments = [
        tuple(items(each) or [UNKNOWN]) if isinstance(each, Items) else each for each in call.arguments
    ]
    value = call.process.machines.compute(getattr(str, method.name), [template, *arguments])
    if method.name.endswith("split") and isinstance(value, tuple):
        return Items(list(value))
    return ABSENT if value is UNKNOWN else value


@models_function("builtins.list", "builtins.tuple")
@models_method(Items, "copy")
def _copy(call: Call) -> Value:
    values = call.process.items_of(call.get(0))
    call.process.work += len(values or ()) // 16
    return UNKNOWN if values is None else Items(list(values))


@models_function("builtins.sorted")
def _sorted(call: Call) -> Value:
    values = call.process.items_of(call.get(0))
    if not values or call.keywords or len(values) >= _LONGEST_SORTED:
        return UNKNOWN
    if all(isinstance(each, FilePath) for each in values):
        return Items(sorted(values, key=lambda each: each.path))
    return Items(sorted(values)) if all(isinstance(each, str) for each in values) else UNKNOWN


@models_method(Items, "append")
def _append(call: Call) -> Value:
    return _add_items(call, [call.get(1)], position=None)


@models_method(Items, "insert")
def _insert(call: Call) -> Value:
    position = call.get(1)
    is_known = isinstance(position, int) and call.process.is_certain
    call.arguments[0].is_complete &= is_known or isinstance(call.get(2), FilePath)
    return _add_items(call, [call.get(2)], position if is_known else None)


@models_method(Items, "extend")
def _extend(call: Call) -> Value:
    values = call.process.items_of(call.get(1))
    return _add_items(call, [UNKNOWN] if values is None else values, position=None)


def _add_items(call: Call, values: Sequence[Value], position: int | None) -> None:
    items, process = call.arguments[0], call.process
    are_paths = all(isinstance(value, FilePath) for value in values)
    if items is process.path and not are_paths:
        process.hooks[process.frame.module] = None
    is_known = all(isinstance(value, str | FilePath) for value in values) and len(items.values) < LONGEST_LIST
    if is_known:
        position = len(items.values) if position is None else position
        items.values[position:position] = values
    # One folder too many on a path hides nothing.
    has_guard = bool(process.guards) and process.guards[-1].depth == len(process.running)
    items.is_complete &= is_known and (are_paths or not has_guard)


@models_function("contextlib.suppress")
def _suppress(call: Call) -> Value:
    return Suppress(tuple(call.arguments))


@models_function(
    "warnings.catch_warnings",
    "contextlib.nullcontext",
    "contextlib.closing",
    "threading.Lock",
    "threading.RLock",
)
def _plain_manager(_: Call) -> Value:
    return Gives()


@models_function("sys.exit", "builtins.exit", "builtins.quit")
def _exit(call: Call) -> Value:
    if call.process.handling or (isinstance(status := call.get(0), str | int) and status):
        call.importer.interpreter.throw("SystemExit", call.get(0))
    raise Abandoned
