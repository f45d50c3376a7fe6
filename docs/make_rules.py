"""Writes docs/rules.md from the built-in rules' docstrings."""

from pathlib import Path

from tracestore.cli.reports.rule_pages import paragraphs, summary
from tracestore.rules import builtin
from tracestore.rules.engine import rules_in

_INTRODUCTION = """\
# Rules

<!-- Made from the rules' docstrings by `make rules-doc`. Edit those, not this page. -->

```console
$ tracestore check fixtures/demo/search-loop.jsonl --format concise
...error[stuck-loop] `web_search` was called 5 times with the same arguments and result (e83f51b4, step 5)
Checked 1 session (9 steps): 1 error.
```

`tracestore check` runs these rules with no configuration and no model call. `tracestore rules ID` prints one rule's
page. An `error` fails the check. Where a log lacks what a rule needs, the rule reports "cannot check", and the summary
counts it.

See [settings](settings.md) to change a severity or a threshold, [custom rules](custom-rules.md) to write your own, and
[CI](ci.md) for report formats and baselines.

## What makes an error

An error must be proved by the log's structure: a field, a status, an item's name, the order of calls, or where a URL
stands in the text. The agent's wording never makes an error, because words can be misread. It can only make a finding
milder. Say an answer cites a page whose fetch failed:

- If the answer says plainly "URL could not be opened", there is no finding.
- If words near the URL may be such an admission, the finding is one level below its rule's severity: an error becomes
  a warning, and a warning a note.

| A URL in an answer | Example | At most |
|---|---|---|
| After a source label, in a footnote or in a reference list | `出典: URL`, `[1]: URL` | error |
| Named as the speaker | `according to URL`, `URLによると` | error |
| In brackets or at the end, after a statement of fact | `It opens on 3 May (URL).` | error |
| Anywhere else in prose | `There is more at URL.` | warning |
| A direction, a setting, a placeholder or code | `Go to URL`, `FEED=URL` | nothing |
| Said to have failed | `URL returned 404.` | nothing |

## Which pages count as read

A page is read if it has content, however short. An empty body, a title alone, a page of only scripts and a redirect to
a login are not read. Neither is a bot check, a paywall with no text before it, or a digest that says it could not read
the page. Those last three are known only by their words, so a citation of one is a warning.

Searches and fetches are recognised by their payload as well as by the tool's name. curl, wget, PowerShell, HTTP
clients, file and PDF tools given a URL, and scripts that print a listing all count.

## The rules
"""


def manual() -> str:
    rules = rules_in(builtin)
    table = ["| Rule | Severity | What it finds |", "|---|---|---|"]
    for rule in rules:
        cell = summary(rule).replace("|", r"\|")
        table.append(f"| [{rule.id}](#{rule.id}) | {rule.severity} | {cell} |")
    parts = [_INTRODUCTION.rstrip(), "\n".join(table)]
    for rule in rules:
        stage = f" Stage at fault: {rule.stage}." if rule.stage else ""
        parts += [f"## {rule.id}", f"Severity: {rule.severity}.{stage}", *paragraphs(rule)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("rules.md").write_text(manual(), encoding="utf-8")
