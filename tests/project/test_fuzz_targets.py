"""The fuzz targets keep up with the code that they call. Running a campaign needs atheris; this does not."""

import importlib
from pathlib import Path

import pytest

FUZZ = Path(__file__).resolve().parents[2] / "tools" / "fuzz"


@pytest.fixture
def fuzz_modules(monkeypatch):
    monkeypatch.syspath_prepend(FUZZ)
    return importlib.import_module("targets"), importlib.import_module("seeds")


def test_each_target_takes_its_first_seeds(project, fuzz_modules):
    targets, seeds = fuzz_modules
    assert list(targets.TARGETS) == list(seeds.SEEDS)
    for name, target in targets.TARGETS.items():
        inputs = list(seeds.SEEDS[name](project / "seeds"))
        assert inputs, name
        for data in inputs[:3]:
            target(data)
