import json
import os
import shutil
from pathlib import Path

import pytest
from gate_logs import FALSE_PASS, FETCH, PROMPT, faulty_log, log, settings, sound_log
from harness import run

from tracestore.gate.baseline import fingerprint
from tracestore.model import Finding


def check(*arguments):
    return run("check", "--baseline", "b.json", "--json", *arguments)


def accept(*arguments):
    return check("--update-baseline", *arguments)


def entries():
    return [entry["path"] for entry in json.loads(Path("b.json").read_text())["accepted"]]


def test_the_recipe_of_a_fingerprint_never_changes():
    finding = Finding("stuck-loop", "error", "news-01@0a1b2c3d", 4, "any", key="k", subject="s")
    assert fingerprint(finding) == "4a6306f57c8a4e8be513"


def test_only_new_findings_fail():
    assert accept(faulty_log()).status == check("faulty.jsonl").status == 0
    log("faulty.jsonl", PROMPT, FETCH, FALSE_PASS, FALSE_PASS | {"item": "buses"})
    ran = check("faulty.jsonl")
    assert ran.status == 1
    assert [[finding["step"] for finding in ran.json[name]] for name in ("findings", "baselined")] == [[4], [3]]


def test_fingerprints_survive_a_move_renumbering_and_a_store():
    accept(faulty_log())
    os.remove("faulty.jsonl")
    log("elsewhere/renamed.jsonl", {"kind": "context", "text": "Be brief."}, PROMPT, FETCH, FALSE_PASS)
    run("ingest", "elsewhere")
    for ran in (check("elsewhere"), check()):
        assert (ran.status, ran.json["baselined"][0]["step"], ran.json["stale"]) == (0, 4, [])


def test_an_entry_accepts_one_finding_and_prefers_its_own_file():
    accept(faulty_log("b/run.jsonl"))
    (new,) = check(faulty_log("a/run.jsonl"), "b").json["findings"]
    assert new["source"]["path"].endswith("a/run.jsonl")


@pytest.mark.parametrize("mend", [lambda: sound_log("logs/a.jsonl", "tram"), lambda: os.remove("logs/a.jsonl")])
def test_stale_entries_are_reported_and_then_dropped(mend):
    faulty_log("logs/a.jsonl"), sound_log("logs/b.jsonl")
    accept("logs")
    mend()
    ran = run("check", "logs", "--baseline", "b.json")
    assert ran.status == 0 and "logs/a.jsonl: stale[pass-without-primary-source]" in ran.out
    accept("logs")
    assert entries() == []


def test_a_partial_run_keeps_the_other_entries():
    accept(faulty_log("a.jsonl", "one"), faulty_log("b.jsonl", "two"))
    before = Path("b.json").read_bytes()
    for part in (["a.jsonl"], ["a.jsonl", "b.jsonl", "--select", "stuck-loop"]):
        assert check(*part).json["stale"] == []
        accept(*part)
        assert Path("b.json").read_bytes() == before


def test_an_incomplete_run_changes_nothing():
    accept(faulty_log())
    Path("faulty.jsonl").write_bytes(b"\0junk")
    ran = accept("faulty.jsonl", sound_log())
    assert (ran.status, ran.json["stale"], entries()) == (2, [], ["faulty.jsonl"])


def test_the_setting_is_relative_to_its_file_and_the_project_can_move(monkeypatch, tmp_path):
    faulty_log("project/logs/a.jsonl")
    monkeypatch.chdir("project")
    settings('[check]\nbaseline = "b.json"')
    monkeypatch.chdir("logs")
    run("check", ".", "--update-baseline")
    shutil.move(tmp_path / "project", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    assert (run("check", ".").status, entries()) == (0, ["logs/a.jsonl"])
    assert run("check", ".", "--baseline", "").status == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_is_read(encoding):
    accept(faulty_log())
    Path("b.json").write_text(Path("b.json").read_text(), encoding=encoding, newline="\r\n")
    assert check("faulty.jsonl").status == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{\n<<<<<<< HEAD", "b.json:2: not a baseline"),
        ("[1]", "not a baseline"),
        ('{"tracestore-baseline": 2}', "newer"),
    ],
)
def test_another_file_is_never_overwritten(text, said):
    Path("b.json").write_text(text)
    ran = accept(faulty_log())
    assert (ran.status, Path("b.json").read_text()) == (2, text) and said in ran.err


def test_a_missing_baseline_is_an_error():
    ran = check(sound_log())
    assert ran.status == 2 and "--update-baseline" in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_a_baseline_may_be_saved_again_in_another_encoding(encoding):
    shutil.copy(faulty_log(), "図書館の移転.jsonl")
    accept("図書館の移転.jsonl")
    Path("b.json").write_bytes(Path("b.json").read_text().encode(encoding))
    assert check("図書館の移転.jsonl").json["findings"] == []
