"""The agent's own to-do list, after each call of a todo or task tool."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import TYPE_CHECKING, Any, NamedTuple

from tracestore.classify.names import name_words
from tracestore.classify.payload import fields_of, first, first_text
from tracestore.model import Step
from tracestore.sdk.values import parse_json

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_STATUSES = {"todo": "pending", "not_started": "pending", "done": "completed", "canceled": "cancelled"}
_CHECKBOX = re.compile(r"^[ \t]*(?:[-*]|\d+\.) \[([ xX])\] +(.+)", re.MULTILINE)


class Task(NamedTuple):
    text: str
    status: str  # `pending`, `in_progress`, `completed`, or another word of the log's.


class Tasks:
    def __init__(self, trace: Trace) -> None:
        self._steps: list[int] = []
        self._lists: list[dict[str, Task]] = [{}]  # By id.
        for step in trace.of_kind("plan", "tool", "reset"):
            if step.kind == "tool" and not {"todo", "todos"} & {*name_words(step.tool or "")}:
                continue
            if step.outcome == "error" or step.facts.not_run:
                continue
            if (tasks := {} if step.kind == "reset" else _after(step, self._lists[-1])) is not None:
                self._steps.append(step.n)
                self._lists.append(tasks)

    def at(self, n: int) -> list[Task]:
        return [*self._lists[bisect_right(self._steps, n)].values()]


def _after(step: Step, tasks: dict[str, Task]) -> dict[str, Task] | None:
    """None where the step says nothing of tasks."""
    fields, words = fields_of(step.input, 0), name_words(step.tool or "")
    if words[-2:] == ("task", "create"):
        numbered = re.search(r"#(\w+)", step.output or "")
        return _merged(tasks, {numbered[1] if numbered else str(len(tasks) + 1): fields})
    if words[-2:] == ("task", "update"):
        return _merged(tasks, {str(first(fields, "task_id", "id")): fields})
    listed = first(fields, "todos", "task_list", "items", "plan", "steps", "tasks", "content", "markdown")
    listed = parse_json(listed, listed) if isinstance(listed, str) else listed
    if isinstance(listed, str) and {"todo", "todos"} & {*words}:
        listed = [{"text": text, "completed": mark != " "} for mark, text in _CHECKBOX.findall(listed)]
    if not isinstance(listed, list) or not all(isinstance(entry, dict) and _status(entry) for entry in listed):
        return None
    entries = {str(entry.get("id", f"#{at}")): fields_of(entry, 0) for at, entry in enumerate(listed)}
    return _merged(tasks if fields.get("merge") is True else {}, entries)


def _merged(tasks: dict[str, Task], entries: dict[str, dict[str, Any]]) -> dict[str, Task]:
    tasks = dict(tasks)
    for id, entry in entries.items():
        known = tasks.get(id, Task(f"task {id}", "pending"))
        text = first_text(entry, "subject", "content", "step", "title", "text")
        text = text or (None if id in tasks else first_text(entry, "description", "task"))
        tasks[id] = Task(text or known.text, _status(entry) or known.status)
    return {id: task for id, task in tasks.items() if task.status != "deleted"}


def _status(entry: dict[str, Any]) -> str | None:
    if isinstance(status := entry.get("status"), str):
        status = re.sub("[- ]", "_", status.strip().lower())
        return _STATUSES.get(status, status)
    return {True: "completed", False: "pending"}[done] if isinstance(done := entry.get("completed"), bool) else None
