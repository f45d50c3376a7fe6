import asyncio
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import run as tracestore_command

from tracestore import Recorder, TracestoreError, check


def test_a_run_is_understood_as_a_log_would_be():
    with Recorder("tram", tags={"arm": "b"}) as run:
        run.prompt("路面電車の開業日は？")
        run.plan("開業日を確かめる", ["検索", "取得", "検証"])
        run.search(
            "路面電車 開業", iter(["https://city.example/tram", {"url": "https://news.example/1", "title": "開業"}])
        )
        run.fetch("https://city.example/tram", "Gone", status=404)
        run.fetch("https://news.example/1", "5月3日に開業", status=200)
        run.think("報道のみ", uncertainties=["日付"], confidence=0.4)
        run.verify("PASS", primary_source_found=False, item="tram")
        run.call("publish", {"text": "5月3日"}, {"id": 7})
        run.answer("5月3日です")
        run.usage(900, 40, cost=0.01)
    run.tag(score=1)

    session = run.session()
    _, plan, search, gone, read, think, verify, *_ = (step.facts for step in session.steps)
    kinds = " ".join(step.kind for step in session.steps)
    assert kinds == "prompt plan search fetch fetch think verify tool answer"
    assert (session.name, session.status, session.tags) == ("tram", "finished", {"arm": "b", "score": 1})
    assert (session.input_tokens, session.output_tokens, session.cost) == (900, 40, 0.01)
    assert (plan.plan[2], search.hits[1].title, gone.pages[0].read, read.pages[0].read) == ("検証", "開業", False, True)
    assert (think.confidence, think.conflicts, verify.date_verified, verify.item) == (0.4, None, None, "tram")
    assert ("pass-without-primary-source", 7) in [(finding.rule, finding.step) for finding in check(session)]


def test_no_results_given_is_not_an_empty_listing():
    with Recorder() as run:
        run.search("unknown")
        run.search("empty", [])
    assert [step.facts.hits for step in run.session().steps] == [None, ()]


def test_a_decorated_call_is_pending_while_it_runs():
    with Recorder() as run:

        @run.tool(name="web_fetch")
        def get(url, **options):
            """Gets a page."""
            return run.session().steps[0].outcome

        assert get("https://a.example/", depth=2) == "pending"
    (step,) = run.session().steps
    assert (step.kind, step.outcome, step.input) == ("fetch", "ok", {"url": "https://a.example/", "depth": 2})
    assert get.__doc__ == "Gets a page."


def test_async_tools_fail_and_are_cancelled_in_call_order():
    async def agent(run):
        @run.tool
        async def wait(seconds):
            await asyncio.sleep(seconds)
            return 1 / seconds

        slow = asyncio.create_task(wait(60))
        results = await asyncio.gather(wait(0.01), wait(0), return_exceptions=True)
        slow.cancel()
        await asyncio.wait([slow])
        return results

    with Recorder() as run:
        good, bad = asyncio.run(agent(run))
    assert (good, type(bad)) == (100, ZeroDivisionError)
    assert [step.outcome for step in run.session().steps] == ["cancelled", "ok", "error"]


def test_values_that_json_cannot_hold_never_fail_the_tool():
    loop = []
    loop.append(loop)
    odd = {"half": "\ud83d", "big": 10**30, "nan": float("nan"), "loop": loop, "raw": b"\xff", 1: object()}
    with Recorder() as run:
        assert run.tool(lambda value: value, name="echo")(odd) is odd
    given = run.session().steps[0].input["value"]
    assert (given["half"], given["big"], given["1"]) == ("\ufffd", str(10**30), "<object object>")


def test_a_call_with_wrong_arguments_is_recorded_and_raises_as_usual():
    with Recorder() as run, pytest.raises(TypeError, match="qeury"):
        run.tool(lambda query: [], name="web_search")(qeury="tram")
    assert [(step.outcome, step.input) for step in run.session().steps] == [("error", {"qeury": "tram"})]


def test_a_generator_is_refused():
    with Recorder() as run, pytest.raises(TracestoreError, match="generator"):
        run.tool(lambda: (yield))


def test_a_wrong_token_count_is_a_warning():
    with Recorder() as run, pytest.warns(UserWarning, match="input_tokens"):
        run.usage(-5, 3)
    assert (run.session().input_tokens, run.session().output_tokens) == (None, 3)


@pytest.mark.parametrize(
    ("error", "status", "steps"),
    [
        (KeyError("x"), "interrupted", ["KeyError: 'x'"]),
        (KeyboardInterrupt(), "interrupted", ["KeyboardInterrupt"]),
        (SystemExit(0), "finished", []),
    ],
)
def test_an_exception_is_recorded_and_passed_on(error, status, steps):
    with pytest.raises(type(error)), Recorder() as run:
        raise error
    assert (run.session().status, [step.text for step in run.session().steps]) == (status, steps)


def test_a_killed_run_keeps_its_steps_and_shows_as_interrupted():
    program = """
import os, tracestore
with tracestore.Recorder("doomed") as run:
    run.prompt("go")
    run.tool(lambda: os.kill(os.getpid(), 9), name="crash")()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    shown = tracestore_command("show", "doomed", "--json").json
    assert [step["outcome"] for step in shown["steps"]] == [None, "pending"]
    assert "(interrupted or still running)" in tracestore_command("sessions").out


def test_a_store_that_cannot_be_made_fails_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TracestoreError, match="a store is a folder"):
        Recorder(store=tmp_path / "file")


def work(run, worker):
    for n in range(40):
        run.search(f"{worker} {n}")


def test_threads_and_processes_share_one_run():
    with Recorder() as run, ThreadPoolExecutor(2) as threads:
        run.prompt("go")
        busy = [threads.submit(work, run, f"thread{n}") for n in range(2)]
        forked = [multiprocessing.get_context("fork").Process(target=work, args=(run, f"fork{n}")) for n in range(3)]
        spawned = multiprocessing.get_context("spawn").Process(target=run.search, args=["spawned 0"])
        for process in (*forked, spawned):
            process.start()
        for process in (*forked, spawned):
            process.join()
        [future.result() for future in busy]
        run.answer("done")

    steps = run.session().steps
    assert (len(steps), steps[0].kind, steps[-1].kind) == (203, "prompt", "answer")
    for worker in ("thread0", "thread1", "fork0", "fork1", "fork2"):
        own = [step.input["query"] for step in steps[1:-1] if step.input["query"].startswith(worker)]
        assert own == [f"{worker} {n}" for n in range(40)]
    assert tracestore_command("audit").status == 0
    assert tracestore_command("rebuild", "--reread").status == 0
    assert [(step.key, step.line) for step in run.session().steps] == [(step.key, step.line) for step in steps]


def test_a_forked_child_may_outlive_its_parents_recorder():
    run = Recorder()
    (started, starting), (go, going) = os.pipe(), os.pipe()

    def child():
        run.search("before")
        os.write(starting, b".")
        os.read(go, 1)
        run.search("after")

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    os.read(started, 1)
    run.close()
    os.write(going, b".")
    process.join()
    assert [step.input["query"] for step in run.session().steps] == ["before", "after"]
