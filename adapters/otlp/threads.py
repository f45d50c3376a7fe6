"""Sorts spans into sessions, and settles which of them speaks for a model call that was reported twice."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from tracestore.adapters.otlp.messages import Exchange
from tracestore.adapters.otlp.spans import Span
from tracestore.sdk import PARENT_TAG

# A UUID, or a long run of letters and digits in which a digit or a capital follows a small letter.
_RANDOM = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-|(?=[A-Za-z0-9]{16})[A-Za-z0-9]*?(\d[A-Za-z]|[a-z][A-Z])")


@dataclass(slots=True, eq=False)
class Thread:
    """The spans of one session, in order of their start."""

    id: str
    name: str
    parent: Thread | None = None
    nodes: list[Node] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Node:
    """A span in its trace. `span` is a copy, since what is settled here changes as more spans arrive."""

    span: Span
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    thread: Thread | None = None
    tool: Node | None = None  # The tool call of the same session that it ran inside.
    subagent: Thread | None = None  # The first that ran inside this tool call.
    twin_of: Node | None = None
    # What it or its descendants are, leaving aside what ran inside their tool calls.
    has_agent: bool = False
    has_model: bool = False
    has_calls: bool = False


def is_unique(conversation: str) -> bool:
    """Whether an id was drawn at random. Any two runs may call their conversation `1` or `news-01`."""
    return bool(_RANDOM.search(conversation))


def conversation_link(conversation: str | None, resource: dict[str, object]) -> str | None:
    """What the files that may hold one conversation's traces have in common."""
    if conversation is None:
        return None
    if is_unique(conversation):
        return f"conversation {conversation}"
    return (process := process_of(resource)) and f"conversation {conversation} in {process}"


def threads_of(spans: Iterable[Span]) -> list[Thread]:
    nodes = _forest(spans)
    _find_plain_tools(nodes)
    _settle_nested_reports(nodes)
    _settle_twins(nodes)
    traces: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        traces[node.span.trace].append(node)
    threads: dict[str, Thread] = {}
    aliases: dict[tuple[str, object], str] = {}
    for trace in sorted(traces.values(), key=lambda trace: min(map(_order, trace))):
        if any(node.span.role in ("model", "tool") and not node.twin_of for node in trace):
            id, name = _identify(trace, aliases)
            _assign(trace, threads.setdefault(id, Thread(id, name)), threads)
    for trace in traces.values():
        home = trace[0].thread or _adoptive_thread(trace, threads)
        for node in trace if home else ():
            node.thread = node.thread or home
            if node.thread:
                node.thread.nodes.append(node)
    for thread in threads.values():
        thread.nodes.sort(key=lambda node: node.span.start)
    _link_named_parents(list(threads.values()))
    return list(threads.values())


def _link_named_parents(threads: list[Thread]) -> None:
    """Our own export names the parent of a subagent that it could not put under a call."""
    openings = [(thread, thread.nodes[0].span) for thread in threads if thread.nodes]
    by_conversation = {span.conversation: thread for thread, span in openings}
    for thread, span in openings:
        if thread.parent is None and type(named := span.resource.get(PARENT_TAG)) is str and named != span.conversation:
            thread.parent = by_conversation.get(named) or Thread(named, named)


def _order(node: Node) -> tuple[int, int, str]:
    return node.span.start, node.span.end, node.span.id


def _forest(spans: Iterable[Span]) -> list[Node]:
    """All the spans, each before its descendants. One whose parent has not arrived is a root for now."""
    nodes = sorted((Node(replace(span)) for span in spans), key=_order)
    by_id = {(node.span.trace, node.span.id): node for node in nodes}
    for node in nodes:
        if parent := by_id.get((node.span.trace, node.span.parent_id)):
            node.parent = parent
            parent.children.append(node)
    ordered: dict[Node, None] = {}
    for root in sorted(nodes, key=lambda node: node.parent is not None):
        if root not in ordered:
            if root.parent:  # Only spans that are each other's ancestors are left, and those under them.
                root.parent.children.remove(root)
                root.parent = None
            ordered.update(dict.fromkeys(_family(root)))
    return list(ordered)


def _family(root: Node, into_tools: bool = True) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if into_tools or node.span.role != "tool":
            waiting += reversed(node.children)


def _find_plain_tools(nodes: list[Node]) -> None:
    """A span of no type is a tool's if a model in its trace called a tool of its name, and no other span is."""
    spans = [node.span for node in nodes]
    called = {(span.trace, part.tool) for span in spans for part in span.exchange.reply if part.kind == "call"}
    called -= {(span.trace, span.call.tool) for span in spans if span.call and span.role == "tool"}
    for span in spans:
        if span.call and (span.trace, span.call.tool) in called:
            span.role = "tool"


