"""One reading of a session. Rules, `why`, replay, the TUI, diff and compare ask it, and work nothing out themselves."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from tracestore.analysis.addresses import Effect
from tracestore.analysis.articles.writings import saved_prose
from tracestore.analysis.drafts import Draft, published_drafts
from tracestore.analysis.effects import configured_effects, published_text
from tracestore.analysis.items import assign_items
from tracestore.analysis.pages import Pages
from tracestore.analysis.subagents import place_subagents
from tracestore.model import Kind, Session, Step
from tracestore.settings import NO_SETTINGS, Settings

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Article
    from tracestore.analysis.beliefs import Beliefs
    from tracestore.analysis.citations import Citation
    from tracestore.analysis.files import Files
    from tracestore.analysis.links import Links
    from tracestore.analysis.provenance import Provenance
    from tracestore.analysis.repeats import Repeat
    from tracestore.analysis.replies import Ending
    from tracestore.analysis.research import Research
    from tracestore.analysis.reservations import Reservations
    from tracestore.analysis.suite import Suite
    from tracestore.analysis.tasks import Tasks
    from tracestore.analysis.unfounded import Unfounded
    from tracestore.analysis.verdicts import Verdicts

T = TypeVar("T")


def _part(maker: str, kept_as: Callable[[Any], Any] = lambda made: made) -> cached_property[Any]:
    """`maker` is `module:name` in this package, of a class or function that takes the trace."""
    return cached_property(lambda trace: kept_as(resolve_name(f"{__package__}.{maker}")(trace)))


class Trace:
    """Each part is imported and made when first asked for, since rules run during ingest.

    `steps` includes inherited ones, which are evidence. Nothing that is known crosses a reset.
    """

    # What was done, and put before a reader
    reservations: cached_property[Reservations] = _part("reservations:Reservations")
    broken_replies: cached_property[list[tuple[Step, Ending]]] = _part("replies:broken_replies", list)
    unfounded_statements: cached_property[list[Unfounded]] = _part("unfounded:unfounded_statements", list)
    repeats: cached_property[list[Repeat]] = _part("repeats:Repeats", list)
    # What was known
    research: cached_property[Research] = _part("research:Research")
    links: cached_property[Links] = _part("links:Links")
    verdicts: cached_property[Verdicts] = _part("verdicts:Verdicts")
    beliefs: cached_property[Beliefs] = _part("beliefs:Beliefs")
    provenance: cached_property[Provenance] = _part("provenance:Provenance")
    # What a coding agent worked on
    files: cached_property[Files] = _part("files:Files")
    suite: cached_property[Suite] = _part("suite:Suite")
    tasks: cached_property[Tasks] = _part("tasks:Tasks")

    def __init__(self, session: Session, settings: Settings = NO_SETTINGS) -> None:
        self.session = session
        self.settings = settings
        self.steps = session.steps
        self._by_kind: dict[str, list[Step]] = {}
        self._shared: dict[object, Any] = {}
        for step in self.steps:
            self._by_kind.setdefault(step.kind, []).append(step)
        self._resets = [step.n for step in self.of_kind("reset")]

    def _drop_parts(self) -> None:
        """They refer back to the trace, so their texts and indexes would wait for the garbage collector."""
        self._shared.clear()
        for name in vars(self).keys() & vars(Trace).keys():
            delattr(self, name)

    def of_kind(self, *kinds: Kind) -> list[Step]:
        """The steps of these kinds, in order."""
        if len(kinds) == 1:
            return self._by_kind.get(kinds[0], [])
        return sorted((step for kind in kinds for step in self._by_kind.get(kind, ())), key=lambda step: step.n)

    def item(self, step: Step) -> str:
        """The item that a step names or works on, else its turn."""
        return self._items[step.n - 1]

    def last_reset(self, step: Step) -> int:
        """The number of the reset that this step comes after, or 0. No evidence crosses one."""
        passed = bisect_right(self._resets, step.n)
        return self._resets[passed - 1] if passed else 0

    def cannot_show(self, *needs: str) -> str | None:
        """A reason for `CannotCheck`, if this session or a subagent is blind to one of `needs`."""
        lacking = [need.replace("_", " ") for need in needs if need in self._blind]
        if lacking:
            return f"the log does not show {' or '.join(lacking)}"
        # What was not understood may be the very search or fetch that a rule would miss.
        return "the log is only partly read" if self._is_partly_read and {"searches", "fetches"} & {*needs} else None

    @cached_property
    def late_start(self) -> str | None:
        """A reason for `CannotCheck`, if the session began before its log does."""
        first = next((step for step in self.steps if step.kind != "context"), None)
        # An agent may greet the user first, but it does not start work unasked.
        is_at_work = first and (first.kind == "compaction" or (first.tool and self.of_kind("prompt")))
        is_late = is_at_work or "start" in self.session.blind
        return "the log starts in the middle of the session" if is_late else None

    def shared(self, derive: Callable[[Trace], T]) -> T:
        """`derive(self)`, worked out once for all rules."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        result: T = self._shared[derive]
        return result

    def once(self, step: Step, derive: Callable[..., T], *fixed: Any) -> T:
        """`derive(step, *fixed)`, kept while a log is followed. It must not depend on later steps."""
        if step._derived is None:
            return derive(step, *fixed)
        if derive not in step._derived:
            step._derived[derive] = derive(step, *fixed)
        result: T = step._derived[derive]
        return result

    # Subagents

    @cached_property
    def subagents(self) -> dict[int, list[Session]]:
        """By the number of the step that started them."""
        return place_subagents(self.session)

    def delegated(self, step: Step) -> list[Step]:
        """All the steps of the subagents that this step started, at any depth."""
        started = self.subagents.get(step.n)
        return [inner for child in started for member in child.family() for inner in member.steps] if started else []

    def of(self, step: Step) -> Trace:
        """The trace that a step belongs to: this one, or a subagent's."""
        return self if step.session == self.session.id else self._members[step.session]

    # What was done, and put before a reader

    def is_script(self, step: Step) -> bool:
        """Whether it only ran other calls, as in Code Mode. Those are steps of their own, and speak for it."""
        return step.kind == "tool" and step.key in self._scripts

    @cached_property
    def acts(self) -> dict[int, Effect]:
        """The side effects, by step number."""
        effects = configured_effects(self.settings)
        return {step.n: effect for step in self.of_kind("tool") if (effect := effects.of(step))}

    def is_statement(self, step: Step) -> bool:
        """Whether it is an answer, or a call that publishes or sends text."""
        return step.kind == "answer" or self.acts.get(step.n) not in (None, "delete")

    @cached_property
    def statements(self) -> list[Step]:
        return [step for step in self.of_kind("answer", "tool") if self.is_statement(step)]

    def said(self, step: Step) -> str:
        """The text of one of `statements`, with that of the drafts that it publishes."""
        drafts = self._drafts.get(step.n, ()) if step.kind == "tool" else ()
        return "\n".join([published_text(step), *(draft.text for draft in drafts)])

    @cached_property
    def drafting_steps(self) -> set[int]:
        """The steps that saved a text which a later one published."""
        return {draft.saved_at for drafts in self._drafts.values() for draft in drafts}

    @cached_property
    def saved_prose(self) -> dict[int, str]:
        """The text of each prose file as its turn left it, by the step that last wrote to it."""
        return saved_prose(self)

    @cached_property
    def writings(self) -> list[Step]:
        """The statements, and the steps that saved prose to a file."""
        return sorted([*self.statements, *(self.steps[n - 1] for n in self.saved_prose)], key=lambda step: step.n)

    def article(self, step: Step) -> Article:
        """One of `writings`, split into stories whose claims are judged when first asked for."""
        return self.provenance.article(step)

    def citations(self, step: Step) -> list[Citation]:
        """The URLs that one of `statements` offers as sources, or mentions."""
        from tracestore.analysis.citations import citations_of

        return citations_of(self, step)

    def pages(self, step: Step) -> Pages:
        """All the pages between the resets around a step. `PageState.before` tells what was known by then."""
        return self._pages[self.last_reset(step)]

    @cached_property
    def _items(self) -> list[str]:
        return assign_items(self.steps)

    @cached_property
    def _blind(self) -> frozenset[str]:
        return frozenset().union(*(member.blind for member in self.session.family()))

    @cached_property
    def _is_partly_read(self) -> bool:
        return any(member.unread for member in self.session.family())

    @cached_property
    def _members(self) -> dict[str, Trace]:
        return {member.id: Trace(member, self.settings) for member in self.session.family()}

    @cached_property
    def _scripts(self) -> set[str]:
        return {step.within for step in self.steps if step.within}

    @cached_property
    def _drafts(self) -> dict[int, list[Draft]]:
        steps = (step for step in self.of_kind("tool", "reset") if not self.is_script(step))
        return published_drafts(steps, self.acts) if self.acts else {}

    @cached_property
    def _pages(self) -> dict[int, Pages]:
        by_reset = {n: Pages() for n in (0, *self._resets)}
        for step in self.steps:
            for inner in (step, *self.delegated(step)):
                if inner.facts.hits or inner.facts.pages:
                    by_reset[self.last_reset(step)].add(inner, step.n, None if inner is step else inner.session)
        return by_reset
