"""A check as JSON. It imports little, since scripts call it often."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tracestore.cli.output import print_json
from tracestore.gate.baseline import fingerprint
from tracestore.gate.decide import Judgement
from tracestore.model import Finding
from tracestore.store import Store

_NAMES = ("rule", "severity", "session", "step", "message", "evidence", "stage", "help", "review")


def print_as_json(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    severities = Counter(finding.severity for finding in judgement.findings)
    print_json(
        {
            "findings": [*map(finding_as_json, judgement.findings)],
            "unchecked": judgement.unchecked,
            "baselined": [*map(finding_as_json, judgement.baselined)],
            "false_alarms": [*map(finding_as_json, judgement.false_alarms)],
            "stale": judgement.stale,
            "problems": judgement.problems,
            "summary": {
                "sessions": len(judgement.sessions),
                "steps": sum(session.steps for session in judgement.sessions.values()),
                "errors": severities["error"],
                "warnings": severities["warning"],
                "notes": severities["note"],
                "unchecked": len(judgement.unchecked),
                "skipped_files": judgement.skipped_files,
            },
        }
    )


def finding_as_json(finding: Finding) -> dict[str, Any]:
    more = {"source": {"path": finding.path, "line": finding.line}, "fingerprint": fingerprint(finding)}
    if finding.other_session:
        more["other"] = {"session": finding.other_session, "step": finding.other_step}
    return {name: getattr(finding, name) for name in _NAMES} | more
