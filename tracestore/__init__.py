"""An event-sourced store and replay debugger for the decisions of AI agents.

docs/python.md lists the public API: the names in `__all__` here and in four modules. Everything else may change.
"""

TYPE_CHECKING = False  # Importing `typing` for this would slow down every pytest run that has our plugin.
if TYPE_CHECKING:
    from tracestore.api import check, load
    from tracestore.errors import TracestoreError
    from tracestore.expectations import assert_calls
    from tracestore.model import Finding, Session, Step
    from tracestore.recorder import Recorder
    from tracestore.testing import assert_no_findings

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "Recorder",
    "Session",
    "Step",
    "TracestoreError",
    "assert_calls",
    "assert_no_findings",
    "check",
    "load",
]

# Each is imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Finding": "model",
    "Recorder": "recorder",
    "Session": "model",
    "Step": "model",
    "TracestoreError": "errors",
    "assert_calls": "expectations",
    "assert_no_findings": "testing",
    "check": "api",
    "load": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tracestore' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"tracestore.{_HOMES[name]}"), name)
