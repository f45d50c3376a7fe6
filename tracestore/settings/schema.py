"""What each section of the settings may hold. To add a setting, add a field, and a row in docs/settings.md."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import Kind, Severity

# A type's description ends the sentence "KEY must be ...", and its example is the help for a wrong value.
_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Names = Annotated[
    tuple[str, ...], _ONE_OR_MORE, Field(strict=False, description="a list of names", examples=['["one", "others*"]'])
]
Values = Annotated[list[Any], _ONE_OR_MORE, Field(description="a list", examples=['["a", "b"]'])]
Number = Annotated[int | float, Field(ge=0, description="a number, 0 or more", examples=["10"])]
Text = Annotated[str, Field(pattern=r"\S", description="text", examples=['"..."'])]


class Table(BaseModel):
    """Only the keys that the user wrote are handed on, so the defaults that count are with the code that reads them."""

    model_config = ConfigDict(
        extra="forbid", strict=True, defer_build=True, alias_generator=lambda name: name.replace("_", "-")
    )

    @classmethod
    def by_key(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def checked(cls, table: dict[str, Any]) -> dict[str, Any]:
        try:
            values = cls.model_validate(table).model_dump(by_alias=True, exclude_unset=True)
        except ValidationError as error:
            raise cls._explained(error) from None
        return {key: values[key] for key in table}

    @classmethod
    def _explained(cls, error: ValidationError) -> TracestoreError:
        fields = cls.by_key()
        # A mistyped key comes first, since it is why another is missing.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key, given = str(fault["loc"][0]), str(fault["input"])
        if key not in fields:
            return TracestoreError(f"there is no setting `{key}`", nearest_name(key, fields))
        field = fields[key]
        if fault["type"] == "literal_error":
            return TracestoreError(f"`{key}` cannot be `{given}`", nearest_name(given, _choices(field.annotation)))
        message = f"`{key}` must be {field.description}" if field.description else f"`{key}`: {fault['msg']}"
        return TracestoreError(message, f"write it as {key} = {field.examples[0]}" if field.examples else None)


def _choices(annotation: object) -> list[str]:
    return [annotation] if isinstance(annotation, str) else [c for part in get_args(annotation) for c in _choices(part)]


class Tools(Table):
    search: Names = ()
    fetch: Names = ()
    think: Names = ()
    plan: Names = ()
    verify: Names = ()
    review: Names = ()
    delegate: Names = ()
    answer: Names = ()
    report: Names = ()
    shell: Names = ()
    tool: Names = ()


class Rules(Table):
    """Every other key is a rule's id, and is checked by `rule_table` once the rules are loaded."""

    model_config = ConfigDict(extra="allow")

    side_effects: Names = ()
    no_side_effects: Names = ()
    secondary_hosts: Names = ()


class _RuleTable(Table):
    severity: Literal[Severity, "off"] = "warning"


def rule_table(options: Mapping[str, Any]) -> type[Table]:
    """The model of [rules.ID]. An option whose default is a number or a list takes the same; others take anything."""
    kinds = {int: Number, float: Number, tuple: Values, list: Values}
    fields: dict[str, Any] = {
        f"option_{n}": (
            kinds.get(type(default), Any),
            Field(None, alias=name, examples=[str(default)]),
        )
        for n, (name, default) in enumerate(options.items())
    }
    return create_model("RuleTable", __base__=_RuleTable, **fields)


class Budgets(Table):
    tokens: Number = 0
    cost: Number = 0
    steps: Number = 0


class CustomRule(Table):
    model_config = ConfigDict(alias_generator=None, regex_engine="python-re")

    id: str = Field(pattern=r"^\w[\w./-]*\Z", description="letters, digits and hyphens", examples=['"no-force-push"'])
    when: Text = ""
    unless_preceded_by: Text = ""
    unless_followed_by: Text = ""
    query: Text = ""
    scope: Literal["session", "turn", "item"] = "session"
    severity: Severity = "warning"
    stage: Literal["search", "fetch", "think", "verify", "answer"] | None = None
    message: Text = ""
    help: Text = ""
    description: Text = ""
    timeout: float = Field(5, gt=0, le=3600, description="seconds, up to 3600", examples=["5"])


class Check(Table):
    select: Names = ()
    ignore: Names = ()
    fail_on: Literal[Severity, "never"] = "error"
    baseline: str = Field("", min_length=1, description="a path", examples=['"baseline.json"'])


class Diff(Table):
    ignore: Names = ()


def _dotted(given: Any) -> Any:
    """TOML reads a dotted key as tables within tables."""
    if not isinstance(given, dict):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        flat |= {f"{key}.{k}": v for k, v in _dotted(value).items()} if isinstance(value, dict) else {key: value}
    return flat


def _named(given: Any) -> Any:
    """A path in a list is named by its last part."""
    return {str(path).rpartition(".")[2]: path for path in given} if isinstance(given, list) else _dotted(given)


_Path = Annotated[str, Field(min_length=1, description="the path of a field", examples=['"outer.inner"'])]
_OF_TEXT = Field(description="a table of text", examples=['{ name = "value" }'])


class FieldMapping(Table):
    model_config = ConfigDict(alias_generator=None)

    records: _Path = ""
    session: _Path = ""
    kind: _Path = ""
    tool: _Path = ""
    input: _Path = ""
    output: _Path = ""
    text: _Path = ""
    time: _Path = ""
    ended: _Path = ""
    outcome: _Path = ""
    error: _Path = ""
    item: _Path = ""
    id: _Path = ""
    call: _Path = ""
    parent: _Path = ""
    title: _Path = ""
    input_tokens: _Path = ""
    output_tokens: _Path = ""
    cache_read_tokens: _Path = ""
    cache_write_tokens: _Path = ""
    cache_write_1h_tokens: _Path = ""
    model: _Path = ""
    cost: _Path = ""
    fields: Annotated[dict[str, str], BeforeValidator(_named), _OF_TEXT] = {}
    tags: Annotated[dict[str, str], BeforeValidator(_named), _OF_TEXT] = {}
    kinds: Annotated[dict[str, Literal[Kind, "result", "skip"]], BeforeValidator(_dotted), _OF_TEXT] = {}
    match: Annotated[dict[str, str | bool | int | float], BeforeValidator(_dotted), _OF_TEXT] = {}


MODELS: dict[str, type[Table]] = {"tools": Tools, "rules": Rules, "budgets": Budgets, "check": Check, "diff": Diff}
