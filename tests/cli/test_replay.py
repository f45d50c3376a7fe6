"""The commands `replay`, `why`, `tui` and `demo`."""

import os
import pty
import select
import shlex
import subprocess

import pytest
from harness import DEMO, TRACESTORE, run
from scripted import log_of, say

FALSE_PASS, SOUND = DEMO / "false-pass.jsonl", DEMO / "sound-run.jsonl"


def test_replay_prints_the_state(snapshot):
    assert run("replay", SOUND, "--at", 9).out == snapshot


def test_replay_json_has_the_promised_keys():
    state = run("replay", DEMO / "failed-fetch.jsonl", "--at", 3, "--json").json
    promised = [state[key] for key in ("step", "confidence", "verdict", "facts", "uncertainties")]
    assert promised == [3, None, None, [], []]
    assert sorted(source["state"] for source in state["sources"]) == ["failed", "listed"]


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ([], 11),
        (["--break", "think"], 6),
        (["--break", "think", "--at", 6], 9),
        (["--break", "think", "--reverse"], 9),
        (["--break", "think", "--break", "fetch", "--reverse", "--at", 9], 8),
    ],
)
def test_where_replay_stops(options, step):
    assert run("replay", SOUND, *options, "--json").json["step"] == step


def test_a_breakpoint_that_is_never_hit_is_reported():
    ran = run("replay", SOUND, "--break", "finding", "--json")
    assert (ran.json["step"], ran.json["hit"]) == (11, False)
    assert "no breakpoint was hit" in ran.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["replay", SOUND, "--at", 12], "has 11 steps"),
        (["replay", SOUND, "--break", "kind = = 1"], "wrong SQL"),
        (["replay", SOUND, "--reverse"], "needs --break"),
        (["why", SOUND, "--at", 3], "step 3 is not an answer"),
        (["why", SOUND, " "], "no words"),
        (["tui"], "needs a terminal"),
    ],
)
def test_a_wrong_call_is_explained(arguments, said):
    ran = run(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_why_traces_the_answer(snapshot):
    assert run("why", DEMO / "failed-fetch.jsonl").out == snapshot


@pytest.mark.parametrize(
    ("text", "origin", "step"), [("三百億円", "snippet", 3), ("コメントしていない", "page", 4), ("500億円", None, None)]
)
def test_why_traces_any_text(text, origin, step):
    (claim,) = run("why", FALSE_PASS, text, "--json").json
    assert (claim["origin"], claim["step"]) == (origin, step)


@pytest.mark.parametrize("command", ["replay", "why"])
def test_escape_codes_in_a_log_are_not_printed(command):
    text = 'say "\x1b[2Jgone" 12'
    out = run(command, log_of(say("think", text, uncertainties=[text]), say("answer", text))).out
    assert "␛[2J" in out
    assert "\x1b" not in out


def test_demo_reports_and_suggests_commands_that_work(made_up_home):
    ran = run("demo")
    assert ran.status == 0
    assert "scripted" in ran.out
    assert "error[pass-without-primary-source]" in ran.out
    suggested = [shlex.split(line)[1:] for line in ran.out.splitlines() if line.startswith("  tracestore ")]
    assert [run(*words).status for words in suggested if "PATH" not in words] == [0, 0]
    assert not (made_up_home / "store").exists()


def test_tui_lands_on_the_false_pass_and_q_quits():
    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    size = {"COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen([TRACESTORE, "tui", f"{DEMO}#false-pass"], env=os.environ | size, **terminal) as process:
        try:
            os.close(theirs)
            for wanted, keys in ((b"yet it passed", b"q"), (b"\x1b[?1049l", b"")):
                seen = b""
                while wanted not in seen:
                    assert select.select([ours], [], [], 60)[0], seen
                    seen += os.read(ours, 1 << 16)
                os.write(ours, keys)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
