"""The import system, as CPython has it: finding a module, running it once, and taking names from it."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.failures import CONFIDENCES
from wheelaudit.imports import doubts, library
from wheelaudit.imports.code import Code, code_of
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.finder import File, preferred
from wheelaudit.imports.interpreter import Interpreter
from wheelaudit.imports.parsing import Invalid, Unread
from wheelaudit.imports.process import Abandoned, Frame, Process, Raised
from wheelaudit.imports.summary import Import, ImportFrom, ModuleSummary
from wheelaudit.imports.supply import Supplied
from wheelaudit.imports.values import ABSENT, UNKNOWN, FilePath, Items, Module, Named, Namespace, Value
from wheelaudit.modules import lineage, parent_of, top_of
from wheelaudit.policy import stdlib
from wheelaudit.policy.pythons import bytecode_version
from wheelaudit.trace import Traced

# Each nested import takes dozens of the host's frames, and a new thread has none in use.
_MODULES_ON_A_THREAD = 12
_MOST_ATTEMPTS = 3  # Of a module that failed in a cycle, and may work later.
_FIRST_NAMES = dict.fromkeys(stdlib.ALWAYS_THERE - {"__dict__"} | {"__builtins__", "__cached__"}, UNKNOWN)


class Importer:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.interpreter = Interpreter(self)
        self._deferred: list[tuple[Module, Import | ImportFrom]] = []
        self.ran: list[Module] = []
        self.loads_modules = True
        self.compiles_in_full = False  # Whether the judged wheel's modules are also compiled, which is slow.
        self._attempts: dict[str, int] = {}
        self._undeclared: set[tuple[Distribution, str]] = set()  # Each is reported at its first import only.

    def import_module(self, name: str) -> Value:
        """With its parents. Unknown if it failed, or cannot be followed."""
        module: Value = None
        for each in lineage(name):
            parent, module = module, self._import_one(each, module)
            if isinstance(module, Cause):
                self.process.fail(module)
                if isinstance(parent, Module):  # Its later uses are no new cause.
                    self.process.bind(parent.names, each.rpartition(".")[2], UNKNOWN)
                return UNKNOWN
            if module is UNKNOWN:
                break
        return module

    def defer(self, module: Module, statement: Import | ImportFrom) -> None:
        """A lazy import runs when its name is first used."""
        self._deferred.append((module, statement))

    def run_deferred(self) -> None:
        """The import has worked without them, so a failure stops only those who use the name."""
        process = self.process
        outer, first = process.frame, len(process.causes)
        while self._deferred:
            module, statement = self._deferred.pop(0)
            process.frame = Frame(module, {})
            self.interpreter.block((statement,))
        process.frame = outer
        process.causes[first:] = [cause._replace(is_lazy=True) for cause in process.causes[first:]]

    def import_from(self, owner: Value, name: str, is_module_likely: bool = False) -> Value:
        if isinstance(owner, Named):
            return library.attribute(self.process, owner, name, raises="ImportError")
        if not isinstance(owner, Module):
            return UNKNOWN
        value = self.lookup(owner, name)
        if value is not ABSENT:
            return value
        full_name = f"{owner.name}.{name}"
        as_module = None
        if "__path__" in owner.names or full_name in self.process.modules:
            as_module = self._import_one(full_name, owner)
            if not isinstance(as_module, Cause):
                return UNKNOWN if owner.has_unknown_names or "__getattr__" in owner.names else as_module
        cause = self._absent_name(owner, name)
        if cause is None:
            self.process.guesses += 1
            return UNKNOWN
        if as_module and (is_module_likely or owner.is_namespace) and cause.kind != "cycle":
            weaker = max(as_module, cause, key=lambda each: CONFIDENCES.index(each.confidence))
            cause = as_module._replace(confidence=weaker.confidence, remark=weaker.remark)
        self.process.fail(cause._replace(raises="ImportError"))
        return UNKNOWN

    def import_star(self, owner: Value, into: Module) -> None:
        if isinstance(owner, Named) and owner.is_standard:
            into.standard_stars.append(owner)
            return
        if not isinstance(owner, Module):
            into.has_unknown_names = True
            return
        self.process.work += len(owner.names) // 4
        if not self.interpreter.has_time:
            into.has_unknown_names = True
            return
        listed = self.lookup(owner, "__all__")
        if (names := _certain_strings(listed, owner)) is not None:
            is_own_package = self.is_own_package(owner)
            for name in names:
                self.process.bind(into.names, name, self.import_from(owner, name, is_own_package))
            return
        into.star_sources.append(owner)
        into.standard_stars += [each for each in owner.standard_stars if each not in into.standard_stars]
        if listed is ABSENT:
            for name in [name for name in owner.names if not name.startswith("_")]:
                self.process.bind(into.names, name, self.lookup(owner, name))
            return
        # Any of its names may be listed, and so may a submodule or what `__getattr__` makes.
        into.has_unknown_names |= "__getattr__" in owner.names
        submodules = [
            top_of(each) for folder in owner.folders for each in self.process.finder.names_in(folder)
        ]
        for name in (*owner.names, *submodules):
            is_same = name in into.names and into.names[name] is owner.names.get(name)
            if not is_same and not (name.startswith("__") and name in into.names):
                self.process.bind(into.names, name, UNKNOWN)

    def is_own_package(self, module: Value) -> bool:
        asker = self.process.frame.module.distribution or self.process.judged
        return isinstance(module, Module) and module.distribution is asker and "__path__" in module.names

    def lookup(self, module: Module, name: str) -> Value:
        """Among the names that it has been seen to bind."""
        value = module.names.get(name, ABSENT)
        if value is not ABSENT:
            return UNKNOWN if self._may_have_changed(module, name, value) else value
        for source in module.standard_stars:
            if (value := library.star_name(self.process, source, name)) is not ABSENT:
                return value
        return Namespace(module) if name == "__dict__" else ABSENT

    def _may_have_changed(self, module: Module, name: str, value: Value) -> bool:
        if name in module.rebound_names:
            return True
        if name in ("__name__", "__package__") or not (value is None or isinstance(value, str | int)):
            return False
        writes_own_names = module in self.process.entered and module.code and module.code.may_write_own_names
        has_open_source = any(each.has_unknown_names for each in module.star_sources[-1:])
        return bool(module.has_unknown_names or writes_own_names or has_open_source or module.standard_stars)

    def attribute(self, module: Module, name: str, may_fail: bool = True) -> Value:
        """Without `may_fail`, one that is certainly not there is ABSENT."""
        value = self.lookup(module, name)
        if value is not ABSENT:
            return value
        submodule = self.process.modules.get(f"{module.name}.{name}")
        # Some code that was not followed has probably imported a submodule that is there.
        if submodule:
            is_submodule = not submodule.is_running
        else:
            is_submodule = any(self.process.finder.candidates(name, module.folders))
        cause = None if is_submodule else self._absent_name(module, name)
        if cause and module.is_namespace:
            cause = None
        if cause and may_fail:
            self.process.fail(cause)
        elif cause and cause.confidence == "certain":
            return ABSENT
        self.process.guesses += 1
        return UNKNOWN

    def _absent_name(self, module: Module, name: str) -> Cause | None:
        cause = doubts.absent_name(self.process, module, name)
        if cause is None or module.code is None:
            return cause
        may_bind = module.code.may_bind(name)
        if not module.is_running:
            return cause._replace(after=module.did_without) if may_bind else cause
        is_half_imported = f"{module.name}.{name}" in self.process.modules
        if not is_half_imported and not (may_bind and module is not self.process.current):
            return cause
        # An import that was not followed may have entered the cycle elsewhere.
        if any(each.has_imported_unseen for each in self.process.running):
            return None
        return cause._replace(kind="cycle")

    def _import_one(self, name: str, parent: Value) -> Value:
        """A `Cause` if it is not found."""
        process = self.process
        if (module := process.modules.get(name)) and module.unwound_at in (None, self._state):
            return self._imported_again(module)
        if isinstance(parent, Named) and not parent.is_standard:
            return Named(name, is_standard=False)
        if isinstance(parent, Named) or (parent is None and stdlib.is_standard(name)):
            if parent is None and self._is_shadowed(name):
                return Named(name, is_standard=False)
            if (standard := library.standard_module(process, name)) is not ABSENT:
                return standard
            if parent:
                return doubts.absent_module(process, Cause("standard-module", name), None) or UNKNOWN
        if name == "__main__" or stdlib.is_local(name) or not self.loads_modules:
            return UNKNOWN

        last = name.rpartition(".")[2]
        folders = parent.folders if parent else process.path.paths
        files, package_folders = process.finder.candidates(last, folders)
        is_plain = len(files) == 1 and files[0].path.endswith(".py")
        file = files[0] if is_plain else process.machines.decide(lambda machine: preferred(files, machine))
        if file is None and (files or package_folders is None):
            if any(self._is_unseen_in(folder, last) for folder in folders):
                return self._unfollowed(name)
            return self._absent_module(name, parent)
        if file is None and process.finder.is_unlisted(f"{folders[0]}/{last}", "__init__", as_module=True):
            return self._unfollowed(name)
        if file and (parent is None or parent.is_namespace):
            self._require_declared(name, file.distribution)
        return self._load(name, file, package_folders, parent)

    def _is_unseen_in(self, folder: str, last_name: str) -> bool:
        """Whether the import may have written the module, or it lies on disk although no RECORD has it."""
        is_written = f"{folder}/{last_name}.py" in self.process.touched_paths
        return is_written or self.process.finder.is_unlisted(folder, last_name, as_module=True)

    @property
    def _state(self) -> object:
        """It changes with whatever might let a module work that has failed."""
        return len(self.process.path.values), len(self.process.hooks), len(self.process.assigned)

    def _is_shadowed(self, name: str) -> bool:
        """Whether a folder was put before the standard library, and has a module of this name."""
        finder = self.process.finder
        first_folders = itertools.takewhile(
            lambda folder: folder not in finder.sites, self.process.path.paths
        )
        files, _ = finder.candidates(name, first_folders)
        return bool(files)

    def _imported_again(self, module: Module) -> Module:
        process = self.process
        if not module.is_running:
            process.nest(module)
            process.guesses += module.has_guesses or module.failure is not None
            if module.distribution and "." not in module.name:
                self._require_declared(module.name, module.distribution)
            if module.failure or module.doubts:
                process.meet_again(module)
        return module

    def _require_declared(self, name: str, holder: Distribution) -> None:
        process, judged = self.process, self.process.judged
        if holder is judged or judged.is_installed or process.frame.module.distribution is not judged:
            return
        cause = process.machines.decide(
            lambda machine: process.supply.of_present(name, holder, judged, machine), key=(name, holder)
        )
        if cause and (judged, name) not in self._undeclared:
            if process.guards:  # It is at hand, so the import is followed as for those who have it.
                process.guesses += 1
            else:
                self._undeclared.add((judged, name))
                process.fail(cause)

    def _unfollowed(self, name: str) -> Named:
        self.process.guesses += 1
        self.process.step("unread", top_of(name))
        return Named(name, is_standard=False)

    def _absent_module(self, name: str, parent: Module | None) -> Named | Cause:
        process, judged = self.process, self.process.judged
        asker = process.frame.module.distribution or judged
        root = asker if process.environment.is_installed else judged
        owner = parent.distribution if parent and not parent.is_namespace else None
        if parent and owner:
            cause = self._absent_submodule(name, parent, owner, root)
        else:
            supplied = process.machines.decide(
                lambda machine: process.supply.of_absent(name, root, asker, machine), key=(name, asker, root)
            )
            if isinstance(supplied, Supplied):
                if asker is judged and not supplied.is_direct and not stdlib.is_standard(name):
                    process.fail(Cause("indirect", name, "possible"))
                return self._unfollowed(name)
            cause = supplied
        doubted = doubts.absent_module(process, cause, parent)
        if doubted is None:
            return self._unfollowed(name)
        if doubted.confidence != "certain" and not owner:
            process.step("unread", top_of(name), is_certain=False)
        return doubted

    def _absent_submodule(self, name: str, parent: Module, owner: Distribution, root: Distribution) -> Cause:
        process = self.process
        cause = Cause("module", name, lacked_by=owner)
        if not owner.is_read_in_full and owner is not process.judged:
            return cause._replace(confidence="possible", remark="it is in a part that was not read")
        if "__path__" not in parent.names:
            return cause

        packages = [each for each in map(process.modules.get, lineage(parent.name)) if each]
        package = next((each.name for each in packages if not each.is_namespace), parent.name)

        def sharer_on(machine: Machine) -> str:
            return process.supply.sharing_folder(package, owner, root, machine)

        if sharer := process.machines.decide(sharer_on, key=("shared", package, root)):
            return cause._replace(confidence="possible", remark=f"{sharer} installs it")
        return cause

    def _load(
        self, name: str, file: File | None, folders: tuple[str, ...] | None, parent: Module | None
    ) -> Module:
        process = self.process
        module = Module(name, Traced(), names=dict(_FIRST_NAMES))
        module.names.update(__name__=name, __package__=name if folders else parent_of(name))
        module.names["__file__"] = FilePath(file.path) if file else UNKNOWN
        if folders:
            module.names["__path__"] = Items([FilePath(folder) for folder in folders])
        if file:
            module.distribution, module.member = file.distribution, file.member.name
        elif folders:
            module.distribution = process.finder.owner_of(folders[0])
            module.is_namespace = parent is None or parent.is_namespace
        process.modules[name] = module
        process.nest(module)
        if file:
            try:
                self._run_on_enough_stack(module, file)
            except Raised as raised:
                self._forget(module, raised.cause)
                raise
        module = process.modules.get(name, module)
        if parent:
            last = name.rpartition(".")[2]
            # It may not run here, or may have run unseen before the name was bound to something else.
            may_not_replace = last in parent.names and (process.guards or parent.has_imported_unseen)
            parent.names[last] = UNKNOWN if may_not_replace else module
        return module

    def _forget(self, module: Module, cause: Cause) -> None:
        module.has_unknown_names = True
        self._attempts[module.name] = self._attempts.get(module.name, 0) + 1
        may_try_again = self._attempts[module.name] < _MOST_ATTEMPTS
        if "cycle" not in (cause.kind, cause.after and cause.after.kind):
            module.failure = cause
            module.unwound_at = self._state if may_try_again else None
        elif may_try_again:
            self.process.modules.pop(module.name, None)

    def _run_on_enough_stack(self, module: Module, file: File) -> None:
        depth = len(self.process.running)
        if depth >= limits.IMPORT_DEPTH.maximum:
            module.has_unknown_names = module.is_cut_short = True
            self.ran.append(module)
        elif (depth + 1) % _MODULES_ON_A_THREAD:
            self.run(module, file)
        else:
            with ThreadPoolExecutor(max_workers=1) as thread:
                thread.submit(self.run, module, file).result()

    def run(self, module: Module, file: File | None) -> None:
        """With no `file`, the module has its code already."""
        process = self.process
        saved = process.frame, process.journal, process.work, process.handling
        process.frame = Frame(module, module.names)
        process.journal = None
        process.work = 0
        process.handling = []
        guesses = process.guesses
        module.is_running = True
        process.running.append(module)
        module.chain = None if process.guards else tuple(each.name for each in process.running)
        self.ran.append(module)
        try:
            if file:
                self._read(module, file)
            self._execute(module)
        except Abandoned:
            module.has_unknown_names = True
        except RecursionError:
            module.has_unknown_names = module.is_cut_short = True
        finally:
            module.is_running, module.has_guesses = False, process.guesses > guesses
            process.running.pop()
            process.frame, process.journal, process.work, process.handling = saved

    def _read(self, module: Module, file: File) -> None:
        source: File | None = file
        if file.kind == "bytecode":
            source = None
            self._require_suitable_bytecode(module, file)
        elif file.kind == "extension":
            source = self._start_extension(module, file)
        code = code_of(source.distribution, source.member) if source else None
        if source and isinstance(code, Code):
            module.code, module.member = code, source.member.name
            module.rebound_names |= code.rebound_names
            module.is_namespace = "__path__" in module.names and code.declares_namespace
            return
        self.process.guesses += 1
        module.has_unknown_names = True
        module.has_unknown_submodules = file.kind != "bytecode"
        if isinstance(code, Unread) and not module.compiler:
            self._leave_unread(module, code)

    def _require_suitable_bytecode(self, module: Module, file: File) -> None:
        code = code_of(file.distribution, file.member)
        version = bytecode_version(code.data) if isinstance(code, Code) else None
        machines = self.process.machines
        if not version or not machines.are_known:
            return
        if machines.decide(lambda machine: machine.python.version != version):
            self.process.fail(Cause("bytecode", module.name))

    def _start_extension(self, module: Module, file: File) -> File | None:
        """The source that it was compiled from, if that is at hand."""
        process = self.process
        process.guesses += 1
        process.step("import", file.path, is_global=process.shares_symbols)
        images = file.member.binary.images if file.member.binary else ()
        module.compiler = (images[0].compiler if images else None) or "other"
        if module.compiler == "other":
            if not module.name.endswith("__mypyc"):
                process.with_extensions.add(file.distribution)
            return None
        module.has_unknown_names = module.compiler == "cython"
        for name in images[0].compiled_imports:
            self._import_for_binary(name, module)
        return process.finder.source_of(file)

    def _import_for_binary(self, name: str, module: Module) -> None:
        process, finder = self.process, self.process.finder
        is_own_library = module.compiler == "mypyc" and "." not in name
        if not is_own_library or any(finder.candidates(name, process.path.paths)):
            self.import_module(name)
        elif not any(finder.is_unlisted(site, name, as_module=True) for site in finder.sites):
            process.fail(Cause("module", name, lacked_by=module.distribution))

    def _leave_unread(self, module: Module, unread: Unread) -> None:
        module.has_unknown_names = module.has_unknown_submodules = module.is_cut_short = True
        self.process.fail(Cause("unread", module.name, "likely", remark=unread.reason))

    def _execute(self, module: Module) -> None:
        if module.code is None:
            return
        summary = module.code.summary
        if module.compiler and not isinstance(summary, ModuleSummary):
            raise Abandoned
        if isinstance(summary, Unread):
            self._leave_unread(module, summary)
        elif isinstance(summary, Invalid):
            self._refuse(summary)
        else:
            if not module.compiler:
                self._require_compilable(module, module.code)
            self.interpreter.block(summary.body)

    def _require_compilable(self, module: Module, code: Code) -> None:
        process, machines = self.process, self.process.machines
        if not machines.are_known:
            return
        if self.compiles_in_full and module.distribution is process.judged and code.compile_error:
            self._refuse(code.compile_error)
        syntax = code.new_syntax(machines.oldest)
        if syntax and machines.decide(lambda machine: machine.python.version < syntax.needs):
            process.frame.line = syntax.line
            process.fail(Cause("too-new", module.name, remark=syntax.description, needs=syntax.needs))

    def _refuse(self, invalid: Invalid) -> None:
        self.process.frame.line = invalid.line
        self.process.fail(Cause("invalid", self.process.current.name, remark=invalid.reason))
        raise Abandoned


def _certain_strings(listed: Value, owner: Module) -> list[str] | None:
    """What `__all__` holds, unless something unseen may have changed it."""
    if any(each.code and each.code.may_change_all for each in owner.helpers):
        return None
    if owner.code and owner.code.has("__all__", r"\blambda\b.*{}"):
        return None
    values = listed.values if isinstance(listed, Items) and listed.is_complete else listed
    is_known = isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)
    return list(values) if is_known else None
