"""What platforms, Pythons, GPUs and PyPI allow: data files and look-ups."""

import functools
import tomllib
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"


@functools.cache
def load_table(name: str) -> dict[str, Any]:
    """The content of data/NAME.toml. Callers share it, and must not change it."""
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))
