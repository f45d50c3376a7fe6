"""Writes the steps of one agent's memory. Each has one text for the results of all its calls, and one error."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects import Conversation, text_of
from tracestore.adapters.dialects.chat import Call, calls_in
from tracestore.adapters.smolagents.scripts import Scripts
from tracestore.sdk import Outcome, SessionDraft, Usage

Step = dict[str, Any]

_INTERPRETER = "python_interpreter"


class Memory(Conversation):
    def __init__(self, session: SessionDraft) -> None:
        super().__init__(session)
        self._scripts = Scripts(session)
        self._ended: object = None

    def add(self, step: Step) -> None:
        timing, reply = step.get("timing") or {}, step.get("model_output_message") or {}
        self.begin_message(timing.get("start_time"))
        self._ended = timing.get("end_time")
        if "task" in step:
            self.say("prompt", step["task"])
        elif "plan" in step:
            self.call(None, "plan", {"plan": step["plan"]}, "plan")
            self.result(None, None, time=self._ended)
        elif "step_number" in step:
            self._add_action(step, reply)
        elif "system_prompt" in step:
            self.say("context", step["system_prompt"])
        else:
            self.session.leave_unread(f"a step with `{next(iter(step), '')}`")
        if counts := step.get("token_usage"):
            model = reply["raw"].get("model") if type(reply.get("raw")) is dict else None
            self.add_usage(Usage(counts.get("input_tokens"), counts.get("output_tokens"), model=model))

    def _add_action(self, step: Step, reply: Step) -> None:
        error, text = (step.get("error") or {}).get("message"), text_of(step.get("model_output"))
        # A step that failed lists no calls itself. One that worked lists them in the order of their results.
        listed = list(calls_in(step))
        if step.get("code_action") and listed and listed[0].tool == _INTERPRETER:
            self.say("message", text.partition(step["code_action"])[0].strip().removesuffix("<code>").strip())
            self._add_script(step, listed[0].id, error)
        elif calls := list(calls_in(reply)) or listed:
            self.say("message", text)
            self._add_calls(calls, listed or calls, step.get("observations"), error)
            return
        else:
            self.say("message", text)
            self.say("error", error or "")
        # Out of steps, an agent still gives an answer, which is not marked as final.
        if step.get("is_final_answer") or not (listed or reply):
            self.say("answer", text_of(step.get("action_output")))

    def _add_calls(self, calls: list[Call], in_order: list[Call], observed: str | None, error: str | None) -> None:
        for call in calls:
            self.call(*call)
        for call, (output, outcome) in zip(in_order, _results(in_order, observed, error), strict=True):
            self.result(call.id, output, outcome, time=self._ended)

    def _add_script(self, step: Step, id: str | None, error: str | None) -> None:
        """A CodeAgent calls its tools from Python. What the script printed is all that the model saw of them."""
        script, printed = self.call(id, _INTERPRETER, {"code": step["code_action"]}), step.get("observations")
        calls, has_failed = self._scripts.calls(step["code_action"], error)
        for number, (tool, arguments) in enumerate(calls, 1):
            self.call(f"{script}/{number}", tool, arguments)
            fails = has_failed and number == len(calls)
            output = error if fails else printed
            if made := self.result(f"{script}/{number}", output, "error" if fails else "ok", time=self._ended):
                made.within, made.parallel = script, False
        # The failure counts once, for the tool where that is known.
        outcome: Outcome = "cancelled" if has_failed else "error" if error else "ok"
        self.result(id, "\n".join(filter(None, (printed, error))), outcome, time=self._ended)


def _results(calls: list[Call], observed: str | None, error: str | None) -> list[tuple[str | None, Outcome]]:
    if error is None:
        lines = (observed or "").split("\n")
        return [(lines[place] if len(lines) == len(calls) else observed, "ok") for place in range(len(calls))]
    # The error names its call where it can. The others' results are thrown away before the model sees them.
    named = [call for call in calls if f"'{call.tool}'" in error or f" {call.tool}," in error.partition(":")[0]]
    failed = [call for call in named if str(call.arguments) in error] or named or calls
    return [(error, "error") if call in failed else (None, "cancelled") for call in calls]
