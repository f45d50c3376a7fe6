from pathlib import Path
from unicodedata import normalize

import pytest
from harness import DEMO, run
from scripted_runs import ANSWER, PROMPT, chat, delegating, fetch, native, search, tool

STORED = Path("trace-snapshots/run.trace")


def test_the_demo_runs_match_their_committed_snapshots():
    ran = run("snapshot", *sorted(DEMO.glob("*.jsonl")), "--dir", Path(__file__).with_name("trace-snapshots"), "--json")
    assert [report["status"] for report in ran.json] == ["same"] * 5


def test_missing_then_written_then_different_then_updated():
    native("run.jsonl", PROMPT, search("tram"), ANSWER)
    assert (run("snapshot", "run.jsonl").status, STORED.exists()) == (1, False)
    assert run("snapshot", "run.jsonl", "--update").status == 0
    assert (
        STORED.read_text() == "tracestore snapshot 1\nlevel: actions\n\n- prompt\n- search\n  query: tram\n- answer\n"
    )
    native("run.jsonl", PROMPT, search("bus"), ANSWER)
    ran = run("snapshot", "run.jsonl")
    assert ran.status == 1
    assert 'query: "tram" → "bus"' in ran.out
    assert run("snapshot", "run.jsonl", "--update").out.startswith("updated")
    assert run("snapshot", "run.jsonl").status == 0


def test_the_file_depends_on_neither_path_nor_parallel_order():
    Path("elsewhere").mkdir()
    run("snapshot", delegating("one.jsonl", fetch("a")), delegating("elsewhere/two.jsonl", fetch("a")), "--update")
    run("snapshot", chat("three.json", "ab"), chat("four.json", "ba"), "--update")
    one, two, three, four = (STORED.with_stem(name).read_text() for name in ("one", "two", "three", "four"))
    assert one == two
    assert "\n  - fetch\n    url: " in one
    assert three == four
    assert "\n& fetch" in three


def test_a_folder_is_one_snapshot_whatever_the_order_of_its_sessions():
    native("run/1.jsonl", fetch("a")), native("run/2.jsonl", fetch("b"))
    run("snapshot", "run/", "--update")
    native("run/1.jsonl", fetch("b")), native("run/2.jsonl", fetch("a"))
    assert run("snapshot", "run").status == 0
    Path("run/2.jsonl").unlink()
    assert run("snapshot", "run").status == 1


def test_secrets_are_masked_and_long_values_still_count_to_their_end():
    def recording(key, end):
        return native(
            "run.jsonl", tool("post", f"sent with {key}", auth={"api_key": "x1"}, body=key + " 本文" * 200 + end)
        )

    run("snapshot", recording("ghp_" + "Ab3dE6gH" * 4, "a"), "--update", "--level", "full")
    text = STORED.read_text()
    assert "Ab3d" not in text and "x1" not in text and len(text) < 400
    assert run("snapshot", recording("ghp_" + "Zy9xW8vU" * 4, "a")).status == 0
    assert run("snapshot", recording("ghp_" + "Ab3dE6gH" * 4, "b")).status == 1


def test_options_are_remembered_and_new_ignores_need_no_update():
    run("snapshot", native("run.jsonl", search("tram", count=1, lang="ja")), "--update", "--ignore", "count")
    assert run("snapshot", native("run.jsonl", search("tram", count=2, lang="ja"))).status == 0
    assert "is of level actions, not kinds" in run("snapshot", "run.jsonl", "--level", "kinds").out
    Path("tracestore.toml").write_text('[diff]\nignore = ["lang"]')
    assert run("snapshot", native("run.jsonl", search("tram", lang="en"))).status == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_snapshot_saved_by_another_editor_is_read(encoding):
    run("snapshot", native("run.jsonl", search("バス")), "--update")
    STORED.write_text("# Checked.\n" + normalize("NFD", STORED.read_text()), encoding, newline="\r\n")
    assert run("snapshot", "run.jsonl").status == 0


def test_an_update_replaces_a_damaged_snapshot_but_no_other_file():
    run("snapshot", native("run.jsonl", PROMPT), "--update")
    STORED.write_text(STORED.read_text() + "=======\n")
    assert "run.trace:5: " in run("snapshot", "run.jsonl").err
    assert run("snapshot", "run.jsonl", "--update").status == 0
    STORED.write_text("my notes")
    assert (run("snapshot", "run.jsonl", "--update").status, STORED.read_text()) == (2, "my notes")


def test_an_unreadable_log_exits_2_and_the_others_are_still_held():
    ran = run("snapshot", "nowhere.jsonl", native("run.jsonl", PROMPT), "--update", "--json")
    assert (ran.status, [report["status"] for report in ran.json]) == (2, ["error", "written"])
    assert "would share the snapshot" in run("snapshot", "run.jsonl", native("b/run.jsonl", PROMPT)).err
