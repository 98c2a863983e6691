"""Words for what the readers met, which rules of several topics report."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.rules.faults import Fault, problems_as_faults


def unreadable_binaries(wheel: Distribution) -> Iterator[Fault]:
    remedy = "build it again, and check the step that copies it"
    return problems_as_faults(wheel, "binary", remedy, "cannot be read as a binary")


def packing_that_pypi_refuses(wheel: Distribution) -> Iterator[Fault]:
    for fault in problems_as_faults(wheel, "pypi-archive", "pack it with a standard tool, writing to a file"):
        yield fault._replace(message=f"{fault.message}, which PyPI refuses")
