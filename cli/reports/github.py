"""A check as GitHub Actions workflow commands, which become annotations."""

from __future__ import annotations

from collections.abc import Sequence

from tracestore.cli.output import echo
from tracestore.cli.reports.annotation import Place, annotation_lines, place_of
from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.summary import summary_lines
from tracestore.gate.decide import Judgement
from tracestore.model import PARTLY_READ
from tracestore.store import Store
from tracestore.util.text import printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_TEXT = {ord("%"): "%25", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_TEXT | {ord(":"): "%3A", ord(","): "%2C"}
_NOWHERE = Place(None, None)


def print_github(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    debugger = Debugger(store, paths)
    for finding in judgement.findings:
        text = "\n".join(annotation_lines(finding, debugger))
        _annotate(_COMMANDS[finding.severity], finding.rule, place_of(finding.path, finding.line), text)
    for problem in judgement.problems:
        _annotate("error", "incomplete", place_of(problem.path) if problem.path else _NOWHERE, problem.message)
    for case in judgement.unchecked:
        if case.rule == PARTLY_READ:
            session = judgement.sessions.get(case.session)
            _annotate("warning", case.rule, place_of(session.path) if session else _NOWHERE, case.reason)
    for entry in judgement.stale:
        _annotate("notice", "stale baseline entry", _NOWHERE, f"{entry.rule} in {entry.session}: {entry.message}")
    echo("\n".join(summary_lines(judgement)))


def _annotate(command: str, title: str, place: Place, text: str) -> None:
    properties = {"title": f"tracestore ({title})", **place._asdict()}
    listed = (f"{name}={printable(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
    echo(f"::{command} {','.join(listed)}::{printable(text).translate(_IN_TEXT)}")
