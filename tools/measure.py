"""Time one whole process, and read its peak memory. For Linux and macOS."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

LAUNCHER = [sys.executable, "-I", "-S", Path(__file__).with_name("launch.py")]


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    status: int
    output: str


def measure(command, folder, memory_cap=None):
    with tempfile.TemporaryFile() as output:
        launched = [*LAUNCHER, str(memory_cap or 0), *command]
        figures = subprocess.run(
            launched, cwd=folder, stdout=subprocess.PIPE, stderr=output, check=False
        ).stdout
        output.seek(0)
        text = output.read(1 << 16).decode(errors="replace")
    if not figures:
        sys.exit(f"{command[0]} could not be started:\n{text}")
    seconds, cpu_seconds, peak_mib, status = figures.split()
    return Measured(float(seconds), float(cpu_seconds), float(peak_mib), int(status), text)


def print_table(header, rows):
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
