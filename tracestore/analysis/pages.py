"""Which pages were listed, read or failed, and at which step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tracestore.classify.urls import readings, url_key, wrapped_url
from tracestore.model import Lack, Page, Step

State = Literal["listed", "read", "failed"]


class PageState(NamedTuple):
    """One page, with the first step at which each thing happened to it.

    What a subagent did is put at the step that started it.
    """

    url: str
    title: str | None = None
    listed: int | None = None
    read: int | None = None
    failed: int | None = None
    opened: int | None = None  # It was asked for, and the log does not tell what came of that.
    status: int | None = None  # Of the first failure.
    subagent: str | None = None  # The session that first met it, if not this one.
    lack: Lack | None = None  # Of the first failure.

    @property
    def state(self) -> State:
        """One good read outweighs any number of failures."""
        return "read" if self.read is not None else "failed" if self.failed is not None else "listed"

    def before(self, n: int) -> PageState | None:
        """What was known of it before step `n`."""
        listed, read, failed, opened = (at if at is not None and at < n else None for at in self[2:6])
        if listed is read is failed is opened is None:
            return None
        return self._replace(listed=listed, read=read, failed=failed, opened=opened)


class Pages:
    """Iterates in order of first appearance. A redirect and its target are one source."""

    def __init__(self) -> None:
        self._by_key: dict[str, PageState] = {}
        self._aliases: dict[str, str] = {}

    def __iter__(self) -> Iterator[PageState]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def find(self, url: str) -> PageState | None:
        """The source that a URL names, even with Japanese text run on to it."""
        for reading in readings(url):
            if source := self._by_key.get(self._key(reading)):
                return source
        return None

    def add(self, step: Step, n: int, subagent: str | None = None) -> None:
        for hit in step.facts.hits or ():
            key = self._key(hit.url)
            source = self._by_key.get(key) or PageState(hit.url, subagent=subagent)
            if source.listed is None:
                self._by_key[key] = source._replace(listed=n, title=hit.title)
        for page in step.facts.pages:
            self._add_page(page, n, subagent)
            if page.read and (original := wrapped_url(page.url)):
                self._add_page(Page(original, read=True), n, subagent)

    def _add_page(self, page: Page, n: int, subagent: str | None) -> None:
        key = self._key(page.url)
        keys = [key]
        if page.final_url and (final := self._key(page.final_url)) != key:
            if final in self._by_key:
                keys.append(final)
            elif page.read is not False:
                self._aliases[final] = key
        for key in keys:
            source = self._by_key.get(key) or PageState(page.url, subagent=subagent)
            if page.read and source.read is None:
                source = source._replace(read=n)
            elif page.read is False and source.failed is None:
                source = source._replace(failed=n, status=page.status, lack=page.lack)
            elif page.read is None and source.opened is None:
                source = source._replace(opened=n)
            self._by_key[key] = source

    def _key(self, url: str) -> str:
        key = url_key(url)
        return self._aliases.get(key, key)
