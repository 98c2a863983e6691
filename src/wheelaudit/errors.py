"""The ways in which a run, or the reading of one input, can fail."""

_LONGEST_ERROR = 200


class AuditError(Exception):
    """The audit could not run: bad settings, a missing file, an unreachable index."""


class Malformed(Exception):
    """Bytes that break the rules of their format. Becomes a finding."""


class OverLimit(Exception):
    """An input that passes one of the stated limits. Becomes a finding."""


def reason_of(error: OSError) -> str:
    """Such as 'permission denied', to follow a colon."""
    return (error.strerror or str(error)).lower()


def one_line(error: Exception) -> str:
    """A library's own message, short enough to quote."""
    return " ".join(str(error).split())[:_LONGEST_ERROR]
