"""Whether an id had come to the agent before it used it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from tracestore.analysis.sightings import OWN_WORDS
from tracestore.analysis.trace import Trace
from tracestore.classify.payload import strings_in
from tracestore.model import Step

_ID_PART = re.compile(r"[a-z0-9]+")
# Up to this many needles, looking for each is faster than taking every text apart.
_FEW = 24


def unseen_ids(trace: Trace, used: list[tuple[Step, str]]) -> Iterator[tuple[Step, str]]:
    """Those with a part that no earlier prompt or result held. Case and punctuation are ignored."""
    wanted = {part for _, id in used for part in _parts(id)}
    seen: set[str] = set()
    done = 0
    for step, id in used:
        if trace.last_reset(step) > done:
            seen, done = set(), trace.last_reset(step)
        for earlier in trace.steps[done : step.n - 1]:
            for text in _id_texts(trace, earlier):
                plain = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).lower()
                few = len(wanted) <= _FEW
                seen.update([part for part in wanted - seen if part in plain] if few else _ID_PART.findall(plain))
            done = earlier.n
        if not seen.issuperset(_parts(id)):
            yield step, id
            seen.update(_parts(id))  # It is invented once, however often it is then used.


def _id_texts(trace: Trace, step: Step) -> Iterable[str]:
    # Ids can be numbers or keys, and one that the agent chose itself for something new is not invented.
    given, output, details = step.body if step.kind not in ("reasoning", "message", "answer", "think") else (None,) * 3
    given = None if trace.is_script(step) else given
    own = [str(value) for value in (given, output, details, step.facts.item, step.child) if value is not None]
    inner = trace.delegated(step)
    return [*own, *(text for s in inner if s.kind not in OWN_WORDS for text in strings_in(list(s.body)))]


def _parts(id: str) -> list[str]:
    return _ID_PART.findall(id.lower())
