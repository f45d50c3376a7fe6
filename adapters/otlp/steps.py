"""Writes a session's steps. One call shows in a model's reply, as a tool span, and in every later request."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.otlp.messages import Part, TextKind
from tracestore.adapters.otlp.spans import Span
from tracestore.adapters.otlp.threads import Node, Thread
from tracestore.sdk import PARENT_TAG, Action, Transcript, parse_json, timestamp

# smolagents and pydantic-ai end a run with these. The second never runs, so it has no span.
_FINISHING_TOOLS = ("final_answer", "final_result")
_NO_CONTENT = (
    "the trace was recorded with content capture off, so it has no prompts, arguments or answers to check; turn it on "
    "in the agent's instrumentation, often with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true"
)
_MACHINE_DETAILS = ("telemetry.", "process.", "host.", "os.", "container.", "logfire.", "service.instance.")


@dataclass(slots=True, eq=False)
class Call:
    key: str
    part: Part
    action: Action
    ran: Span | None = None


class StepWriter:
    def __init__(self, out: Transcript, thread: Thread) -> None:
        self._out, self._thread = out, thread
        out.at = thread.nodes[0].span.at
        self._session = out.session(thread.id, unique=True)
        self._texts: Counter[tuple[str, str | None]] = Counter()
        self._calls: list[Call] = []
        self._requested: dict[object, list[Call]] = defaultdict(list)  # By `_identity`.
        self._not_run: dict[str | None, list[list[Call]]] = defaultdict(list)  # By tool, then by reply.
        self._unrequested: list[Call] = []
        self._of_node: dict[Node, Call] = {}
        self._of_id: dict[str, Call] = {}
        self._previous: Span | None = None

    def write(self) -> None:
        nodes = self._thread.nodes
        models = [node.span for node in nodes if _is_turn(node)]
        runs_speak = not any(any(span.exchange) for span in models)
        # A run's reply comes at its end, after all that ran inside it.
        moments = [(node.span.start, False, node) for node in nodes]
        last = {node.span.trace: node.span.end for node in sorted(nodes, key=lambda node: node.span.end)}
        moments += [
            (last[n.span.trace] if n.span.running else n.span.end, True, n)
            for n in reversed(nodes)
            if runs_speak and _is_outer_run(n)
        ]
        for _, at_end, node in sorted(moments, key=lambda moment: moment[:2]):
            span, first = node.span, None
            self._out.at = span.at
            self._out.session(self._thread.id, unique=True)
            if at_end:
                self._reply(span, [part for part in span.exchange.reply if part.kind == "text"][-1:])
                continue
            if span.role == "tool":
                self._tool(node)
            elif _is_turn(node):
                first = self._model(span)
            elif runs_speak and _is_outer_run(node):
                self._history(span)
            if span.usage:
                self._session.spend(span.id, replace(span.usage, step=first, total=span.role == "agent"))
        self._describe(models)

    def _model(self, span: Span) -> str | None:
        for name in span.cut:
            self._session.leave_unread(f"a shortened `{name}`")
        self._history(span)
        first = self._reply(span, span.exchange.reply)
        if span.error is not None:
            self._session.say(span.id, "error", span.error or "the model call failed", span.end)
        elif not any(part.kind == "call" for part in span.exchange.reply):
            # With no reply in the trace, it may only have been left out.
            has_text = {part.kind for part in span.exchange.reply} != {"reasoning"}
            if broken := bad_ending(span.finish_reason, has_text, span.end):
                self._session.add(span.id, broken)
        if any(span.exchange):
            self._previous = span
        return first

    def _history(self, span: Span) -> None:
        """Takes from a request what the session has not seen yet."""
        sent, previous = span.exchange.sent, self._previous
        # What the model had said before its first span was traced elsewhere, or not at all.
        said = [place for place, part in enumerate(sent) if part.kind in ("text", "reasoning", "call")]
        earlier = said[-1] + 1 if said and previous is None else 0
        calls_left = Counter(_identity(part) for part in sent if part.kind == "call")
        texts: Counter[tuple[str, str | None]] = Counter()
        unanswered: list[Call] = []
        for place, part in enumerate(sent):
            if part.kind == "call":
                unanswered.append(self._recalled(part, calls_left, span, inherited=place < earlier))
            elif part.kind == "result":
                self._answer(part, unanswered, span)
            elif part.kind == "unread":
                self._session.leave_unread(part.text or "")
            else:
                identity = _text_identity(part)
                texts[identity] += 1
                if texts[identity] > self._texts[identity]:
                    self._texts[identity] += 1
                    if not _echoes(part, previous):
                        self._say(part.kind, part.text, span.start, inherited=place < earlier)
                elif place == len(sent) - 1 and part.kind == "prompt" and _asks_again(span, previous):
                    self._say(part.kind, part.text, span.start)

    def _reply(self, span: Span, parts: list[Part]) -> str | None:
        keys: list[str | None] = []
        made: list[Call] = []
        for part in parts:
            if part.kind == "call":
                made.append(self._request(part, span.end))
                keys.append(made[-1].key)
            elif part.kind == "result":
                self._answer(part, made, span)
            elif part.kind == "unread":
                self._session.leave_unread(part.text or "")
            else:
                self._texts[_text_identity(part)] += 1
                keys.append(self._say(part.kind, part.text, span.end))
        for tool in {call.part.tool for call in made}:
            self._not_run[tool].append([call for call in made if call.part.tool == tool and call.ran is None])
        return next(filter(None, keys), None)

    def _say(self, kind: TextKind, text: str | None, time: int, inherited: bool = False) -> str | None:
        # Without content, a prompt and a reply still mark the turns.
        if text is None and kind in ("context", "reasoning"):
            return None
        key = self._session.key_for(kind, text)
        self._session.say(key, kind, text or "", time).inherited = inherited
        return key

    def _new_call(self, part: Part, time: int, fallback_key: str | None = None) -> Call:
        session, tool = self._session, part.tool or "(not logged)"
        key = session.key_for(part.id) if part.id else fallback_key or session.key_for(tool, part.text)
        action = session.call(key, tool, _arguments(part), time, "answer" if tool in _FINISHING_TOOLS else None)
        if tool == "final_result":
            action.outcome, action.output = "ok", part.text
        call = Call(key, part, action)
        self._calls.append(call)
        return call

    def _request(self, part: Part, time: int) -> Call:
        """The step for a call that a model made. Its span comes first where a streamed reply outlasts the tool."""
        call = next((c for c in self._unrequested[-32:] if part.id and c.part.id == part.id), None)
        return self._claim(call, part) if call else self._claim(self._new_call(part, time), part)

    def _claim(self, call: Call, part: Part) -> Call:
        if call.ran:
            self._unrequested.remove(call)
            call.action.input = call.action.input if part.text is None else _arguments(part)
        self._requested[_identity(part)].append(call)
        return call

    def _recalled(self, part: Part, calls_left: Counter[object], span: Span, inherited: bool) -> Call:
        """The step for a call in a request's history. That may be trimmed, so repeats are counted from the end."""
        identity = _identity(part)
        known, left = self._requested[identity], calls_left[identity]
        calls_left[identity] -= 1
        if left <= len(known):
            return known[-left]
        if ran := _best_match(part, self._unrequested):
            return self._claim(ran, part)
        call = self._claim(self._new_call(part, span.start), part)
        call.action.inherited = inherited
        return call

    def _answer(self, result: Part, unanswered: list[Call], span: Span) -> None:
        """Completes a call with the result that the model was shown."""
        matches = [call for call in unanswered if result.id and call.part.id == result.id]
        if not matches and result.id and self._requested.get(result.id):
            matches = self._requested[result.id][-1:]
        if not matches:
            unnamed = [call for call in unanswered if not (result.id and call.part.id)]
            matches = [call for call in unnamed if result.tool in (None, call.part.tool)]
        if not matches:
            return
        call, action = matches[0], matches[0].action
        if call in unanswered:
            unanswered.remove(call)
        if action.outcome == "pending":
            action.outcome, action.output, action.ended = "ok", result.text, timestamp(span.start)
        elif call.ran and call.ran.result is None and result.text is not None:
            call.ran.result = action.output = result.text

    def _tool(self, node: Node) -> None:
        span, part = node.span, node.span.call
        assert part is not None
        outer = self._of_node.get(node.tool) if node.tool else None
        call = self._reported_already(span, part, outer)
        if call is None:
            call = None if outer else self._take_requested(part)
            if call is None:
                call = self._new_call(part, span.start, span.id)
                call.action.within = outer.key if outer else None
                self._unrequested.append(call)
            call.ran = span
            self._session.add(call.key, call.action)  # It keeps its place, and now points at the tool's span.
            call.action.outcome, call.action.output = "pending" if span.running else "ok", None
            call.action.time, call.action.ended = timestamp(span.start), None if span.running else timestamp(span.end)
        action = call.action
        if action.input is None:
            action.input = _arguments(part)
        if action.output is None:
            action.output = span.error or None if span.result is None else span.result
        if span.error is not None:
            action.outcome = "error"
            # The model is often shown a blander message than the span's.
            action.details = {"error": span.error} if span.error else None
        action.child = action.child or (node.subagent.id if node.subagent else None)
        self._of_node[node] = call
        if part.id:
            self._of_id[part.id] = call

    def _reported_already(self, span: Span, part: Part, outer: Call | None) -> Call | None:
        """The call, if a second instrumentor or an MCP client wrapped its own span round it or inside it."""
        if outer and outer.part.tool == part.tool and part.id in (None, outer.part.id):
            return outer
        call = self._of_id.get(part.id or "")
        return call if call and call.ran and call.part.tool == part.tool and span.start < call.ran.end else None

    def _take_requested(self, part: Part) -> Call | None:
        replies = self._not_run[part.tool]
        for waiting in reversed(replies):
            call = _best_match(part, waiting)
            # The name alone is evidence only for the latest reply.
            if call and (waiting is replies[-1] or part.id or _agree(call.action.input, _arguments(part))):
                waiting.remove(call)
                if not replies[-1]:
                    replies.pop()
                return call
        # Where a model gives no ids, ADK makes up one for the messages and another for the span.
        return self._take_requested(part._replace(id=None)) if part.id and self._awaits_same(part) else None

    def _awaits_same(self, part: Part) -> bool:
        latest = self._not_run[part.tool][-1:]
        return any(
            part.text is None or _agree(call.action.input, _arguments(part)) for calls in latest for call in calls
        )

    def _describe(self, models: list[Span]) -> None:
        session, thread = self._session, self._thread
        spans = [node.span for node in thread.nodes]
        session.name, session.started = thread.name, timestamp(spans[0].start)
        session.parent = thread.parent.id if thread.parent else None
        for name, value in spans[0].resource.items():
            if isinstance(value, (str, int, float)) and not name.startswith((*_MACHINE_DETAILS, PARENT_TAG)):
                session.tags[name] = value
        if agent := next((span.agent for span in spans if span.agent), None):
            session.tags["agent"] = agent
        if not any(kind == "prompt" and text for kind, text in self._texts):
            session.blind.add("prompts")
        replies = [part for span in models or spans for part in span.exchange.reply]
        if not any(part.text for part in replies) and not any(kind == "model" and text for kind, text in self._texts):
            session.blind.add("answers")
        actions = [call.action for call in self._calls]
        if not actions and not replies:
            session.blind |= {"searches", "fetches"}
        if actions and all(action.input is None for action in actions):
            session.blind.add("arguments")
        finished = [action for action in actions if action.outcome == "ok"]
        if finished and all(action.output is None for action in finished):
            session.blind |= {"results", "search_results"}
        if {"prompts", "answers"} <= session.blind and all(action.input is None for action in actions) and models:
            self._out.at = spans[0].at
            self._out.warn(_NO_CONTENT)


