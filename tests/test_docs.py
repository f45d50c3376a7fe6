import re
from importlib.metadata import EntryPoint

import pytest
from harness import ROOT, ingested, write_lines
from manual import PAGES, blocks

from tracestore.sdk import registry


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors_in(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_the_example_adapter_is_short_and_loads_by_entry_point(tmp_path, monkeypatch):
    source = blocks("adapters.md", "python")[0]
    (tmp_path / "acme_adapter.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.installed(), "acme", EntryPoint("acme", "acme_adapter:Acme", "tracestore.adapters"))
    log = write_lines(
        "acme.jsonl",
        {"acme_run": "r1", "id": "1", "type": "call", "tool": "web_search", "args": {"query": "潮位"}},
        {"acme_run": "r1", "id": "2", "type": "result", "call": "1", "body": "https://tide.example/"},
        {"acme_run": "r1", "id": "3", "type": "reply", "text": "High at noon.", "tokens_in": 9, "tokens_out": 4},
    )
    (session,) = ingested(log)
    assert (session.format, session.input_tokens) == ("acme", 9)
    assert [(step.kind, step.outcome) for step in session.steps] == [("search", "ok"), ("answer", None)]
    assert source.count("\n") < 40
