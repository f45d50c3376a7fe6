import re
from importlib.metadata import EntryPoint

import pytest
from harness import ROOT, ingested, run
from manual import PAGES, blocks, commands_shown, is_shown_by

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


def test_each_page_opens_with_a_command_and_its_output():
    others = [page.name for page in PAGES if "```console" not in page.read_text().partition("\n## ")[0]]
    assert set(others) <= {"python.md", "performance.md"}  # A program with its output, and timings that vary.


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_the_example_adapter_is_short_and_loads_by_entry_point(tmp_path, monkeypatch):
    source = blocks("adapters.md", "python")[0]
    (tmp_path / "acme_adapter.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.installed(), "acme", EntryPoint("acme", "acme_adapter:Acme", "tracestore.adapters"))
    monkeypatch.chdir(ROOT)
    (_, log), (command, expected) = commands_shown("adapters.md")
    assert log == (ROOT / "fixtures/manual/acme.jsonl").read_text()
    assert is_shown_by(expected, run(*command.split()[1:]).out)
    (session,) = ingested("fixtures/manual/acme.jsonl")
    assert (session.format, session.input_tokens) == ("acme", 9)
    assert [(step.kind, step.outcome) for step in session.steps] == [("search", "ok"), ("answer", None)]
    assert source.count("\n") < 40
