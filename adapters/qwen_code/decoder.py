"""A chat is Claude Code's envelope round Gemini's parts. A stream has Anthropic's blocks, and counts as OpenAI does."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.anthropic import add_blocks
from tracestore.adapters.dialects.gemini import add_parts, gemini_usage, parts_of, result_of, words_of
from tracestore.adapters.dialects.speaker import Speaker, Speakers
from tracestore.sdk import ActionKind, Decoder, Outcome, Record, Transcript, Usage

Json = dict[str, Any]

_OUTCOMES: dict[object, Outcome] = {"error": "error", "cancelled": "cancelled"}
# Other subtypes of a user's line are notices that Qwen Code gives the model.
_PROMPTS = (None, "mid_turn_user_message", "cron")


class QwenDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._speakers = Speakers(out)
        self._steps_up_to: dict[object, int] = {None: 0}  # By a line's id.

    def feed(self, record: Record) -> None:
        line = record.value
        if "sessionId" in line:
            self._saved(line)
        elif line["type"] not in ("control_request", "control_response"):
            self._printed(line)

    def _saved(self, line: Json) -> None:
        speaker = self._speakers.of(line["sessionId"], line.get("agentId") if line.get("isSidechain") else None)
        session, kind = speaker.session, line["type"]
        # The same run's stream has this id too, and tells less.
        session.generation = 1
        session.tags |= {tag: line[tag] for tag in ("cwd", "version") if line.get(tag)}
        speaker.begin(line["uuid"], line.get("timestamp"))
        speaker.inherited = "forkedFrom" in line
        if kind == "user":
            add_parts(speaker, line["message"]["parts"], "prompt" if line.get("subtype") in _PROMPTS else "context")
        elif kind == "assistant":
            add_parts(speaker, (line.get("message") or {}).get("parts"), "text")
            if usage := line.get("usageMetadata"):
                speaker.spend(line["uuid"], gemini_usage(usage, line.get("model")))
        elif kind == "tool_result":
            _add_results(speaker, parts_of(line["message"]["parts"]), line.get("toolCallResult") or {})
        elif kind == "system":
            self._system(speaker, line, line.get("systemPayload") or {})
        else:
            self._pass_over(speaker, line)
        self._steps_up_to[line["uuid"]] = len(speaker.keys)

    def _system(self, speaker: Speaker, line: Json, payload: Json) -> None:
        """Telemetry restates each call and usage, but is the only record of a request that failed."""
        subtype, event = line.get("subtype"), payload.get("uiEvent") or {}
        if str(event.get("event.name")).endswith(".api_error"):
            speaker.say("error", text_of(event.get("error_message") or event.get("error")) or "the model call failed")
        elif subtype == "chat_compression":
            summary = (payload.get("compressedHistory") or [{}])[0].get("parts")
            speaker.say("compaction", words_of(parts_of(summary)) or "the history was compressed")
        elif subtype == "custom_title":
            speaker.session.title = text_of(payload.get("customTitle")) or None
        elif subtype == "parent_session":
            speaker.session.parent = self.out.identify(payload["parentSessionId"])
        elif subtype == "rewind":
            for key in speaker.keys[self._steps_up_to.get(line.get("parentUuid"), len(speaker.keys)) :]:
                if action := speaker.session.get(key):
                    action.dropped = True

    def _printed(self, line: Json) -> None:
        speaker, kind = self._speakers.of(line["session_id"], line.get("parent_tool_use_id")), line["type"]
        speaker.begin(line.get("uuid"), None)
        if kind in ("user", "assistant"):
            message = line["message"]
            words: ActionKind = "prompt" if kind == "user" else "text"
            add_blocks(speaker, message["content"], words)
            # A response is cut into a message for each kind of block, and only the last has its counts.
            if (counts := message.get("usage") or {}).get("input_tokens") or counts.get("output_tokens"):
                given, written = counts.get("input_tokens"), counts.get("output_tokens")
                usage = Usage(given, written, counts.get("cache_read_input_tokens"), model=message.get("model"))
                speaker.spend(message.get("id") or line["uuid"], usage)
        elif kind == "result":
            # Its usage runs on over `--continue`, so it is not read.
            if line.get("is_error"):
                speaker.say("error", text_of((line.get("error") or {}).get("message") or line.get("subtype")))
        elif kind == "system":
            tags = {"cwd": line.get("cwd"), "version": line.get("qwen_code_version")}
            speaker.session.tags |= {tag: value for tag, value in tags.items() if value}
        elif kind != "stream_event":
            self._pass_over(speaker, line)

    def _pass_over(self, speaker: Speaker, line: Json) -> None:
        if "message" in line:
            speaker.session.leave_unread(f"a `{line['type']}` message")
        else:
            self.out.unknown(line["type"])


def _add_results(speaker: Speaker, parts: list[Json], about: Json) -> None:
    for response in (part["functionResponse"] for part in parts if "functionResponse" in part):
        id = response.get("id") or about.get("callId")
        output, outcome = result_of(response)
        speaker.result(
            id if speaker.awaits(id) else response.get("name"), output, _OUTCOMES.get(about.get("status"), outcome)
        )
    add_parts(speaker, [part for part in parts if "functionResponse" not in part], "context")
