"""JSON values of any shape."""

from collections.abc import Callable
from typing import Any


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which all that is no object or list has gone through `change`."""
    if isinstance(value, dict):
        return {key: with_leaves(inner, change) for key, inner in value.items()}
    return [with_leaves(inner, change) for inner in value] if isinstance(value, list) else change(value)


def whole_number(value: Any) -> Any:
    """JSON has one kind of number, so 3.0 is 3."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
