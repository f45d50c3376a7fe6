"""Scores the built-in rules on runs that their benchmarks graded: python benchmarks/rules.py FOLDER [--findings].

FOLDER holds the sets tau-*, agentrx-* and swe-*, each with its logs and a labels.json of
{"runs": [{"file", "task_id", "passed"}]}. docs/accuracy.md names the sources. Exits 1 if a target is missed.
"""

import argparse
import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import tracestore
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS

FAMILIES = {"tau": ("tau-*", "agentrx-*"), "swe": ("swe-*",)}
MOST_PASSED_FLAGGED = 0.01  # By errors.
LEAST_FAILED_FLAGGED = 6 / 169  # By errors and warnings together: what the first release flagged.
ERRORS, LOUD = {"error"}, {"error", "warning"}


class Run(NamedTuple):
    family: str
    name: str
    passed: bool
    findings: list


def graded_runs(folder, family, rules):
    labels = json.loads((folder / "labels.json").read_text())["runs"]
    by_file = {}
    for session in tracestore.load(*sorted({folder / label["file"] for label in labels})):
        by_file.setdefault(Path(session.path).resolve(), []).append(session)
    for label in labels:
        sessions = by_file[(folder / label["file"]).resolve()]
        (session,) = sessions if len(sessions) == 1 else (s for s in sessions if s.tags["task_id"] == label["task_id"])
        # The tags hold the grade, so no rule may see them.
        yield Run(family, session.name, label["passed"], rules.run(replace(session, tags={}))[0])


def print_table(runs):
    groups = [(family, passed) for family in FAMILIES for passed in (False, True)]
    counts, totals = Counter(), {"any error": ERRORS, "any error or warning": LOUD}
    for run in runs:
        rows = {"runs", *(f"{finding.rule} ({finding.severity})" for finding in run.findings)}
        rows |= {row for row, severities in totals.items() if is_flagged(run, severities)}
        counts.update((row, run.family, run.passed) for row in rows)
    print(f"{'':40}" + "".join(f"{family + (' passed' if passed else ' failed'):>12}" for family, passed in groups))
    for row in dict.fromkeys(["runs", *totals, *sorted(row for row, _, _ in counts)]):
        print(f"{row:40}" + "".join(f"{counts[row, *group]:>12}" for group in groups))


def is_flagged(run, severities):
    return any(finding.severity in severities for finding in run.findings)


def share_flagged(runs, severities):
    return sum(is_flagged(run, severities) for run in runs) / len(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--findings", action="store_true", help="list every finding")
    options = parser.parse_args()
    rules = RuleSet(NO_SETTINGS)
    sets = [(f, family) for family, globs in FAMILIES.items() for g in globs for f in sorted(options.folder.glob(g))]
    runs = [run for folder, family in sets for run in graded_runs(folder, family, rules)]
    passed = [run for run in runs if run.passed]
    failed = [run for run in runs if not run.passed]
    if not passed or not failed:
        parser.error(f"{options.folder} needs runs that passed, and runs that failed")
    for run in runs if options.findings else ():
        for finding in run.findings:
            grade = "passed" if run.passed else "failed"
            print(grade, f"{run.name}:{finding.step}", finding.severity, finding.rule, finding.message)
    print_table(runs)
    noise, catch = share_flagged(passed, ERRORS), share_flagged(failed, LOUD)
    print(f"\nerrors flag {noise:.1%} of runs that passed (at most {MOST_PASSED_FLAGGED:.0%})")
    print(f"errors and warnings flag {catch:.1%} of runs that failed (at least {LEAST_FAILED_FLAGGED:.1%})")
    return int(noise > MOST_PASSED_FLAGGED or catch < LEAST_FAILED_FLAGGED)


if __name__ == "__main__":
    sys.exit(main())