def _is_turn(node: Node) -> bool:
    """Whether this is a model call of the agent's own, and not one that a tool made."""
    return node.span.role == "model" and not node.tool and not node.twin_of


def _is_outer_run(node: Node) -> bool:
    if node.span.role != "agent" or node.tool or not any(node.span.exchange):
        return False
    parent = node.parent
    return not (parent and parent.span.role == "agent" and any(parent.span.exchange))


def _identity(call: Part) -> object:
    return call.id or (call.tool, call.text)


def _text_identity(part: Part) -> tuple[str, str | None]:
    return "model" if part.kind in ("text", "reasoning") else part.kind, part.text and part.text.strip()


def _echoes(part: Part, previous: Span | None) -> bool:
    """Whether this is the last reply again. Frameworks add to a reply, or trim it, before they send it back."""
    if part.kind not in ("text", "reasoning") or previous is None:
        return False
    if part.text is None:
        return bool(previous.exchange.reply)
    said = [reply.text.strip() for reply in previous.exchange.reply if reply.text and reply.kind != "call"]
    return any(text in part.text or part.text.strip() in text for text in said)


def _asks_again(span: Span, previous: Span | None) -> bool:
    """Whether a prompt seen before starts a new turn, in an application that sends little or no history."""
    return previous is not None and previous.trace != span.trace and bool(previous.exchange.reply)


def _arguments(call: Part) -> Any:
    return None if call.text is None else parse_json(call.text)


def _best_match(part: Part, calls: list[Call]) -> Call | None:
    """By id, else by name and arguments, else the first of that name: parallel calls start in any order."""
    possible = [c for c in calls if c.part.tool == part.tool and (c.part.id == part.id or not (c.part.id and part.id))]
    arguments = _arguments(part)
    return min(
        possible,
        key=lambda call: (not part.id or call.part.id != part.id, not _agree(call.action.input, arguments)),
        default=None,
    )


def _agree(one: Any, other: Any) -> bool:
    """A span may add defaults to the model's arguments, or give a lone argument bare."""
    if type(one) is dict and type(other) is dict:
        return all(other[name] == value for name, value in one.items() if name in other)
    if type(other) is dict:
        one, other = other, one
    return other in one.values() if type(one) is dict else bool(one == other)
