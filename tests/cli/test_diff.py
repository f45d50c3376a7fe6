from pathlib import Path

import pytest
from harness import DEMO, run
from scripted_runs import ANSWER, PROMPT, chat, delegating, fetch, native, search, tool


def diff(a, b, *options):
    ran = run("diff", native("a.jsonl", *a), native("b.jsonl", *b), "--json", *options)
    assert ran.status == (not ran.json["same"])
    return ran.json


def test_the_report(snapshot):
    verify = {"kind": "verify", "input": {"status": "PASS", "primary_source_found": True}}
    start = [PROMPT, search("tram"), fetch("a"), fetch("b"), search("路面電車 開業")]
    usage = {"usage": {"input_tokens": 1000, "output_tokens": 50}, "time": "2026-05-01T00:00:09Z"}
    native("a.jsonl", *start, fetch("notice"), verify, tool("publish", title="Tram"), ANSWER | usage)
    unsound = verify | {"input": {"status": "PASS", "primary_source_found": False}}
    native("b.jsonl", *start, search("tram date"), unsound, tool("publish", title="Tram"), ANSWER | {"text": "Soon."})
    Path("tracestore.toml").write_text('[rules]\nunresolved-conflict = "off"')
    ran = run("diff", "a.jsonl", "b.jsonl")
    assert ran.status == 1
    assert ran.out.partition("\nfinding")[0] == snapshot
    assert run("diff", "a.jsonl", "b.jsonl", "--json").json["findings"]["pass-without-primary-source"] == {
        "a": 0,
        "b": 1,
    }


def test_an_extra_step_is_where_the_runs_part():
    found = diff([PROMPT, fetch("z"), ANSWER], [PROMPT, fetch("z"), fetch("gone", outcome="error"), ANSWER])
    assert found["first_divergence"] == {"a": 3, "b": 3}
    assert [(row["change"], row["a"], row["b"]["step"]) for row in found["steps"]] == [("inserted", None, 3)]
    assert diff([PROMPT], [PROMPT, fetch("z")])["first_divergence"] == {"a": None, "b": 2}


@pytest.mark.parametrize(
    ("other", "same_at"),
    [
        ([search("tram"), ANSWER | {"text": "Never."}], ["kinds", "actions"]),
        ([search("tram") | {"output": "Nothing."}, ANSWER], ["kinds", "actions"]),
        ([{"kind": "reasoning", "text": "Hm."}, search("tram"), ANSWER], ["kinds", "actions"]),
        ([search("tram", count=3), ANSWER], ["kinds"]),
        ([fetch("tram"), ANSWER], []),
    ],
)
def test_levels(other, same_at):
    levels = ("kinds", "actions", "full")
    assert [level for level in levels if diff([search("tram"), ANSWER], other, "--level", level)["same"]] == same_at


def test_ids_times_and_temporary_paths_are_no_difference_at_any_level():
    def recording(n):
        saved = tool("save", {"tookMs": n, "log": f"done in {n}ms"}, path=f"/tmp/run{n}/a.md", request_id=n)
        return [saved | {"id": f"call{n}", "time": f"2026-05-0{n}T00:00:00Z"}]

    assert diff(recording(1), recording(2), "--level", "full")["first_divergence"] is None


def test_formats_and_parallel_order_are_no_difference_but_sequence_is():
    plain = native("plain.jsonl", PROMPT, fetch("b"), fetch("a"), fetch("c"), ANSWER)
    assert run("diff", chat("ab.json", "ab", "c"), chat("ba.json", "ba", "c")).status == 0
    assert run("diff", "ab.json", plain).status == 0
    assert run("diff", chat("a-b.json", "a", "b", "c"), plain).status == 1
    assert run("diff", "ab.json", chat("ac.json", "ac", "b")).status == 1


def test_calls_that_overlap_in_time_are_parallel():
    def timed(pages, ended):
        return [fetch(page, time=1e9 + at, ended=1e9 + at + ended) for at, page in enumerate(pages)]

    assert diff(timed("ab", 5), timed("ba", 5))["same"]
    assert not diff(timed("ab", 1), timed("ba", 1))["same"]


def test_hosts_names_for_one_action_are_no_difference():
    a = [tool("mcp__notes__saveNote", text="x"), tool("Bash", command="ls"), fetch("a", outcome="error")]
    b = [tool("notes__save_note", text="x"), tool("exec_command", cmd="ls"), fetch("a", details={"status": 404})]
    assert diff(a, b)["same"]
    assert not diff(a, [tool("delete_note", text="x"), *a[1:]])["same"]


def test_a_subagents_steps_count():
    ran = run("diff", delegating("a.jsonl", fetch("a"), fetch("b")), delegating("b.jsonl", fetch("a"), fetch("c")))
    assert ran.status == 1
    assert "~ 2.2 2.2    fetch" in ran.out
    assert run("diff", "a.jsonl", delegating("c.jsonl", fetch("a"), fetch("b"))).status == 0


def test_what_one_log_cannot_show_is_left_out_and_named():
    capture = [{"kind": "session", "blind": ["prompts", "answers"]}, fetch("a")]
    found = diff([PROMPT, fetch("a"), ANSWER], capture)
    assert (found["same"], found["not_compared"]) == (True, ["answers", "prompts"])


def test_ignored_fields_come_from_the_flag_and_the_settings():
    a, b = ([search("tram", count=n), tool("save", count=n, rows=[{"seen": n}])] for n in (1, 2))
    assert [list(row["fields"]) for row in diff(a, b, "--ignore", "search.count")["steps"]] == [
        ["count", "rows.1.seen"]
    ]
    Path("tracestore.toml").write_text('[diff]\nignore = ["count"]')
    assert diff(a, b, "--ignore", "rows.seen")["same"]
    Path("tracestore.toml").write_text("[diff]\nignored = []")
    assert "did you mean `ignore`" in run("diff", "a.jsonl", "b.jsonl").err


def test_one_item_of_many():
    a = [fetch("a", item="tram"), fetch("b", item="ferry")]
    b = [fetch("c", item="ferry"), fetch("a", item="tram")]
    assert diff(a, b, "--item", "tram")["same"]
    assert diff(a, b, "--item", "ferry")["first_divergence"] == {"a": 2, "b": 1}
    assert not diff(a, b, "--item", "tram", "--item", "ferry")["same"]
    assert "has no item `bus`" in run("diff", "a.jsonl", "b.jsonl", "--item", "bus").err


def test_two_recordings_that_share_their_ids_are_read_apart():
    original = DEMO / "false-pass.jsonl"
    Path("edited.jsonl").write_text(original.read_text().replace("articles/4821", "articles/1"))
    assert run("diff", original, "edited.jsonl", "--json").json["first_divergence"] == {"a": 4, "b": 4}
    run("ingest", DEMO)
    assert run("diff", "false-pass", original, "--level", "full").status == 0


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_secrets_and_escape_codes_stay_out_of_the_report(form):
    key = "sk-" + "Ab3dE6gH" * 4
    native("b.jsonl", tool("login", password="hunter2-b", note=f"\x1b[2J {key}"))
    out = run("diff", native("a.jsonl", tool("login", password="hunter2-a")), "b.jsonl", *form).out
    assert "sk-********" in out
    assert not any(text in out for text in (key, "hunter2", "\x1b"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.jsonl"], "no session or file"),
        ([DEMO], "holds 5 sessions"),
        (["a.jsonl", "--tui"], "needs a terminal"),
    ],
)
def test_wrong_calls_exit_2(arguments, message):
    ran = run("diff", native("a.jsonl", PROMPT), *arguments)
    assert ran.status == 2
    assert message in ran.err
