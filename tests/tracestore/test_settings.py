import pytest

from tracestore.settings import NO_SETTINGS, load_settings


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
