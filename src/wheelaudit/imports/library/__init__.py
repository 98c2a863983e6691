"""What the importer knows of the standard library: which names it has, and what a few of its functions do."""

from wheelaudit.imports.library.calls import (
    FOLDER_METHODS,
    FUNCTIONS,
    LOADING_METHODS,
    METHODS,
    STRING_METHODS,
    Call,
)
from wheelaudit.imports.library.files import path_operation
from wheelaudit.imports.library.lists import string_method
from wheelaudit.imports.library.loading import add_dll_directory, load_by_method
from wheelaudit.imports.library.modules import set_item
from wheelaudit.imports.library.names import (
    attribute,
    builtin,
    is_plain_class,
    item,
    keeps_behaviour,
    set_attribute,
    standard_module,
    star_name,
    top_level_of,
)
from wheelaudit.imports.values import ABSENT, Items, Method, Named, Namespace, Value, lose_sight_of

__all__ = [
    "Call",
    "attribute",
    "builtin",
    "call",
    "is_plain_class",
    "item",
    "keeps_behaviour",
    "path_operation",
    "set_attribute",
    "set_item",
    "standard_module",
    "star_name",
    "top_level_of",
]


def call(function: Value, arguments: Call) -> Value:
    """ABSENT for a function that is not known."""
    if isinstance(function, Named) and function.name in FUNCTIONS:
        return FUNCTIONS[function.name](arguments)
    if not isinstance(function, Method):
        return ABSENT
    if model := METHODS.get((type(function.owner), function.name)):
        return model(arguments.on(function.owner))
    if function.name in LOADING_METHODS:
        return load_by_method(function, arguments)
    if function.name in FOLDER_METHODS:
        return add_dll_directory(arguments)
    if isinstance(function.owner, Items | Namespace):
        lose_sight_of([function.owner])
    elif function.name in STRING_METHODS and not arguments.keywords:
        return string_method(function, arguments)
    return ABSENT
