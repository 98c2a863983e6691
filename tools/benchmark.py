"""Time wheelaudit against the floor and other tools: whole processes, in turns, in one run."""

import argparse
import compileall
import platform
import statistics
import sys
import tempfile
from pathlib import Path

from measure import measure, print_table
from published import PINS, fetch

FLOOR = [sys.executable, Path(__file__).with_name("floor.py")]
OURS = ["wheelaudit", "check"]


def other_tools(paths):
    commands = {"pydistcheck": ["pydistcheck", *paths]}
    if all(path.name.endswith("-any.whl") for path in paths):
        commands["twine check"] = ["twine", "check", *paths]
    elif len(paths) == 1:  # It takes one Linux wheel at a time.
        commands["auditwheel show"] = ["auditwheel", "show", *paths]
    return commands


def cases(options):
    """Each title, with the commands for every round and those for the first few."""
    only = options.only.lower()
    for title, names in PINS["benchmark"].items():
        if only in title.lower():
            paths = list(map(fetch, names))
            yield title, {"wheelaudit": [*OURS, *paths], "floor": [*FLOOR, *paths]}, other_tools(paths)
    for title, names in PINS["benchmark-with"].items():
        if only in title.lower():
            wheel, dependency = map(fetch, names)
            commands = {
                "wheelaudit": [*OURS, wheel, "--with", dependency],
                "floor": [*FLOOR, wheel, dependency],
            }
            yield title, commands, {}
    if options.environment and only in "env":
        path = options.environment.resolve()
        yield f"env {path.name}", {"wheelaudit": ["wheelaudit", "env", path], "floor": [*FLOOR, path]}, {}


def run_case(commands, others, options, folder):
    runs = {}
    for number in range(options.rounds + 1):
        this_round = commands | others if 0 < number <= options.other_rounds else commands
        for tool, command in this_round.items():
            result = measure(command, folder)
            if tool in commands and (result.status > 1 or "Traceback" in result.output):
                sys.exit(f"{tool} failed:\n{result.output}")
            if number:  # The first round only warms the page cache.
                runs.setdefault(tool, []).append(result)
    return runs


def rows(options, folder):
    for title, commands, others in cases(options):
        runs = run_case(commands, others, options, folder)
        medians = {tool: statistics.median(run.seconds for run in results) for tool, results in runs.items()}
        for tool, seconds in medians.items():
            peak = max(run.peak_mib for run in runs[tool])
            cpu = statistics.median(run.cpu_seconds for run in runs[tool])
            label = title if tool == "wheelaudit" else ""
            yield (
                label,
                tool,
                f"{seconds:.2f}",
                f"{seconds / medians['floor']:.2f}",
                f"{cpu:.2f}",
                f"{peak:.0f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="runs of wheelaudit and of the floor")
    parser.add_argument("--other-rounds", type=int, default=3, help="runs of the other tools")
    parser.add_argument("--only", default="", help="only inputs with this text in their title")
    parser.add_argument("--environment", type=Path, help="an installed environment on which to time `env`")
    # pip compiles what it installs, but an edited checkout is compiled in each run under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    print(f"Python {platform.python_version()} on {platform.platform()}; medians\n")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "pyproject.toml").touch()
        print_table(
            ("Input", "Tool", "Seconds", "/ floor", "CPU seconds", "Peak MiB"),
            rows(parser.parse_args(), scratch),
        )
