"""Decodes JSON values with one adapter, without files or a store."""

from dataclasses import dataclass

import orjson

from tracestore.ingest.decoding import Decoding
from tracestore.sdk import Content, Sample
from tracestore.sdk.registry import adapter_class


def lines(*values):
    return b"".join(orjson.dumps(value) + b"\n" for value in values)


def content_of(value):
    return Content(value if isinstance(value, bytes) else orjson.dumps(value, option=orjson.OPT_INDENT_2))


def sample(path, value):
    return Sample(path, content_of(value))


@dataclass
class Decoded:
    sessions: list
    warnings: list

    @property
    def only(self):
        (session,) = self.sessions
        return session


def decode(format, files):
    """`files` maps a path to its bytes or its one JSON value. They are fed to one decoder, in order of path."""
    adapter, paths = adapter_class(format)(), sorted(files)
    decoding = Decoding(adapter, [(path, f"source{number}") for number, path in enumerate(paths)])
    for number, path in enumerate(paths):
        decoding.feed(adapter.records(content_of(files[path])), number)
    out = decoding.flush()
    return Decoded(list(out._sessions.values()), [problem.message for problem in out._problems])


def steps(session):
    return [session.get(key) for key in session._entries]


def calls(session):
    return [step for step in steps(session) if step.tool]


def kinds(session):
    return [step.tool or step.kind for step in steps(session)]


def usages(session):
    return list(session._usages.values())


def input_tokens(session):
    return sum(usage.input_tokens for usage in usages(session))
