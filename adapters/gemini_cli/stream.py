"""What Gemini CLI prints with `--output-format stream-json`."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.gemini_cli.chat import OUTCOMES
from tracestore.sdk import ActionKind, Transcript, Usage


class StreamReader:
    """One run. A resumed session has several, so keys hold the run's start."""

    def __init__(self, out: Transcript, init: dict[str, Any]) -> None:
        self._out = out
        self._session = out.session(init["session_id"])
        # A result is only what the terminal would show, which for a search is one line without the hits.
        self._session.blind.add("search_results")
        self._run = self._session.key_for(init)
        self._model = init["model"]
        self._reply: str | None = None

    def read(self, event: dict[str, Any]) -> None:
        session, kind, time = self._out.session(self._session.name), event["type"], event.get("timestamp")
        reply, self._reply = self._reply, None
        if kind == "message" and event["role"] == "user":
            self._say("prompt", event["content"], time)
        elif kind == "message":
            if event.get("delta") and reply and (action := session.get(reply)):
                action.output += event["content"]
            else:
                reply = self._say("text", event["content"], time)
            self._reply = reply if event.get("delta") else None
        elif kind == "tool_use":
            session.call(event["tool_id"], event["tool_name"], event.get("parameters"), time)
        elif kind == "tool_result":
            output = (event.get("error") or {}).get("message") or event.get("output")
            session.result(event["tool_id"], output, OUTCOMES[event["status"]], time)
        elif kind == "error":
            self._say("context" if event.get("severity") == "warning" else "error", event["message"], time)
        elif kind == "result":
            if error := event.get("error"):
                self._say("error", error["message"], time)
            if stats := event.get("stats"):
                self._spend(stats)
        else:
            self._out.unknown(kind)

    def _say(self, kind: ActionKind, text: str, time: object) -> str:
        key = self._session.key_for(self._run, kind, text)
        self._session.say(key, kind, text, time)
        return key

    def _spend(self, stats: dict[str, Any]) -> None:
        for model, counts in (stats.get("models") or {self._model: stats}).items():
            # `output_tokens` leaves out the thoughts, which the total has.
            output = max(counts["total_tokens"] - counts["input_tokens"], counts.get("output_tokens") or 0)
            usage = Usage(counts["input_tokens"], output, counts.get("cached"), model=model, total=True)
            self._session.spend(f"{self._run}.{model}", usage)
