"""A check as JUnit XML: one test case for each session."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import click

from tracestore.cli.output import nearby
from tracestore.cli.reports.annotation import place_of
from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.full import flat, full_lines
from tracestore.cli.reports.summary import summary_lines
from tracestore.gate.decide import Judgement
from tracestore.model import Finding
from tracestore.store import Store

# The two characters that XML forbids and `printable` lets through.
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


def print_junit(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    root = Element("testsuites", name="tracestore")
    suite = SubElement(root, "testsuite", name="tracestore check")
    _add_sessions(suite, judgement, store, Debugger(store, paths))
    for problem in judgement.problems:
        name = flat(nearby(problem.path) if problem.path else problem.message)
        case = SubElement(suite, "testcase", classname="tracestore", name=name)
        SubElement(case, "error", message=flat(problem.message)).text = flat(problem.help or "")
    SubElement(suite, "system-out").text = "\n".join(summary_lines(judgement))
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        for element in (root, suite):
            element.set(attribute, str(len(suite.findall(f".//{tag}"))))
    indent(root)
    document = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
    sys.stdout.buffer.write(document.translate(_NOT_XML).encode())


def _add_sessions(suite: Element, judgement: Judgement, store: Store, debugger: Debugger) -> None:
    failing: defaultdict[str, list[Finding]] = defaultdict(list)
    remarks: defaultdict[str, list[str]] = defaultdict(list)

    def in_full(finding: Finding) -> str:
        return click.unstyle("\n".join(full_lines(store, finding, debugger))) + "\n"

    for finding in judgement.findings:
        if judgement.policy.fails(finding.severity):
            failing[finding.session].append(finding)
        else:
            remarks[finding.session].append(in_full(finding))
    for unchecked in judgement.unchecked:
        remarks[unchecked.session].append(flat(f"cannot check {unchecked.rule}: {unchecked.reason}"))
    for id, session in judgement.sessions.items():
        case = SubElement(suite, "testcase", classname=flat(nearby(session.path)), name=flat(session.name))
        if file := place_of(session.path).file:
            case.set("file", flat(file))
        if found := failing[id]:
            # Many readers show only a case's first failure, so one holds them all.
            message = f"{found[0].rule}: {found[0].message}" + f" (and {len(found) - 1} more)" * (len(found) > 1)
            failure = SubElement(case, "failure", type=flat(found[0].rule), message=flat(message))
            failure.text = "\n".join(map(in_full, found))
        if remarks[id]:
            SubElement(case, "system-out").text = "\n".join(dict.fromkeys(remarks[id]))
