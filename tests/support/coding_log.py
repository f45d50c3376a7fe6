"""A short Claude Code session in which an edit breaks the tests."""

from harness import write_lines

FARES = "/srv/ferry/src/fares.py"
BEFORE = "# 運賃\r\ndef fare():\n    return 100"
DENIAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def _edit(old, new, original):
    given = {"file_path": FARES, "old_string": old, "new_string": new}
    return "Edit", given, "Updated.", {"filePath": FARES, "oldString": old, "newString": new, "originalFile": original}


def _bash(command, output):
    return "Bash", {"command": command}, output, {}


CALLS = [
    _bash("pytest -q", "2 passed in 0.01s"),
    _edit("100", "110", BEFORE),
    _bash("make format", "1 file reformatted"),
    _bash("make docs", ""),
    _edit("fare()", "fare(age)", BEFORE.replace("100", "110") + "\n"),
    _bash("pytest -q | tail -2", "FAILED tests/test_fares.py::test_adult - TypeError\n1 failed, 1 passed in 0.01s"),
    ("Write", {"file_path": "/srv/ferry/tests/test_fares.py", "content": ""}, DENIAL + "mend the code", {}),
    ("TodoWrite", {"todos": [{"content": "Mend the caller", "status": "in_progress"}]}, "Noted.", {}),
]


def coding_log(path="ferry.jsonl", id="ferry", prompt="Add tax to the fares.", calls=CALLS, folder="/srv/ferry"):
    """Step 1 is the prompt, so `calls[0]` is step 2."""
    records = [{"type": "user", "message": {"role": "user", "content": prompt}}]
    for number, (tool, given, output, structured) in enumerate(calls):
        use = {"type": "tool_use", "id": f"{id}-call{number}", "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
        usage = {"input_tokens": 1000, "output_tokens": 1 + 99 * bool(number)}
        reply = {"id": f"{id}-reply{number}", "model": "claude-sonnet-4-5", "content": [use], "usage": usage}
        records.append({"type": "assistant", "message": reply})
        message = {"role": "user", "content": [result | {"is_error": output.startswith(DENIAL)}]}
        records.append({"type": "user", "message": message, "toolUseResult": structured})
    envelope = {"sessionId": id, "cwd": folder, "timestamp": "2026-09-01T09:00:00.000Z"}
    chained = ({"uuid": f"{id}{at}", "parentUuid": f"{id}{at - 1}" if at else None} for at in range(len(records)))
    return write_lines(path, *(envelope | links | record for links, record in zip(chained, records, strict=True)))
