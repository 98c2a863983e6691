"""The benchmark's figures are those of the measured process alone."""

import sys

import pytest

pytest.importorskip("resource", reason="the benchmark runs on Linux and macOS")

from measure import measure


def test_peak_memory_leaves_out_that_of_the_measuring_process(tmp_path):
    ballast = b"x" * (128 << 20)
    small = measure([sys.executable, "-c", "print('done'); raise SystemExit(3)"], tmp_path)
    large = measure([sys.executable, "-c", "b'x' * (64 << 20)"], tmp_path)
    assert (small.status, small.output) == (3, "done\n")
    assert small.peak_mib < 64 < large.peak_mib < len(ballast) >> 20


def test_a_missing_command_is_no_measurement(tmp_path):
    with pytest.raises(SystemExit, match="no-such-tool could not be started"):
        measure(["no-such-tool"], tmp_path)
