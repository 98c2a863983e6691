"""Asks `wheelaudit matrix` about one machine."""

from support.platforms import LINUX_2_28


def ask(wheelaudit, *paths, **axes):
    """The one row of `wheelaudit matrix` for one machine."""
    axes = {"python": "3.12", "platform": LINUX_2_28, **axes}
    options = [f"--{axis}={value}" for axis, value in axes.items() if value]
    (row,) = wheelaudit("matrix", *paths, *options, "--format", "json").json["rows"]
    return row
