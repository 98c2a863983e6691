"""Texts that mean something to Markdown, GitHub, a terminal or a CI runner."""

import re

from support.platforms import LINUX
from support.samples import too_new

HOSTILE = [
    "a|b|c",
    "a\\|b",
    "`tick` ``two`` `",
    "`" * 100 + "<b>x",
    "**bold** _it_ ~~gone~~",
    "[link](https://example.invalid) ![image](x.png)",
    "https://example.invalid www.example.invalid me@example.invalid",
    "<img src=x> </details></table> <!-- &lt;",
    "@octocat #1 GH-1 :tada: $x^2$ <",
    "one\n\n# two\r::error::three",
    "::error::forged",
    "  ::stop-commands::x",
    "##[error]x ##vso[task.complete] ##teamcity[x]",
    "\x1b[2J\x1b]0;title\x07\x9b1m\u202e\u2028",
    "%0A::error::x {0} \\[a\\](1)",
]


def quoting(text):
    """Arguments for a wheel that has the text at the start of a member's name, and in its metadata."""
    line = " ".join(text.split())
    metadata = [f"Classifier: {line}", f"Requires-Python: {line}"]
    return {"members": too_new([f"{text}.so"]), "platform": LINUX, "metadata": metadata}


def runner_commands(log):
    """The lines of a log that a CI runner would obey."""
    return [line for line in log.splitlines() if re.search(r"^\s*::|##(vso|teamcity)?\[", line)]
