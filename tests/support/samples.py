"""Releases and members whose findings are known, for the tests of what is done with findings."""

import shutil

from support.attestations import attest
from support.wheels import FIXTURES, binary

ROOT = FIXTURES.parent
GOOD, BROKEN = FIXTURES / "dist", FIXTURES / "broken"
LINUX_WHEEL = "samplelib-1.0.0-py3-none-manylinux_2_24_x86_64.whl"
WAIVER = """
[[tool.wheelaudit.waive]]
rule = "symbol-version-too-new"
reason = "needs a newer distribution"
"""
# In a Windows wheel, this gets one warning.
WARNED_OF = {"demo/lib.dll": binary("pe/needs-msvcp140.dll")}


def too_new(names=("demo/lib.so",)):
    """Members that each break the promise of the `LINUX` tag."""
    return dict.fromkeys(names, binary("elf/x86_64-glibc2.34.so"))


def full_check(project):
    """The arguments of a failing check with a waiver, targets, a baseline, artifacts and an attestation."""
    target = '[[tool.wheelaudit.target]]\npython = "3.12"\nplatform = "manylinux_2_28_x86_64"\ngpu = "h100"\n'
    (project / "pyproject.toml").write_text(WAIVER + target)
    shutil.copytree(BROKEN, project / "dist")
    shutil.copytree(BROKEN, project / "artifacts" / "linux")
    attest(project / "dist" / LINUX_WHEEL, "slsa")
    return "check", "dist", "--baseline", GOOD, "--artifacts", "artifacts"
