import re
import subprocess
from pathlib import Path
from runpy import run_path

from gate_logs import PROMPT, found, log, settings, sound_log
from harness import ROOT, TRACESTORE, run
from manual import blocks

from tracestore.settings import SECTIONS


def test_the_manual_is_up_to_date():
    manual = run_path(str(ROOT / "docs/make_rules.py"))["manual"]
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == manual(), "run `make rules-doc`"


def test_the_list_follows_the_settings():
    settings('[rules]\nstuck-loop = "off"\n[[custom-rules]]\nid = "mine"\nwhen = "1"\ndescription = "Flags all."')
    listed = {rule["id"]: rule for rule in run("rules", "--json").json}
    assert (listed["stuck-loop"]["severity"], listed["mine"]["summary"]) == ("off", "Flags all.")
    assert re.search(r"^stuck-loop +off ", run("rules").out, re.MULTILINE)


def test_one_rules_page():
    settings("[rules.stuck-loop]\nrepeats = 7")
    out = run("rules", "stuck-loop").out
    assert out.startswith("stuck-loop (error") and "Why it matters" in out and "repeats = 7" in out
    assert "did you mean `stuck-loop`?" in run("rules", "stuck").err


def test_the_settings_in_the_docs_are_valid_and_cover_every_section():
    for block in [*blocks("settings.md", "toml"), *blocks("custom-rules.md", "toml")]:
        if "[project" not in block:
            settings(block)
            ran = run("check", sound_log(), "--baseline", "")
            assert ran.status < 2, ran.err
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [section for section in SECTIONS if f"[{section}" not in page] == []


def test_the_python_rule_in_the_docs_works_by_file_and_by_entry_point(monkeypatch):
    Path("my_rules.py").write_text(blocks("custom-rules.md", "python")[0])
    log("a.jsonl", PROMPT, {"kind": "search", "query": "word " * 20, "results": []})
    assert found("a.jsonl", "--rules", "my_rules.py") == [("long-query", 2)]

    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[tracestore.rules]\nmine = my_rules\n")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    settings('[rules.long-query]\nseverity = "error"\nwords = 19')
    ran = subprocess.run([TRACESTORE, "check", "a.jsonl"], capture_output=True, text=True)
    assert ran.returncode == 1 and "error[long-query]" in ran.stdout
