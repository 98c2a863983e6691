"""The tables that every format shows, each built once: GPU grids, the matrix, link trials and environments."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelaudit.names import base_name
from wheelaudit.policy.gpus import DEFAULT_GPUS, find_gpu
from wheelaudit.render import phrases
from wheelaudit.render.phrases import BACKEND_NAMES, python_range, stack_of
from wheelaudit.report import (
    Answer,
    BinaryInfo,
    CellState,
    EnvironmentInfo,
    GpuCell,
    GpuCode,
    Inspection,
    LinkTrial,
    MatrixRow,
    stack_words,
)
from wheelaudit.words import counted, join_words, natural_key

MARKS: dict[CellState, str] = {
    "built": "●",
    "compatible": "○",
    "jit": "~",
    "partial": "◐",
    "none": "·",
    "unknown": "?",
}
MEANINGS: dict[CellState, str] = {
    "built": "built for it",
    "compatible": "runs compatible code",
    "jit": "by JIT only",
    "partial": "some kernels only",
    "none": "no code",
    "unknown": "cannot be told",
}

_TOOLKITS_NAMED = 3

_VENDOR_PREFIXES = ("sm_", "gfx")

_VERSIONS_NAMED = 12

NO_GPU_CODE = "No installed distribution has GPU code."

_WORST_FIRST: tuple[Answer, ...] = ("no", "partial", "unknown", "jit", "yes")
_DISTRIBUTIONS_NAMED = 4


def mark_of(cell: GpuCell) -> str:
    return MARKS[cell.state] + cell.suffix


class GridRow(NamedTuple):
    label: str
    members: tuple[str, ...]
    toolkit: str
    size: int
    remark: str  # PTX targets, or what else there is to say.
    cells: tuple[GpuCell, ...]


class Grid(NamedTuple):
    backend: str
    columns: tuple[str, ...]  # sm_90 or gfx942
    rows: tuple[GridRow, ...]

    @property
    def missing_gpus(self) -> str:
        """Such as 'T4 (sm_75) and RTX 5090 (sm_120)': the common GPUs that no row has any code for."""
        missing = []
        for gpu in map(find_gpu, DEFAULT_GPUS.get(self.backend, ())):
            if gpu.arch not in self.columns:
                continue
            column = self.columns.index(gpu.arch)
            if all(row.cells[column].state == "none" for row in self.rows):
                missing.append(str(gpu))
        return join_words(missing, at_most=len(missing) + 1)


class _Group(NamedTuple):
    """Libraries whose device code is alike."""

    code: GpuCode
    binaries: list[BinaryInfo]


def variant_grids(inspection: Inspection) -> list[Grid]:
    """One for each back end. Libraries that are not variants share a row where their code is alike."""
    grids = []
    for backend in BACKEND_NAMES:
        groups = _groups(inspection.binaries, backend)
        if not groups:
            continue
        columns = tuple(groups[0].binaries[0].cells)
        rows = sorted(map(_row, groups), key=lambda row: natural_key(row.label))
        grids.append(Grid(backend, columns, tuple(rows)))
    return grids


def states_in(grids: Iterable[Grid]) -> list[CellState]:
    """The states that a legend must explain, best first."""
    used: set[CellState] = set()
    for grid in grids:
        for row in grid.rows:
            used.update(cell.state for cell in row.cells)
    return [state for state in MARKS if state in used]


def _groups(binaries: Iterable[BinaryInfo], backend: str) -> list[_Group]:
    groups: dict[object, _Group] = {}
    for binary in binaries:
        code = binary.gpu
        if code and code.backend == backend:
            key = (binary.variant, code.toolkits, code.sass, code.ptx, code.gfx, code.other)
            cells = tuple(binary.cells.values())
            groups.setdefault((key, cells), _Group(code, [])).binaries.append(binary)
    return list(groups.values())


def _row(group: _Group) -> GridRow:
    return GridRow(
        label=_label(group.binaries),
        members=tuple(binary.member for binary in group.binaries),
        toolkit=join_words(group.code.toolkits, at_most=_TOOLKITS_NAMED),
        size=sum(binary.size for binary in group.binaries),
        remark=_remark(group.code),
        cells=tuple(group.binaries[0].cells.values()),
    )


def _label(binaries: Sequence[BinaryInfo]) -> str:
    first = binaries[0]
    if first.variant:
        return first.variant
    if len(binaries) == 1:
        return base_name(first.member)
    return counted(len(binaries), "library")


def _remark(code: GpuCode) -> str:
    parts = []
    if code.ptx:
        parts.append("PTX " + " ".join(target.removeprefix("compute_") for target in code.ptx))
    if "amdgcnspirv" in code.gfx:
        parts.append("SPIR-V")
    parts += code.other
    if code.external:
        parts.append("device code is external")
    return ", ".join(filter(None, parts))


class AnswerTable(NamedTuple):
    """One vendor's GPUs, and their answers for each toolkit and driver."""

    gpus: list[str]
    by_stack: dict[str, list[MatrixRow]]

    def row_for(self, stack: str, gpu: str) -> MatrixRow | None:
        for row in self.by_stack[stack]:
            if row.gpu == gpu:
                return row
        return None

    def joined(self) -> dict[str, list[MatrixRow]]:
        """Rising versions with the same answers share the first one's rows, as in 'CUDA 11.8 to 12.6'."""
        runs: list[list[list[MatrixRow]]] = []
        for rows in self.by_stack.values():
            if runs and _continues(runs[-1], rows):
                runs[-1].append(rows)
            else:
                runs.append([rows])
        return {_run_label(run): run[0] for run in runs}


