"""Whether code that was not followed may supply a name or a module that the importer has not seen.

These searches run only after a miss, and only ever lower the confidence. None means that it may well be there.
"""

import re
from collections.abc import Iterator

from wheelaudit.imports.failures import Cause
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import Function, Module
from wheelaudit.modules import escaped, top_of

# The interpreter makes these when they are first needed.
_MADE_ON_DEMAND = frozenset(
    {"__annotations__", "__annotate__", "__conditional_annotations__", "__warningregistry__", "__class__"}
    | {"__module__", "__qualname__", "__firstlineno__", *dir(object)}
)
_TAKES_NAME_APART = re.compile(
    r"__all__|return getattr\(\w+, \w+\)|\[-?\d*:|\.(?:lower|upper|removeprefix|removesuffix|match|fullmatch)\("
)


def absent_name(process: Process, module: Module, name: str, is_global: bool = False) -> Cause | None:
    """`is_global` is for a name in the module's own code, for which `__getattr__` is not asked."""
    is_mangled = name.startswith("__") and not name.endswith("__")
    if is_mangled or name in _MADE_ON_DEMAND or name in process.assigned:
        return None
    sources = list(_with_star_sources(module))
    if any(_may_be_written(process, each, name) for each in sources):
        return None
    if _may_come_from_binary(process, module, name):
        return None

    cause = Cause("name", f"{module.name}.{name}", lacked_by=module.distribution)
    if is_global:
        cause = Cause("undefined", name)
    elif "__getattr__" in module.names:
        if _computes_names(module.names["__getattr__"]) or _is_spelled(process, module, name):
            return None
        return cause._replace(confidence="likely", remark="its `__getattr__` makes it")
    if any(each.has_given_its_name for each in sources):
        if _is_spelled(process, module, name):
            return None
        return cause._replace(confidence="likely", remark="a package that was not read adds it")
    return cause


def _with_star_sources(module: Module) -> Iterator[Module]:
    found, seen = [module], {module}
    for each in found:
        yield each
        found += [source for source in each.star_sources if source not in seen]
        seen.update(each.star_sources)


def _may_be_written(process: Process, module: Module, name: str) -> bool:
    if module.has_unknown_names or name in module.rebound_names:
        return True
    # A `__getattr__` often keeps what it has made, which adds no name that it would not answer for.
    keeps_answers = "__getattr__" in module.names
    has_run_own_code = module in process.entered or module in module.called
    if has_run_own_code and not keeps_answers and module.code and module.code.may_write_own_names:
        return True
    if any(called.code and called.code.may_write_names_elsewhere for called in module.helpers - {module}):
        return True
    writers = [each for each in process.writers if each.distribution is module.distribution]
    return any(_may_write(each, module, name) for each in writers if each is not module or not keeps_answers)


def _may_write(writer: Module, module: Module, name: str) -> bool:
    code, holder = writer.code, module.distribution
    if code is None or holder is None:
        return False
    for alias in (alias for alias, value in writer.names.items() if value is module):
        if code.has(alias, r"(?:setattr|vars)\(\s*{}\b|\b{}\.__dict__"):
            return True
    if not code.may_write_names_elsewhere:
        return False
    if writer is module or code.has_string(module.name.rpartition(".")[2]):
        return True
    return holder.modules.has_text(rb"""(?:def |class |["'])%b["'(:]""" % escaped(name), word=name)


def is_assigned_unseen(process: Process, owner: str, name: str) -> bool:
    """Whether some code may have added the name to a standard module, as backports do."""
    return not process.assigned.isdisjoint([name, f"{owner}.{name}", f"{owner}.*"])


def _computes_names(getter: object) -> bool:
    """Whether a `__getattr__` may answer for a name that is written nowhere."""
    body = getter.definition.body if isinstance(getter, Function) else None
    return body is not None and ("raise" not in body.text or _TAKES_NAME_APART.search(body.text) is not None)


def _is_spelled(process: Process, module: Module, name: str) -> bool:
    """Whether the module's distribution has the name anywhere but in the statement that asks for it."""
    asker = process.frame.module
    if asker.distribution is module.distribution and asker.code and asker.code.has_string(name):
        return True
    if module is not asker and module.code and module.code.has(name):
        return True
    holder = module.distribution
    word = rb"\b%b\b" % escaped(name)
    return holder is None or holder.modules.has_text(word, name, but_in=asker.member)


def _may_come_from_binary(process: Process, module: Module, name: str) -> bool:
    """An extension module can add to any module, but only a name that is in one of the package's binaries."""
    holder = module.distribution
    if holder is None or holder not in process.with_extensions:
        return False
    return bool(process.guards) or holder.modules.binaries_may_have(name, module.name)


def absent_module(process: Process, cause: Cause, parent: Module | None) -> Cause | None:
    if parent and _may_have_submodule(process, parent, cause.name.rpartition(".")[2]):
        return None
    # A change to `sys.path` adds only top-level modules.
    possible = [
        each for each in process.possible_hooks if not parent or (each.code and each.code.may_make_modules)
    ]
    for hook in (*process.hooks, *possible):
        if _is_trusted_to_supply(process, hook, cause.name, parent):
            return None
        if cause.confidence == "certain" and _may_supply(process, hook, cause.name, parent):
            remark = f"{hook.name or hook.member} supplies it through a hook"
            cause = cause._replace(confidence="likely", remark=remark)
    return cause


def _may_have_submodule(process: Process, parent: Module, last_name: str) -> bool:
    if parent.has_unknown_submodules or parent.has_unknown_folders:
        return True
    if parent.has_given_its_name and parent.code and parent.code.has_string(last_name):
        return True
    if _may_come_from_binary(process, parent, last_name):
        return True
    # One binary may hold several modules.
    return parent.distribution is not None and parent.distribution.modules.has_init_function(last_name)


def _is_trusted_to_supply(process: Process, hook: Module, name: str, parent: Module | None) -> bool:
    last_name = name.rpartition(".")[2]
    is_related = top_of(hook.name) == top_of(name)
    if hook is parent and name.startswith(f"{hook.name}."):
        return True
    if hook.code and hook.code.has_string(last_name if is_related else name):
        return True
    if parent is None and hook.distribution and hook.distribution.modules.has_anywhere(last_name):
        return True  # It may have put that folder on the path.
    # Another project's package that installs a hook is there to make such modules.
    return is_related and hook in process.hooks and hook.distribution is not process.frame.module.distribution


def _may_supply(process: Process, hook: Module, name: str, parent: Module | None) -> bool:
    is_related = top_of(hook.name) == top_of(name)
    if hook not in process.hooks:  # It was not seen to install one.
        holder = hook.distribution
        return is_related and holder is not None and holder.modules.has_string(name.rpartition(".")[2])
    if is_related:
        return True
    if parent is None:
        return hook is process.frame.module
    return hook.code is not None and hook.code.has(top_of(name), r"""["']{}\.?["']""")
