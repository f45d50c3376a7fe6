"""What the rest of the program asks of the views' inner tables. None of these brings the views up to date."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tracestore.log.events import SOURCE_ID_LENGTH
from tracestore.views.database import LIVE_COPY, Views

_AMONG = "in (select value from json_each(?))"


class KnownSource(NamedTuple):
    id: str
    path: str
    tags: str  # JSON


class Heading(NamedTuple):
    """A session in a list. Its figures are its own, but `length` counts inherited steps too."""

    id: str
    name: str
    title: str | None
    format: str
    parent: str | None
    started: str | None
    steps: int
    length: int
    tokens: int | None
    tags: str  # JSON
    path: str
    version: int  # Changes whenever its steps or findings may have.
    is_live_copy: bool


_HEADINGS = f"""select id, name, title, format, parent, started, steps, length,
    input_tokens + coalesce(output_tokens, 0), tags, path, clock, {LIVE_COPY} from session_rows"""


def headings(views: Views, ids: Iterable[str] | None = None) -> list[Heading]:
    """Of these sessions, or of all. Oldest first."""
    where, parameters = ("", ()) if ids is None else (f"where id {_AMONG}", (_json(ids),))
    return [*map(Heading._make, views.rows(f"{_HEADINGS} {where} order by started, path, id", *parameters))]


def totals(views: Views) -> tuple[int, int, int]:
    """Sessions, steps, and findings that are no false alarms."""
    sessions, steps = views.rows(f"select count(*), total(steps) from session_rows where not {LIVE_COPY}")[0]
    return sessions, int(steps), views.rows("select count(*) from findings where review is not 'false-alarm'")[0][0]


def sources(views: Views, pattern: str = "*") -> list[KnownSource]:
    """Those whose path fits a glob, by path."""
    rows = views.rows("select id, path, tags from sources where path glob ? order by path", pattern)
    return [*map(KnownSource._make, rows)]


def sources_with(views: Views, column: str, value: str, host: str | None) -> list[str]:
    """By their `path` or `opening`, on one host or on any."""
    query = f"select id from sources where {column} = ?1 and (?2 is null or host = ?2) order by path"
    return _column(views, query, value, host)


def linked_sources(views: Views, id: str) -> set[str]:
    """`id` and all that it shares a link with, directly or not."""
    members, new = {id}, {id}
    links: set[str] = set()
    while new:
        new_links = set(_column(views, f"select link from links where source {_AMONG}", _json(new))) - links
        links |= new_links
        new = set(_column(views, f"select source from links where link {_AMONG}", _json(new_links))) - members
        members |= new
    return members


def sources_telling(views: Views, sessions: Iterable[str]) -> list[str]:
    query = f"select distinct substr(stream, 1, {SOURCE_ID_LENGTH}) from tellings where session {_AMONG}"
    return _column(views, query, _json(sessions))


def told_by(views: Views, sources: Iterable[str]) -> dict[str, str | None]:
    """The sessions that these sources tell, each with its parent."""
    query = """select session, max(tellings.parent)
        from json_each(?) cross join tellings on stream between value and value || '~' group by session"""
    return dict(views.rows(query, _json(sources)))


def with_subagents(views: Views, sessions: Iterable[str]) -> list[str]:
    family = dict.fromkeys(sessions)
    queue = list(family)
    for session in queue:
        for child in _column(views, "select distinct session from tellings where parent = ?", session):
            if child not in family:
                family[child] = None
                queue.append(child)
    return queue


def family_paths(views: Views, session: str) -> list[str]:
    """Of every source that holds a step of this session or of its subagents."""
    family = with_subagents(views, [session])
    others = f"select distinct source from session_rows s join step_rows using (sid) where s.id {_AMONG}"
    ids = {*sources_telling(views, family), *filter(None, _column(views, others, _json(family)))}
    return _column(views, f"select path from sources where id {_AMONG}", _json(ids))


def kept_tags(views: Views, session: str) -> dict[str, Any]:
    """The tags that it keeps, whatever its sources are given."""
    found = _column(views, "select tags from kept_tags where session = ?", session)
    return dict(json.loads(found[0])) if found else {}


def seen_files(views: Views, paths: Sequence[str]) -> Iterator[tuple[str, str, str, str]]:
    """Path, signature, summary and warnings, as `remember_files` was given them."""
    for start in range(0, len(paths), 900):
        some = paths[start : start + 900]
        marks = ",".join("?" * len(some))
        yield from views.rows(f"select path, signature, summary, warnings from seen where path in ({marks})", *some)


def remember_files(views: Views, rows: Iterable[tuple[str, str, str, str]]) -> None:
    with views.writing() as database:
        database.executemany("replace into seen (path, signature, summary, warnings) values (?, ?, ?, ?)", rows)


def _column(views: Views, query: str, *parameters: object) -> list[Any]:
    return [value for (value,) in views.rows(query, *parameters)]


def _json(values: Iterable[str]) -> str:
    return json.dumps([*values])