def _continues(run: Sequence[Sequence[MatrixRow]], rows: Sequence[MatrixRow]) -> bool:
    if [(row.gpu, row.answer) for row in rows] != [(row.gpu, row.answer) for row in run[-1]]:
        return False
    first, last, own = (stack_words(each[0]) for each in (run[0], run[-1], rows))
    if [word.split()[0] for word in last] != [word.split()[0] for word in own]:
        return False
    differing = [
        (old, new) for start, old, new in zip(first, last, own, strict=True) if not start == old == new
    ]
    return len(differing) == 1 and natural_key(differing[0][0]) < natural_key(differing[0][1])


def _run_label(run: Sequence[Sequence[MatrixRow]]) -> str:
    link = "and" if len(run) == 2 else "to"
    words = [
        first if first == last else f"{first} {link} {last.partition(' ')[2]}"
        for first, last in zip(stack_words(run[0][0]), stack_words(run[-1][0]), strict=True)
    ]
    return ", ".join(words) or "best variant"


class MatrixBlock(NamedTuple):
    """The answers for one platform and wheel, with the Pythons that share them."""

    platform: str
    pythons: str
    file: str | None
    rows: tuple[MatrixRow, ...]
    project: str | None = None  # Given where the matrix has several.

    @property
    def absence(self) -> str:
        """What stands in the place of `file` when there is none."""
        return f"no wheel of {self.project}" if self.project else "no wheel"

    def tables(self) -> list[AnswerTable]:
        """One for each GPU vendor that was asked about."""
        tables = []
        for prefix in _VENDOR_PREFIXES:
            rows = [row for row in self.rows if row.arch and row.arch.startswith(prefix)]
            if rows:
                tables.append(_answer_table(rows))
        return tables


def _answer_table(rows: Sequence[MatrixRow]) -> AnswerTable:
    by_stack: dict[str, list[MatrixRow]] = {}
    for row in rows:
        by_stack.setdefault(stack_of(row) or "best variant", []).append(row)
    gpus = dict.fromkeys(row.gpu for row in rows if row.gpu)
    return AnswerTable(list(gpus), by_stack)


def matrix_blocks(rows: Sequence[MatrixRow]) -> list[MatrixBlock]:
    """Pythons that get the same wheel and the same answers share a block."""
    by_installation: dict[tuple[str | None, ...], list[MatrixRow]] = {}
    for row in rows:
        by_installation.setdefault((row.project, row.platform, row.python, row.file), []).append(row)

    pythons_by_answers: dict[tuple[MatrixRow, ...], list[str]] = {}
    for own_rows in by_installation.values():
        answers = tuple(row._replace(python="") for row in own_rows)
        pythons_by_answers.setdefault(answers, []).append(own_rows[0].python)

    has_several_projects = len({row.project for row in rows}) > 1
    blocks = []
    for answers, pythons in pythons_by_answers.items():
        first = answers[0]
        block = MatrixBlock(
            platform=first.platform,
            pythons=python_range(pythons),
            file=first.file,
            rows=answers,
            project=first.project if has_several_projects else None,
        )
        blocks.append(block)
    return blocks


