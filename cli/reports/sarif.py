"""A check as SARIF 2.1.0."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from tracestore import __version__
from tracestore.cli.output import nearby, print_json
from tracestore.cli.reports.annotation import annotation_lines, place_of
from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.full import evidence_steps, masked_summary
from tracestore.cli.reports.summary import summary_lines, unchecked_reasons
from tracestore.gate.baseline import fingerprint
from tracestore.gate.decide import Judgement
from tracestore.model import Finding
from tracestore.rules.engine import RuleSet
from tracestore.store import Store

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
Json = dict[str, Any]


def print_sarif(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    debugger = Debugger(store, paths)
    known = RuleSet(store.settings, judgement.extra_rules).known
    examples = {finding.rule: finding for finding in judgement.findings}
    rules = [_rule(finding, known[id].doc) for id, finding in sorted(examples.items())]
    invocation = {
        "executionSuccessful": not judgement.problems,
        "exitCode": judgement.status,
        "toolExecutionNotifications": list(_notifications(judgement)),
    }
    run = {
        "tool": {"driver": {"name": "tracestore", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding, store, debugger) for finding in judgement.findings],
    }
    print_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(example: Finding, doc: str) -> Json:
    summary = doc.partition("\n")[0] or example.rule
    return {
        "id": example.rule,
        "shortDescription": _message(summary),
        "fullDescription": _message(summary),
        "help": _message("\n\n".join(filter(None, (doc, example.help))) or summary),
        "defaultConfiguration": {"level": example.severity},
    }


def _result(finding: Finding, store: Store, debugger: Debugger) -> Json:
    related = [
        {"id": step.n, "message": _message(f"step {step.n}, {step.kind}: {masked_summary(step)}")}
        | _location(step.path, step.line)
        for step in evidence_steps(store, finding)
        if step.n != finding.step
    ]
    # GitHub tells alerts apart by its own key alone, which its upload action fills in only where there is a line.
    has_line = place_of(finding.path, finding.line).line is not None
    fingerprints = ["tracestore/v1"] if has_line else ["tracestore/v1", "primaryLocationLineHash"]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message("\n".join(annotation_lines(finding, debugger))),
        "locations": [_location(finding.path, finding.line)],
        "relatedLocations": related,
        "partialFingerprints": dict.fromkeys(fingerprints, fingerprint(finding)),
        "properties": {"session": finding.session, "step": finding.step, "stage": finding.stage},
    }


def _notifications(judgement: Judgement) -> Iterator[Json]:
    for problem in judgement.problems:
        text = f"{nearby(problem.path)}: {problem.message}" if problem.path else problem.message
        yield {"level": "error", "message": _message(text)}
    for reason, rules in unchecked_reasons(judgement):
        yield {"level": "note", "message": _message(f"cannot check: {reason} ({rules})")}
    yield {"level": "note", "message": _message(" ".join(summary_lines(judgement)))}


def _location(path: str, line: int) -> Json:
    place = place_of(path, line)
    file = place.file or "stdin"  # GitHub refuses a whole report in which one result has no location.
    uri = "file://" * os.path.isabs(file) + quote(os.fsencode(file))
    region = {"region": {"startLine": place.line}} if place.line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}


def _message(text: str) -> Json:
    """Viewers would take [text](target) for a link and {0} for a placeholder."""
    text = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}