def _settle_nested_reports(nodes: list[Node]) -> None:
    """Parents restate their children's tokens, and a model's client may add its own span under the framework's."""
    spender_below: dict[Node, Span] = {}
    for node in reversed(nodes):
        span, spender = node.span, spender_below.get(node)
        if span.role == "model" and node.has_model:
            _merge_nested(node)
        if spender and span.usage:
            if spender.usage and spender.usage.cost is None and spender.usage.input_tokens == span.usage.input_tokens:
                spender.usage = replace(spender.usage, cost=span.usage.cost)
            span.usage = None
        node.has_agent |= span.role == "agent"
        node.has_model |= span.role == "model"
        node.has_calls |= span.role == "model" and any(part.kind == "call" for part in span.exchange.reply)
        if parent := node.parent:
            if spender or span.usage:
                spender_below[parent] = spender or span
            if span.role != "tool":
                parent.has_agent |= node.has_agent
                parent.has_model |= node.has_model
                parent.has_calls |= node.has_calls


def _merge_nested(outer: Node) -> None:
    inner = [node.span for node in _family(outer, into_tools=False) if node is not outer and node.span.role == "model"]
    # Round several replies, or round tool calls, a model span is really a run.
    is_run = sum(bool(span.exchange.reply) for span in inner) > 1 or any(c.span.role == "tool" for c in outer.children)
    if is_run:
        outer.span.role = "agent"
        return
    for span in inner:
        _take_messages(outer.span, span)
        outer.span.response_id = outer.span.response_id or span.response_id
        span.role = "other"


def _take_messages(speaker: Span, other: Span) -> None:
    if sum(part.text is not None for part in other.exchange.reply) > sum(
        part.text is not None for part in speaker.exchange.reply
    ) or not any(speaker.exchange):
        speaker.exchange = other.exchange
    other.exchange = Exchange([], [])


def _settle_twins(nodes: list[Node]) -> None:
    """Two instrumentors report one response, perhaps in two traces. The one with more round it speaks."""
    responses: dict[str, list[Node]] = defaultdict(list)
    with_tools = {node.span.trace for node in nodes if node.span.role in ("tool", "agent")}
    for node in nodes:
        if node.span.role == "model" and node.span.response_id:
            responses[node.span.response_id].append(node)
    for reports in responses.values():
        # Local and mock servers reuse ids, so twins must also overlap in time.
        groups: list[list[Node]] = []
        for node in sorted(reports, key=_order):
            if groups and node.span.start < max(groups[-1][0].span.end, groups[-1][0].span.start + 1):
                groups[-1].append(node)
            else:
                groups.append([node])
        for group in groups:
            speaker = min(group, key=lambda node: (node.span.trace not in with_tools, node.parent is None))
            for twin in group:
                if twin is not speaker:
                    _silence(twin, speaker)


def _silence(twin: Node, speaker: Node) -> None:
    twin.twin_of = speaker
    _take_messages(speaker.span, twin.span)
    for node in _family(twin, into_tools=False):
        if not any(own.span.usage for own in _family(speaker, into_tools=False)):
            speaker.span.usage = node.span.usage
        node.span.usage = None


def _identify(trace: list[Node], aliases: dict[tuple[str, object], str]) -> tuple[str, str]:
    """The id and name of a trace's session. Traces come in order of their start."""
    trace_id = trace[0].span.trace
    roots = (node for node in trace if node.parent is None)
    named = (node.span for root in roots for node in _family(root, into_tools=False) if node.span.conversation)
    span = next(named, None)
    if span is None or span.conversation is None:
        return trace_id, trace_id
    if is_unique(span.conversation):
        return span.conversation, span.conversation
    scopes = [(span.conversation, scope) for scope in (span.at.source, process_of(span.resource)) if scope is not None]
    id = next((aliases[scope] for scope in scopes if scope in aliases), f"{span.conversation}@{trace_id[-12:]}")
    aliases.update(dict.fromkeys(scopes, id))
    return id, span.conversation


def process_of(resource: dict[str, object]) -> str | None:
    instance = resource.get("service.instance.id")
    return str(instance) if instance else None


def _assign(trace: list[Node], top: Thread, threads: dict[str, Thread]) -> None:
    for node in trace:
        parent = node.parent
        if parent is None:
            node.thread = top
        elif parent.span.role != "tool":
            node.thread, node.tool = parent.thread, parent.tool
        elif run := _run_of(node, parent):
            id = f"{run.span.id}-{run.span.trace}"
            if id not in threads:
                agent = next((n.span.agent for n in _family(node, into_tools=False) if n.span.agent), "subagent")
                # LangSmith's ids are UUIDs that begin with the time.
                threads[id] = Thread(id, f"{agent}-{run.span.id.rpartition('-')[2][:8]}", parent.thread)
            node.thread = threads[id]
            parent.subagent = parent.subagent or node.thread
        else:
            node.thread, node.tool = parent.thread, parent


def _run_of(branch: Node, tool: Node) -> Node | None:
    """The span that stands for the subagent which this child of a tool span belongs to, if any.

    A tool that only asks a model something, say for a summary, runs no agent.
    """
    if branch.has_agent and branch.has_model:
        return branch
    return tool if tool.has_calls and not tool.has_agent else None


def _adoptive_thread(trace: list[Node], threads: dict[str, Thread]) -> Thread | None:
    """The session of a trace that has no step of its own: that of its twins, or of its conversation."""
    for node in trace:
        if home := (node.twin_of.thread if node.twin_of else threads.get(node.span.conversation or "")):
            return home
    return None