class TrialTable(NamedTuple):
    """The wheels that were tried against one dependency."""

    dependency: str
    versions: list[str]  # Oldest first.
    by_file: dict[str, dict[str, LinkTrial]]  # Then by version. A wheel need not admit every version.

    @property
    def is_worth_drawing(self) -> bool:
        """One version that everything links against takes only a few words."""
        if len(self.versions) > 1:
            return True
        return any(not trials[self.versions[0]].links for trials in self.by_file.values())


def trial_tables(trials: Iterable[LinkTrial]) -> list[TrialTable]:
    """One for each dependency. Of two builds of one version, the one that does not link counts."""
    tables: dict[str, TrialTable] = {}
    for trial in sorted(trials, key=lambda trial: (_version_order(trial.version), trial.links)):
        table = tables.setdefault(trial.dependency, TrialTable(trial.dependency, [], {}))
        if trial.version not in table.versions:
            table.versions.append(trial.version)
        table.by_file.setdefault(trial.file, {}).setdefault(trial.version, trial)
    return [tables[dependency] for dependency in sorted(tables)]


def _version_order(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")


def result_of(trial: LinkTrial) -> str:
    """Such as 'links' or '3 symbols missing'."""
    if trial.links:
        return "links"
    missing = []
    if trial.missing_libraries:
        missing.append(counted(trial.missing_libraries, "library"))
    if trial.missing_symbols:
        missing.append(counted(trial.missing_symbols, "symbol"))
    return f"{join_words(missing)} missing" if missing else "does not link"


def undrawn(tables: Iterable[TrialTable]) -> str:
    """Such as 'numpy 2.2.6 and torch 2.9.1': the dependencies that need no table."""
    names = [f"{table.dependency} {table.versions[0]}" for table in tables if not table.is_worth_drawing]
    return join_words(names, at_most=_VERSIONS_NAMED)


def sentences(trials: Iterable[LinkTrial]) -> list[str]:
    """For one wheel's trials, such as 'links with torch 2.3.0, but not with 2.5.1 (3 symbols missing)'."""
    tables = trial_tables(trials)
    lines = []
    for table in tables:
        if table.is_worth_drawing:
            lines += [_sentence(table.dependency, list(row.values())) for row in table.by_file.values()]
    if others := undrawn(tables):
        lines.append(f"links with {others}")
    return lines


def _sentence(dependency: str, trials: Sequence[LinkTrial]) -> str:
    linking = [trial.version for trial in trials if trial.links]
    failing = [f"{trial.version} ({result_of(trial)})" for trial in trials if not trial.links]
    good = join_words(linking, at_most=_VERSIONS_NAMED)
    bad = join_words(failing, at_most=_VERSIONS_NAMED, last="or")
    if not linking:
        return f"does not link with {dependency} {bad}"
    if not failing:
        return f"links with {dependency} {good}"
    return f"links with {dependency} {good}, but not with {bad}"


def summary(environment: EnvironmentInfo) -> str:
    """Such as 'Python 3.12.4 on Windows amd64, 200 distributions'."""
    python = "an unknown Python"
    if environment.python:
        flags = environment.python.lstrip("0123456789.") if environment.python_version else ""
        python = f"Python {environment.python_version or environment.python}{flags}"
    return f"{python} on {environment.system}, {counted(len(environment.distributions), 'distribution')}"


def installed_requirements(environments: Iterable[EnvironmentInfo], name: str, in_full: bool) -> str:
    """Such as 'with click 8.3.0 and werkzeug 3.1.3', which a report of the fault will need."""
    names = [each for environment in environments for each in environment.requires.get(name, ())]
    return f"with {join_words(names, at_most=len(names) if in_full else _VERSIONS_NAMED)}" if names else ""


def cuda_majors(environment: EnvironmentInfo) -> list[str]:
    """A line for each major version of CUDA, where there are several."""
    if len(environment.cuda_majors) < 2:
        return []
    lines = []
    for major, names in sorted(environment.cuda_majors.items()):
        lines.append(f"CUDA {major}: {join_words(names, at_most=_DISTRIBUTIONS_NAMED)}")
    return lines


def answers_by_machine(rows: Iterable[MatrixRow]) -> dict[str, list[MatrixRow]]:
    """The distributions' answers, worst first, under headings such as 'H100, driver 550'."""
    by_machine: dict[str, list[MatrixRow]] = {}
    for row in rows:
        by_machine.setdefault(phrases.machine_of(row), []).append(row)
    for answers in by_machine.values():
        answers.sort(key=lambda row: _WORST_FIRST.index(row.answer))
    return by_machine
