"""Which Python a file's syntax needs. Real interpreters and ruff are the judges."""

import json
import subprocess
import sys

import pytest

from support.importing import interpreters
from support.syntax import ALWAYS, CASES, compiled_by, mutants
from wheelaudit.imports.parsing import Source


def needed(text, oldest):
    found = Source(text.encode()).newest_syntax((3, oldest))
    return found and found.needs[1]


@pytest.mark.parametrize("minor", range(5, 16))
def test_the_samples_are_what_real_interpreters_say(minor):
    if minor not in interpreters():
        pytest.skip(f"Python 3.{minor} is not installed")
    verdicts = compiled_by([text for _, text in CASES], [minor])
    assert [
        case for case, verdict in zip(CASES, verdicts, strict=True) if bool(verdict) != (case[0] <= minor)
    ] == []


@pytest.mark.parametrize("minor", range(13, 16))
def test_the_samples_are_what_ruff_says(minor, project):
    """It stands in for the newest interpreters, which few machines have."""
    for number, (_, text) in enumerate(CASES):
        (project / f"{number}.py").write_text(text, encoding="utf-8")
    options = [
        "--isolated",
        "--preview",
        "--select=E902",
        "--output-format=json",
        f"--target-version=py3{minor}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--no-cache", *options], capture_output=True
    )
    refused = {int(project.joinpath(found["filename"]).stem) for found in json.loads(done.stdout)}
    assert [case for number, case in enumerate(CASES) if (number in refused) != (case[0] > minor)] == []


@pytest.mark.parametrize(("needs", "text"), CASES)
def test_each_sample_against_each_floor(needs, text):
    for oldest in range(ALWAYS, 16):
        assert needed(text, oldest) == (needs if needs > oldest else None), f"on 3.{oldest}"


def test_changed_code_is_too_new_for_just_the_pythons_that_refuse_it():
    minors = sorted(minor for minor in interpreters() if minor >= 8)
    texts = list(mutants(seed=3, count=1500))
    for text, accepting in zip(texts, compiled_by(texts, minors), strict=True):
        if accepting and accepting == minors[-len(accepting) :]:  # Not what some Python dropped again.
            for minor in minors:
                assert bool(needed(text, minor)) == (minor not in accepting), f"{text!r} on 3.{minor}"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("'''\n'''\ndef f(\n  a,\n  /,\n): pass\n", 5),
        ("(a := 1)\ntype B = int\ntype C = int\n", 2),
        ("a = f'''\n{(b := 1)}'''\n", 2),
    ],
)
def test_the_line_is_that_of_the_first_use_of_the_newest_syntax(text, line):
    assert Source(text.encode()).newest_syntax((3, 7)).line == line
