import pytest
from harness import run, store_of
from pilot import drive
from rich.cells import cell_len
from scripted import digest, fetch, log_of, say


def lit(terminal):
    """The words in reverse video, in the article and beside it."""
    left, right = "", ""
    for strip in terminal.app.screen._compositor.render_strips()[1:]:
        half = strip.cell_length // 2
        sides = (strip.crop(0, half - 2), strip.crop(half, strip.cell_length - 2))
        words = ["".join(part.text for part in side if part.style and part.style.reverse) for side in sides]
        left, right = left + words[0], right + words[1]
    return left, right


@pytest.fixture(scope="module")
def long_digest(tmp_path_factory):
    with store_of(log_of(*digest(30, wrong=(2, 29)), path=tmp_path_factory.mktemp("logs") / "run.jsonl")) as store:
        yield store


def test_the_cursor_moves_from_claim_to_claim_with_the_sources_value_lit(long_digest):
    async def script(terminal):
        assert "✗ 2 faults" in await terminal.press("g", "w")
        assert lit(terminal) == ("✗430億円", "43億円")
        await terminal.press("right")
        assert lit(terminal) == ("302人", "302人")
        assert "町29に倉庫" in await terminal.press("e")
        assert lit(terminal) == ("✗970億円", "97億円")
        await terminal.press("e")
        assert terminal.said == "No later fault."
        assert "step 30/32" in await terminal.press("s")
        await terminal.press("escape")
        assert lit(terminal) == ("✗970億円", "97億円")

    drive(long_digest, script, "run")


def test_a_click_chooses_a_claim_and_a_resize_keeps_it_in_view(long_digest):
    async def script(terminal):
        rows = (await terminal.press("G", "w")).splitlines()
        y = next(y for y, row in enumerate(rows) if "301人" in row)
        await terminal.pilot.click(offset=(cell_len(rows[y].partition("301人")[0]) + 4, y))
        await terminal.settle()
        assert lit(terminal)[0] == "301人"
        await terminal.press("e", "e")
        await terminal.pilot.resize_terminal(60, 16)
        await terminal.settle()
        assert lit(terminal)[0] == "✗970億円"

    drive(long_digest, script, "run", size=(160, 48))


def test_marks_stay_on_their_words_in_hostile_text():
    noise = "[/x] \x1b[31m\x9b\u202e\t😀 "
    page = fetch("https://news.example/a", f"{noise}The dam cost $40 million {noise}in all.")
    answer = say("answer", f"\r\n{noise}\r\nThe dam {noise}cost $400 million. https://news.example/a")

    async def script(terminal):
        screen = await terminal.press("G", "w")
        assert lit(terminal) == ("✗$400 million", "$40 million")
        assert "[/x] ␛[31m" in screen
        assert not {"\x1b", "\x9b", "\u202e"} & set(screen)
        assert {cell_len(line) for line in screen.splitlines()[1:-1]} == {80}

    with store_of(log_of(say("prompt", "What did it cost?"), page, answer)) as store:
        drive(store, script, "run")


def test_a_claim_that_a_story_repeats_counts_once_as_in_why():
    page = fetch("https://news.example/a", "The dam cost $40 million, and employs 350 people.")
    text = "The dam cost $400 million and employs 350 people. That is $400 million in all. https://news.example/a"
    log = log_of(say("prompt", "What did it cost?"), page, say("answer", text))
    counts = "✗ 1 fault  ✓ 2 borne out"

    async def script(terminal):
        assert counts in await terminal.press("G")
        assert f"{counts}  claim 1/3" in await terminal.press("w")
        assert "claim 1/3" in await terminal.press("e")
        assert "claim 3/3" in await terminal.press("right")

    assert counts in run("why", log).out
    with store_of(log) as store:
        drive(store, script, "run", size=(160, 24))


def test_the_kept_screen_follows_a_change_of_theme(long_digest):
    def grounds(terminal):
        rows = terminal.app.screen._compositor.render_strips()[1:-1]
        return {part.style.bgcolor.name for strip in rows for part in strip.crop(0, 30)}

    async def script(terminal):
        await terminal.press("G", "w")
        assert grounds(terminal) == {"#151820"}
        await terminal.press("w", "T", "w")
        assert grounds(terminal) == {"#fbfbf9"}

    drive(long_digest, script, "run")


def test_an_article_opens_before_its_step_was_ever_shown(long_digest):
    async def script(terminal):
        await terminal.press("w")
        return lit(terminal)

    assert drive(long_digest, script, "run", at=1) == ("✗430億円", "43億円")
