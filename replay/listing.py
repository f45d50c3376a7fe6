"""How sessions stand in a list: subagents under their parent, and titles that can be told apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from os.path import commonprefix

from tracestore.store import Store
from tracestore.util.text import one_line

# A shared start of this length pushes what differs out of a narrow column.
_ALIKE = 24
_FITS = 40
_MOST_PROMPTS = 300
_PROMPT = (
    "select substr(input, 1, 20000) from steps where session = ? and kind = 'prompt' order by inherited, n limit 1"
)


def nested(parents: Mapping[str, str | None]) -> Iterator[tuple[str, int]]:
    """Ids with their depth. A family stands where its first member stood."""
    children: dict[str | None, list[str]] = {}
    for id, parent in parents.items():
        children.setdefault(parent, []).append(id)
    given: set[str] = set()
    for id in parents:
        above = {id}
        while id not in given and (parent := parents[id]) in parents and parent and parent not in above:
            above.add(id := parent)
        waiting = [(id, 0)]
        while waiting:
            id, depth = waiting.pop()
            if id not in given:
                given.add(id)
                yield id, depth
                waiting += [(child, depth + 1) for child in reversed(children.get(id, ()))]


def distinct_titles(store: Store, titles: Mapping[str, str | None]) -> dict[str, str]:
    """By id. Where titles begin alike, most of the shared start is left out."""
    texts = {id: title or "" for id, title in titles.items()}
    shared = _shared_starts(set(texts.values()))
    twins: dict[str, list[str]] = {}
    for id, text in texts.items():
        # A title that is a prompt's first words may end before the prompts part.
        if text.endswith("…"):
            twins.setdefault(text, []).append(id)
    cut = [id for text, ids in twins.items() if ids[1:] or len(text) - shared[text] < _ALIKE for id in ids]
    for id in cut[:_MOST_PROMPTS]:
        for (prompt,) in store.read.rows(_PROMPT, [id]):
            if (whole := " ".join((prompt or "").split())).startswith(texts[id][:_ALIKE]):
                texts[id] = whole
    shared = _shared_starts(set(texts.values())) if cut else shared
    return {id: _elided(text, shared[text]) or titles[id] or "" for id, text in texts.items()}


def _shared_starts(texts: set[str]) -> dict[str, int]:
    """The longest start that each text shares with another."""
    shared = dict.fromkeys(texts, 0)
    for one, other in pairwise(sorted(texts)):
        if one[:_ALIKE] == other[:_ALIKE]:
            shared[other] = len(commonprefix([one, other]))  # noqa: RUF071 (they are no paths)
            shared[one] = max(shared[one], shared[other])
    return shared


def _elided(text: str, shared: int) -> str | None:
    if shared < _ALIKE or len(text) <= _FITS or shared == len(text):
        return None
    word = text.rfind(" ", shared - 12, shared)
    start = text[:12].rpartition(" ")[0] or text[:6]
    return one_line(f"{start}… {text[word + 1 if word > 0 else shared - 4 :]}", 80)
