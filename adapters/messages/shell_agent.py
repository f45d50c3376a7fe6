"""mini-swe-agent, whose model writes a fenced command and gets the result back as a user's message."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects import Conversation, text_of
from tracestore.adapters.dialects.chat import add_message, reasoning_in
from tracestore.adapters.dialects.labels import scalar_tags
from tracestore.adapters.messages.shapes import Item

_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)\n```", re.DOTALL)
_RESULT = re.compile(r"<returncode>(-?\d{1,10})</returncode>\s*")
_SUBMITS = re.compile(r"\s*echo ['\"]?(COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")


def is_shell_run(value: Any, items: list[Any]) -> bool:
    if type(value) is dict and str(value.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    return any(type(item) is dict and _RESULT.match(str(item.get("content"))[:40]) for item in items[:12])


def run_tags(value: Any) -> dict[str, Any]:
    info = value.get("info") if type(value) is dict else None
    return {name: tag for name, tag in scalar_tags(info).items() if name != "submission"}


class ShellRun:
    """Writes the messages of one run."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._submitting = False
        self._refused = False

    def add(self, message: Item) -> None:
        role, text = message["role"], text_of(message.get("content"))
        refused, self._refused = self._refused, False
        if role == "assistant" and not message.get("tool_calls"):
            self._add_reply(message, text)
        elif role in ("user", "tool", "exit") and self._conversation.awaits(message.get("tool_call_id")):
            self._add_result(message.get("tool_call_id"), text)
        elif role == "user" and refused:
            self._conversation.say("context", text)
        else:
            add_message(self._conversation, message)

    def _add_reply(self, message: Item, text: str) -> None:
        self._conversation.say("reasoning", reasoning_in(message))
        commands = _COMMAND.findall(text)
        if len(commands) != 1:
            # The harness runs nothing then, and answers with a complaint.
            self._refused = True
            self._conversation.say("message", text)
            return
        self._conversation.say("message", _COMMAND.sub("", text).strip())
        self._submitting = bool(_SUBMITS.match(commands[0]))
        self._conversation.call(None, "bash", {"command": commands[0].strip()})

    def _add_result(self, call_id: object, text: str) -> None:
        if header := _RESULT.match(text):
            code, output = int(header[1]), text[header.end() :]
            if output.startswith("<output>"):
                output = output.removeprefix("<output>").removeprefix("\n").removesuffix("</output>")
            self._conversation.result(call_id, output, "error" if code else "ok", {"exit_code": code})
            return
        timed_out = text.startswith("The last command") and "timed out" in text
        step = self._conversation.result(call_id, text, "error" if timed_out else "ok")
        if step and self._submitting and not timed_out:
            step.kind = "answer"
