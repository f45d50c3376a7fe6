from harness import ingested
from pilot import drive
from scripted_runs import ANSWER, PROMPT, fetch, native, search, tool

from tracestore.replay.diff.options import Options
from tracestore.replay.diff.runs import Run, diff_runs
from tracestore.tui.diff import DiffScreen


def screen_of(a, b):
    runs = (Run(path, ingested(native(path, *steps))[0]) for path, steps in (("a.jsonl", a), ("[b].jsonl", b)))
    return DiffScreen(diff_runs(*runs, Options()))


def above_footer(text):
    # The footer is filled in a moment after the rest.
    return text.rpartition("\n")[0]


def test_both_sides_scroll_together_from_one_difference_to_the_next(snapshot):
    pages = [fetch(n) for n in range(60)]
    a = [PROMPT, search("路面電車 [/b]"), *pages, ANSWER]
    b = [PROMPT, search("バス \x1b[2J"), *pages, tool("publish", title="Bus"), ANSWER]

    async def script(terminal):
        assert above_footer(terminal.text) == snapshot
        assert above_footer(await terminal.press("n")) == snapshot
        assert "input tokens" not in (totals := await terminal.press("t")) and "+1 (+2%)" in totals
        await terminal.press("n")
        assert terminal.said == "No later difference."
        assert "differences: 1 of 2" in await terminal.press("N")

    drive(None, script, screen=screen_of(a, b))


def test_equal_runs_open_on_their_totals_even_in_a_small_terminal():
    async def script(terminal):
        assert "no difference" in terminal.text and "totals" in terminal.text
        assert "not compared" in await terminal.press("j")

    drive(None, script, size=(40, 12), screen=screen_of([PROMPT, ANSWER], [PROMPT, ANSWER]))
