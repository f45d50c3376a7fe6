import csv
import shlex
from html.parser import HTMLParser
from pathlib import Path

import pytest
from harness import FIXTURES, run, write_lines

EXPERIMENT = FIXTURES / "experiment"
KEY = "sk-ant-api03-" + "Zq7Lm2Xw9Rt4" * 6


def session(id, *steps, prompt=None, **tags):
    head = {"tracestore": 1, "kind": "session", "tags": tags, "parent": tags.pop("parent", None)}
    lines = [head, {"kind": "prompt", "text": prompt or f"about {id}"}, *steps]
    return [{"session": id, **line} for line in lines]


def log(path, *sessions):
    return write_lines(path, *(line for lines in sessions for line in lines))


def answer(tokens=None, text="done", **more):
    return {"kind": "answer", "text": text, **({"usage": {"input_tokens": tokens}} if tokens else {}), **more}


def publish(item, tokens=None, body="text"):
    return {"tool": "publish", "item": item, "body": body, **({"usage": {"input_tokens": tokens}} if tokens else {})}


def scored(path, scores, tokens=None):
    return log(path, *(session(f"s{at}", answer(tokens), task=at, ok=score) for at, score in enumerate(scores)))


def compared(*options):
    ran = run("compare", "a.jsonl", "b.jsonl", *options, "--json")
    assert ran.status == 0, ran.err
    return ran.json


def means(result, name):
    return result["metrics"][name]["a"], result["metrics"][name]["b"]


def test_the_experiment(snapshot, monkeypatch):
    monkeypatch.chdir(EXPERIMENT)
    assert run("compare", "plain.jsonl", "think.jsonl", "--by", "item", "--scores", "scores.csv").out == snapshot


def test_the_contract():
    scored("a.jsonl", [1] * 12 + [0] * 4 + [1] * 4)
    scored("b.jsonl", [False] * 12 + ["1"] * 4 + [1.0] * 4)
    result = compared("--pair-by", "task", "--score", "ok")
    ok = result["metrics"]["ok"]
    assert (result["pairs"], ok["a"], ok["b"], ok["diff"], round(ok["p"], 3)) == (20, 0.8, 0.4, -0.4, 0.077)
    assert ok["ci"][0] < -0.4 < 0 < ok["ci"][1]
    assert result["conclusion"].endswith("ok: no detectable change")
    assert result["not_compared"]["tokens"] == {"a": None, "b": None, "reason": "not logged in either arm"}


def test_trials_are_averaged_first_and_gaps_are_reported():
    trials = [session(f"t{at}", task=1, ok=ok) for at, ok in enumerate([1, 1, 0, 0])]
    log("a.jsonl", *trials, session("u", task=2, ok=1), session("v", task=3, ok=1), session("w", task=4), session("x"))
    log("b.jsonl", session("t", task="1", ok=1), session("u", task=2.0, ok=1), session("v", task=3))
    result = compared("--pair-by", "task", "--score", "ok")
    assert (result["pairs"], means(result, "ok"), result["metrics"]["ok"]["test"]) == (3, (0.75, 1), "bootstrap")
    assert result["metrics"]["ok"]["missing"] == {"a": [], "b": ["3"]}
    assert result["a"]["unpaired"] == ["4", "about x"]


def test_sessions_pair_by_first_prompt_whenever_it_was_sent():
    log("a.jsonl", session("p", prompt="[Mon 2026-09-14 09:00 JST] 料金を 調べて"), session("q", prompt="other"))
    log("b.jsonl", session("r", prompt="[Tue 2026-09-15 10:30 JST] 料金を　調べて"))
    assert compared()["pairs"] == 1


def test_a_subagent_counts_for_its_parent_and_for_the_item_that_started_it():
    delegate = {"kind": "delegate", "item": "n2", "child": "helper"}
    helper = session("helper", {"kind": "search", "query": "q"}, answer(700), parent="desk")
    log("a.jsonl", session("desk", publish("n1", 100), publish("n2", 100), answer(9)))
    log("b.jsonl", session("desk", publish("n1", 100), delegate, publish("n2", 100), answer(9)), helper)
    assert means(compared(), "tokens") == (209, 909)
    result = compared("--by", "item")
    assert (means(result, "tokens"), means(result, "searches")) == ((100, 450), (0, 0.5))
    assert any("no one item: 2 steps, 9 tokens" in note for note in result["notes"])


def test_items_that_only_subagents_name_are_items():
    calls = [{"kind": "delegate", "child": name} for name in ("x", "y")]
    helpers = [session(name, publish(item), parent="desk") for name, item in (("x", "n1"), ("y", "n2"))]
    log("a.jsonl", session("desk", *calls), *helpers)
    log("b.jsonl", session("desk", publish("n1"), publish("n2")))
    assert compared("--by", "item")["pairs"] == 2


