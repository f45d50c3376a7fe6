"""An event-sourced store and replay debugger for the decisions of AI agents.

docs/python.md lists the public API: the names in `__all__` here and in four modules. Everything else may change.
"""

TYPE_CHECKING = False  # Importing `typing` for this would slow down every pytest run that has our plugin.
if TYPE_CHECKING:
    from tracestore.api import check as check
    from tracestore.api import load as load
    from tracestore.errors import TracestoreError as TracestoreError
    from tracestore.expectations import assert_calls as assert_calls
    from tracestore.model import Finding as Finding
    from tracestore.model import Session as Session
    from tracestore.model import Step as Step
    from tracestore.recorder import Recorder as Recorder
    from tracestore.testing import assert_no_findings as assert_no_findings

__version__ = "0.1.0"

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
    __all__ = [*_HOMES]

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tracestore' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"tracestore.{_HOMES[name]}"), name)
