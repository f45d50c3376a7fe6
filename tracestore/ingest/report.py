"""What an ingest was asked to do, and what it did with each source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from tracestore.util.content import UTF8, title_of
from tracestore.util.text import counted

Status = Literal["new", "updated", "unchanged", "skipped", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Options(NamedTuple):
    tags: tuple[tuple[str, str], ...] = ()
    format: str | None = None
    redact: bool = False
    encoding: str | None = None


class Ongoing(str):
    """A warning whose words change as a file grows. A follower gives one for each `about`."""

    about: object = None

    @classmethod
    def of(cls, text: str, about: object) -> Ongoing:
        warning = cls(text.replace("\n", " "))
        warning.about = about
        return warning


class Result(NamedTuple):
    path: str
    status: Status
    message: str = ""  # Why it was skipped or failed.
    help: str | None = None
    source: str = ""
    format: str = ""
    sessions: int = 0
    warnings: tuple[str, ...] = ()  # Each starts with the path.
    awaits_others: bool = False  # Captured, and to be decoded along with the sources that it is linked to.
    encoding: str | None = None  # None where it was not read this time.
    is_guess: bool = False  # Nobody named the encoding.
    is_forgotten: bool = False
    is_early: bool = False  # It will mend itself when the agent writes more.

    @classmethod
    def forgotten(cls, path: str) -> Result:
        return cls(path, "skipped", "forgotten", is_forgotten=True)


class Tagged(NamedTuple):
    """What one `--tag` did. Earlier sessions are counted by the value that they had, with None for no value."""

    name: str
    value: str
    new: int
    changed: Counter[str | None]
    kept: Counter[str | None]

    @property
    def summary(self) -> str:
        """Empty where no earlier session is concerned."""
        if not (self.changed or self.kept):
            return ""
        parts = [counted(self.new, "new session") if self.new else "no new session"]
        for value, count in self.changed.items():
            was = f"no {self.name}" if value is None else f"{self.name}={value}"
            parts.append(f"changed {counted(count, 'earlier session')} that had {was}")
        for value, count in self.kept.items():
            stays = f"without {self.name}" if value is None else f"as {self.name}={value}"
            parts.append(f"left {counted(count, 'earlier session')} {stays}")
        return f"Tag {self.name}={self.value}: {'; '.join(parts)}."


class Report(NamedTuple):
    results: list[Result]
    tagged: Sequence[Tagged] = ()

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    @property
    def summary(self) -> str:
        counts = self.counts
        return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status] or status != "failed")

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "failed"]

    @property
    def warnings(self) -> list[str]:
        return [warning for result in self.results for warning in result.warnings]

    @property
    def encodings(self) -> list[str]:
        """Those that logs were read in, other than UTF-8."""
        return sorted({title_of(r.encoding) for r in self.results if r.format and r.encoding and r.encoding != UTF8})

    @property
    def guesses(self) -> list[str]:
        """Korean and Chinese text is often valid Shift_JIS or EUC-JP too, so only a reader can tell."""
        paths: dict[str, list[str]] = {}
        for result in self.results:
            if result.format and result.is_guess and result.encoding and not result.encoding.startswith("utf"):
                paths.setdefault(title_of(result.encoding), []).append(result.path)
        return [
            f"{first}{f' and {len(rest):,} more' if rest else ''}: taken to be {title};"
            " if the text looks wrong, name its encoding with --encoding"
            for title, (first, *rest) in paths.items()
        ]
