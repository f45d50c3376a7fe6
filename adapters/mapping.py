"""Any other JSON, JSON Lines or CSV, read through a [mappings.NAME] table of tracestore.toml."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from tracestore.adapters.decision_log.actions import ActionWriter
from tracestore.adapters.decision_log.fields import Fields, embedded, is_blank, respelled
from tracestore.adapters.decision_log.items import ItemWriter, is_an_item
from tracestore.adapters.decision_log.reading import first_records, loose_records
from tracestore.adapters.native_lines import USAGE_KEYS, LineWriter, as_id
from tracestore.sdk import Adapter, Content, Decoder, Record, Sample, TracestoreError, Transcript, as_text
from tracestore.sdk.by_hand import field_name


def value_at(value: Any, path: str) -> Any:
    """What a dotted path leads to, or None. A key may itself hold dots, and a number picks from an array."""
    value = embedded(value)
    if isinstance(value, dict) and path in value:
        return value[path]
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if not index.removeprefix("-").isdecimal() or not -len(value) <= int(index) < len(value):
            return None
        return value_at(value[int(index)], rest) if rest else value[int(index)]
    if not isinstance(value, dict):
        return None
    for key in value:
        if path.startswith(f"{key}.") and (found := value_at(value[key], path[len(key) + 1 :])) is not None:
            return found
    return next((inner for key, inner in value.items() if field_name(key) == field_name(path)), None)


class FieldMap:
    """A checked [mappings.NAME] table."""

    def __init__(self, table: dict[str, Any]) -> None:
        from tracestore.settings.schema import FieldMapping

        self.paths = FieldMapping.checked(table)
        self.records = self.paths.pop("records", None)
        self.fields, self.tags, self.kinds = (self.paths.pop(key, {}) for key in ("fields", "tags", "kinds"))
        self.match = {path: as_text(wanted) for path, wanted in self.paths.pop("match", {}).items()}
        self.of_actions = "kind" in table or "tool" in table
        if not self.of_actions and "verify" not in self.fields and "deep_think_used" not in self.fields:
            raise TracestoreError(
                "it does not say where the action is",
                'add kind = "FIELD" or tool = "FIELD", or for a record per item fields.verify = "FIELD"',
            )
        every = [*self.paths.values(), *self.fields.values(), *self.tags.values(), *self.match]
        self.used = {field_name(path) for path in every}
        self._columns = self.used | {field_name(path.partition(".")[0]) for path in every}

    def names_column(self, column: str) -> bool:
        return field_name(column) in self._columns

    def entries(self, record: Any) -> list[Any]:
        """The records in one. Each falls back on the keys of the record around it."""
        if self.records is None:
            return record if isinstance(record, list) else [record]
        entries = value_at(record, self.records)
        if not isinstance(entries, list):
            raise TypeError(f"there is no array at `{self.records}`")
        return entries

    def find(self, path: str, entry: Any, record: Any) -> Any:
        value = value_at(entry, path)
        return value_at(record, path) if value is None and self.records else value

    def matches(self, entry: Any, record: Any) -> bool:
        return all(as_text(self.find(path, entry, record)) == wanted for path, wanted in self.match.items())

    def fits(self, entry: Any, record: Any) -> bool:
        def has(path: str | None) -> bool:
            return path is not None and self.find(path, entry, record) is not None

        acts = (self.paths.get("kind"), self.paths.get("tool")) if self.of_actions else self.fields.values()
        named = "session" not in self.paths or has(self.paths["session"])
        return named and any(map(has, acts)) and self.matches(entry, record)


class Mapped(Adapter):
    name = "mapping"
    description = "any other JSON, JSON Lines or CSV, through a [mappings.NAME] table in tracestore.toml"
    order = 5

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        self._map = FieldMap(self.options.get("mapping", {}))

    def sniff(self, sample: Sample) -> bool:
        records = first_records(sample, self._map.names_column)
        if self._map.records is not None:
            records = [record for record in records if isinstance(value_at(record, self._map.records), list)]
        return any(self._map.fits(entry, record) for record in records for entry in self._map.entries(record)[:200])

    def records(self, content: Content) -> Iterator[Record]:
        return loose_records(content, self._map.names_column)

    def decoder(self, out: Transcript) -> Decoder:
        return MappedDecoder(out, self._map, self.options.get("name", "run"))


class MappedDecoder(Decoder):
    def __init__(self, out: Transcript, fields: FieldMap, name: str) -> None:
        super().__init__(out)
        lines = LineWriter(out)
        self._map, self._name = fields, name
        self._actions, self._items = ActionWriter(out, lines), ItemWriter(out, lines)
        self._records = 0

    def feed(self, record: Record) -> None:
        self._records += 1
        for entry in self._map.entries(record.value):
            if not isinstance(entry, dict):
                self.out.warn("a record is not an object")
            elif not self._map.matches(entry, record.value):
                self.out.unknown("not matched by the mapping")
            else:
                self._write(entry, record.value)

    def _write(self, entry: Fields, record: Any) -> None:
        roles, fields, tags = (
            {
                name: value
                for name, path in paths.items()
                if not is_blank(name, value := self._map.find(path, entry, record))
            }
            for paths in (self._map.paths, self._map.fields, self._map.tags)
        )
        usage = {key: roles.pop(key) for key in USAGE_KEYS if key in roles}
        rest = _without(entry, self._map.used)
        if not self._map.of_actions:
            id = roles.get("session", roles.get("item", roles.get("id")))
            named = {key: roles[key] for key in ("title", "time", "item") if key in roles}
            item = rest | named | ({} if id is None else {"id": id}) | usage | tags | fields
            if is_an_item(item):
                self._items.write(item)
            else:
                self.out.warn("the record has neither an id nor a verdict, so it was left out")
            return
        # With `input` mapped, what the mapping leaves out is taken to be unwanted, unless this record has no input.
        rest = ({} if "input" in roles else rest) | fields | ({"usage": usage} if usage else {})
        self._action(roles | {"tags": respelled(tags, self.out)}, rest)

    def _action(self, roles: Fields, rest: Fields) -> None:
        for role in ("kind", "tool"):
            if role in roles:
                roles[role] = as_id(roles[role]) or as_text(roles[role])
        word = roles.get("kind") or roles.get("tool")
        if word is None:
            self.out.warn(f"the record has no `{self._map.paths.get('kind') or self._map.paths['tool']}`")
            return
        roles["as"] = self._map.kinds.get(roles.get("tool", "")) or self._map.kinds.get(word)
        if "session" not in self._map.paths:
            roles["session"] = f"{self._name}-{self._records}" if self._map.records else self._name
        if roles["as"] != "skip":
            self._actions.write(roles, rest)


def _without(entry: Fields, paths: set[str], prefix: str = "") -> Fields:
    """The fields that no path leads to."""
    rest = {}
    for key, value in entry.items():
        path = prefix + key
        if field_name(path) in paths:
            continue
        if isinstance(value, dict):
            value = _without(value, paths, f"{path}.") or None
        if value is not None:
            rest[key] = value
    return rest
