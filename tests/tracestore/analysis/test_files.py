from dataclasses import replace

import pytest
from rule_cases import call, delegate, prompt, session, shell

from tracestore.analysis.contents import Contents, Recorded
from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError

WRITE = call("write", path="/w/a.py", content="one\ntwo\n")
EDIT = call("Edit", file_path="/w/a.py", old_string="two", new_string="三")
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n one\n-two\n+三\n*** End Patch"


def trace_of(*actions, **more):
    return Trace(session(*actions, tags={"cwd": "/w"}, **more))


def history(*actions, recorded=None):
    """The text of a.py after each step, or None."""
    contents, texts = Contents(trace_of(*actions), "a.py", recorded or {}), []
    for n in range(1, len(actions) + 1):
        try:
            texts.append(contents.after(n).text)
        except TracestoreError:
            texts.append(None)
    return texts


@pytest.mark.parametrize(
    "change",
    [
        EDIT,
        call("edit", filePath="/w/a.py", oldString="two", newString="三"),
        call("edit", path="a.py", edits=[{"oldText": "two", "newText": "三"}]),
        call("editor", path="a.py", old_text="two", new_text="三"),
        call("file_editor", command="str_replace", path="/w/a.py", old_str="two", new_str="三"),
        call("Write", path="./a.py", contents="one\n三\n"),
        call("apply_patch", patchText=PATCH),
        call("apply_patch", changes={"/w/a.py": {"update": {"unified_diff": "@@ -2 +2 @@\n-two\n+三\n"}}}),
        call("shell", command=["apply_patch", PATCH]),
        shell(f"apply_patch <<'EOF'\n{PATCH}\nEOF"),
        shell("cat > a.py <<'EOF'\none\n三\nEOF\npython a.py"),
    ],
)
def test_every_agents_edit_is_followed(change):
    assert history(WRITE, change) == ["one\ntwo\n", "one\n三\n"]


@pytest.mark.parametrize(
    ("between", "is_known"),
    [
        (shell("pytest a.py && git diff a.py && git stash list"), True),
        (shell("grep '>' a.py 2>&1 > /dev/null"), True),
        (call("Edit", "Not found.", "error", file_path="/w/a.py", old_string="one", new_string=""), True),
        (call("write", "Error: the disk is full", path="a.py", content=""), True),
        (shell("sed -i s/one/1/ b.py"), True),
        (shell("sed -i s/one/1/ a.py"), False),
        (shell("echo x >> a.py"), False),
        (shell("cat > a.py <<EOF\n$HOME two\nEOF"), False),
        (shell("npm run format"), False),
        (shell("git checkout ."), False),
        (shell("python -c \"open('a.py', 'w')\""), False),
        (shell("python tidy.py a.py"), False),
        (call("Edit", None, "pending", file_path="/w/a.py", old_string="one", new_string="1"), False),
        (call("Edit", file_path="/w/a.py", old_string="o", new_string="0"), False),
    ],
)
def test_it_never_guesses(between, is_known):
    assert history(WRITE, between, EDIT)[1:] == (["one\ntwo\n", "one\n三\n"] if is_known else [None, None])


def test_the_logs_own_copy_outranks_the_edits():
    recorded = {"k5": Recorded("ONE\ntwo\n", "ONE\n三\n")}
    texts = history(WRITE, prompt(), shell("ls"), shell("make"), EDIT, recorded=recorded)
    assert texts == ["one\ntwo\n", None, None, "ONE\ntwo\n", "ONE\n三\n"]


def test_the_edits_since_the_last_green_run_include_a_subagents():
    green, red = shell("pytest", "1 passed in 1s"), shell("pytest", "1 failed in 1s")
    helper = session(call("write", path="b.py", content=""), id="c")
    trace = trace_of(WRITE, green, EDIT, delegate("c"), red, subagents=[helper])
    assert [(touch.n, touch.path) for touch in trace.suite.suspects(trace.suite.last(5))] == [(3, "a.py"), (4, "b.py")]
    assert trace.files.changed(3) == [("a.py", [1, 3], False)]


def test_a_background_subagents_edit_counts_when_it_was_made():
    def at(minute, action):
        return replace(action, time=f"2026-09-01T09:0{minute}:00.000Z")

    steps = at(1, delegate("c")), at(2, shell("ls")), at(4, shell("ls")), at(5, shell("ls"))
    assert trace_of(*steps, subagents=[session(at(3, WRITE), id="c")]).files.changed(4) == [("a.py", [3], False)]


@pytest.mark.parametrize(
    "calls",
    [
        [
            call(
                "TodoWrite", todos=[{"content": "Tax", "status": "completed"}, {"content": "Docs", "status": "pending"}]
            )
        ],
        [call("update_plan", plan=[{"step": "Tax", "status": "completed"}, {"step": "Docs", "status": "pending"}])],
        [call("todo_list", items=[{"text": "Tax", "completed": True}, {"text": "Docs", "completed": False}])],
        [call("task_tracker", task_list=[{"title": "Tax", "status": "done"}, {"title": "Docs", "status": "todo"}])],
        [call("update_todo", todos="- [x] Tax\n- [ ] Docs")],
        [
            *(
                call("TaskCreate", f"Task #{id} created", subject=text)
                for id, text in enumerate(("Tax", "X", "Docs"), 7)
            ),
            call("TaskUpdate", taskId="7", status="completed", description="With rounding"),
            call("TaskUpdate", taskId="8", status="deleted"),
            call("TaskUpdate", "No.", "error", taskId="9", status="completed"),
        ],
    ],
)
def test_every_agents_tasks(calls):
    tasks = trace_of(prompt(), *calls).tasks
    assert (tasks.at(1), tasks.at(len(calls) + 1)) == ([], [("Tax", "completed"), ("Docs", "pending")])