def test_inherited_steps_and_waiting_for_the_user_do_not_count():
    copied = {"kind": "search", "query": "q", "inherited": True, "usage": {"input_tokens": 5000}}
    turns = [
        {"kind": "prompt", "text": "one", "time": "2026-09-14T09:00:00Z"},
        answer(10, time="2026-09-14T09:00:04Z"),
        {"kind": "prompt", "text": "two", "time": "2026-09-14T17:00:00Z"},
        answer(10, time="2026-09-14T17:00:06Z"),
    ]
    log("a.jsonl", session("s", *turns))
    log("b.jsonl", session("s", copied, *turns))
    result = compared()
    assert [means(result, name) for name in ("tokens", "searches", "time")] == [(20, 20), (0, 0), (10, 10)]


def test_a_total_is_not_divided_among_items():
    total = {"kind": "usage", "total": True, "usage": {"input_tokens": 900}}
    log("a.jsonl", session("s", publish("n1"), publish("n2"), total))
    log("b.jsonl", session("s", publish("n1", 5), publish("n2", 5)))
    assert compared("--by", "item")["not_compared"]["tokens"] == {"a": None, "b": 5, "reason": "not logged in a"}


def test_turns_that_name_no_item_pair_by_their_prompt_and_their_diff_command_works():
    again = {"kind": "prompt", "text": "next"}
    log("a.jsonl", session("s", answer(), again, answer(), again, answer(), prompt="first"))
    log("b.jsonl", session("s", publish("n1"), again, publish("n2"), again, publish("n3"), prompt="first"))
    Path("s.csv").write_text("item,arm,score\nn3,a,0\nn3,b,1\n")
    result = compared("--by", "item", "--scores", "s.csv")
    command = shlex.split(result["flipped"][0]["command"])
    assert (result["pairs"], command[-4:]) == (3, ["--item", "turn 3", "--item", "n3"])
    assert run(*command[1:]).status == 1


def test_an_arm_with_no_verify_tool_has_no_verify_findings():
    false_pass = {"kind": "verify", "status": "PASS", "primary_source_found": False}
    name = "findings.pass-without-primary-source"
    log("a.jsonl", session("s", answer()))
    log("b.jsonl", session("s", false_pass, answer()))
    assert compared()["not_compared"][name] == {"a": None, "b": 1, "reason": "a has no verify calls to check"}
    log("a.jsonl", session("s", false_pass | {"primary_source_found": True}, answer()))
    assert means(compared(), name) == (0, 1)
    log("a.jsonl", session("s", false_pass | {"primary_source_found": None}, answer()))
    assert compared()["not_compared"][name]["reason"] == "cannot be checked in a"


def test_an_arm_with_no_thinking_tool_can_still_be_free_of_loops():
    search = {"kind": "search", "query": "q", "output": "nothing"}
    log("a.jsonl", session("s", search, answer()))
    log("b.jsonl", session("s", *(search | {"id": str(at)} for at in range(3)), answer()))
    assert means(compared(), "findings.stuck-loop") == (0, 1)


def test_records_per_item_give_the_figures_that_they_have():
    for path, tokens in (("a.jsonl", 1000), ("b.jsonl", 1400)):
        record = {"deep_think_used": tokens > 1000, "verify": "PASS", "tokens": tokens, "score": 1}
        write_lines(path, *({"id": f"news-{at}", **record} for at in range(10)))
    result = compared()
    assert result["conclusion"] == "tokens +40%; score: no detectable change"
    assert {"searches", "fetches", "steps"} <= result["not_compared"].keys()


def test_tags_in_the_store_and_their_diff_commands():
    for arm, scores in (("old", [1, 0]), ("new", [1, 1])):
        run("ingest", scored(f"{arm}.jsonl", scores), "--tag", f"arm={arm}", "--store", "my store")
    result = run("compare", "arm=old", "arm=new", "--score", "ok", "--json", "--store", "my store").json
    (flip,) = result["flipped"]
    assert (result["pairs"], run(*shlex.split(flip["command"])[1:]).status) == (2, 0)
    assert "did you mean `arm=new`" in run("compare", "arm=old", "arm=neww", "--store", "my store").err


def test_a_diff_command_survives_awkward_names():
    log("-it's a.jsonl", session("x $(y) #1", answer(), prompt="p", ok=1), session("z", ok=1))
    log("b b.jsonl", session("x", publish("n"), prompt="p", ok=0), session("z", ok=1))
    (flip,) = run("compare", "--score", "ok", "--json", "--", "-it's a.jsonl", "b b.jsonl").json["flipped"]
    assert run(*shlex.split(flip["command"])[1:]).status == 1


