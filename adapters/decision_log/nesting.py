"""Puts a record's fields where the readers look for them, however its author grouped or flattened them."""

from __future__ import annotations

from tracestore.adapters.decision_log.actions import ROLES
from tracestore.adapters.decision_log.fields import CONFIDENCES, VERIFY_FIELDS, Fields, embedded, is_blank, name_of

# The objects that tools such as pandas spread over columns: `verify.status`, `args.query`.
_GROUPS = frozenset(("verify", "deep_think", "usage", *ROLES["input"], *ROLES["output"]))
_OF_AN_ITEM = frozenset(("verify", "deep_think_used", "additional_searches", *VERIFY_FIELDS, *CONFIDENCES))


def is_grouped(key: str) -> bool:
    group, _, inner = key.partition(".")
    return bool(inner) and name_of(group) in _GROUPS


def regrouped(record: Fields) -> Fields:
    """The record with its dotted keys as objects again."""
    dotted = [key for key in record if "." in key and is_grouped(key)]
    if not dotted:
        return record
    fields = {key: value for key, value in record.items() if key not in dotted}
    for key in dotted:
        group, _, inner = key.partition(".")
        if is_blank(name_of(inner), record[key]):
            continue
        held = fields.get(group)
        if isinstance(held, dict) or is_blank(name_of(group), held):
            fields[group] = (held if isinstance(held, dict) else {}) | {inner: record[key]}
        else:
            fields[key] = record[key]
    return fields


def lifted(record: Fields) -> Fields:
    """The record with an item's fields taken out of objects such as `metrics` or `checks`.

    A field that two of them hold stays where it is, since they may be the two arms of an experiment.
    """
    found: dict[str, list[object]] = {}
    for key, value in record.items():
        if name_of(key) not in ("verify", "deep_think") and isinstance(group := embedded(value), dict):
            for inner in group:
                if name_of(inner) in _OF_AN_ITEM:
                    found.setdefault(name_of(inner), []).append(group[inner])
    if not found or any(len(values) > 1 for values in found.values()):
        return record
    own = {name_of(key) for key, value in record.items() if not is_blank(name_of(key), value)}
    return record | {name: values[0] for name, values in found.items() if name not in own}
