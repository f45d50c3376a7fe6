"""What each release wrote, and a program written against it. Never regenerate these: users have ones like them."""

import json
import runpy
import shutil

import pytest
from harness import FIXTURES, run
from json_keys import key_paths


@pytest.fixture(params=sorted((FIXTURES / "released").iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("level", ["kinds", "actions", "full"])
def test_its_snapshots_still_match(release, level):
    ran = run("snapshot", "logs", "--dir", f"snapshots/{level}", "--json")
    assert (ran.status, len(ran.json)) == (0, len(list((release / "snapshots" / level).iterdir())))


def test_its_baseline_still_accepts_the_same_findings(release):
    ran = run("check", "logs", "--baseline", "baseline.json", "--json")
    accepted = json.loads((release / "baseline.json").read_text())["accepted"]
    assert (ran.status, ran.json["stale"]) == (0, [])
    assert {found["fingerprint"] for found in ran.json["baselined"]} == {entry["fingerprint"] for entry in accepted}


def test_no_json_key_is_gone(release):
    keys = json.loads((release / "json-keys.json").read_text())
    gone = {line: set(keys[line].split()) - key_paths(run(*line.split(), "--json").json) for line in keys}
    assert {line: paths for line, paths in gone.items() if paths} == {}


def test_its_program_still_works(release, capsys):
    runpy.run_path("program.py", run_name="__main__")
    assert capsys.readouterr().out == "worked\n"
    assert run("check", "logs", "--rules", "program.py", "--select", "searched-late", "--json").json["findings"]
