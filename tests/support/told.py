"""The sessions of a log that must decode cleanly, as objects to make assertions on."""

from dataclasses import dataclass
from pathlib import Path

import decoded

from tracestore.sdk import SessionDraft

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"


@dataclass
class Told:
    draft: SessionDraft

    steps = property(lambda self: decoded.steps(self.draft))
    kinds = property(lambda self: decoded.kinds(self.draft))
    calls = property(lambda self: decoded.calls(self.draft))

    @property
    def lines(self):
        return [entry.line for entry in self.draft._entries.values()]

    @property
    def usages(self):
        return [usage for usage in decoded.usages(self.draft) if not usage.inherited]

    @property
    def tokens(self):
        return sum(usage.input_tokens for usage in self.usages), sum(usage.output_tokens for usage in self.usages)


def told(adapter, source):
    """`source` is a file or a list of records."""
    files = {str(source): source.read_bytes()} if isinstance(source, Path) else {"log.jsonl": decoded.lines(*source)}
    result = decoded.decode(adapter.name, files)
    assert result.warnings == []
    return [Told(draft) for draft in result.sessions]
