import pytest
from harness import run, write_lines

from tracestore.ingest import pipeline
from tracestore.ingest.follow import Follower
from tracestore.ingest.report import Options
from tracestore.store import Store


def steps(session, count=1, day=21, **header):
    id = f"{session * 8}-0000-4000-8000-000000000000"
    lines = [{"kind": "session", **header}] * bool(header)
    lines += [{"kind": "prompt", "text": f"{session}{n}", "time": f"2026-12-{day}T09:0{n}:00Z"} for n in range(count)]
    return [{"tracestore": 1, "session": id} | line for line in lines]


def arms(*options):
    return {row["id"][0]: row["tags"].get("arm") for row in run("sessions", "--json", *options).json}


def ingest(arm, *options):
    return run("ingest", "home", "--tag", f"arm={arm}", *options)


@pytest.fixture
def baseline(tmp_path):
    (tmp_path / "home").mkdir(exist_ok=True)
    write_lines("home/all.jsonl", *steps("a"))
    ingest("baseline")


def test_a_second_arm_in_one_growing_file_leaves_the_first_alone(baseline):
    write_lines("home/all.jsonl", *steps("a", 2), *steps("b"))
    assert "Tag arm=thinking: 1 new session; left 1 earlier session as arm=baseline." in ingest("thinking").out
    both = {"a": "baseline", "b": "thinking"}
    assert arms() == both
    write_lines("home/all.jsonl", *steps("a", 2), *steps("b", 2))
    assert ingest("thinking", "--json").json["tags"] == {
        "arm": {"value": "thinking", "new": 0, "changed": 0, "kept": 1}
    }
    assert run("rebuild", "--reread").status == 0 and run("push", "team").status == 0
    assert arms() == arms("--store", "team") == both


def test_arms_may_take_turns(baseline):
    for session, arm in (("b", "thinking"), ("c", "baseline"), ("d", "thinking")):
        write_lines(f"home/{session}.jsonl", *steps(session))
        ingest(arm)
    assert arms() == {"a": "baseline", "b": "thinking", "c": "baseline", "d": "thinking"}
    assert "no new session; changed 2 earlier sessions that had arm=baseline; changed 2" in ingest("old").out
    assert set(arms().values()) == {"old"}


def test_a_copy_or_a_new_subagent_of_an_earlier_session_stays_in_its_arm(baseline):
    write_lines("later.jsonl", *steps("a"), *steps("b"), *steps("c", parent=steps("a")[0]["session"]))
    run("ingest", "later.jsonl", "--tag", "arm=thinking")
    assert arms() == {"a": "baseline", "b": "thinking", "c": "baseline"}


@pytest.mark.parametrize("finished", [1, 2])
def test_an_interrupted_ingest_relabels_nothing(baseline, monkeypatch, finished):
    def rounds(store, files):
        yield from every_round(store, files)[:finished]
        raise KeyboardInterrupt

    every_round = pipeline._rounds
    write_lines("home/b.jsonl", *steps("b"))
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "_rounds", rounds)
        assert ingest("thinking").status
    ingest("thinking")
    assert arms() == {"a": "baseline", "b": "thinking"}


def test_following_never_retags(baseline):
    with Store(following=True) as store:
        follower = Follower(store, ["home"], Options((("arm", "thinking"),)))
        follower.read()
        write_lines("home/all.jsonl", *steps("a"), *steps("b"))
        follower.read()
    assert arms() == {"a": "baseline", "b": "thinking"}


def test_tag_sets_and_removes_by_name_or_filter_and_holds_against_an_ingest(baseline):
    write_lines("home/b.jsonl", *steps("b", day=22), *steps("c", day=22, parent=steps("b")[0]["session"]))
    ingest("baseline")
    assert run("tag", "bbbb", "arm=思考").out == "Changed 2 of 2 sessions: arm=思考.\n"
    assert run("tag", "--until", "2026-12-21", "--remove", "arm").out == "Changed 1 of 1 session: no arm.\n"
    assert "left 1 earlier session without arm" in ingest("other").out
    run("push", "team")
    assert arms() == arms("--store", "team") == {"a": None, "b": "思考", "c": "思考"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("arm=x", "name a session or give a filter"),
        ("aaaa --tag arm=x", "--tag only chooses"),
        ("aaaa --remove arm=baseline", "the name alone"),
        ("aaaa --remove arn", "did you mean"),
        ("aaaa --tag arm=none arm=x", "no session matches"),
        ("aaaa zzzz arm=x", "there is no session"),
    ],
)
def test_tag_refuses_what_is_unclear(baseline, words, message):
    status, _, err = run("tag", *words.split())
    assert status == 2 and message in err and arms() == {"a": "baseline"}


def test_the_servers_own_session_gives_way_to_the_hosts():
    call = {
        "kind": "verify",
        "tool": "verify",
        "input": {"status": "PASS"},
        "output": "Recorded (tsr_0123456789abcdef0123).",
    }
    (opening,), (header, other) = steps("a"), steps("b", blind=["answers", "fetches"])
    head = {"tracestore": 1, "session": other["session"]}
    run("ingest", write_lines("live.jsonl", header, head | call))
    assert [*arms()] == ["b"] and run("check", "--format", "json").json["unchecked"]
    run("ingest", write_lines("host.jsonl", opening, head | call | {"session": opening["session"]}))
    assert [*arms()] == ["a"] and "Checked 1 session" in run("check").out
    assert other["session"] not in run("check", "--format", "json").out


def test_a_word_before_a_uuid_is_no_name():
    (line,) = steps("a")
    run("ingest", write_lines("run.jsonl", line | {"session": "session-" + line["session"]}))
    assert " session-aaaaaaaa " in run("sessions").out
