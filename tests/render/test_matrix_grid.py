"""Rows of the matrix that say the same are joined."""

import pytest

from support.samples import GOOD, LINUX_WHEEL


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize(
    ("toolkits", "labels"),
    [
        ("12.6,12.8,12.9,13.0", ["CUDA 12.6 to 12.9", "CUDA 13.0"]),
        ("12.6,12.8,13.0", ["CUDA 12.6 and 12.8", "CUDA 13.0"]),
    ],
)
def test_toolkits_with_the_same_answers_share_a_row(wheelaudit, form, toolkits, labels):
    arguments = ["matrix", GOOD / LINUX_WHEEL, "--python=3.12", "--gpu=V100,H100,B200", f"--cuda={toolkits}"]
    grid = wheelaudit(*arguments, f"--format={form}").out.partition("Reasons")[0]
    rows = [line.strip("| ") for line in grid.splitlines() if line.strip("| ").startswith("CUDA")]
    assert [row.replace(" |", "  ").partition("  ")[0] for row in rows] == labels
    assert wheelaudit(*arguments, "--format=json").out.count('"answer"') == 3 * len(toolkits.split(","))
