PYTHON ?= python3
BIN := .venv/bin

.PHONY: rules-doc demo test lint durability benchmarks

demo: .venv/.core
	$(BIN)/tracestore demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

rules-doc: .venv/.core
	$(BIN)/python docs/make_rules.py

# The long forms of the kill and fuzz tests.
durability: .venv/.dev
	LONG_TESTS=1 $(BIN)/pytest -q -n auto tests/durability

benchmarks: .venv/.dev
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.core
