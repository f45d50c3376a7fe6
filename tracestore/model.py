"""Sessions, steps and findings, as rules, replay and users' programs see them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

Kind = Literal[
    "prompt",
    "plan",
    "search",
    "fetch",
    "think",
    "verify",
    "review",
    "tool",
    "delegate",
    "reasoning",
    "message",
    "answer",
    "context",
    "compaction",
    "reset",
    "error",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
# Names a subagent's parent in exports that have no field for it.
PARENT_TAG = "tracestore.parent"
# Stands in for the rule of an `Unchecked` that concerns every rule: the session is only partly read.
PARTLY_READ = "partly-read"
Outcome = Literal["ok", "error", "pending", "cancelled"]
NotRun = Literal["denied", "cancelled"]
# Why a response with no error is no page: it has no content, it led to a login, or its words are a wall's.
Lack = Literal["empty", "login", "wall"]
Tests = Literal["passed", "failed"]
Severity = Literal["error", "warning", "note"]

# What a log may be unable to show. A rule that needs one of these answers "cannot check".
BlindSpot = Literal["prompts", "answers", "searches", "search_results", "fetches", "arguments", "results", "start"]


class Hit(NamedTuple):
    """One entry of a search listing."""

    url: str
    title: str | None = None
    snippet: str | None = None


class Page(NamedTuple):
    """One URL that a step tried to open. `read` is None where the log does not tell."""

    url: str
    final_url: str | None = None
    read: bool | None = None
    status: int | None = None
    lack: Lack | None = None


@dataclass(slots=True)
class Facts:
    """The typed fields that the classifier finds in a step. None means unknown, never false or 0."""

    item: str | None = None
    receipt: str | None = None
    # search
    queries: tuple[str, ...] = ()
    hits: tuple[Hit, ...] | None = None
    # fetch, and any other call that opens pages
    pages: tuple[Page, ...] = ()
    report: bool = False  # A deep-research call: `pages` are what it visited, and `hits` what its report cites.
    # plan
    goal: str | None = None
    plan: tuple[str, ...] = ()
    # think
    thought: str | None = None
    reason: str | None = None
    confirmed: tuple[str, ...] | None = None
    uncertainties: tuple[str, ...] | None = None
    conflicts: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None
    options: tuple[str, ...] = ()
    next_action: str | None = None
    confidence: float | None = None
    # verify and review; their factual conflicts are in `conflicts`
    claim: str | None = None
    verdict: str | None = None
    primary_source_found: bool | None = None
    date_verified: bool | None = None
    unsupported: tuple[str, ...] | None = None
    importance: str | None = None
    decision: str | None = None
    primary_source_url: str | None = None
    event_date: str | None = None  # As the agent wrote it, like `published_date`.
    published_date: str | None = None
    # any call
    file: str | None = None  # The file that it read or changed, as the log spells it. Of several, the first.
    command: str | None = None
    tests: Tests | None = None  # As the output of a test runner tells.
    not_run: NotRun | None = None  # A user or a policy refused it, or it was stopped. `outcome` stays as logged.


class Body(NamedTuple):
    """The heavy part of a step."""

    input: Any
    output: str | None
    details: Any


@dataclass(slots=True, eq=False)
class Step:
    """One action of a session. A call and its result are one step."""

    session: str
    n: int
    turn: int
    key: str  # Survives renumbering and re-ingest, so notes and baselines hold this and not `n`.
    kind: Kind
    tool: str | None
    outcome: Outcome | None
    time: str | None  # ISO 8601 in UTC, to the millisecond.
    ended: str | None
    summary: str
    facts: Facts
    inherited: bool  # A copy of another session's step, as in a fork.
    dropped: bool  # The agent later rewound past it.
    child: str | None  # The id of the subagent that it started, where the log names it.
    within: str | None  # The key of the script call that made this call.
    path: str
    line: int
    # Very long sessions leave their bodies in the log and fetch them on demand.
    _body: Body | Callable[[], Body] = field(repr=False)
    parallel: bool = False  # It was called while the call before it still awaited its result.
    _derived: dict[object, Any] | None = field(default=None, repr=False)  # Only where a follower reuses the step.

    @property
    def body(self) -> Body:
        return self._body if isinstance(self._body, Body) else self._body()

    @property
    def input(self) -> Any:
        """A call's arguments, or the text of a prompt or of injected context."""
        return self.body.input

    @property
    def output(self) -> str | None:
        """A call's result, or the text that the model wrote."""
        return self.body.output

    @property
    def details(self) -> Any:
        """The structured result, where the log has one."""
        return self.body.details

    @property
    def text(self) -> str:
        """The output, or for a prompt or context its text. Empty where there is none."""
        given, output, _ = self.body
        return output or (given if self.tool is None and isinstance(given, str) else "")

    @property
    def item(self) -> str | None:
        """The item that this step names, if it names one."""
        return self.facts.item