def test_the_template_is_safe_in_a_spreadsheet_and_comes_back_with_scores_and_misses():
    rejected = {"kind": "verify", "item": "3-1", "status": "REJECT"}
    log("a.jsonl", session("s", publish("=n", body=f"=1+1 日本語\n{KEY}"), publish("007")))
    log("b.jsonl", session("s", publish("=n"), publish("007"), rejected))
    assert run("compare", "a.jsonl", "b.jsonl", "--by", "item", "--score-template", "s.csv").status == 0
    data = Path("s.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf") and KEY.encode() not in data
    header, *rows = csv.reader(data.decode("utf-8-sig").splitlines(keepends=True))
    assert header == ["item", "arm", "article", "decision", "score", "duplicates", "misses"]
    assert [(row[0], row[1], row[3]) for row in rows[::2]] == [
        ("'3-1", "a", "(not handled)"),
        ("'007", "a", "adopt"),
        ("'=n", "a", "adopt"),
    ]
    assert (rows[1][3], rows[4][2][:9]) == ("reject", "'=1+1 日本語")
    for row in rows[1:]:
        row[4] = "○" if row[1] == "b" else "×"
    with open("s.csv", "w", encoding="cp932", errors="replace", newline="") as file:
        csv.writer(file).writerows([header, *rows, ["unseen", "a"]])
    result = compared("--by", "item", "--scores", "s.csv")
    assert (means(result, "score"), means(result, "misses")) == ((0, 1), (0.5, 0.25))
    assert (result["a"]["missed"], result["metrics"]["score"]["missing"]["a"]) == (["3-1", "unseen"],) * 2
    swapped = run("compare", "b.jsonl", "a.jsonl", "--by", "item", "--scores", "s.csv", "--json").json
    assert means(swapped, "score") == (1, 0)
    assert "may hold scores" in run("compare", "a.jsonl", "b.jsonl", "--score-template", "s.csv").err


@pytest.mark.parametrize(
    ("condition", "status", "said"),
    [
        ("score.fell", 1, "Failed: score.fell"),
        ("ok.rose or findings.rose or stuck_loop.rose or unpaired > 0", 0, ""),
        ("tokens.percent > 39 and pairs = 8", 1, "tokens +40%"),
        ("tokens.percent > 40", 0, ""),
        ("cost.rose", 2, "not logged in either arm"),
        ("pass_without_primary_source.rose", 2, "cannot be decided"),
        ("tokns.rose", 2, "did you mean `tokens`"),
        ('"tokens" > 1', 2, "no such column"),
        ("tokens > 20%", 2, "tokens.percent > 20"),
        ("tokens.diff", 2, "not true or false"),
    ],
)
def test_fail_if(condition, status, said):
    scored("a.jsonl", [1] * 8, tokens=100)
    scored("b.jsonl", [0] * 8, tokens=140)
    ran = run("compare", "a.jsonl", "b.jsonl", "--score", "ok", "--fail-if", condition)
    assert ran.status == status and said in ran.out + ran.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--score", "okk"], "did you mean `ok`"),
        (["--score", "word"], "`fine`, which is no score"),
        (["--pair-by", "tsk"], "did you mean `task`"),
        (["--pair-by", "task"], "nothing pairs by task"),
        (["--by", "item", "--score", "ok"], "a tag of whole sessions"),
        (["--by", "item", "--scores", "other-arms.csv"], "no row is for the arm `a`"),
        (["--scores", "s.csv"], "give the same --by"),
        (["--json", "--out", "a.jsonl"], "one of the inputs"),
        (["--scores", "none.csv"], "No such file"),
    ],
)
def test_mistakes_are_explained(options, said):
    for task, path in enumerate(("a.jsonl", "b.jsonl")):
        log(path, session("s", publish("n1"), publish("n2"), task=task, ok=1, word="fine"))
    Path("s.csv").write_text("item,arm,score\nn1,a,1\nn1,b,1\n")
    Path("other-arms.csv").write_text("item,arm,score\nn1,x,1\nn1,y,1\n")
    ran = run("compare", "a.jsonl", "b.jsonl", *options)
    assert ran.status == 2 and said in ran.err


def test_log_text_stays_text_in_every_report():
    text = "<img src=x>```\x1b[2J"
    for path, ok in (("a.jsonl", 0), ("b.jsonl", 1)):
        log(path, session(text, answer(text=f"{text} {KEY}"), prompt=f"{text} {KEY}", ok=ok))
    reports = {
        format: run("compare", "a.jsonl", "b.jsonl", "--score", "ok", "--format", format).out
        for format in ("table", "markdown", "json", "html")
    }
    assert not [report for report in reports.values() if "\x1b" in report or KEY in report or "src=x" not in report]
    assert "<img" not in "".join(reports["markdown"].split("````")[::2])
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(reports["html"])
    assert "svg" in tags and tags.isdisjoint({"img", "script", "link", "src", "href"})
