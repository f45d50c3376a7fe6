"""A session's usage, step by step. A response counts at the step that it began with, so that sums are right."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from tracestore.model import Session, Spend

NOT_THE_MODELS = ("prompt", "context", "reset", "compaction", "error")
# No whole response is this short.
_PLACEHOLDER = 3


class Spending:
    def __init__(self, spends: Iterable[Spend]) -> None:
        self.spends = [spend for spend in spends if not spend.inherited]
        self._by_step: dict[int, list[Spend]] = {}
        for spend in self.spends:
            if spend.step:
                self._by_step.setdefault(spend.step, []).append(spend)
        self._starts = sorted(self._by_step)
        models = {spend.model for spend in self.spends}
        self._only_model = models.pop() if len(models) == 1 else None

    def start_of(self, n: int) -> int | None:
        """The step that began the response to which step `n` belongs."""
        passed = bisect_right(self._starts, n)
        return self._starts[passed - 1] if passed else None

    def column(self, name: str, n: int, kind: str) -> str | float | None:
        """`model`, `input_tokens`, `output_tokens` or `cost`, as the SQL table `steps` has it."""
        if name != "model":
            figures = [getattr(spend, name) for spend in self._by_step.get(n, ())]
            return None if not figures or None in figures else round(sum(figures), 10)
        if kind in NOT_THE_MODELS and n not in self._by_step:
            return None
        return self._by_step[start][0].model if (start := self.start_of(n)) else self._only_model


def paid(spends: Iterable[Spend]) -> Sequence[Spend]:
    return [spend for spend in spends if spend.logged_cost is not None or spend.input_tokens or spend.output_tokens]


def has_placeholders(session: Session) -> bool:
    """Claude Code often logs a response's output count as it stood when the response began."""
    counts = [spend.output_tokens for spend in session.spends if not spend.inherited]
    is_settled = any(spend.step is None for spend in session.spends)  # By a total of the whole run.
    return session.format == "claude-code" and not is_settled and any(0 < (n or 0) <= _PLACEHOLDER for n in counts)
