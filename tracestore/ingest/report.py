"""What an ingest was asked to do, and what it did with each source."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple, get_args

Status = Literal["new", "updated", "unchanged", "skipped", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Options(NamedTuple):
    tags: tuple[tuple[str, str], ...] = ()
    format: str | None = None
    redact: bool = False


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


class Report(NamedTuple):
    results: list[Result]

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
