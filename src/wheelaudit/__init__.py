"""Check that wheels keep their promises, before they are uploaded.

The names in `__all__` are the public API. Every submodule is private.
"""

TYPE_CHECKING = False  # Spares the command line the import of `typing` before it is needed.
if TYPE_CHECKING:
    from wheelaudit.api import AuditError, Finding, Inspection, Report, check, check_environment, inspect

__version__ = "0.3.0"
__all__ = ["AuditError", "Finding", "Inspection", "Report", "check", "check_environment", "inspect"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wheelaudit import api

    return getattr(api, name)