@dataclass(slots=True)
class Spend:
    """The usage of one model response, or a session's total where the log has only that."""

    step: int | None  # The step that the response began with; None for a total.
    model: str | None
    input_tokens: int | None  # Cached tokens included.
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    logged_cost: float | None
    time: str | None
    inherited: bool
    cache_write_1h_tokens: int | None = None  # Of the cache writes.

    @property
    def cost(self) -> float | None:
        """US dollars: as logged, else estimated from the model's list prices."""
        if self.logged_cost is not None or not self.model:
            return self.logged_cost
        from tracestore.prices import estimate

        return estimate(*self._to_price())

    @property
    def cost_estimated(self) -> bool:
        return self.logged_cost is None and self.cost is not None

    def _to_price(self) -> tuple[Any, ...]:
        tokens = self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens
        return self.model, self.time and self.time[:13], self.step is None, *tokens, self.cache_write_1h_tokens


class Opinion(NamedTuple):
    """What a model, asked by `tracestore judge`, made of one statement. Its texts are masked."""

    content: str  # A digest of the story and its pages.
    statement: str
    model: str
    prompt: str  # A digest of the instructions.
    verdict: Literal["supported", "contradicted", "absent", "discarded"]
    page: int = 0  # Which of the story's pages has the quotation.
    quote: str = ""
    reason: str = ""
    partial: bool = False  # The model saw only a part of the story's sources.

    @property
    def is_doubt(self) -> bool:
        return self.verdict == "contradicted" or (self.verdict == "absent" and not self.partial)


@dataclass(slots=True, eq=False)
class Session:
    """One conversation. Its figures leave out those of its subagents and what it inherited."""

    id: str
    name: str
    format: str
    title: str | None = None
    parent: str | None = None
    started: str | None = None
    ended: str | None = None
    status: str | None = None
    tags: dict[str, Any] = field(default_factory=dict)
    blind: frozenset[str] = frozenset()
    path: str = ""
    steps: list[Step] = field(default_factory=list, repr=False)
    spends: list[Spend] = field(default_factory=list, repr=False)
    subagents: list[Session] = field(default_factory=list, repr=False)
    unread: tuple[str, ...] = ()  # What its turns hold that the reader did not understand.
    _opinions: tuple[Opinion, ...] = field(default=(), repr=False)  # Oldest first.

    @property
    def input_tokens(self) -> int | None:
        known = [s.input_tokens for s in self.spends if not s.inherited and s.input_tokens is not None]
        return sum(known) if known else self._nothing_of_its_own()

    @property
    def output_tokens(self) -> int | None:
        known = [s.output_tokens for s in self.spends if not s.inherited and s.output_tokens is not None]
        return sum(known) if known else self._nothing_of_its_own()

    @property
    def cost(self) -> float | None:
        """Unknown as soon as one response that used tokens has no price, since a part would pass for the whole."""
        costs = [spend.cost for spend in self._paid()]
        if None in costs:
            return None
        return round(sum(filter(None, costs)), 10) if costs else self._nothing_of_its_own()

    @property
    def cost_estimated(self) -> bool:
        return self.cost is not None and any(spend.logged_cost is None for spend in self._paid())

    def family(self) -> Iterator[Session]:
        """This session, then all its subagents, at any depth."""
        waiting = [self]
        while waiting:
            yield (member := waiting.pop())
            waiting += reversed(member.subagents)

    def _paid(self) -> Iterator[Spend]:
        own = (spend for spend in self.spends if not spend.inherited)
        return (s for s in own if s.logged_cost is not None or s.input_tokens or s.output_tokens)

    def _nothing_of_its_own(self) -> int | None:
        return 0 if self.spends and all(s.inherited for s in self.spends) else None


def nests_deeper_than(session: Session, levels: int) -> bool:
    level = session.subagents
    while level and levels:
        level, levels = [inner for subagent in level for inner in subagent.subagents], levels - 1
    return bool(level)


@dataclass(slots=True)
class Finding:
    """A rule's verdict on a step, with the steps that prove it."""

    rule: str
    severity: Severity
    session: str
    step: int
    message: str
    evidence: tuple[int, ...] = ()
    stage: str | None = None  # The stage at fault: search, fetch, think, verify or answer.
    help: str | None = None
    subject: str = ""  # Tells apart findings of one rule on one step, such as the URL at fault.
    key: str = ""  # The step's key.
    path: str = ""
    line: int = 0
    review: Literal["confirmed", "false-alarm"] | None = None
    # The step of another session that proves it, for a rule across sessions.
    other_session: str | None = None
    other_step: int | None = None


@dataclass(slots=True)
class Unchecked:
    """A rule that could not be applied, because the log lacks what it needs."""

    rule: str
    session: str
    step: int | None
    reason: str
    failed: bool = False  # The rule crashed, or ran out of time.
