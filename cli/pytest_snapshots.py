"""The syrupy extension behind the `trace_snapshot` fixture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from click import unstyle
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tracestore.api import sessions_of
from tracestore.cli.reports.diff import snapshot_lines
from tracestore.errors import TracestoreError
from tracestore.replay.diff.options import DEFAULT_LEVEL, Options, configured_ignores
from tracestore.replay.diff.snapshot import EXTENSION, DamagedSnapshot, Snapshot, read_snapshot
from tracestore.settings import load_settings

_UNCUT_LINES = 4  # Without -vv, pytest cuts a longer explanation short.


class TraceExtension(SingleFileSnapshotExtension):
    """Compares by aligning, not as text: whether calls ran in parallel may vary between equal runs."""

    file_extension = EXTENSION
    _write_mode = WriteMode.TEXT
    options = Options()
    _explanation: Sequence[str] = ()

    def serialize(self, data: Any, **_: Any) -> str:
        self._configured = configured_ignores(load_settings())
        self._current = Snapshot.of(sessions_of(data), self.options, self._configured)
        self._explanation = ["run pytest with --snapshot-update to write it"]
        return self._current.text()

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        self._explanation = list(self._differences(snapshot_data))
        return not self._explanation

    def diff_lines(self, serialized_data: Any, snapshot_data: Any) -> Iterator[str]:
        yield from self._explanation

    def _differences(self, text: str) -> Iterator[str]:
        try:
            stored = read_snapshot(text, "the snapshot")
        except DamagedSnapshot as error:
            yield from (error.message, f"help: {error.help}")
            return
        if stored.options.level != self.options.level:
            yield f"the snapshot is of level {stored.options.level}, not {self.options.level}"
        elif not (alignment := self._current.against(stored, self._configured)).same:
            yield from map(unstyle, snapshot_lines(alignment))


class TraceAssertion(SnapshotAssertion):
    def __call__(  # type: ignore[override]
        self, *, level: str = DEFAULT_LEVEL, ignore: Sequence[str] = (), name: str | None = None
    ) -> SnapshotAssertion:
        """Options for the next comparison alone."""
        self._next_options = Options(level, (ignore,) if isinstance(ignore, str) else tuple(ignore))
        return super().__call__(name=name)

    def __eq__(self, other: object) -> bool:
        __tracebackhide__ = True
        extension = self.extension
        assert isinstance(extension, TraceExtension)
        extension.options = vars(self).pop("_next_options", Options())
        try:
            sessions = sessions_of(other)
        except TracestoreError as error:  # syrupy would bury the message in a traceback.
            raise TracestoreError(f"{error.message}\nhelp: {error.help}") from None
        return super().__eq__(sessions)

    def get_assert_diff(self, **options: Any) -> list[str]:
        lines = super().get_assert_diff(**options)
        item = self.test_location.item
        if len(lines) > _UNCUT_LINES and item.config.get_verbosity("assertions") < 2:
            item.add_report_section("call", "trace diff", "\n".join(lines))
        return lines


def trace_assertion(snapshot: SnapshotAssertion) -> TraceAssertion:
    given = {field.name: getattr(snapshot, field.name) for field in fields(snapshot) if field.init}
    given["extension_class"] = TraceExtension
    return TraceAssertion(**given)
