"""The file, the command and the test result of a coding agent's call, by the shape of its payload."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal

from tracestore.classify.names import name_words, role_by_name, word_set
from tracestore.classify.payload import strings_in, strip_wrappers
from tracestore.classify.runners import result_in, result_of_command
from tracestore.classify.shell import command_of
from tracestore.log.actions import Action
from tracestore.model import Facts
from tracestore.sdk.values import parse_json

PATCH_START = "*** Begin Patch"
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_FILE_FIELDS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file")
_SHELLS = word_set("shell bash terminal commands powershell")
_ON_A_FILE = word_set("read view write edit editor replace create insert delete patch file files")
_ON_A_FOLDER = word_set("dir directory list search grep glob find")
# These fetch the output of a command that an earlier call left running.
_POLLS = word_set("write_stdin bash_output task_output job_output read_bash process")


@lru_cache(maxsize=4096)
def purpose(tool: str) -> Literal["poll", "shell", "file"] | None:
    words = name_words(tool)
    if "_".join(words) in _POLLS:
        return "poll"
    if role_by_name(tool) == "shell" or not _SHELLS.isdisjoint(words):
        return "shell"
    return "file" if _ON_A_FOLDER.isdisjoint(words) and not _ON_A_FILE.isdisjoint(words) else None


def command_facts(action: Action, command: str) -> Facts | None:
    # Bare text given to `exec` is a script that calls other tools.
    if not command or (type(action.input) is str and action.tool == "exec"):
        return None
    if PATCH_START in command:
        return Facts(command=command, file=_first_patched(command))
    return Facts(command=command, tests=result_of_command(command, printed(action.output)) if action.output else None)


def call_facts(action: Action, tool: str) -> Facts | None:
    """For a call that the classifier knows no other role for."""
    given, use = action.input, purpose(tool)
    if use == "shell":
        listed = given.get("commands") if type(given) is dict else None
        return command_facts(action, "\n".join(strings_in(listed)) if listed else command_of(given))
    if use == "poll":
        return Facts(tests=tests) if (tests := result_in(printed(action.output))) else None
    file = _file_in(given) if use == "file" else None
    return Facts(file=file) if file else None


def printed(output: str | None) -> str:
    """What a command printed, out of the JSON that some hosts put around it."""
    text = strip_wrappers(output or "")
    if text.startswith(('{"', '[{"')) and (value := parse_json(text)):
        results = [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]
        parts = [entry.get(name) for entry in results for name in ("output", "stdout", "stderr", "result", "error")]
        if all(entry.keys() & {"exit_code", "exitCode", "returncode", "success"} for entry in results):
            return "\n".join(part for part in parts if isinstance(part, str) and part) or text
    return text


def _file_in(given: Any) -> str | None:
    if type(given) is dict:
        for name in (*_FILE_FIELDS, "path"):
            if type(path := given.get(name)) is str:
                return path
        for listed in (given.get("changes"), given.get("files"), given.get("file_paths")):
            if listed and isinstance(listed, (dict, list)):
                entry = next(iter(listed))
                return entry if isinstance(entry, str) else _file_in(entry)
    return next((_first_patched(text) for text in strings_in(given) if PATCH_START in text), None)


def _first_patched(patch: str) -> str | None:
    return found[1].strip() if (found := _PATCHED.search(patch)) else None
