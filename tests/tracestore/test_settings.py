from typing import get_args

import pytest

from tracestore.adapters.native_lines import USAGE_KEYS
from tracestore.classify.names import Role
from tracestore.errors import TracestoreError
from tracestore.rules import rule
from tracestore.rules.configure import configure
from tracestore.settings import NO_SETTINGS, Settings, load_settings, schema


@pytest.mark.parametrize(
    "text",
    [
        "[tool.tracestore.budgets]\nsteps = 4",
        "[ \"tool\" . 'tracestore' ]\nbudgets.steps = 4",
        "tool.tracestore.budgets.steps = 4",
        "[tool]\nruff.line-length = 99\ntracestore.budgets.steps = 4",
        "tool = { tracestore = { budgets = { steps = 4 } } }",
    ],
)
def test_pyproject_holds_settings_however_its_table_is_spelt(tmp_path, monkeypatch, text):
    (tmp_path / "pyproject.toml").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert load_settings().table("budgets") == {"steps": 4}


def test_a_pyproject_that_only_depends_on_us_is_not_parsed(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.ruff]\nbroken\n[project]\ndependencies = ["tracestore"]')
    monkeypatch.chdir(tmp_path)
    assert load_settings() is NO_SETTINGS


def test_the_models_name_every_role_and_usage_key():
    assert set(schema.Tools.by_key()) == set(get_args(Role))
    assert set(schema.FieldMapping.by_key()) > set(USAGE_KEYS)


def test_tools_keep_the_order_of_the_file_and_one_name_needs_no_list():
    table = Settings({"tools": {"tool": "search_orders", "search": ["search_*"]}}).table("tools")
    assert list(table.items()) == [("tool", ("search_orders",)), ("search", ("search_*",))]


def options_of(**given):
    @rule("mine")
    def mine(trace, *, most_words=3, hosts=(), copy=None):
        return []

    return configure({"mine": mine}, Settings({"rules": {"mine": given}}))[0].options


def test_a_rules_options_take_the_type_of_their_defaults():
    given = {"most-words": 2.5, "hosts": "a.example", "copy": {"any": "thing"}}
    assert options_of(**given) == given | {"hosts": ["a.example"]}


@pytest.mark.parametrize(
    "given", [{"most-words": -1}, {"most-words": True}, {"most-words": float("nan")}, {"hosts": 3}]
)
def test_an_option_of_another_type_is_refused(given):
    with pytest.raises(TracestoreError, match=rf"\[rules.mine\]: `{next(iter(given))}` must be a"):
        options_of(**given)


def test_a_fault_in_one_section_leaves_the_others_usable():
    settings = Settings({"diff": {"ignor": []}, "check": {"select": "a"}})
    assert settings.table("check") == {"select": ("a",)}
    with pytest.raises(TracestoreError, match="there is no setting `ignor`"):
        settings.table("diff")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932", "euc_jp"])
@pytest.mark.parametrize("remark", ["設定", "━" * 20])
def test_a_settings_file_as_people_save_it(tmp_path, encoding, remark):
    (tmp_path / "a.toml").write_bytes(f'# {remark}\r\n[tools]\r\nverify = "記事検証"\r\n'.encode(encoding))
    assert load_settings(tmp_path / "a.toml").table("tools") == {"verify": ("記事検証",)}
