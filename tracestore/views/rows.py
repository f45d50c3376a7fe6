"""Turns a session into rows of the views."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from math import nan
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from tracestore.analysis.spending import has_placeholders
from tracestore.analysis.step_columns import step_columns
from tracestore.log.compression import compress
from tracestore.model import Finding, Session, Spend, Unchecked
from tracestore.sdk.values import as_text
from tracestore.util.paths import project_of
from tracestore.views.across import EntryRow
from tracestore.views.assemble import Assembled

_STEP_COLUMNS = (
    "sid n turn key item kind tool outcome inherited dropped time duration_ms summary url confidence verdict"
    " primary_source_found date_verified page_read file command tests not_run stream version source line"
)
_SESSION_COLUMNS = (
    "sid id name title format parent started ended status tags blind path claim"
    " steps length turns calls input_tokens output_tokens logged_cost project unpriced placeholders clock"
)
_SPEND_FIELDS = attrgetter(*(field.name for field in fields(Spend)))


def _insert(table: str, columns: str) -> str:
    names = columns.split()
    return f"replace into {table} ({', '.join(names)}) values ({', '.join('?' * len(names))})"


INSERT_STEP = _insert("step_rows", _STEP_COLUMNS)
INSERT_SESSION = _insert("session_rows", _SESSION_COLUMNS)
INSERT_FINDING = _insert(
    "finding_rows", "sid number rule severity stage message help subject evidence key path step line"
)


StepRow = list[Any]
# Longer sessions' rows are made a piece at a time, as they are written.
_STEPS_MADE_AHEAD = 10_000


class Projected(NamedTuple):
    """A session's rows, ready to write. `session` is None for one that no longer exists."""

    id: str
    session: tuple[Any, ...] | None = None
    steps: Iterable[StepRow] = ()
    new_steps: int = 0
    spends: bytes | None = None
    findings: tuple[tuple[Any, ...], ...] = ()
    unchecked: tuple[tuple[Any, ...], ...] = ()
    marks: Mapping[int, bool] = {}
    borrowed: frozenset[int] = frozenset()
    # Known to be in the views already: this many of the first steps, and these marks.
    kept_steps: int = 0
    kept_marks: frozenset[int] = frozenset()
    entries: Sequence[EntryRow] = ()


def project(assembled: Assembled, findings: list[Finding], unchecked: list[Unchecked], unchanged: int = 0) -> Projected:
    """The first `unchanged` steps are known to be in the views already."""
    session = assembled.session
    paid = list(session._paid())
    spends = [_SPEND_FIELDS(spend) for spend in session.spends if not spend.inherited]
    logged_cost = sum(spend.logged_cost or 0 for spend in paid) if paid else session.cost
    own = [step for step in session.steps if not step.inherited]
    row = (
        *(session.id, session.name, session.title, session.format, session.parent, session.started, session.ended),
        *(session.status, as_text(session.tags), " ".join(sorted(session.blind)), session.path, _claim(session)),
        *(len(own), len(session.steps), session.steps[-1].turn if session.steps else 0),
        *(sum(step.tool is not None for step in own), session.input_tokens, session.output_tokens, logged_cost),
        *(project_of(session.tags), any(spend.logged_cost is None for spend in paid), has_placeholders(session)),
    )
    steps, new_steps = _step_rows(assembled, unchanged), len(session.steps) - unchanged
    return Projected(
        session.id,
        row,
        list(steps) if new_steps <= _STEPS_MADE_AHEAD else steps,
        new_steps,
        compress(orjson.dumps(spends)) if spends else None,
        tuple(map(_finding_row, sorted(findings, key=lambda finding: (finding.step, finding.rule)))),
        tuple((u.rule, u.step, u.reason, u.failed) for u in unchecked),
        assembled.marks,
        frozenset(assembled.borrowed),
        unchanged,
    )


def _step_rows(assembled: Assembled, skip: int) -> Iterator[StepRow]:
    """Python binds None and booleans slowly. SQLite stores NaN as null."""
    for step, (_, told, stream) in zip(assembled.session.steps[skip:], assembled.places[skip:], strict=True):
        row = *step_columns(step), stream, told.version, told.place[2] if len(told.place) > 2 else None, step.line
        yield [nan if value is None else 0 if value is False else value for value in row]


def _finding_row(finding: Finding) -> tuple[Any, ...]:
    said = finding.rule, finding.severity, finding.stage, finding.message, finding.help, finding.subject
    return *said, as_text(finding.evidence), finding.key, finding.path, finding.step, finding.line


def _claim(session: Session) -> str:
    """Of the sessions that hold one step, the lowest claim owns it: a main session, and the one that ended first."""
    span = f"{session.started or '~'} {session.ended or '~'}"
    return f"{session.parent is not None:d} {span} {len(session.steps):09} {session.id}"
