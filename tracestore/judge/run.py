"""One run of the judge: what is still to be asked, the asking, and what the verdicts come to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tracestore.analysis.opinions import standing
from tracestore.analysis.told import told_stories
from tracestore.analysis.trace import Trace
from tracestore.judge.client import Client, ServerFailed
from tracestore.judge.questions import MOST_STATEMENTS, PROMPT, Question
from tracestore.judge.replies import read_reply
from tracestore.log.backend import Log
from tracestore.log.marks import Mark, marks_of
from tracestore.log.opinions import add_opinions, all_opinions
from tracestore.log.sources import now
from tracestore.model import Opinion
from tracestore.prices import estimate

_MOST_FRUITLESS = 5  # Requests in a row. A model that cannot do the job is not paid for a whole store.
_TOKENS_PER_VERDICT = 100


class Entry(NamedTuple):
    session: str
    name: str  # Of the session, as commands take it.
    step: int
    question: Question
    mark: Mark


class Request(NamedTuple):
    entry: Entry
    statements: list[str]

    @property
    def messages(self) -> list[dict[str, str]]:
        return self.entry.question.messages(self.statements)

    @property
    def expected_tokens(self) -> tuple[int, int]:
        """Rough: a token for four ASCII characters, and one for each other character."""
        text = "".join(message["content"] for message in self.messages)
        narrow = len(text.encode("ascii", "ignore"))
        return narrow // 4 + len(text) - narrow, _TOKENS_PER_VERDICT * len(self.statements)


@dataclass
class Bill:
    model: str
    requests: list[tuple[int, int] | None] = field(default_factory=list)  # Tokens in and out, where known.

    @property
    def tokens(self) -> tuple[int, int] | None:
        known = [tokens for tokens in self.requests if tokens]
        return None if None in self.requests else (sum(one[0] for one in known), sum(one[1] for one in known))

    @property
    def cost(self) -> float | None:
        """US dollars at list prices."""
        if not self.requests:
            return 0
        tokens = self.tokens
        return estimate(self.model, now()[:13], True, *tokens, None, None) if tokens else None


class Run:
    def __init__(self, log: Log, model: str) -> None:
        self._log, self.model = log, model
        self.entries: list[Entry] = []
        self.without_pages = 0  # Stories that there is nothing to hold against.
        self.bill = Bill(model)
        self.has_discarded = False
        self._stored: dict[str, list[Opinion]] = {}  # By session, of every model.
        self._known: dict[tuple[str, str], Opinion] = {}  # By content and statement, of this model and prompt.
        for session, opinion in all_opinions(log):
            self._note(session, opinion)

    def add(self, trace: Trace, name: str) -> None:
        session = trace.session.id
        stories = told_stories(trace)
        marks = marks_of(self._log, session, trace.session.path) if stories else {}
        for told in stories:
            if any(page.text.strip() for page in told.story.pages) and (question := Question(told)).statements:
                self.entries.append(Entry(session, name, told.step.n, question, marks.get(told.key, Mark())))
            else:
                self.without_pages += 1

    def requests(self, retry: bool) -> Iterator[Request]:
        """For the statements that have not been asked about, and with `retry` those whose verdict was thrown away."""
        for entry in {entry.question.content: entry for entry in self.entries}.values():
            settled = {one.statement for one in self.opinions(entry) if not retry or one.verdict != "discarded"}
            left = [statement for statement in entry.question.statements if statement not in settled]
            for start in range(0, len(left), MOST_STATEMENTS):
                yield Request(entry, left[start : start + MOST_STATEMENTS])

    def send(self, requests: list[Request], client: Client) -> Iterator[Request]:
        """Yields each once its reply is on disk."""
        fruitless = 0
        for request in requests:
            if fruitless == _MOST_FRUITLESS:
                raise ServerFailed(
                    f"stopped, since {fruitless} requests in a row brought no verdict that could be kept",
                    "try another model, or run the command again to go on with the other stories",
                )
            reply = client.ask(request.messages)
            opinions = read_reply(reply, request.entry.question, request.statements, self.model)
            self._store(request.entry.session, opinions)
            self.bill.requests.append(reply.tokens)
            discarded = sum(opinion.verdict == "discarded" for opinion in opinions)
            self.has_discarded |= discarded > 0
            fruitless = fruitless + 1 if discarded == len(opinions) else 0
            yield request

    def reuse(self) -> None:
        """Gives each session the verdicts that were paid for in another, or that another model's have displaced."""
        for entry in self.entries:
            shown = standing(self._stored.get(entry.session, ())).get(entry.question.content, {})
            kept = (one for one in self.opinions(entry) if one.verdict != "discarded")
            if missing := [one for one in kept if shown.get(one.statement) != one]:
                self._store(entry.session, missing)

    def opinions(self, entry: Entry) -> list[Opinion]:
        keys = ((entry.question.content, statement) for statement in entry.question.statements)
        return [self._known[key] for key in keys if key in self._known]

    def doubts(self, entry: Entry) -> bool | None:
        """None where it doubts nothing, but has not borne out every statement either."""
        opinions = self.opinions(entry)
        if any(opinion.is_doubt for opinion in opinions):
            return True
        return False if sum(one.verdict == "supported" for one in opinions) == len(entry.question.statements) else None

    def agreement(self) -> Counter[tuple[str, bool | None]]:
        """Stories by the user's mark and `doubts`. The mark `duplicate` says nothing of the facts."""
        marked = ((entry.mark.verdict, entry) for entry in self.entries)
        return Counter((mark, self.doubts(entry)) for mark, entry in marked if mark in ("right", "wrong"))

    def _store(self, session: str, opinions: list[Opinion]) -> None:
        add_opinions(self._log, session, opinions)
        for opinion in opinions:
            self._note(session, opinion)

    def _note(self, session: str, opinion: Opinion) -> None:
        self._stored.setdefault(session, []).append(opinion)
        key = opinion.content, opinion.statement
        is_ours = (opinion.model, opinion.prompt) == (self.model, PROMPT)
        if is_ours and (opinion.verdict != "discarded" or self._known.get(key, opinion).verdict == "discarded"):
            self._known[key] = opinion
