"""Look into the functions that no import calls, for the files that they would open. Nothing else in them counts."""

import contextlib
from collections.abc import Iterator, Sequence

from wheelaudit.imports.failures import Cause
from wheelaudit.imports.importer import Importer
from wheelaudit.imports.library import Call
from wheelaudit.imports.process import Abandoned, Frame
from wheelaudit.imports.summary import DefineFunction
from wheelaudit.imports.values import FilePath, Function, Module
from wheelaudit.trace import Traced


def missing_files(
    importer: Importer, modules: Sequence[Module], handled: Sequence[Cause]
) -> Iterator[tuple[Module, Cause]]:
    """Of the judged distribution's modules. This is the last use of the importer, which loads no more."""
    process = importer.process
    importer.loads_modules = False
    modules = [module for module in modules if not module.compiler]
    found = [
        (module, cause)
        for module in modules
        for function in _opening_own_files(module)
        for cause in _call(importer, module, function)
    ]
    if not found:
        return
    members = {cause.member for _, cause in found}
    for module in modules:  # Another function may write the file, or test for it.
        if module.code and (module.member in members or module.code.may_write_files):
            for function in module.code.functions:
                _call(importer, module, function)
    handled_sites = {cause.site for cause in handled}
    for module, cause in found:
        path = f"{process.judged.site_packages}/{cause.name}"
        if cause.site not in handled_sites and not process.may_have_made(path):
            yield module, cause._replace(chain=())


def _opening_own_files(module: Module) -> Iterator[DefineFunction]:
    """The functions that may, unless another of the module seems to call them under a handler."""
    code = module.code
    if code is None:
        return
    path_names = [name for name, value in module.names.items() if isinstance(value, FilePath)]
    words = ["resources", "get_data", *path_names]
    for function in code.functions:
        body = function.body
        if body and body.may_open_files and any(word in body.text for word in words):
            callers = (text for text in code.function_texts if f"{function.name}(" in text)
            if not any("except" in text for text in callers):
                yield function


def _call(importer: Importer, module: Module, definition: DefineFunction) -> list[Cause]:
    """With unknown arguments. Gives the files that it does not find."""
    process = importer.process
    process.main = Module("__main__", Traced(), module.distribution)
    process.frame = Frame(process.main, {})
    process.causes = []
    process.work = 0
    with contextlib.suppress(Abandoned, RecursionError):
        importer.interpreter.evaluator.follow(Function(definition, module, {}, ()), Call(importer, [], {}))
    return [cause for cause in process.causes if cause.kind == "data" and cause.lacked_by]
