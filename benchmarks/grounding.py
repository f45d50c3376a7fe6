"""Precision and recall of the rules on articles, on answers whose faulty passages are labelled.

FOLDER holds NAME.json.zst, message lists whose tag `id` names each run, and NAME.labels.json, which gives each id its
`faults`: the faulty passages of the answer. A planted fault also has `says`, the changed value.
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from pathlib import Path

import tracestore
from tracestore.analysis.trace import Trace
from tracestore.rules.builtin import articles
from tracestore.rules.engine import rules_in
from tracestore.rules.rule import Fault

RULES = {rule.id: rule for rule in rules_in(articles)}
STRICT = {"misstated-figure", "unsupported-figure", "unsupported-quote"}
GROUPS = {id: {id} for id in RULES} | {"figures and quotes": STRICT, "all": set(RULES)}


def report(logs: list[Path]) -> None:
    runs: Counter[bool] = Counter()
    flagged: Counter[tuple[str, bool]] = Counter()
    for log in logs:
        labels = json.loads(log.with_name(log.name.replace("json.zst", "labels.json")).read_text())
        for session in tracestore.load(log):
            label, trace = labels[session.tags["id"]], Trace(session)
            results = ((id, result) for id, rule in RULES.items() for result in rule(trace))
            fired = {
                id for id, result in results if isinstance(result, Fault) and label.get("says", "") in result.message
            }
            runs[bool(label["faults"])] += 1
            flagged.update((name, bool(label["faults"])) for name, ids in GROUPS.items() if ids & fired)
    print(f"{', '.join(log.name for log in logs)}: {runs[True]} faulty runs and {runs[False]} others")
    for name in GROUPS:
        right, wrong = flagged[name, True], flagged[name, False]
        shares = f"precision {right / (right + wrong):.0%}, recall {right / runs[True]:.1%}" if right else ""
        print(f"  {name:<22}{right:>4} faulty{wrong:>4} others  {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+", metavar="NAME", help="a set, or several joined by commas to count as one")
    options = parser.parse_args()
    for names in options.sets:
        report([options.folder / f"{name}.json.zst" for name in names.split(",")])


if __name__ == "__main__":
    main()
